#include "model/vocabulary.h"

#include <ranges>

#include "base/text.h"
#include "model/own_code.h"

namespace latescope {
namespace {

// A function further out than this says nothing of the wait.
constexpr size_t kFramesOfAWait = 12;

Call call_named(std::string_view name) {
  using enum Call;
  if (name.empty()) return kNone;
  if (is_one_of(name, {"nanosleep", "clock_nanosleep"})) return kSleep;
  if (name == "sched_yield") return kYield;
  if (name.starts_with("epoll_") || name == "io_uring_enter") return kEpoll;
  if (is_one_of(name, {"poll", "ppoll", "select", "pselect6"})) return kPoll;
  if (is_one_of(name, {"accept", "accept4", "pause", "rt_sigsuspend", "rt_sigtimedwait"}))
    return kListen;
  if (is_one_of(name, {"msgrcv", "mq_timedreceive"})) return kQueue;
  if (starts_with_one_of(name, {"read", "pread", "recv"})) return kRead;
  if (starts_with_one_of(name, {"write", "pwrite", "send", "connect", "msgsnd", "mq_timedsend"}))
    return kWrite;
  if (is_one_of(name, {"io_getevents", "io_pgetevents"})) return kAsyncIo;
  if (is_one_of(name, {"fsync", "fdatasync", "sync", "syncfs", "sync_file_range"})) return kSync;
  if (name.starts_with("futex")) return kFutex;
  if (is_one_of(name, {"semop", "semtimedop"})) return kSemaphore;
  if (is_one_of(name, {"flock", "fcntl"})) return kFileLock;
  if (is_one_of(name, {"wait4", "waitid"})) return kChild;
  if (is_one_of(name, {"fork", "vfork", "clone", "clone3"})) return kFork;
  if (is_one_of(name, {"kill", "tkill", "tgkill", "pidfd_send_signal"})) return kKill;
  if (name == "exit_group") return kExitGroup;
  return name == "ptrace" ? kPtrace : kOther;
}

Vector vector_named(std::string_view name) {
  if (is_one_of(name, {"TIMER", "HRTIMER"})) return Vector::kTimer;
  if (is_one_of(name, {"NET_RX", "NET_TX"})) return Vector::kNetwork;
  return name == "BLOCK" ? Vector::kBlock : Vector::kOther;
}

Caller caller_named(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  if (starts_with_one_of(name,
                         {"pthread_mutex_", "lll_lock_wait", "pthread_rwlock_",
                          "std::mutex::", "std::sys::sync::mutex::", "std::sys::sync::rwlock::",
                          "parking_lot::raw_mutex::", "parking_lot::raw_rwlock::", "runtime.lock2",
                          "ObjectMonitor::enter", "take_gil", "ProcSleep", "LWLockAcquire"})) {
    return Caller::kLock;
  }
  if (starts_with_one_of(
          name, {"runtime.notesleep", "runtime.notetsleep", "runtime.sysmon", "runtime.netpoll",
                 "tokio::runtime::scheduler::multi_thread::park"})) {
    return Caller::kScheduler;
  }
  if (starts_with_one_of(name, {"pthread_join", "pthread_clockjoin", "std::thread::join",
                                "std::__atomic_futex_unsigned"})) {
    return Caller::kResult;
  }
  if (starts_with_one_of(
          name,
          {"pthread_cond_", "pthread_barrier_wait", "sem_wait", "sem_timedwait", "sem_clockwait",
           "new_sem_wait", "std::condition_variable::", "std::counting_semaphore<",
           "std::__atomic_semaphore::", "std::sync::mpmc::", "std::sync::mpsc::",
           "std::sync::condvar::", "std::sync::poison::condvar::", "std::thread::park"})) {
    return Caller::kCondition;
  }
  return Caller::kUnknown;
}

KernelPlace place_named(std::string_view name) {
  using enum KernelPlace;
  if (name == "get_signal") return kFreezer;
  if (is_one_of(name, {"try_to_free_pages", "try_to_free_mem_cgroup_pages", "reclaim_throttle",
                       "mem_cgroup_handle_over_high", "__mem_cgroup_handle_over_high"}))
    return kReclaim;
  if (name == "balance_dirty_pages") return kDirtyLimit;
  if (is_one_of(name, {"jbd2_log_wait_commit", "wait_transaction_locked", "xlog_wait_on_iclog",
                       "xlog_cil_force_seq", "xlog_grant_head_wait", "wait_for_commit",
                       "wait_current_trans"}))
    return kJournal;
  if (is_one_of(name, {"rq_qos_wait", "blk_mq_get_tag"})) return kFullQueue;
  if (is_one_of(name, {"folio_wait_writeback", "folio_wait_writeback_killable",
                       "__filemap_fdatawait_range"}))
    return kWriteback;
  if (is_one_of(name,
                {"filemap_get_pages", "filemap_fault", "__folio_lock", "__folio_lock_killable"}))
    return kLockedPage;
  if (is_one_of(name, {"tcp_recvmsg", "tcp_sendmsg", "udp_recvmsg", "inet_csk_accept",
                       "inet_stream_connect"}))
    return kNetwork;
  return kUnknown;
}

// The kernel leaves the lock's own functions out of a stack, so its taker is the innermost.
bool takes_mmap_lock(std::string_view name) {
  return starts_with_one_of(
      name, {"mmap_read_lock", "mmap_write_lock", "lock_mm_and_find_vma", "get_mmap_lock_carefully",
             "do_user_addr_fault", "vm_mmap_pgoff", "__vm_munmap", "do_mprotect_pkey", "do_madvise",
             "madvise_lock", "dup_mmap", "__do_sys_brk", "__se_sys_brk", "__do_sys_mremap",
             "do_mremap", "__mm_populate", "do_mlock", "__vma_start_write"});
}

}  // namespace

Vocabulary::Word Vocabulary::learn(StringId name) const {
  const std::string_view text = dictionary_.text(name);
  const Word learned{true, call_named(text), vector_named(text)};
  if (const auto index = static_cast<size_t>(name); index < dictionary_.strings.size()) {
    words_.resize(std::max(words_.size(), index + 1));
    words_[index] = learned;
  }
  return learned;
}

Vocabulary::UserSite Vocabulary::find_site(StackId user) const {
  const auto [entry, is_new] = sites_.try_emplace(user);
  UserSite& found = entry->second;
  if (!is_new) return found;
  const std::vector<Frame> frames = dictionary_.frames({{}, user});
  // A lock may be built on a condition, and a condition takes its mutex again on the way out.
  for (const Frame& frame : frames | std::views::take(kFramesOfAWait)) {
    const Caller caller = caller_named(frame.function);
    if (found.caller == Caller::kUnknown || caller == Caller::kLock ||
        (caller == Caller::kScheduler && found.caller != Caller::kLock))
      found.caller = caller;
  }
  found.depth = static_cast<uint16_t>(std::ranges::count_if(frames, is_own_code));
  if (const auto own = std::ranges::find_if(frames, is_own_code); own != frames.end())
    found.function = std::hash<std::string>()(own->function);
  return found;
}

KernelPlace Vocabulary::find_place(StackId kernel) const {
  const auto [entry, is_new] = places_.try_emplace(kernel);
  KernelPlace& found = entry->second;
  if (!is_new) return found;
  std::vector<std::string_view> names = dictionary_.functions(kernel);
  if (!names.empty() && is_one_of(names.front(), {"rwsem_spin_on_owner", "rwsem_optimistic_spin",
                                                  "mutex_spin_on_owner", "osq_lock"}))
    return found = KernelPlace::kSpin;
  for (const std::string_view name : names) {
    // Reclaim waits for pages too, and reading a page may reclaim.
    const KernelPlace place = place_named(name);
    if (found == KernelPlace::kUnknown || place == KernelPlace::kReclaim) found = place;
  }
  if (found != KernelPlace::kUnknown) return found;
  std::erase_if(names, [](std::string_view name) {
    return starts_with_one_of(name, {"__schedule", "schedule", "rwsem_down", "down_"});
  });
  return found = !names.empty() && takes_mmap_lock(names.front()) ? KernelPlace::kMmapLock
                                                                  : KernelPlace::kUnknown;
}

}  // namespace latescope
