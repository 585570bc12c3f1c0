#include "report/phrases.h"

#include <fmt/format.h>

#include "base/text.h"
#include "model/own_code.h"
#include "report/io_text.h"
#include "report/sentences.h"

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

// The next task did it no more than indirectly.
bool is_storage(CauseKind kind) { return kind == kDisk || kind == kPageFault || kind == kReclaim; }

// What a hop did that leads to the next.
std::string step_of(const Hop& hop) {
  if (hop.kind == kPreempted) return "kept off its CPU by";
  if (hop.kind == kStopped) return "stopped by";
  if (is_interrupt(hop.kind)) return "interrupted by";
  if (hop.kind == kLock) return "waiting in turn for";
  if (is_storage(hop.kind)) return std::string(state_of(hop.kind)) + " because of";
  return hop.peer.empty() ? "waiting for" : "waiting for a reply from";
}

std::string last_step_of(const Cause& cause, const Hop& hop) {
  if (hop.kind == kThrottled && cause.throttle) return "throttled by " + describe(*cause.throttle);
  if (hop.is_idle) return "idle, waiting for its next request";
  if (!hop.peer.empty()) return "waiting for a reply from " + hop.peer;
  if (hop.kind == kRunning && !cause.background.work.empty())
    return "running " + cause.background.work;
  return std::string(state_of(hop.kind));
}

// "holder, which was kept off its CPU by hog"
std::string chain_clause(const Cause& cause) {
  const std::vector<Hop>& chain = cause.chain;
  std::string text;
  for (size_t i = 0; i < chain.size(); ++i) {
    text += name_of(chain[i].task);
    const CauseKind before = i == 0 ? kLock : chain[i - 1].kind;
    if (i + 1 != chain.size()) {
      text += ", which was " + step_of(chain[i]) + ' ';
    } else if (before != kPreempted && before != kStopped && !is_interrupt(before) &&
               !is_storage(before)) {
      text += ", which was " + last_step_of(cause, chain[i]);
      if (cause.culprit && !cause.started.empty())
        text += " and starting " + format_list(cause.started);
    }
  }
  return text;
}

std::string lock_phrase(const Cause& cause, const Finding& finding) {
  const std::string chain = chain_clause(cause);
  switch (cause.pattern) {
    case Pattern::kDeadlock: {
      if (chain.empty()) return "went to a deadlock: it waits for a lock that it holds itself";
      std::string text = "went to a deadlock: " + name_of(finding.task);
      for (const Hop& hop : cause.chain) text += " waits for " + name_of(hop.task) + ", which";
      return text + (cause.chain.size() == 1 ? " waits for it" : " closes the cycle");
    }
    case Pattern::kConvoy:
      return fmt::format("went to a lock convoy: {} threads held one lock in turn{}", cause.holders,
                         chain.empty() ? "" : ", and the longest was " + chain);
    case Pattern::kPriorityInversion:
      return "went to priority inversion: it waited for a lock held by " + chain;
    default:
      break;
  }
  if (cause.circumstance == Circumstance::kCondition || cause.lock == LS_LOCK_JOIN)
    return "went to waiting on a futex" + (chain.empty() ? "" : " for " + chain);
  if (cause.circumstance == Circumstance::kSpinning)
    return chain.empty() ? "went to spinning on a kernel lock"
                         : "went to spinning on the mmap lock, held by " + chain;
  const char* lock = cause.circumstance == Circumstance::kMmapLock     ? "the mmap lock"
                     : cause.circumstance == Circumstance::kKernelLock ? "a kernel lock"
                     : is_one_of(cause.syscall, {"flock", "fcntl"})    ? "a file lock"
                     : cause.lock == LS_LOCK_RWLOCK                    ? "a read-write lock"
                                                                       : "a lock";
  return fmt::format("went to waiting for {}{}", lock, chain.empty() ? "" : " held by " + chain);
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
  const std::string forking = cause.forker ? ", during which it forked" : "";
  if (cause.functions.empty())
    return "went to running" + (cause.forker ? forking : ", with nothing seen in its way");
  const std::string& name = cause.functions.front().name;
  const auto caller = std::find_if(
      std::ranges::find(cause.stack, name, &Frame::function), cause.stack.end(),
      [&](const Frame& frame) { return frame.function != name && is_own_code(frame); });
  return "went to running" + forking + ", and the extra time was in " + name +
         (caller == cause.stack.end() ? "" : ", under " + caller->function);
}

std::string plain_phrase(const Cause& cause, const Finding& finding) {
  const std::string chain = chain_clause(cause);
  switch (cause.kind) {
    case kRunning:
      return running_phrase(cause);
    case kPreempted:
      return "went to waiting for a CPU" +
             (cause.culprit ? " taken by " + name_of(*cause.culprit) +
                                  culprit_clause(cause, cause.background.work.empty()
                                                            ? ""
                                                            : "running " + cause.background.work)
                            : "");
    case kThrottled:
      return "went to being throttled" + (cause.throttle ? " by " + describe(*cause.throttle)
                                                         : ", having used up its share of the CPU");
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
      return lock_phrase(cause, finding);
    case kIpc:
      return "went to waiting" + in_call(cause) +
             (cause.circumstance == Circumstance::kWorkQueue ? " on the kernel's own work" : "") +
             (chain.empty() ? "" : " for " + chain);
    case kNetwork:
      if (cause.circumstance == Circumstance::kReply)
        return "went to waiting for a reply from " + cause.source +
               (chain.empty() ? "" : ", sent by " + chain);
      return "went to waiting" + in_call(cause) +
             (chain.empty() ? " for the network" : " for traffic from " + chain);
    case kDisk:
      return "went to waiting" + in_call(cause) + " for the disk";
    case kPageFault:
      if (cause.circumstance == Circumstance::kOnDisk)
        return "went to page faults that waited for the disk";
      return "went to page faults" + (cause.forker ? ", after a fork by " + name_of(*cause.forker) +
                                                         " had left its pages shared"
                                                   : "");
    case kReclaim:
      return "went to reclaiming memory";
    case kSleep:
      return cause.circumstance == Circumstance::kTimedOut
                 ? "went to a wait" + in_call(cause) + " that timed out"
                 : "went to sleeping" + in_call(cause);
    case kStopped:
      return "went to being stopped by " +
             (cause.culprit ? name_of(*cause.culprit) : "a signal, a debugger or the freezer");
    case kSteal:
      return "went, it seems, to the hypervisor, which ran something else on its CPU";
    case kNmi:
      return "went to non-maskable interrupts, in " + cause.source;
    case kIrqsOff:
      return "went, it seems, to the kernel keeping interrupts off" + in_call(cause);
    case kIdleExit:
      return "went, it seems, to its CPU leaving idle";
    default:
      return unexplained_phrase(cause);
  }
}

}  // namespace

std::string_view state_of(CauseKind kind) {
  switch (kind) {
    case kRunning:
      return "running";
    case kPreempted:
      return "waiting for a CPU";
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
    case kSteal:
      return "held up by the hypervisor";
    case kIrqsOff:
    case kUnexplained:
      return "held up by something unseen";
    default:
      return "handling interrupts";
  }
}

std::string phrase_of(const Cause& cause, const Finding& finding) {
  const std::string story = cause.io ? story_of(*cause.io) : "";
  return plain_phrase(cause, finding) + (story.empty() ? "" : ": " + story);
}

}  // namespace latescope
