// Compares a slow occurrence with a typical one: the verdict is what is different.
#pragma once

#include <vector>

#include "analysis/budget.h"

namespace latescope {

// What is remembered of each part of a typical occurrence.
struct Share {
  CauseKind kind{};
  TaskId culprit{};
  StringId origin{};
  Nanos ns = 0;
  uint64_t count = 0;
};

std::vector<Share> shares_of(const Budget& budget);

struct RankedPart : Part {
  Nanos typical_ns = 0;
  Nanos excess_of_kind = 0;  // Over the typical, of all the parts of its kind together.
};

// The parts by their excess over the typical ones, greatest first. They add up as before.
std::vector<RankedPart> rank(Budget budget, const std::vector<Share>& typical);

}  // namespace latescope
