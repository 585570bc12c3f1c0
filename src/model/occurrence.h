// A stretch of a subject's time that may turn out to be a stall.
#pragma once

#include <functional>

#include "model/task.h"

namespace latescope {

// In order of precedence: one stall is reported under the first that covers it.
enum class SubjectKind : uint8_t {
  kSpan,
  kWakeup,        // From being woken, or its timer being due, until running.
  kTurn,          // From leaving an idle wait until entering the next.
  kWait,          // For something other than its next piece of work.
  kInterruption,  // A running thread is kept from its CPU.
};

constexpr auto kSubjectNames =
    std::to_array<std::string_view>({"span", "wakeup", "turn", "wait", "interruption"});
constexpr size_t kSubjectKinds = kSubjectNames.size();

constexpr std::string_view name_of(SubjectKind kind) {
  return kSubjectNames.at(static_cast<size_t>(kind));
}

// What sets an occurrence apart from others of its kind.
enum class Variety : uint8_t {
  kPlain,
  kAsync,  // A span. Its task is the thread that ended it.
  kLock,   // A wait for a lock, or a stop: time that is lost in full, however usual it is.
  kReply,  // A wait for a TCP reply, during which the thread may do other work.
};

struct Occurrence {
  SubjectKind kind{};
  Variety variety{};
  bool is_real_time = false;  // The thread, as it then was.
  bool is_open = false;       // The recording or the thread ended first.
  StringId name{};            // Of a span; the peer of a reply; the call of another wait.
  TaskId task{};
  uint32_t count = 1;  // Of the occurrences that it stands for.
  Nanos start = 0;
  Nanos end = 0;

  // For a turn.
  Nanos due = 0;      // When the thread was woken for it, or its timer was due.
  Nanos silence = 0;  // The longest time in it with no sign of a request served.

  Nanos duration() const { return end - start; }
  bool is_async() const { return variety == Variety::kAsync; }
};

using OccurrenceHandler = std::function<void(const Occurrence&)>;

}  // namespace latescope
