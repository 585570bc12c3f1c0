// The value that has most of a stream's weight, if any has, in constant space.
#pragma once

#include <algorithm>
#include <cstdint>

namespace latescope {

template <class Value>
struct Majority {
  Value value{};
  uint64_t lead = 0;

  // A limit on the lead lets a new value take over from one that has long stopped.
  void add(Value next, uint64_t weight, uint64_t longest_lead = UINT64_MAX) {
    if (next == value) {
      lead += weight;
    } else if (weight >= lead) {
      *this = {next, weight - lead};
    } else {
      lead -= weight;
    }
    lead = std::min(lead, longest_lead);
  }
};

}  // namespace latescope
