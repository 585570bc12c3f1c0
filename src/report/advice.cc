// What to try next, for each verdict.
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

std::string advice_on_wait(const Cause& verdict) {
  const auto& chain = verdict.chain;
  if (chain.size() >= 2 && chain[chain.size() - 2].kind == kPreempted) {
    return advice_on_rival(chain.back().task, name_of(chain[chain.size() - 2].task)) +
           (verdict.kind == kLock ? " A priority-inheriting mutex also prevents this." : "");
  }
  if (verdict.kind == kLock && verdict.culprit) {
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
  switch (verdict.kind) {
    case kRunning:
      if (!verdict.functions.empty()) {
        return "latescope flame with --span and --slow shows all that the slow occurrences ran.";
      }
      return "Put spans inside this one to see which part grows. Time that a hypervisor or "
             "firmware takes also reads as running.";
    case kPreempted:
      return verdict.culprit ? advice_on_rival(*verdict.culprit, victim)
                             : "Run fewer tasks on this CPU.";
    case kThrottled:
      return "Raise the cgroup's cpu.max, or for a real-time thread let it sleep more (see "
             "sched_rt_runtime_us).";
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
      return "Move the I/O off this thread, or find who else was using the disk.";
    case kPageFault:
      return "Touch the memory beforehand, reuse it, and lock it in (mlockall).";
    case kReclaim:
      return "Memory is short: raise the cgroup's limit, or use less.";
    case kSleep:
      return "It chose to wait this long: look for a sleep, a retry delay or a timeout on this "
             "path.";
    case kStopped:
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
