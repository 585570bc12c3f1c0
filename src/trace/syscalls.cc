#include "trace/syscalls.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_split.h>

#include "base/text.h"

namespace latescope {
namespace {

// By class. A call that takes a path is also in "file", and one that takes a descriptor in "desc".
constexpr auto kSignatures = std::to_array<std::pair<std::string_view, const char*>>(
    {{"file",
      "open:pOo creat:po openat:dpOo openat2:dpxz stat:px lstat:px newfstatat:dpxB statx:dpBxx "
      "statfs:px access:po faccessat:dpo faccessat2:dpoB truncate:pl getcwd:xz chdir:p chroot:p "
      "rename:pp renameat:dpip renameat2:dpipx mkdir:po mkdirat:dpo rmdir:p link:pp linkat:dpipB "
      "unlink:p unlinkat:dpB symlink:pp symlinkat:pdp readlink:pxz readlinkat:dpxz chmod:po "
      "fchmodat:dpo chown:pii lchown:pii fchownat:dpiiB mknod:pox mknodat:dpox utime:px utimes:px "
      "utimensat:dpxB futimesat:dpx getxattr:pxxz lgetxattr:pxxz setxattr:pxxzx lsetxattr:pxxzx "
      "listxattr:pxz llistxattr:pxz removexattr:px lremovexattr:px mount:pp. umount2:px swapon:px "
      "swapoff:p pivot_root:pp name_to_handle_at:dpxxB inotify_add_watch:fpx"},
     {"desc",
      "read:fxz write:fxz pread64:fxzl pwrite64:fxzl readv:fxi writev:fxi preadv:fxil pwritev:fxil "
      "preadv2:fxil. pwritev2:fxil. close:f close_range:iix lseek:flW fstat:fx fstatfs:fx "
      "ioctl:fx. fcntl:fC. flock:fL dup:f dup2:fi dup3:fix pipe:x pipe2:xx getdents:fxz "
      "getdents64:fxz fchdir:f fchmod:fo fchown:fii ftruncate:fl fallocate:fxll fadvise64:fllV "
      "readahead:flz fgetxattr:fxxz fsetxattr:fxxzx flistxattr:fxz fremovexattr:fx splice:fxixzx "
      "tee:fizx vmsplice:fxzx copy_file_range:fxixzx poll:xii ppoll:xix. select:ixxxx "
      "pselect6:ixxxx. epoll_create:i epoll_create1:x epoll_ctl:fEi. epoll_wait:fxii "
      "epoll_pwait:fxii. epoll_pwait2:fxit. eventfd:i eventfd2:ix inotify_init: inotify_init1:x "
      "inotify_rm_watch:fi timerfd_create:Kx timerfd_settime:fxxx timerfd_gettime:fx "
      "memfd_create:xx io_uring_setup:ix io_uring_enter:fiix. io_uring_register:fixi io_setup:ix "
      "io_destroy:x io_submit:xlx io_getevents:xllxt io_pgetevents:xllxt. perf_event_open:xiiix "
      "bpf:ixi"},
     {"sync", "fsync:f fdatasync:f syncfs:f sync: sync_file_range:fllx msync:xzx"},
     {"network",
      "socket:DTi socketpair:DTix bind:fai listen:fi connect:fai accept:frx accept4:frxx "
      "shutdown:fi getsockname:fxx getpeername:fxx setsockopt:fiixi getsockopt:fiixx sendto:fxzGai "
      "recvfrom:fxzGrx sendmsg:fxG recvmsg:fxG sendmmsg:fxiG recvmmsg:fxiG. sendfile:fixz"},
     {"process",
      "execve:p. execveat:dp. fork: vfork: clone:xx. clone3:xz exit:i exit_group:i wait4:ixx. "
      "waitid:iixx. pidfd_open:ix unshare:x setns:fx"},
     {"signal",
      "kill:iS tkill:iS tgkill:iiS pidfd_send_signal:fS. rt_sigqueueinfo:iSx rt_sigaction:Sxxz "
      "rt_sigprocmask:ixxz rt_sigreturn: rt_sigpending:xz rt_sigsuspend:xz rt_sigtimedwait:xxtz "
      "sigaltstack:xx signalfd:ixz signalfd4:ixzx pause:"},
     {"memory",
      "mmap:xzPMfl munmap:xz mprotect:xzP pkey_mprotect:xzPi mremap:xzzx. madvise:xzA brk:x "
      "mlock:xz mlock2:xzx munlock:xz mlockall:x munlockall: mincore:xzx mbind:xzi. "
      "get_mempolicy:xxzxx set_mempolicy:ixz"},
     {"ipc",
      "futex:xFi. futex_waitv:xi. semget:xix semop:ixz semtimedop:ixzt semctl:iii. shmget:xzx "
      "shmat:ixx shmdt:x shmctl:iix msgget:xx msgsnd:ixzx msgrcv:ixzlx msgctl:iix "
      "mq_timedsend:fxzi. mq_timedreceive:fxz."},
     {"clock",
      "nanosleep:tx clock_nanosleep:Kxtx clock_gettime:Kx clock_getres:Kx clock_settime:Kx "
      "gettimeofday:xx time:x alarm:i setitimer:ixx getitimer:ix timer_create:Kxx "
      "timer_settime:ixxx timer_delete:i"},
     {"",
      "getpid: getppid: gettid: getuid: geteuid: getgid: getegid: getpgrp: setsid: sched_yield: "
      "restart_syscall: getpgid:i setpgid:ii setuid:i setgid:i umask:o uname:x sysinfo:x "
      "getrusage:ix getrlimit:ix setrlimit:ix prlimit64:iixx getrandom:xzx prctl:i. arch_prctl:x. "
      "set_tid_address:x set_robust_list:xz rseq:xzxx membarrier:ix. sched_getaffinity:izx "
      "sched_setaffinity:izx sched_setscheduler:iix getpriority:ii setpriority:iii"}});

struct Known {
  std::string_view signature = ".";
  std::string_view kind;
};

Known look_up(std::string_view call) {
  static const auto table = [] {
    absl::flat_hash_map<std::string_view, Known, std::hash<std::string_view>> known;
    for (const auto& [kind, calls] : kSignatures) {
      for (const absl::string_view word : absl::StrSplit(calls, ' ')) {
        const std::string_view entry(word.data(), word.size());
        const size_t colon = entry.find(':');
        known[entry.substr(0, colon)] = {entry.substr(colon + 1), kind};
      }
    }
    return known;
  }();
  const auto found = table.find(call);
  return found == table.end() ? Known{} : found->second;
}

}  // namespace

std::string_view signature_of(std::string_view call) { return look_up(call).signature; }

bool CallFilter::has(std::string_view call) const {
  if (!has_names() || names.contains(call)) return true;
  const auto [signature, kind] = look_up(call);
  const bool has_descriptor =
      signature.find_first_of("fd") != std::string_view::npos || is_one_of(call, {"open", "creat"});
  return classes.contains(kind) || (classes.contains("desc") && has_descriptor) ||
         (classes.contains("file") && signature.find('p') != std::string_view::npos);
}

std::string CallFilter::describe() const {
  std::vector<std::string> chosen(names.begin(), names.end());
  for (const std::string& kind : classes) chosen.push_back("class " + kind);
  if (chosen.empty()) return only_failed ? "failed calls" : "";
  return (only_failed ? "failed calls of " : "calls of ") + format_list(chosen);
}

}  // namespace latescope
