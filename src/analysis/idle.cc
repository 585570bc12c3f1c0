#include "analysis/idle.h"

#include "base/text.h"

namespace latescope {

// Locks and idle pools both wait on futexes, so only the caller tells them apart.
bool IdleRule::is_in_idle_function(StackId user) {
  const auto [entry, is_new] = by_stack_.try_emplace(user, false);
  if (!is_new) return entry->second;
  for (std::string_view name : dictionary_.functions(user)) {
    name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
    // A condition variable takes its mutex again on the way out.
    if (starts_with_one_of(name, {"pthread_mutex_", "lll_lock_wait"})) break;
    if (starts_with_one_of(
            name, {"pthread_cond_", "pthread_join", "pthread_clockjoin", "pthread_barrier_wait",
                   "sem_wait", "sem_timedwait", "sem_clockwait", "new_sem_wait",
                   "std::condition_variable::", "std::thread::join", "std::counting_semaphore<",
                   "std::sync::mpmc::", "std::sync::mpsc::", "std::sync::condvar::",
                   "std::sync::poison::condvar::", "std::thread::park", "runtime.notesleep",
                   "runtime.notetsleep", "runtime.sysmon"})) {
      return entry->second = true;
    }
  }
  return false;
}

bool IdleRule::is_idle(const Segment& wait, bool has_spans) {
  if (wait.state == LS_STATE_IDLE) return true;
  if (wait.state != LS_STATE_SLEEPING) return false;
  const std::string_view call = dictionary_.text(wait.syscall);
  if (is_one_of(call, {"nanosleep", "clock_nanosleep"}) && has_spans) return true;
  return is_one_of(call, {"epoll_wait", "epoll_pwait", "epoll_pwait2", "poll", "ppoll", "select",
                          "pselect6", "accept", "accept4", "pause", "rt_sigsuspend",
                          "rt_sigtimedwait", "wait4", "waitid", "msgrcv", "mq_timedreceive"}) ||
         is_in_idle_function(wait.stacks.user);
}

}  // namespace latescope
