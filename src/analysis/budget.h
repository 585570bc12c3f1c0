// Splits a stretch of a thread's time into what it met, following each wait to its waker.
#pragma once

#include <vector>

#include "analysis/cause.h"
#include "model/model.h"

namespace latescope {

// One task along a wait, and what most of its time went to meanwhile.
struct Link {
  TaskId task{};
  CauseKind kind{};
  Nanos ns = 0;
};

// All the time of one kind and one culprit.
struct Part {
  CauseKind kind{};
  Circumstance circumstance{};
  TaskId culprit{};
  Nanos ns = 0;
  uint64_t count = 0;     // Of interrupts, faults or waits.
  Nanos inferred_ns = 0;  // How much of `ns` was not seen directly.
  bool mixed = false;     // The evidence below holds for its largest share only.

  // From its longest piece.
  Nanos longest = 0;
  Nanos at = 0;
  uint16_t cpu = kNoCpu;  // For an IPI, the sender's.
  StringId source{};      // The interrupt, softirq or called function.
  StringId syscall{};     // The thread's own; for an IPI, the sender's.
  uint64_t object = 0;
  Stacks stacks{};  // As `syscall`.
  bool user_stack_is_inferred = false;
  TaskId waker{};
  std::vector<Link> chain = {};
  Stacks culprit_stacks{};  // If the culprit was itself in a wait, or sent an IPI.
};

using Budget = std::vector<Part>;

// The parts add up to `to - from` exactly.
Budget split_time(const Model& model, TaskId task, Nanos from, Nanos to);

}  // namespace latescope
