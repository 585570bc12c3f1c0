#include "report/sentences.h"

#include <fmt/format.h>

#include "analysis/own_code.h"
#include "base/text.h"

namespace latescope {
namespace {

using enum CauseKind;

// What the sender of an IPI was doing, from the call that it was in.
std::string activity_in(std::string_view call) {
  if (call == "munmap") return "unmapping memory";
  if (is_one_of(call, {"madvise", "brk"})) return "giving memory back";
  if (is_one_of(call, {"mprotect", "pkey_mprotect"})) return "changing memory protections";
  if (is_one_of(call, {"mmap", "mremap"})) return "remapping memory";
  if (is_one_of(call, {"fork", "clone", "clone3"})) return "forking";
  return call.empty() ? "" : fmt::format("in {}", call);
}

// ", which was unmapping memory and starting sh, grep and awk"
std::string culprit_clause(const Cause& cause, const std::string& activity) {
  std::vector<std::string> doing;
  if (!activity.empty()) doing.push_back(activity);
  if (!cause.started.empty()) doing.push_back("starting " + format_list(cause.started));
  return doing.empty() ? "" : fmt::format(", which was {}", fmt::join(doing, " and "));
}

std::string_view state_of(CauseKind kind) {
  switch (kind) {
    case kRunning:
      return "running";
    case kPreempted:
      return "kept off its CPU by";
    case kThrottled:
      return "throttled";
    case kLock:
      return "waiting for a lock";
    case kIpc:
      return "waiting for another task";
    case kNetwork:
      return "waiting for the network";
    case kDisk:
      return "waiting for the disk";
    case kPageFault:
      return "taking page faults";
    case kReclaim:
      return "reclaiming memory";
    case kSleep:
      return "asleep";
    case kStopped:
      return "stopped";
    case kIdleExit:
      return "waiting for its CPU to leave idle";
    case kUnexplained:
      return "held up by something unseen";
    default:
      return "handling interrupts";
  }
}

// "holder, which was kept off its CPU by hog"
std::string chain_clause(const std::vector<Hop>& chain) {
  std::string text;
  for (size_t i = 0; i < chain.size(); ++i) {
    const Hop& hop = chain[i];
    text += name_of(hop.task);
    if (i + 1 == chain.size()) {
      if (i > 0 && chain[i - 1].kind == kPreempted) break;
      text += fmt::format(", which was {}",
                          hop.kind == kPreempted ? "waiting for a CPU" : state_of(hop.kind));
    } else if (hop.kind == kPreempted) {
      text += fmt::format(", which was {} ", state_of(hop.kind));
    } else {
      text += hop.kind == kTlbShootdown || hop.kind == kIpi ? ", which was interrupted by "
                                                            : ", which was waiting for ";
    }
  }
  return text;
}

std::string in_call(const Cause& cause) {
  return cause.syscall.empty() ? "" : " in " + cause.syscall;
}

std::string sent_by(const Cause& cause) {
  if (!cause.culprit) return "";
  return " sent by " + name_of(*cause.culprit) + culprit_clause(cause, activity_in(cause.syscall));
}

std::string unexplained_phrase(const Cause& cause) {
  switch (cause.circumstance) {
    case Circumstance::kLostEvents:
      return "cannot be explained, because events were lost then";
    case Circumstance::kNoHistory:
      return "cannot be explained, because the thread's state then is unknown";
    case Circumstance::kLateSwitch:
      return "went to waiting for a CPU that was slow to leave a task of lower priority";
    case Circumstance::kLateTimer:
      return "went to a timer that fired late, with nothing seen in its way";
    default:
      return "went to a wait" + in_call(cause) + " whose reason is not known";
  }
}

std::string running_phrase(const Cause& cause) {
  if (cause.functions.empty()) return "went to running, with nothing seen in its way";
  const std::string& name = cause.functions.front().name;
  const auto caller = std::find_if(
      std::ranges::find(cause.stack, name, &Frame::function), cause.stack.end(),
      [&](const Frame& frame) { return frame.function != name && is_own_code(frame); });
  return "went to running, and the extra time was in " + name +
         (caller == cause.stack.end() ? "" : ", under " + caller->function);
}

// Follows an amount of time.
std::string phrase_of(const Cause& cause) {
  const std::string chain = chain_clause(cause.chain);
  switch (cause.kind) {
    case kRunning:
      return running_phrase(cause);
    case kPreempted:
      return "went to waiting for a CPU" +
             (cause.culprit ? " taken by " + name_of(*cause.culprit) + culprit_clause(cause, "")
                            : "");
    case kThrottled:
      return "went to being throttled, having used up its share of the CPU";
    case kIrq:
      return cause.source.empty() ? "went to timer and other interrupts"
                                  : "went to interrupts from " + cause.source;
    case kSoftirq:
      return fmt::format("went to {} softirqs", cause.source);
    case kTlbShootdown:
      return "went to TLB shootdowns" + sent_by(cause);
    case kIpi:
      return "went to inter-processor interrupts" + sent_by(cause);
    case kLock:
      return fmt::format("went to waiting for a {}{}",
                         cause.circumstance == Circumstance::kKernelLock ? "kernel lock" : "lock",
                         chain.empty() ? "" : " released by " + chain);
    case kIpc:
      return "went to waiting" + in_call(cause) + (chain.empty() ? "" : " for " + chain);
    case kNetwork:
      return "went to waiting" + in_call(cause) +
             (chain.empty() ? " for the network" : " for traffic from " + chain);
    case kDisk:
      return "went to waiting" + in_call(cause) + " for the disk";
    case kPageFault:
      return cause.circumstance == Circumstance::kOnDisk
                 ? "went to page faults that waited for the disk"
                 : "went to page faults";
    case kReclaim:
      return "went to waiting for memory to be reclaimed";
    case kSleep:
      return cause.circumstance == Circumstance::kTimedOut
                 ? "went to a wait" + in_call(cause) + " that timed out"
                 : "went to sleeping" + in_call(cause);
    case kStopped:
      return "went to being stopped by a signal, a debugger or the freezer";
    case kIdleExit:
      return "went, it seems, to its CPU leaving idle";
    default:
      return unexplained_phrase(cause);
  }
}

std::string wait_detail(const Cause& cause) {
  std::string text = cause.count == 0 ? "waited" : count_of(cause.count, "wait");
  if (!cause.syscall.empty()) text += (cause.mixed ? ", mostly in " : " in ") + cause.syscall;
  if (cause.syscall == "futex") {
    text += fmt::format(" on {:#x}", cause.object);
  } else if (cause.object != 0) {
    text += fmt::format(" on fd {}", static_cast<int>(cause.object));
  }
  if (const Frame* site = own_code_in(cause.stack)) {
    text += (cause.user_stack_is_inferred ? ", it seems from " : ", from ") + describe(*site);
  }
  if (cause.waker) {
    text += ", woken by " + name_of(*cause.waker);
  } else if (cause.kind == kSleep) {
    text += ", ended by a timer or a signal";
  } else if (!cause.source.empty()) {
    text += ", woken by " + cause.source;
  }
  if (cause.circumstance == Circumstance::kKernelLock)
    text += "; that it was a kernel lock is inferred";
  return text;
}

std::string evidence_of(const Cause& cause) {
  const char* mostly = cause.mixed ? "mostly " : "";
  switch (cause.circumstance) {
    case Circumstance::kOthers:
      return "several others";
    case Circumstance::kLostEvents:
      return "events were lost";
    case Circumstance::kNoHistory:
      return "before the recording, or too far back";
    case Circumstance::kBlocked:
    case Circumstance::kTimedOut:
    case Circumstance::kKernelLock:
      return wait_detail(cause);
    default:
      break;
  }
  switch (cause.kind) {
    case kPreempted:
      return fmt::format("on CPU {}", cause.cpu);
    case kThrottled:
      return "over a cgroup's CPU quota or the real-time limit";
    case kIrq:
      return fmt::format("{}, {}{}", count_of(cause.count, "interrupt"), mostly,
                         cause.source.empty() ? "the timer" : cause.source);
    case kSoftirq:
      return mostly + cause.source;
    case kTlbShootdown:
    case kIpi:
      return count_of(cause.count, "interrupt") +
             (cause.culprit ? fmt::format(" from CPU {}", cause.cpu) : "") +
             (cause.kind == kIpi && !cause.source.empty()
                  ? fmt::format(", {}to run {}", mostly, cause.source)
                  : "");
    case kPageFault:
      return count_of(cause.count, "fault") +
             (cause.circumstance == Circumstance::kOnDisk ? ", waiting for the disk" : "");
    case kIdleExit:
      return fmt::format(
          "inferred: CPU {} was idle{}", cause.cpu,
          cause.circumstance == Circumstance::kLateTimer ? " and its timer late" : "");
    case kUnexplained:
      return cause.circumstance == Circumstance::kLateSwitch
                 ? fmt::format("CPU {} had preemption off, or was not running", cause.cpu)
                 : fmt::format("the timer on CPU {} was late", cause.cpu);
    default:
      return "";
  }
}

}  // namespace

std::string_view name_of(SubjectKind kind) {
  constexpr auto kNames = std::to_array<std::string_view>({"span", "wakeup", "interruption"});
  return kNames.at(static_cast<size_t>(kind));
}

std::string name_of(const TaskInfo& task) {
  if (task.is_recorder) return task.comm + " (this recorder)";
  return task.comm.empty() ? "an unnamed task" : task.comm;
}

std::string describe(const Frame& frame) {
  if (frame.line != 0)
    return fmt::format("{} ({}:{})", frame.function, file_name_of(frame.file), frame.line);
  const std::string_view module = file_name_of(frame.module);
  return frame.function.find(module) != std::string::npos
             ? frame.function
             : fmt::format("{} ({})", frame.function, module);
}

const Frame* own_code_in(const std::vector<Frame>& stack) {
  const auto found = std::ranges::find_if(stack, is_own_code);
  return found == stack.end() ? nullptr : &*found;
}

std::string summary_of(const Finding& finding) {
  const std::string took = format_duration(finding.duration);
  std::string what = fmt::format("{} took {}", finding.name, took);
  if (finding.kind == SubjectKind::kWakeup)
    what = fmt::format("{} woke {} late", name_of(finding.task), took);
  if (finding.kind == SubjectKind::kInterruption) {
    what = fmt::format("{} was interrupted for {}", name_of(finding.task), took);
  }
  const std::string usually =
      finding.population == 1 ? "the only time" : "usually " + format_duration(finding.typical);
  const Cause& verdict = finding.causes.front();
  Nanos others = 0;
  for (const Cause& cause : finding.causes) {
    if (&cause != &verdict && cause.kind == kPreempted && verdict.kind == kPreempted)
      others += cause.ns;
  }
  return fmt::format(
      "{} ({}{}): {} {}{}", what, usually, finding.chronic ? "; it is short of CPU all along" : "",
      format_duration(verdict.ns), phrase_of(verdict),
      others > verdict.ns / 4 ? fmt::format(", and {} to other tasks", format_duration(others))
                              : "");
}

std::string detail_of(const Cause& cause) {
  std::string text = evidence_of(cause);
  if (cause.inferred_ns > 0)
    text += fmt::format("; {} of this is inferred", format_duration(cause.inferred_ns));
  return text;
}

}  // namespace latescope
