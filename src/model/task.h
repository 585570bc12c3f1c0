// A thread: who it is, and what it was doing when.
#pragma once

#include <array>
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
  uint8_t lock = LS_LOCK_NONE;
  uint16_t cpu = kNoCpu;

  // The rest is for kBlocked, but where it says otherwise.
  uint8_t state = LS_STATE_SLEEPING;
  bool woken = false;
  uint8_t wake_context = LS_CONTEXT_TASK;
  bool user_stack_is_inferred : 1 = false;
  // These three are known only for subjects.
  bool is_answer : 1 = false;  // Its waker had just been woken, or started, by this thread.
  bool is_idle : 1 = false;
  bool is_home : 1 = false;  // Where the thread's loop waits for work.
  StringId syscall{};        // For kOverdue, that of the task under the timer.
  Stacks stacks{};
  TaskId waker{};  // None if the wakeup was not a task's doing.
  StringId waker_syscall{};
  StringId wake_source{};  // The interrupt or softirq.
  uint64_t object = 0;     // For kThrottled, the number of its Limit.
};

// What a throttled task has used up.
struct Limit {
  uint8_t kind = LS_LIMIT_QUOTA;
  StringId cgroup{};
  Nanos quota = 0;
  Nanos period = 0;  // 0 if the limit is not known.

  auto operator<=>(const Limit&) const = default;
};

struct Interval {
  Nanos start = 0;
  Nanos end = 0;  // 0 if no end was seen.
};

struct Reclaim : Interval {
  bool is_described = false;  // Whether the trace says whose memory was short.
  StringId cgroup{};          // Empty if the machine was short.
  uint64_t limit = 0;
};

struct BlockRequest {
  Nanos start = 0;  // For its lane: when it ended.
  Nanos queued = 0;
  Nanos issued = 0;
  uint64_t bytes = 0;
  TaskId owner{};
  StringId device{};
  StringId file{};
  uint8_t operation = 0;
};

// Something that holds from `start` until the next of its kind.
template <class Value>
struct Since {
  Nanos start = 0;
  Value value{};
};

// The reply to a TCP request, which the thread read at `start`.
struct Reply {
  Nanos start = 0;
  Nanos sent = 0;
  Nanos arrived = 0;
  StringId peer{};
  TaskId sender{};  // If it came over loopback.
};

// A thread's time, other than in waits. The interrupts, faults, reclaim and steal are part of
// `running`, and are known only for subjects.
struct Totals {
  Nanos running = 0;
  Nanos runnable = 0;
  Nanos throttled = 0;
  Nanos idle_exit = 0;  // A part of `runnable`.
  std::array<Nanos, LS_IRQ_NMI + 1> irqs{};
  Nanos softirqs = 0;
  Nanos own_softirqs = 0;  // A part of those.
  Nanos faults = 0;
  Nanos reclaim = 0;
  Nanos steal = 0;

  // For a length that a trace states, and which may be anything. All totals together still fit.
  static void add(Nanos& total, Nanos ns) { total = std::min(total + ns, kForever / 16); }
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

  TaskId leader{};               // The first thread of its process.
  TaskId parent{};               // The thread that made it, if that was seen.
  std::vector<TaskId> children;  // Processes, not threads, in the order that they were forked.
  Nanos forked_at = 0;
  Nanos exited_at = kForever;
  Nanos died_at = kForever;  // Its last switch, which comes a little later.
  Lane<NameChange> names;

  Lane<Segment> timeline;
  Lane<Interval> faults;
  Lane<Reclaim> reclaims;
  Lane<Since<StringId>> files;  // Of its uninterruptible waits that begin then.
  Lane<CpuSample> samples;
  Lane<Since<TaskId>> spins;  // When it was seen to spin on a kernel lock, and who held it.
  Lane<Reply> replies;
  Lane<Since<StringId>> work;  // The functions that a kernel worker runs.
  Totals totals;
  std::array<Since<TaskId>, 3> wakers{};  // The last few different ones, latest first.

  // These hold for the whole process, and only its leader has them.
  TaskId parent_process{};
  Lane<Since<StringId>> cgroups;
  Lane<Since<TaskId>> stop_senders;
  Lane<Since<TaskId>> forks;  // By which of its threads.

  bool has_spans = false;  // On its own stack, and so far.
  Nanos in_turns = 0;      // The time in turns whose both ends were seen.

  bool is_real_time() const { return priority <= 100; }
  StringId name_at(Nanos ts) const {
    return names.empty() ? StringId{} : names.from(ts).front().name;
  }
  // When `other` last woke it; 0 if that was not lately.
  Nanos woken_by(TaskId other) const {
    for (const auto& [at, waker] : wakers) {
      if (waker == other) return at;
    }
    return 0;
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
