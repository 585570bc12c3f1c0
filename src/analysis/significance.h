// Tells findings from the delays that every healthy system has, when the user gave no threshold.
#pragma once

#include "analysis/stalls.h"

namespace latescope {

bool is_significant(const Model& model, const StallGroup& group);

}  // namespace latescope
