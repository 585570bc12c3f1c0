// Adds up time by stack: on the CPU from samples, or off it from waits.
#pragma once

#include <map>
#include <string>

#include "analysis/baseline.h"

namespace latescope {

struct ProfileQuestion : Question {
  bool off_cpu = false;
  bool idle = false;  // Off the CPU, also the waits for work.
  bool slow = false;  // With a span, only its slow occurrences.
};

struct Profile {
  struct Key {
    StringId thread{};
    Stacks stacks;
    std::string note = {};  // Stands in for a stack that was not taken.

    auto operator<=>(const Key&) const = default;
  };
  struct Weight {
    uint64_t count = 0;  // Of samples or waits.
    uint64_t ns = 0;     // Of waits.
  };

  bool off_cpu = false;
  std::map<Key, Weight> stacks;
  uint64_t total = 0;  // These three are in samples, or off the CPU in nanoseconds.
  uint64_t cut = 0;
  uint64_t inferred = 0;
  Nanos idle_ns = 0;    // Left out.
  Nanos unseen_ns = 0;  // Left out: a part of the wait is not in the trace.
  uint64_t spans = 0;
  uint64_t lost_events = 0;
  std::vector<std::string> warnings;

  uint64_t amount(const Weight& weight) const { return off_cpu ? weight.ns : weight.count; }
};

Result<Profile> profile(const TraceReader& trace, const ProfileQuestion& question);

}  // namespace latescope
