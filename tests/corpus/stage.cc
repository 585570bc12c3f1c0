#include "corpus/stage.h"

#include <arpa/inet.h>
#include <latescope.h>
#include <netinet/tcp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "support/process.h"

namespace latescope::corpus {
namespace {

constexpr int kCycles = 120;
constexpr int kCyclesPerFault = 30;
constexpr unsigned kLongestLife = 120;

void require(bool worked, const char* what) {
  if (!worked) throw std::system_error(errno, std::generic_category(), what);
}

Channel channel_of(int made, const std::array<int, 2>& ends) {
  require(made == 0, "channel");
  return {Fd(ends[0]), Fd(ends[1])};
}

}  // namespace

void take_seat(const Seat& seat) {
  testing::pin_to(seat.cpu);
  const sched_param priority{seat.priority};
  require(sched_setscheduler(0, seat.priority > 0 ? SCHED_FIFO : SCHED_OTHER, &priority) == 0,
          "sched_setscheduler");
  prctl(PR_SET_NAME, seat.name);  // Last, so that what it met on the way is not under this name.
}

void work(Nanos duration) {
  // Reading that clock is a system call, so most of the time is spent between readings.
  for (const Nanos end = now(CLOCK_THREAD_CPUTIME_ID) + duration;
       now(CLOCK_THREAD_CPUTIME_ID) < end;) {
    for (int i = 0; i < 10000; ++i) asm volatile("");
  }
}

void nap(Nanos duration) { testing::sleep_for(duration); }

Channel Channel::pipe() {
  std::array<int, 2> ends{};
  return channel_of(::pipe(ends.data()), ends);
}

Channel Channel::unix_socket() {
  std::array<int, 2> ends{};
  return channel_of(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), ends);
}

Channel Channel::tcp() {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const Fd listener(socket(AF_INET, SOCK_STREAM, 0));
  Fd client(socket(AF_INET, SOCK_STREAM, 0));
  const int on = 1;
  require(bind(listener.get(), generic, size) == 0 && listen(listener.get(), 1) == 0 &&
              getsockname(listener.get(), generic, &size) == 0 &&
              connect(client.get(), generic, size) == 0 &&
              setsockopt(client.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0,
          "connect");
  return {Fd(accept(listener.get(), nullptr, nullptr)), std::move(client)};
}

void Channel::send() const { require(write(to.get(), "", 1) == 1, "write"); }

void Channel::receive() const {
  char byte = 0;
  require(TEMP_FAILURE_RETRY(read(from.get(), &byte, 1)) == 1, "read");
}

Stage::Stage(bool marked)
    : near(testing::usable_cpus().back()),
      far(testing::usable_cpus().front()),
      fault((testing::in_guest() ? 100 : 20) * kMillisecond),
      marked_(marked) {
  alarm(kLongestLife);
}

Stage::~Stage() {
  over_ = true;
  for (auto& cue : cues_) cue.release();
}

Action Stage::helper(const Seat& seat, Action action) {
  auto& cue = cues_.emplace_back(0);
  std::binary_semaphore seated(0);
  threads_.emplace_back([&, seat, action = std::move(action)] {
    take_seat(seat);
    seated.release();
    for (cue.acquire(); !over_; cue.acquire()) action();
  });
  seated.acquire();
  return [&cue] { cue.release(); };
}

Action Stage::helper_process(const Seat& seat, const Action& action) {
  const Channel& cue = process_cues_.emplace_back(Channel::pipe());
  const Channel seated = Channel::pipe();
  if (fork() == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    take_seat(seat);
    seated.send();
    while (true) {
      cue.receive();
      action();
    }
  }
  seated.receive();
  return [&cue] { cue.send(); };
}

void Stage::cycles(const Action& during, const Action& before, int priority) {
  std::atomic<bool> done = false;
  const std::jthread bystander([&] {
    take_seat({"bystander", priority > 0 ? near : far});
    while (!done) work(100 * kMicrosecond);
  });
  std::jthread([&] {
    take_seat({"victim", near, priority});
    for (int cycle = 1; cycle <= kCycles; ++cycle) {
      const bool planted = cycle % kCyclesPerFault == kCyclesPerFault / 2;
      if (planted && before) before();
      nap(kMillisecond);
      if (marked_) LATESCOPE_BEGIN("cycle");
      work(50 * kMicrosecond);
      if (planted && during) during();
      if (marked_) LATESCOPE_END();
    }
  }).join();
  done = true;
}

}  // namespace latescope::corpus
