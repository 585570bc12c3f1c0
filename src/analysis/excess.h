// What CPU samples add to a verdict: where the culprit was, or which code ran longer than usual.
#pragma once

#include "analysis/finding.h"
#include "analysis/stall.h"

namespace latescope {

void add_sampled_evidence(const Dictionary& dictionary, const StallGroup& group,
                          Nanos sample_period, Cause& verdict);

}  // namespace latescope
