// Turns a group of stalls into a finding: ids into names, with what the culprit had started.
#pragma once

#include "analysis/finding.h"
#include "analysis/stalls.h"

namespace latescope {

// The model must have had the whole trace: a culprit may start its programs after the stall.
Finding describe(const Model& model, const StallGroup& group, Nanos sample_period);

}  // namespace latescope
