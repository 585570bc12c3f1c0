// Tells findings from the delays that every healthy system has, when the user gave no threshold.
#pragma once

#include "analysis/stall.h"

namespace latescope {

// As the stall ends.
bool is_among_peers(const Model& model, const Stall& stall);
bool is_notable_turn(const Model& model, const Stall& stall);

// For these, the model has had the whole trace.
bool is_chronic(const Model& model, const StallGroup& group);
bool is_significant(const Model& model, const StallGroup& group);

}  // namespace latescope
