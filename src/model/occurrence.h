// A stretch of a subject's time that may turn out to be a stall.
#pragma once

#include <functional>

#include "model/task.h"

namespace latescope {

// In order of precedence: one stall is reported under the first that covers it.
enum class SubjectKind : uint8_t {
  kSpan,
  kWakeup,        // From being woken, or its timer being due, until running.
  kInterruption,  // A running thread is kept from its CPU.
};

constexpr size_t kSubjectKinds = 3;

struct Occurrence {
  SubjectKind kind{};
  bool is_async = false;  // Then `task` is the thread that ended it.
  StringId name{};
  TaskId task{};
  Nanos start = 0;
  Nanos end = 0;
  bool is_real_time = false;  // The thread, as it then was.

  Nanos duration() const { return end - start; }
};

using OccurrenceHandler = std::function<void(const Occurrence&)>;

}  // namespace latescope
