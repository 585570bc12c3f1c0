// The evidence for each cause, in a few words.
#include <fmt/format.h>

#include "base/text.h"
#include "report/io_text.h"
#include "report/sentences.h"

namespace latescope {
namespace {

using enum CauseKind;

std::string wait_detail(const Cause& cause) {
  std::string text = cause.count == 0 ? "waited" : count_of(cause.count, "wait");
  if (!cause.syscall.empty()) text += (cause.mixed ? ", mostly in " : " in ") + cause.syscall;
  if (cause.syscall == "futex") {
    text += fmt::format(" on {:#x}", cause.object);
  } else if (cause.object != 0 && !cause.syscall.empty()) {
    text += fmt::format(" on fd {}", static_cast<int>(cause.object));
  }
  if (const Frame* site = own_code_in(cause.stack)) {
    text += (cause.user_stack_is_inferred ? ", it seems from " : ", from ") + describe(*site);
  }
  if (cause.circumstance == Circumstance::kUnreleased) {
    text += "; the lock was not released";
  } else if (cause.waker) {
    text += ", woken by " + name_of(*cause.waker);
  } else if (cause.kind == kSleep) {
    text += ", ended by a timer or a signal";
  } else if (!cause.source.empty()) {
    text += ", woken by " + cause.source;
  }
  if (cause.circumstance == Circumstance::kKernelLock)
    text += "; that it was a kernel lock is inferred";
  if (cause.circumstance == Circumstance::kMmapLock) text += "; it is the mmap lock";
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
    case Circumstance::kMmapLock:
    case Circumstance::kWorkQueue:
    case Circumstance::kCondition:
    case Circumstance::kIdle:
    case Circumstance::kLeader:
    case Circumstance::kUnreleased:
      return wait_detail(cause);
    case Circumstance::kSpinning:
      return "inferred: it was seen to spin on a kernel lock, and is taken to have done so between "
             "ticks";
    case Circumstance::kReply:
      return "from a request to " + cause.source + " until its reply";
    case Circumstance::kOtherWork:
      return wait_detail(cause) + "; other work may have ended them";
    case Circumstance::kUnborn:
      return "its thread had not yet been started";
    default:
      break;
  }
  switch (cause.kind) {
    case kPreempted:
      return fmt::format("on CPU {}", cause.cpu) +
             (cause.background.work.empty() ? "" : ", running " + cause.background.work);
    case kThrottled:
      return cause.throttle ? "over " + describe(*cause.throttle)
                            : "over a cgroup's CPU quota or the real-time limit";
    case kIrq:
      return fmt::format("{} from {}", count_of(cause.count, "interrupt"),
                         cause.source.empty() ? "the timer" : cause.source);
    case kNmi:
      return fmt::format("{}, in {}", count_of(cause.count, "interrupt"), cause.source);
    case kSoftirq:
      return cause.source;
    case kReclaim:
      return "it had to free memory itself";
    case kSteal:
      return fmt::format("inferred: the hypervisor held CPU {} about this long, about then",
                         cause.cpu);
    case kIrqsOff:
      return fmt::format("inferred: the timer on CPU {} was late while the kernel ran{}", cause.cpu,
                         cause.syscall.empty() ? " a thread of its own" : " " + cause.syscall);
    case kTlbShootdown:
    case kIpi:
      return count_of(cause.count, "interrupt") +
             (cause.culprit ? fmt::format(" from CPU {}", cause.cpu) : "") +
             (cause.kind == kIpi && !cause.source.empty()
                  ? fmt::format(", {}to run {}", mostly, cause.source)
                  : "");
    case kPageFault:
      return count_of(cause.count, "fault") +
             (cause.circumstance == Circumstance::kOnDisk ? ", waiting for the disk" : "") +
             (cause.forker ? ", just after a fork by " + name_of(*cause.forker) : "");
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

std::string detail_of(const Cause& cause) {
  std::string text = evidence_of(cause);
  if (const std::string figures = cause.io ? figures_of(*cause.io) : ""; !figures.empty())
    text += "; " + figures;
  if (cause.inferred_ns > 0)
    text += fmt::format("; {} of this is inferred", format_duration(cause.inferred_ns));
  return text;
}

}  // namespace latescope
