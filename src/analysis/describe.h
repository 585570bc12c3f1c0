// Turns a group of stalls into a finding: ids into names, with what the culprit had started.
#pragma once

#include "analysis/finding.h"
#include "analysis/stall.h"

namespace latescope {

// The model must have had the whole trace: a culprit may start its programs after the stall.
Finding describe(const Model& model, const StallGroup& group, Nanos sample_period);

Cause cause_of(const Model& model, const RankedPart& part, const Occurrence& stall);

// As it was at that time.
TaskInfo info_of(const Model& model, const Task& task, Nanos ts);

}  // namespace latescope
