#include "capture/cycle_clock.h"

#include <utility>

#include "abi/arch_x86_64.h"

namespace latescope {

CycleClock::CycleClock() : base_(read()), next_base_(base_), latest_(base_) {}

// The narrowest of a few tries is one that no interrupt or cache miss fell into.
CycleClock::Reading CycleClock::read() {
  Reading best{};
  Nanos narrowest = kForever;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const Nanos before = now();
    const uint64_t cycles = read_cycles();
    const Nanos width = now() - before;
    if (width < narrowest) best = {cycles, before + width / 2};
    narrowest = std::min(narrowest, width);
  }
  return best;
}

void CycleClock::calibrate() {
  latest_ = read();
  if (latest_.ts - next_base_.ts > kSecond) base_ = std::exchange(next_base_, latest_);
  nanos_per_cycle_ = static_cast<double>(latest_.ts - base_.ts) /
                     static_cast<double>(latest_.cycles - base_.cycles);
}

}  // namespace latescope
