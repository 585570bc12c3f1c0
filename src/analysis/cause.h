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
  kIdleExit,
  kUnexplained,
};

constexpr auto kCauseNames = std::to_array<std::string_view>(
    {"running", "preempted", "throttled", "irq", "softirq", "tlb_shootdown", "ipi", "lock", "ipc",
     "network", "disk", "page_fault", "reclaim", "sleep", "stopped", "idle_exit", "unexplained"});

constexpr std::string_view name_of(CauseKind kind) {
  return kCauseNames.at(static_cast<size_t>(kind));
}

// What sets a cause apart from others of its kind.
enum class Circumstance : uint8_t {
  kNone,
  kBlocked,     // The thread was off the CPU, waiting.
  kTimedOut,    // A wait for something else ran to its time limit.
  kKernelLock,  // Inferred: an uninterruptible wait that another task ended.
  kOnDisk,      // A page fault that waited for I/O.
  kUnmeasured,  // Page faults whose ends were not seen.
  kOthers,      // The minor culprits of a kind, together.
  kLateTimer,
  kLateSwitch,  // A task of lower priority stayed on the CPU, with no sign that it really ran.
  kLostEvents,
  kNoHistory,  // Before the recording, or further back than the model keeps.
};

}  // namespace latescope
