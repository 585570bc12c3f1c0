// Which part of a trace the user asked about.
#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/strings/numbers.h>

#include <optional>
#include <string>

#include "model/replay.h"

namespace latescope {

struct Question {
  std::optional<std::string> span;
  std::optional<std::string> thread;  // An id or a name.
  std::optional<Nanos> over;
  std::optional<Nanos> deadline;
  std::optional<Nanos> fail_over;
  TimeRange range;

  // The user's own threshold, if any.
  std::optional<Nanos> threshold() const { return std::max(over, deadline); }
  // A deadline runs from when the thread was woken, and so does a turn that has one. The result may
  // be kept in `room`.
  const Occurrence& as_judged(const Occurrence& occurrence, Occurrence& room) const {
    if (!deadline || occurrence.kind != SubjectKind::kTurn) return occurrence;
    room = occurrence;
    room.silence += std::exchange(room.start, room.due) - room.due;
    return room;
  }
};

class Filter {
 public:
  Filter(const Question& options, const Model& model) : options_(options), model_(model) {
    if (options.thread && !absl::SimpleAtoi(*options.thread, &tid_)) {
      thread_name_ = options.thread->substr(0, LS_NAME_SIZE - 1);  // The kernel keeps no more.
    }
  }

  bool has_thread(const Task& task, Nanos ts) const {
    if (!options_.thread) return true;
    return thread_name_.empty() ? task.tid == tid_
                                : model_.dictionary().text(task.name_at(ts)) == thread_name_;
  }

  [[gnu::always_inline]] bool has(const Occurrence& occurrence) const {
    const bool is_span = occurrence.kind == SubjectKind::kSpan;
    if (options_.span && (!is_span || model_.dictionary().text(occurrence.name) != *options_.span))
      return false;
    // Lost events can hide the true end of a wait for a CPU; a span's ends are its own markers.
    if (!is_span && model_.losses().clouds(occurrence.start, occurrence.end)) return false;
    return !options_.thread || has_thread(model_.task(occurrence.task), occurrence.end);
  }

  bool in_range(const Occurrence& occurrence) const {
    return occurrence.end >= options_.range.from && occurrence.start <= options_.range.to;
  }

 private:
  const Question& options_;
  const Model& model_;
  uint32_t tid_ = 0;
  std::string thread_name_;
};

Result<> require_scheduler_events(const TraceReader& trace);

// A misspelt name must not read as a clean bill of health. The model has had the whole trace.
Result<> check_names(const Question& options, const Model& model,
                     const absl::flat_hash_set<StringId>& span_ids);

}  // namespace latescope
