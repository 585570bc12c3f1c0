// The ways in which a thread's time can go.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace latescope {

enum class CauseKind : uint8_t {
  kRunning,
  kPreempted,
  kThrottled,
  kIrq,
  kSoftirq,
  kTlbShootdown,
  kIpi,
  kLock,
  kIpc,
  kNetwork,
  kDisk,
  kPageFault,
  kReclaim,
  kSleep,
  kStopped,
  kSteal,
  kNmi,
  kIdleExit,
  kIrqsOff,
  kUnexplained,
};

constexpr auto kCauseNames = std::to_array<std::string_view>(
    {"running", "preempted", "throttled", "irq",       "softirq",    "tlb_shootdown", "ipi",
     "lock",    "ipc",       "network",   "disk",      "page_fault", "reclaim",       "sleep",
     "stopped", "steal",     "nmi",       "idle_exit", "irqs_off",   "unexplained"});

constexpr std::string_view name_of(CauseKind kind) {
  return kCauseNames.at(static_cast<size_t>(kind));
}

// Waiting for work is no cause, but it is a part of a thread's time.
constexpr std::string_view kIdleName = "idle";

template <class T>
struct ByKind : std::array<T, kCauseNames.size()> {
  T& operator[](CauseKind kind) { return this->at(static_cast<size_t>(kind)); }
  const T& operator[](CauseKind kind) const { return this->at(static_cast<size_t>(kind)); }
};

constexpr bool is_interrupt(CauseKind kind) {
  using enum CauseKind;
  return kind == kIrq || kind == kSoftirq || kind == kTlbShootdown || kind == kIpi || kind == kNmi;
}

// A delay with nothing seen in the way, which is no task's doing.
constexpr bool is_unseen(CauseKind kind) {
  using enum CauseKind;
  return kind == kSteal || kind == kIdleExit || kind == kIrqsOff || kind == kUnexplained;
}

// A way of waiting for locks that has a name of its own.
enum class Pattern : uint8_t { kNone, kConvoy, kPriorityInversion, kDeadlock };

constexpr std::string_view name_of(Pattern pattern) {
  return std::to_array<std::string_view>({"", "convoy", "priority_inversion", "deadlock"})
      .at(static_cast<size_t>(pattern));
}

// What sets a cause apart from others of its kind.
enum class Circumstance : uint8_t {
  kNone,
  kBlocked,     // The thread was off the CPU, waiting.
  kTimedOut,    // A wait for something else ran to its time limit.
  kKernelLock,  // Inferred: an uninterruptible wait that another task ended.
  kMmapLock,
  kSpinning,    // Inferred: it was seen to spin on a kernel lock at about this time.
  kWorkQueue,   // Or any other thread of the kernel's.
  kCondition,   // A futex that is known not to be a lock.
  kUnreleased,  // A lock whose holder had not let go when the wait, or the recording, ended.
  kReply,       // From a TCP request until its reply.
  kOtherWork,   // A loop's waits that other traffic ended, and so lead nowhere.
  kIdle,        // A lock's holder went back to waiting for work.
  kLeader,      // The same, where that is how the threads of a pool take turns.
  kUnborn,      // The task had not been started yet.
  kOnDisk,      // A page fault that waited for I/O.
  kUnmeasured,  // Page faults whose ends were not seen.
  kOthers,      // The minor culprits of a kind, together.
  kLateTimer,
  kLateSwitch,  // A task of lower priority stayed on the CPU, with no sign that it really ran.
  kLostEvents,
  kNoHistory,  // Before the recording, or further back than the model keeps.
};

}  // namespace latescope
