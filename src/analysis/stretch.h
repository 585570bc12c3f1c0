// A piece of time to look at, and a way to look at no more than a bounded number of instants.
#pragma once

#include <span>
#include <vector>

#include "base/duration.h"

namespace latescope {

struct Stretch {
  Nanos from = 0;
  Nanos to = 0;
  // The whole wait that it is a piece of.
  Nanos since = from;
  Nanos until = to;
  Nanos weight = 1;  // Above 1, it is one nanosecond that stands for this many.

  Nanos ns() const { return (to - from) * weight; }
  Stretch piece(Nanos a, Nanos b) const { return {a, b, since, until, weight}; }
};

// A thousand threads can wait behind one busy CPU or one busy holder. If each looked at all that
// happened there, the cost would be the square of the trace. So past this many entries of another
// lane, evenly spaced instants stand in for them.
constexpr size_t kMostEntries = 512;

// Their weights add up to the time of `stretches` exactly.
inline std::vector<Stretch> instants_of(std::span<const Stretch> stretches) {
  constexpr Nanos kInstants = 127;
  Nanos total = 0;
  for (const Stretch& stretch : stretches) total += stretch.ns();
  const Nanos count = std::min(total, kInstants);
  std::vector<Stretch> instants;
  auto stretch = stretches.begin();
  Nanos passed = 0;
  Nanos covered = 0;
  for (Nanos i = 0; i < count; ++i) {
    const Nanos weight = (total - covered) / (count - i);
    // At a different place in each share, lest they keep in step with something periodic.
    const Nanos place = covered + weight / kInstants * (i * 49 % kInstants);
    covered += weight;
    while (passed + stretch->ns() <= place) passed += (stretch++)->ns();
    const Nanos at = stretch->from + (place - passed) / stretch->weight;
    instants.push_back({at, at + 1, stretch->since, stretch->until, weight});
  }
  return instants;
}

}  // namespace latescope
