// Converts the cycle counts in markers to CLOCK_MONOTONIC, following the kernel's adjustments.
#pragma once

#include <cstdint>

#include "base/duration.h"

namespace latescope {

class CycleClock {
 public:
  CycleClock();

  // Call before converting each batch.
  void calibrate();

  double nanos_per_cycle() const { return nanos_per_cycle_; }

  // Negative for a count that is hours from now, and so no true reading.
  Nanos to_nanos(uint64_t cycles) const {
    constexpr int64_t kFar = int64_t{1} << 45;
    const auto elapsed = static_cast<int64_t>(cycles - latest_.cycles);
    if (elapsed < -kFar || elapsed > kFar) return -1;
    return latest_.ts + static_cast<Nanos>(static_cast<double>(elapsed) * nanos_per_cycle_);
  }

 private:
  struct Reading {
    uint64_t cycles;
    Nanos ts;
  };

  static Reading read();

  Reading base_;  // One to two seconds old: long enough for a precise rate.
  Reading next_base_;
  Reading latest_;
  double nanos_per_cycle_ = 0;
};

}  // namespace latescope
