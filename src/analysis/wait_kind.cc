#include "analysis/wait_kind.h"

namespace latescope {
namespace {

using enum CauseKind;

template <class Entry>
bool covers(const Lane<Entry>& intervals, Nanos ts) {
  const Interval* interval = intervals.at(ts);
  return interval != nullptr && ts < interval->end;
}

struct Evidence {
  const Model& model;
  const Task& task;
  const Segment& wait;
  const Task& waker;
  Call call;
  KernelPlace place;

  bool in_fault() const { return call == Call::kNone && covers(task.faults, wait.start); }
  bool by_softirq(Vector vector) const {
    return wait.woken && wait.wake_context == LS_CONTEXT_SOFTIRQ &&
           model.vocabulary().vector(wait.wake_source) == vector;
  }
  // A signal ends any wait, and its sender was not what was waited for. But an event loop may await
  // one, as PostgreSQL's does for a lock.
  bool by_task() const {
    const bool awaits_signals =
        call == Call::kListen || call == Call::kEpoll || call == Call::kPoll;
    return waker.id != TaskId{} && wait.wake_context == LS_CONTEXT_TASK &&
           (waker_call() != Call::kKill || awaits_signals);
  }
  bool by_program() const { return waker.id != TaskId{} && !waker.is_kernel; }
  Call waker_call() const { return model.vocabulary().call(wait.waker_syscall); }
  // A program wakes others from a call, or another process as it dies. Otherwise this was the end
  // of the thread's own process, or an interrupt that has no tracepoint.
  bool by_act_of_program() const {
    if (!by_program() || !by_task()) return false;
    if (waker_call() != Call::kNone && waker_call() != Call::kExitGroup) return true;
    return waker.kernel_pid != task.kernel_pid && waker.exited_at != kForever;
  }
};

WaitKind classify_uninterruptible(const Evidence& seen) {
  if (seen.place == KernelPlace::kMmapLock) return {kLock, Circumstance::kMmapLock, seen.by_task()};
  if (seen.call == Call::kFork && seen.waker.parent == seen.task.id &&
      seen.waker.kernel_pid != seen.task.kernel_pid) {
    return {kIpc, Circumstance::kBlocked, true};
  }
  if (seen.by_softirq(Vector::kBlock) || seen.call == Call::kSync ||
      (is_for_disk(seen.place) && seen.place != KernelPlace::kLockedPage))
    return {kDisk};
  if (seen.by_program() && seen.by_task()) return {kLock, Circumstance::kKernelLock, true};
  if (covers(seen.task.faults, seen.wait.start)) return {kPageFault};
  if (seen.by_task()) return {kIpc, Circumstance::kWorkQueue, true};
  return {is_ended_by_timer(seen.model, seen.wait) ? kSleep : kUnexplained};
}

WaitKind classify_interruptible(const Evidence& seen) {
  const Call call = seen.call;
  const Vocabulary& vocabulary = seen.model.vocabulary();
  if (call == Call::kSleep || call == Call::kYield) return {kSleep};
  if (is_lock_wait(vocabulary, seen.wait) || seen.wait.lock == LS_LOCK_JOIN) {
    return seen.by_act_of_program() ? WaitKind{kLock, Circumstance::kBlocked, true}
                                    : WaitKind{kLock, Circumstance::kUnreleased};
  }
  const bool is_futex = call == Call::kFutex || call == Call::kSemaphore;
  if (is_ended_by_timer(seen.model, seen.wait))
    return {kSleep, is_futex ? Circumstance::kTimedOut : Circumstance::kBlocked};
  if (seen.by_softirq(Vector::kNetwork))
    return {kNetwork, Circumstance::kBlocked, seen.by_program()};
  if (is_futex) {
    const bool is_known = vocabulary.site(seen.wait.stacks.user).caller != Caller::kUnknown;
    return {kLock, is_known ? Circumstance::kCondition : Circumstance::kBlocked,
            seen.by_act_of_program()};
  }
  if (seen.in_fault()) return {kPageFault};
  if (seen.task.is_kernel && seen.by_task()) return {kIpc, Circumstance::kWorkQueue, true};
  if (seen.by_act_of_program()) return {kIpc, Circumstance::kBlocked, true};
  if (seen.by_softirq(Vector::kBlock) || call == Call::kAsyncIo) return {kDisk};
  if (seen.place == KernelPlace::kNetwork) return {kNetwork};
  const bool is_for_a_task =
      call == Call::kRead || call == Call::kWrite || call == Call::kQueue || call == Call::kChild;
  return {is_for_a_task && seen.wait.wake_context == LS_CONTEXT_TASK ? kIpc : kUnexplained};
}

}  // namespace

bool is_ended_by_timer(const Model& model, const Segment& wait) {
  return wait.woken && (wait.wake_context == LS_CONTEXT_TIMER ||
                        (wait.wake_context == LS_CONTEXT_SOFTIRQ &&
                         model.vocabulary().vector(wait.wake_source) == Vector::kTimer));
}

WaitKind classify_wait(const Model& model, const Task& task, const Segment& wait) {
  const Vocabulary& vocabulary = model.vocabulary();
  const Evidence seen{model,
                      task,
                      wait,
                      model.task(wait.waker),
                      vocabulary.call(wait.syscall),
                      vocabulary.place(wait.stacks.kernel)};
  // Its waker sent the signal to continue, which need not be who stopped it.
  if (wait.state == LS_STATE_STOPPED || seen.place == KernelPlace::kFreezer) return {kStopped};
  if (seen.place == KernelPlace::kReclaim || covers(task.reclaims, wait.start)) return {kReclaim};
  if (wait.state == LS_STATE_IO_WAIT) {
    return covers(task.faults, wait.start) ? WaitKind{kPageFault, Circumstance::kOnDisk}
                                           : WaitKind{kDisk};
  }
  if (wait.state == LS_STATE_UNINTERRUPTIBLE) return classify_uninterruptible(seen);
  return classify_interruptible(seen);
}

}  // namespace latescope
