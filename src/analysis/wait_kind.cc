#include "analysis/wait_kind.h"

#include "base/text.h"

namespace latescope {
namespace {

using enum CauseKind;

struct Evidence {
  const Dictionary& dictionary;
  const Segment& wait;
  const Task& waker;
  std::string_view call;
  std::string_view source;
  bool in_fault;
  std::vector<std::string_view> frames;

  bool has_frame(std::initializer_list<std::string_view> names) const {
    return std::ranges::any_of(frames,
                               [&](std::string_view frame) { return is_one_of(frame, names); });
  }
  bool by_softirq(std::initializer_list<std::string_view> names) const {
    return wait.woken && wait.wake_context == LS_CONTEXT_SOFTIRQ && is_one_of(source, names);
  }
  bool by_timer() const {
    return (wait.woken && wait.wake_context == LS_CONTEXT_TIMER) ||
           by_softirq({"TIMER", "HRTIMER"});
  }
  bool by_program() const { return waker.id != TaskId{} && !waker.is_kernel; }
  // A program wakes others from a call or as it dies. Otherwise this was an interrupt that has no
  // tracepoint, and the program merely lay under it.
  bool by_act_of_program() const {
    return by_program() && (wait.waker_syscall != StringId{} || waker.exited_at != kForever);
  }
};

bool is_in_fault(const Task& task, Nanos ts) {
  const auto faults = task.faults.from(ts);
  return !faults.empty() && faults.front().start <= ts && ts < faults.front().end;
}

WaitKind classify_uninterruptible(const Evidence& seen, const Task& task) {
  if (is_one_of(seen.call, {"vfork", "clone", "clone3"}) && seen.waker.parent == task.id &&
      seen.waker.kernel_pid != task.kernel_pid) {
    return {kIpc, Circumstance::kBlocked, true};
  }
  if (seen.by_softirq({"BLOCK"}) ||
      is_one_of(seen.call, {"fsync", "fdatasync", "sync", "syncfs", "sync_file_range"}) ||
      seen.has_frame({"balance_dirty_pages", "jbd2_log_wait_commit", "wait_transaction_locked"})) {
    return {kDisk};
  }
  if (seen.by_program() && seen.wait.wake_context == LS_CONTEXT_TASK)
    return {kLock, Circumstance::kKernelLock, true};
  if (seen.in_fault) return {kPageFault};
  return {seen.by_timer() ? kSleep : kUnexplained};
}

WaitKind classify_interruptible(const Evidence& seen) {
  if (is_one_of(seen.call, {"nanosleep", "clock_nanosleep", "sched_yield"})) return {kSleep};
  const bool is_lock =
      is_one_of(seen.call, {"futex", "futex_waitv", "flock", "fcntl", "semop", "semtimedop"});
  if (seen.by_timer()) return {kSleep, is_lock ? Circumstance::kTimedOut : Circumstance::kBlocked};
  if (seen.by_softirq({"NET_RX", "NET_TX"}))
    return {kNetwork, Circumstance::kBlocked, seen.by_program()};
  // A signal ends any wait, and its sender held nothing.
  const bool by_signal =
      is_one_of(seen.dictionary.text(seen.wait.waker_syscall), {"kill", "tkill", "tgkill"});
  const bool by_program = seen.by_act_of_program() && seen.wait.wake_context == LS_CONTEXT_TASK;
  if (is_lock) return {kLock, Circumstance::kBlocked, by_program && !by_signal};
  if (seen.in_fault) return {kPageFault};
  if (by_program) return {kIpc, Circumstance::kBlocked, true};
  if (seen.by_softirq({"BLOCK"}) || is_one_of(seen.call, {"io_getevents", "io_pgetevents"}))
    return {kDisk};
  if (seen.has_frame({"tcp_recvmsg", "tcp_sendmsg", "udp_recvmsg", "inet_csk_accept",
                      "inet_stream_connect"})) {
    return {kNetwork};
  }
  return {kUnexplained};
}

}  // namespace

WaitKind classify_wait(const Model& model, const Task& task, const Segment& wait) {
  const Dictionary& dictionary = model.dictionary();
  const Evidence seen{dictionary,
                      wait,
                      model.task(wait.waker),
                      dictionary.text(wait.syscall),
                      dictionary.text(wait.wake_source),
                      is_in_fault(task, wait.start),
                      dictionary.functions(wait.stacks.kernel)};
  // Its waker sent the signal to continue, which need not be who stopped it.
  if (wait.state == LS_STATE_STOPPED) return {kStopped};
  if (seen.has_frame({"get_signal"})) return {kStopped};  // The cgroup freezer.
  if (seen.has_frame({"try_to_free_pages", "try_to_free_mem_cgroup_pages", "reclaim_throttle",
                      "mem_cgroup_handle_over_high", "__mem_cgroup_handle_over_high"})) {
    return {kReclaim};
  }
  if (wait.state == LS_STATE_IO_WAIT)
    return seen.in_fault ? WaitKind{kPageFault, Circumstance::kOnDisk} : WaitKind{kDisk};
  if (wait.state == LS_STATE_UNINTERRUPTIBLE) return classify_uninterruptible(seen, task);
  return classify_interruptible(seen);
}

}  // namespace latescope
