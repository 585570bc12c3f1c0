// What a trace is missing: how much, and during which times no conclusion is safe.
#pragma once

#include <string>
#include <vector>

#include "trace/event.h"

namespace latescope {

class Losses {
 public:
  // In order of `from`.
  void add(LossKind kind, uint64_t count, Nanos from, Nanos to);

  // Whether anything that says where time went is missing from [from, to].
  bool clouds(Nanos from, Nanos to) const { return !gaps_.empty() && search(gaps_, from, to); }
  // The same of block requests.
  bool hides_io(Nanos from, Nanos to) const { return search(io_gaps_, from, to); }

  uint64_t events() const { return events_; }
  // A sentence for each kind of loss so far, added to `warnings`.
  std::vector<std::string> describe(std::vector<std::string> warnings) const;

 private:
  struct Gap {
    Nanos from;
    Nanos to;
  };

  static bool search(const std::vector<Gap>& gaps, Nanos from, Nanos to);

  std::vector<Gap> gaps_;  // Disjoint, as are the next.
  std::vector<Gap> io_gaps_;
  uint64_t events_ = 0;
  uint64_t stacks_skipped_ = 0;
  uint64_t marker_gaps_ = 0;  // Times when markers went unrecorded, and so uncounted.
};

}  // namespace latescope
