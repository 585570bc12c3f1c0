#include "capture/lifetime.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace latescope {
namespace {

constexpr Nanos kTimeToEnd = 5 * kSecond;

sigset_t ending_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  // Under nohup it is ignored, and blocking it would bring it back.
  struct sigaction hangup {};
  if (sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
    sigaddset(&signals, SIGHUP);
  return signals;
}

}  // namespace

Result<Lifetime> Lifetime::begin(Command* command) {
  Lifetime lifetime;
  lifetime.command_ = command;
  const sigset_t signals = ending_signals();
  lifetime.signals_ = Fd(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!lifetime.signals_) return fail_errno("signalfd");
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  if (command != nullptr) lifetime.watch(command->pid());
  return lifetime;
}

Lifetime::~Lifetime() {
  if (!signals_) return;
  // A second Ctrl-C meant for the recording must not end the analysis that follows it.
  for (signalfd_siginfo info{}; read(signals_.get(), &info, sizeof info) > 0;) {
  }
  const sigset_t signals = ending_signals();
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

void Lifetime::watch(pid_t pid) {
  watching_ = true;
  // It fails for a process that has already gone.
  if (auto process = watch_process(pid)) processes_.push_back(std::move(*process));
}

bool Lifetime::wait(Nanos until, int fd) {
  if (watching_ && processes_.empty()) return false;
  const Nanos left = std::max<Nanos>(std::min(until, deadline_) - now(), 0);
  const timespec timeout{left / kSecond, left % kSecond};
  std::array<pollfd, 3> fds{{{signals_.get(), POLLIN, 0},
                             {watching_ ? processes_.back().get() : -1, POLLIN, 0},
                             {fd, POLLIN, 0}}};
  ppoll(fds.data(), fds.size(), &timeout, nullptr);
  if (fds[1].revents != 0) processes_.pop_back();
  if (signalfd_siginfo info{};
      fds[0].revents != 0 && read(signals_.get(), &info, sizeof info) > 0) {
    interrupted_ = true;
    // The terminal sends its signals to the whole foreground group.
    signal_ = info.ssi_code == SI_KERNEL ? 0 : static_cast<int>(info.ssi_signo);
    return false;
  }
  return !(watching_ && processes_.empty()) && now() < deadline_;
}

std::optional<int> Lifetime::end_command() {
  if (const auto status = command_->status()) return status;
  const bool interrupted = interrupted_;
  if (const int signal = interrupted ? signal_ : SIGTERM; signal != 0)
    kill(command_->pid(), signal);
  deadline_ = now() + kTimeToEnd;
  while (wait(deadline_, -1)) {
  }
  const auto status = command_->status();
  // That we ended it when the time was up is no failure of the command's.
  return status == 128 + SIGTERM && !interrupted ? 0 : status;
}

}  // namespace latescope
