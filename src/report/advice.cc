// What to try next, for each verdict.
#include "report/io_text.h"
#include "report/sentences.h"

namespace latescope {
namespace {

using enum CauseKind;

std::string advice_on_rival(const TaskInfo& rival, const std::string& victim) {
  if (rival.is_recorder) {
    return fmt::format(
        "The recorder itself was in the way. Pin {} to a CPU, and the recorder keeps off it.",
        victim);
  }
  if (rival.is_kernel) {
    return fmt::format(
        "{} is a kernel thread: isolate the CPU of {} (isolcpus, or a cpuset), or find what gives "
        "it work.",
        rival.comm, victim);
  }
  if (rival.comm == victim)
    return fmt::format("Threads named {} share one CPU: run fewer, or give them more CPUs.",
                       victim);
  return fmt::format(
      "Keep {0} off the CPU of {1} (taskset, or a cpuset), or give {1} the higher priority (chrt, "
      "nice).",
      name_of(rival), victim);
}

std::string advice_on_throttling(const std::optional<Throttle>& throttle) {
  if (throttle && throttle->kind == LS_LIMIT_DEADLINE)
    return "Raise its sched_runtime, or do less in each period.";
  if (throttle && throttle->kind == LS_LIMIT_REAL_TIME)
    return "Let the real-time threads of that CPU sleep more, or raise sched_rt_runtime_us.";
  return "Raise the cgroup's quota (cpu.max, or cpu.cfs_quota_us), or allow it bursts "
         "(cpu.max.burst).";
}

std::string advice_on_wait(const Cause& verdict) {
  const auto& chain = verdict.chain;
  if (verdict.pattern == Pattern::kDeadlock)
    return "Take the locks in one order everywhere. The stacks show where each thread waits.";
  if (verdict.pattern == Pattern::kConvoy)
    return "The lock is never free: hold it for less, split it, or run fewer threads.";
  if (!chain.empty() && chain.back().kind == kThrottled)
    return advice_on_throttling(verdict.throttle);
  if (verdict.circumstance == Circumstance::kMmapLock ||
      (verdict.circumstance == Circumstance::kSpinning && verdict.culprit)) {
    return "Page faults and mmap calls wait while any thread forks or changes mappings. Start "
           "programs "
           "with posix_spawn, and keep buffers mapped.";
  }
  if (chain.size() >= 2 && chain[chain.size() - 2].kind == kPreempted) {
    return advice_on_rival(chain.back().task, name_of(chain[chain.size() - 2].task)) +
           (verdict.kind == kLock ? " A priority-inheriting mutex also prevents this." : "");
  }
  if (verdict.kind == kLock && verdict.culprit &&
      verdict.circumstance != Circumstance::kCondition) {
    return fmt::format("Shorten what {} does while others wait for it, or stop sharing that lock.",
                       name_of(*verdict.culprit));
  }
  if (verdict.culprit) {
    return fmt::format("The delay begins in {}: mark its work with spans, and explain process {}.",
                       name_of(*verdict.culprit), verdict.culprit->pid);
  }
  return verdict.kind == kNetwork
             ? "The delay is in the network or at the other end: record there at the same time."
             : "The stack and the events around then show what it waited for.";
}

}  // namespace

std::string advice_for(const Finding& finding) {
  const Cause& verdict = finding.causes.front();
  const std::string victim = name_of(finding.task);
  if (std::string advice = verdict.io ? advice_on(*verdict.io) : ""; !advice.empty()) return advice;
  switch (verdict.kind) {
    case kRunning:
      if (verdict.forker) {
        return "A fork copies the page tables, so it takes as long as the process is large. Use "
               "posix_spawn or huge pages, or fork from a smaller process.";
      }
      if (finding.kind == SubjectKind::kTurn) {
        return "Move that work off the loop, or split it. latescope flame with --from and --to "
               "shows all that it ran.";
      }
      if (!verdict.functions.empty()) {
        return "latescope flame with --span and --slow shows all that the slow occurrences ran.";
      }
      return "Put spans inside this one to see which part grows. Time that firmware takes, or a "
             "hypervisor does not report, also reads as running.";
    case kPreempted:
      return verdict.culprit ? advice_on_rival(*verdict.culprit, victim)
                             : "Run fewer tasks on this CPU.";
    case kThrottled:
      return advice_on_throttling(verdict.throttle);
    case kSteal:
      return "The host is short of CPUs: ask for dedicated ones, or move the machine.";
    case kNmi:
      return "Lower the rate of any profiler that uses hardware counters, or turn off the NMI "
             "watchdog.";
    case kIrqsOff:
      return "Keep other work off this CPU (isolcpus, or a cpuset), or use a PREEMPT_RT kernel.";
    case kIrq:
    case kSoftirq:
      return fmt::format(
          "Steer interrupts away from the CPU of {} (/proc/irq/*/smp_affinity), or isolate it "
          "(isolcpus, nohz_full).",
          victim);
    case kTlbShootdown:
      return "Changing a process's mappings interrupts all its running threads. Keep buffers "
             "mapped and reuse them, "
             "start programs with posix_spawn, or move that work to another process.";
    case kIpi:
      return "The sender's stack shows which call interrupts the other CPUs; make it less often.";
    case kDisk:
      return "Move the I/O off this thread, or do less of it. latescope stats shows the disk's "
             "load.";
    case kPageFault:
      return "Touch the memory beforehand, reuse it, and lock it in (mlockall).";
    case kReclaim:
      return "Memory is short: raise the cgroup's limit, or use less.";
    case kSleep:
      return "It chose to wait this long: look for a sleep, a retry delay or a timeout on this "
             "path.";
    case kStopped:
      if (verdict.culprit) return fmt::format("Find why {} stops it.", with_ids(*verdict.culprit));
      return "Look for who sends SIGSTOP, attaches a debugger or freezes its cgroup.";
    case kIdleExit:
      return "Keep the CPU out of deep idle states (/dev/cpu_dma_latency). In a virtual machine, "
             "the host may be late to run it.";
    case kUnexplained:
      return verdict.circumstance == Circumstance::kLostEvents
                 ? "Record again with a larger --buffer."
                 : "The events around then may show more.";
    default:
      return advice_on_wait(verdict);
  }
}

}  // namespace latescope
