#include "corpus/stage.h"

#include <arpa/inet.h>
#include <latescope.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "support/process.h"

namespace latescope::corpus {
namespace {

constexpr size_t kPageBytes = 4096;
constexpr unsigned kLongestLife = 120;

Channel channel_of(int made, const std::array<int, 2>& ends) {
  require(made == 0, "channel");
  return {Fd(ends[0]), Fd(ends[1])};
}

// The socket that is bound, and one that is connected to it.
Channel connect_to_self(int type) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  Channel ends{Fd(socket(AF_INET, type, 0)), Fd(socket(AF_INET, type, 0))};
  require(bind(ends.from.get(), generic, size) == 0 &&
              (type != SOCK_STREAM || listen(ends.from.get(), 0) == 0) &&
              getsockname(ends.from.get(), generic, &size) == 0 &&
              connect(ends.to.get(), generic, size) == 0,
          "connect");
  return ends;
}

}  // namespace

void require(bool worked, const char* what) {
  if (!worked) throw std::system_error(errno, std::generic_category(), what);
}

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
  Channel ends = connect_to_self(SOCK_STREAM);
  ends.from = Fd(accept(ends.from.get(), nullptr, nullptr));
  const int on = 1;
  for (const Fd* end : {&ends.from, &ends.to})
    require(setsockopt(end->get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0, "setsockopt");
  return ends;
}

Channel Channel::udp() { return connect_to_self(SOCK_DGRAM); }

Channel Channel::event() {
  const int counter = eventfd(0, EFD_SEMAPHORE);
  return channel_of(counter < 0 ? -1 : 0, {counter, dup(counter)});
}

void send_on(const Fd& end) {
  const uint64_t one = 1;
  require(write(end.get(), &one, sizeof one) == sizeof one, "write");
}

void receive_on(const Fd& end) {
  uint64_t message = 0;
  require(TEMP_FAILURE_RETRY(read(end.get(), &message, sizeof message)) == sizeof message, "read");
}

void event_loop(const std::vector<int>& descriptors, const std::function<bool(size_t)>& serve) {
  const Fd loop(epoll_create1(0));
  for (size_t i = 0; i < descriptors.size(); ++i) {
    epoll_event interest{EPOLLIN, {.u64 = i}};
    require(epoll_ctl(loop.get(), EPOLL_CTL_ADD, descriptors[i], &interest) == 0, "epoll_ctl");
  }
  for (epoll_event ready{}; epoll_wait(loop.get(), &ready, 1, -1) != 1 || serve(ready.data.u64);) {
  }
}

Pages::Pages(size_t count)
    : size_(count * kPageBytes),
      mapping_(static_cast<char*>(mmap(nullptr, size_, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
               [size = size_](char* start) { munmap(start, size); }) {
  require(mapping_.get() != MAP_FAILED, "mmap");
  if (count > 1) madvise(mapping_.get(), size_, MADV_NOHUGEPAGE);
}

void Pages::touch() const {
  for (size_t at = 0; at < size_; at += kPageBytes) ++bytes()[at];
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

void Stage::bystander_process(int cpu) {
  has_bystander_ = true;
  helper_process({"bystander", cpu}, [] {
    while (true) work(100 * kMicrosecond);
  })();
}

void Stage::span(const Action& action) const {
  if (marked_) LATESCOPE_BEGIN("cycle");
  action();
  if (marked_) LATESCOPE_END();
}

void Stage::one_cycle(const Action& during) const {
  nap(kMillisecond);
  span([&] {
    work(50 * kMicrosecond);
    if (during) during();
  });
}

void Stage::as_victim(int priority, const std::function<bool(int)>& cycle) const {
  std::atomic<bool> done = has_bystander_;
  const std::jthread bystander([&] {
    take_seat({"bystander", priority > 0 ? near : far});
    while (!done) work(100 * kMicrosecond);
  });
  std::jthread([&] {
    take_seat({"victim", near, priority});
    for (int number = 1; cycle(number);) ++number;
  }).join();
  done = true;
}

void Stage::cycles(const Action& during, const Action& before, int priority) {
  const Action nothing;
  as_victim(priority, [&](int cycle) {
    if (is_planted(cycle) && before) before();
    one_cycle(is_planted(cycle) ? during : nothing);
    return cycle < kCycles;
  });
}

void Stage::cycles_after(const Seat& seat, const Action& set_up, const Action& during) {
  std::atomic<bool> is_ready = false;
  const Action cue = helper(seat, [&] {
    set_up();
    is_ready = true;
  });
  const Action nothing;
  int left = 3;
  cue();
  as_victim(kVictimPriority, [&](int cycle) {
    const bool is_due = cycle > kCycles / 4 && is_ready.exchange(false);
    one_cycle(is_due ? during : nothing);
    if (is_due && --left != 0) cue();
    return left != 0;
  });
}

}  // namespace latescope::corpus
