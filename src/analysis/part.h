// A share of a thread's time, with the evidence for it.
#pragma once

#include <memory>
#include <vector>

#include "analysis/cause.h"
#include "analysis/io_evidence.h"
#include "model/task.h"

namespace latescope {

// One task along a wait, and what that time of its own went to.
struct Link {
  TaskId task{};
  CauseKind kind{};
  Nanos ns = 0;
  StringId peer{};  // If it awaited a TCP reply.
  bool is_idle = false;
};

// All the time of one kind and one culprit, or one source of interrupts.
struct Part {
  CauseKind kind{};
  Circumstance circumstance{};
  TaskId culprit{};
  Nanos ns = 0;
  uint64_t count = 0;     // Of interrupts, faults or waits.
  Nanos inferred_ns = 0;  // How much of `ns` was not seen directly.
  bool mixed = false;     // The evidence below holds for its largest share only.
  Pattern pattern{};
  uint32_t holders = 0;  // In a convoy.

  // From its longest piece.
  Nanos longest = 0;
  Nanos at = 0;
  TaskId thread{};        // Whose time it was: an async span has several.
  uint16_t cpu = kNoCpu;  // For an IPI, the sender's.
  uint8_t lock = LS_LOCK_NONE;
  StringId source{};   // The interrupt, softirq, called function or peer.
  StringId syscall{};  // The thread's own; for an IPI, the sender's.
  uint64_t object = 0;
  uint32_t limit = 0;  // That throttled it, or the end of its chain.
  Stacks stacks{};     // As `syscall`.
  bool user_stack_is_inferred = false;
  TaskId waker{};
  TaskId forker{};  // A thread of its process that forked just before, or meanwhile.
  std::vector<Link> chain = {};
  Stacks culprit_stacks{};  // If the culprit was itself in a wait, or sent an IPI.
  StringId culprit_work{};  // If it is a kernel worker.
  std::shared_ptr<const IoEvidence> io = {};  // Of it, or of the end of its chain.

  // What tells it from other parts of its kind, beside the culprit.
  StringId origin() const {
    const bool by_source =
        kind == CauseKind::kIrq || kind == CauseKind::kSoftirq || kind == CauseKind::kNmi;
    return by_source ? source : StringId{};
  }

  // Keeps the evidence of the one with the greater `weight`.
  void absorb(Part other, Nanos Part::*weight) {
    const Nanos total = ns + other.ns;
    const uint64_t counted = count + other.count;
    const bool differ = mixed || other.mixed || source != other.source || syscall != other.syscall;
    const StackId any_stack = std::max(stacks.kernel, other.stacks.kernel);
    if (other.*weight > this->*weight) *this = std::move(other);
    ns = total;
    count = counted;
    mixed = differ;
    if (stacks.kernel == StackId{} && !mixed) stacks.kernel = any_stack;
  }
};

using Budget = std::vector<Part>;

}  // namespace latescope
