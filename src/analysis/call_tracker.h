// Pairs each system call's entry with its details and its exit.
#pragma once

#include <optional>
#include <vector>

#include "analysis/finding.h"
#include "model/model.h"
#include "trace/syscalls.h"

namespace latescope {

struct TrackedCall {
  TaskId task{};
  StringId name{};
  Nanos start = 0;  // 0 if it is not known.
  Nanos end = 0;
  int64_t result = 0;
  bool began_before = false;  // The recording did, and `start` is when that began.
  bool is_open = false;       // It has not returned.
  bool has_details = false;
  ev::CallArguments arguments{};
  ev::Call details{};

  Nanos duration() const { return start == 0 ? 0 : end - start; }
};

// The same, with names for ids.
struct DescribedCall {
  TaskInfo task;
  std::string name;
  Nanos start = 0;
  Nanos wall_start = 0;
  std::optional<Nanos> duration;
  int64_t result = 0;
  bool began_before = false;
  bool is_open = false;
  std::optional<CallDetails> details;
};

class CallTracker {
 public:
  explicit CallTracker(const Model& model) : model_(model) {}

  // All that it needs, with the events that name tasks.
  static EventTypeSet types();

  // The call that this event ends, if any; valid until the next. The model has had the event.
  const TrackedCall* add(const Event& event);
  // Those that are still going on.
  std::vector<TrackedCall> finish(Nanos ts) const;

 private:
  struct Thread {
    TrackedCall call;
    bool is_in_call = false;
    bool has_past = false;  // In the trace.
  };

  Thread& thread(uint32_t tid);
  const TrackedCall* on_exit(Thread& thread, const Event& event);

  const Model& model_;
  std::vector<Thread> threads_;  // By TaskId.
  Nanos lost_until_ = 0;
};

DescribedCall describe(const Model& model, const TrackedCall& call);

}  // namespace latescope
