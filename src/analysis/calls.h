// The subjects' system calls: how many of each, how long they took, and why the slow ones did.
#pragma once

#include <map>

#include "analysis/call_tracker.h"
#include "base/histogram.h"
#include "model/replay.h"

namespace latescope {

struct CallQuestion {
  CallFilter filter;
  Nanos over = kMillisecond;
  size_t top = SIZE_MAX;
  TimeRange range;
};

struct CallTotals {
  std::string name;
  uint64_t count = 0;
  uint64_t errors = 0;
  Nanos total = 0;
  Histogram durations;
  std::array<uint64_t, 64> by_magnitude{};  // At i, those of 2^(i-1) ns and up to twice that.
  std::map<int, uint64_t> by_error;
};

struct SlowCall : DescribedCall {
  bool is_idle = false;  // Its thread's loop waits there for work.
  std::vector<Frame> stack;
  bool stack_is_inferred = false;
  std::vector<Cause> causes;
};

struct CallReport {
  std::vector<CallTotals> calls;  // The most time first.
  std::vector<SlowCall> slow;     // The longest first.
  uint64_t slow_omitted = 0;
  Nanos over = 0;
  Nanos start = 0;
  Nanos duration = 0;
  uint64_t lost_events = 0;
  std::vector<std::string> warnings;
};

// Chooses calls by name and outcome, looking at each name once.
class CallChoice {
 public:
  CallChoice(const Dictionary& dictionary, const CallQuestion& question)
      : dictionary_(dictionary), question_(question) {}

  bool has(const TrackedCall& call);

 private:
  const Dictionary& dictionary_;
  const CallQuestion& question_;
  absl::flat_hash_map<StringId, bool> by_name_;
};

// Fails if the trace has no system calls. Otherwise says what it cannot show of the question.
Result<std::vector<std::string>> check_calls(const TraceReader& trace,
                                             const CallQuestion& question);
Result<CallReport> report_calls(const TraceReader& trace, const CallQuestion& question);

}  // namespace latescope
