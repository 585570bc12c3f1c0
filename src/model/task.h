// A thread: who it is, and what it was doing when.
#pragma once

#include <vector>

#include "model/lane.h"
#include "trace/event.h"

namespace latescope {

// Unlike a tid, never reused. 0 is no task, which is also how the idle task appears.
enum class TaskId : uint32_t {};

enum class Phase : uint8_t {
  kUnknown,
  kRunning,
  kRunnable,   // Queued on `cpu`.
  kThrottled,  // Runnable, but over its share.
  kOverdue,    // Asleep, though its timer on `cpu` is due.
  kBlocked,
  kDead,
};

struct Segment {
  Nanos start = 0;
  Phase phase = Phase::kUnknown;
  uint16_t cpu = kNoCpu;

  // The rest is for kBlocked.
  uint8_t state = LS_STATE_SLEEPING;
  bool woken = false;
  uint8_t wake_context = LS_CONTEXT_TASK;
  bool user_stack_is_inferred = false;
  StringId syscall{};
  Stacks stacks{};
  TaskId waker{};  // None if the wakeup was not a task's doing.
  StringId waker_syscall{};
  StringId wake_source{};  // The interrupt or softirq.
  uint64_t object = 0;
};

struct FaultInterval {
  Nanos start = 0;
  Nanos end = 0;  // 0 if no end was seen.
};

struct CpuSample {
  Nanos start = 0;
  Stacks stacks;
};

struct NameChange {
  Nanos start = 0;
  StringId name{};
  bool is_exec = false;
};

struct Task {
  TaskId id{};
  // As the recorder's PID namespace numbers them; 0 for a task outside it.
  uint32_t pid = 0;
  uint32_t tid = 0;
  uint32_t kernel_pid = 0;
  uint64_t birth = 0;
  bool is_subject = false;
  bool is_kernel = false;
  bool is_recorder = false;
  uint8_t priority = 121;  // As a trace stores it: the kernel's plus one, so lower is more urgent.

  TaskId parent{};
  std::vector<TaskId> children;  // Processes, not threads, in the order that they were forked.
  Nanos forked_at = 0;
  Nanos exited_at = kForever;
  Lane<NameChange> names;

  Lane<Segment> timeline;
  Lane<FaultInterval> faults;
  Lane<CpuSample> samples;
  Nanos running_ns = 0;
  Nanos runnable_ns = 0;

  bool is_real_time() const { return priority <= 100; }
  StringId name_at(Nanos ts) const {
    return names.empty() ? StringId{} : names.from(ts).front().name;
  }
  // The wait that the thread is in, or has last come back from.
  template <class Self>
  static auto* latest_wait(Self& task) {
    auto segments = task.timeline.newest_first();
    auto found = segments.begin() + (task.phase() == Phase::kRunning ? 1 : 0);
    while (found != segments.end() && found->phase != Phase::kBlocked &&
           found->phase != Phase::kRunning)
      ++found;
    return found != segments.end() && found->phase == Phase::kBlocked ? &*found : nullptr;
  }
  Phase phase() const { return timeline.empty() ? Phase::kUnknown : timeline.back().phase; }
};

}  // namespace latescope
