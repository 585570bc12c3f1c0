#include "capture/command.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "abi/marker_region.h"
#include "capture/invoking_user.h"

namespace latescope {
namespace {

// Returns only the errno of what failed.
int run_child(std::vector<std::string> arguments, bool stdout_to_stderr, int marker_fd,
              int channel) {
  if (const auto user = InvokingUser::find()) {
    if (const Result<> became = user->become(); !became) return became.error().code;
  }
  if (stdout_to_stderr) dup2(STDERR_FILENO, STDOUT_FILENO);
  // If the number is taken or past the limit, the library announces a region of its own instead.
  if (marker_fd >= 0 && fcntl(LS_HANDED_FD, F_GETFD) < 0) dup2(marker_fd, LS_HANDED_FD);
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);

  char go = 0;
  if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) != 1) return ECANCELED;
  execvp(pointers[0], pointers.data());
  return errno;
}

}  // namespace

Result<Command> Command::prepare(const std::vector<std::string>& arguments, bool stdout_to_stderr,
                                 int marker_fd) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail_errno("cannot make a socket pair");
  }
  Command command;
  command.name_ = arguments.at(0);
  command.channel_ = Fd(ends[0]);
  const Fd child_end(ends[1]);
  command.pid_ = fork();
  if (command.pid_ < 0) return fail_errno("cannot fork");
  if (command.pid_ == 0) {
    command.channel_ = Fd();
    const int code = run_child(arguments, stdout_to_stderr, marker_fd, child_end.get());
    send(child_end.get(), &code, sizeof code, MSG_NOSIGNAL);
    _exit(127);
  }
  // If we inherited SIG_IGN, the kernel would discard the child's status.
  (void)std::signal(SIGCHLD, SIG_DFL);
  return command;
}

Result<> Command::release() {
  const Fd channel = std::move(channel_);
  send(channel.get(), "g", 1, MSG_NOSIGNAL);
  int code = 0;
  if (TEMP_FAILURE_RETRY(read(channel.get(), &code, sizeof code)) != sizeof code) return {};
  waitpid(pid_, nullptr, 0);
  errno = code;
  return fail_errno("cannot run {}", name_);
}

std::optional<int> Command::status() const {
  siginfo_t info{};
  if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG) != 0 || info.si_pid == 0) return std::nullopt;
  return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

Result<Fd> watch_process(pid_t pid) {
  Fd fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!fd) return fail_errno("cannot watch process {}", pid);
  return fd;
}

}  // namespace latescope
