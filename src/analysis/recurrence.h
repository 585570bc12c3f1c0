// Finds the period with which a stall recurs.
#pragma once

#include <utility>
#include <vector>

#include "base/duration.h"

namespace latescope {

// Takes each stall's start and end. 0 if they have no period.
Nanos period_of(std::vector<std::pair<Nanos, Nanos>> stalls);

}  // namespace latescope
