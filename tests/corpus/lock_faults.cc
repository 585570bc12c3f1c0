// Faults that make a thread wait for a lock.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <latch>
#include <mutex>
#include <shared_mutex>

#include "corpus/scenarios.h"
#include "support/process.h"

namespace latescope::corpus {
namespace {

// Runs its argument with a lock held.
using Holding = std::function<void(const Action&)>;

template <template <class> class Guard = std::lock_guard, class Mutex>
Holding holding(Mutex& mutex) {
  return [&mutex](const Action& inside) {
    const Guard<Mutex> lock(mutex);
    inside();
  };
}

// The victim wants a lock while `holder` has it and does `inside`.
void contend(Stage& stage, const Holding& holder, const Holding& victim, const Action& inside,
             bool as_process = false) {
  const Channel held = Channel::pipe();
  const Action hold = [&] {
    holder([&] {
      held.send();
      inside();
    });
  };
  const Seat seat{"holder", stage.far, 5};
  const Action cue = as_process ? stage.helper_process(seat, hold) : stage.helper(seat, hold);
  stage.cycles([&] { victim([] {}); },
               [&] {
                 cue();
                 held.receive();
               });
}

void contend(Stage& stage, const Action& inside) {
  std::mutex mutex;
  contend(stage, holding(mutex), holding(mutex), inside);
}

void busy_holder(Stage& stage) {
  contend(stage, [&] { work(stage.fault); });
}

void sleeping_holder(Stage& stage) {
  contend(stage, [&] { nap(stage.fault); });
}

void preempted_holder(Stage& stage) {
  contend(stage, stage.helper_process({"hog", stage.far, 7}, [&] { work(stage.fault); }));
}

void holder_awaits_peer(Stage& stage) {
  const Channel reply = Channel::unix_socket();
  const Action ask = stage.helper_process({"peer", stage.far, 5}, [&] {
    work(stage.fault);
    reply.send();
  });
  contend(stage, [&] {
    ask();
    reply.receive();
  });
}

// The holder waits for a second lock, whose own holder sleeps.
void nested_locks(Stage& stage) {
  std::mutex inner;
  const Channel held = Channel::pipe();
  const Action cue = stage.helper({"inner_holder", stage.far, 5}, [&] {
    const std::lock_guard lock(inner);
    held.send();
    nap(stage.fault);
  });
  contend(stage, [&] {
    cue();
    held.receive();
    const std::lock_guard lock(inner);
  });
}

// The victim is woken by one that was ahead of it in the queue, and held the lock for an instant.
void handed_on(Stage& stage) {
  std::mutex mutex;
  const Action queue_up =
      stage.helper({"courier", stage.far, 20}, [&] { const std::lock_guard lock(mutex); });
  contend(stage, holding(mutex), holding(mutex), [&] {
    queue_up();
    work(stage.fault);
  });
}

void retried_timed_lock(Stage& stage) {
  std::timed_mutex mutex;
  const Holding retrying = [&](const Action&) {
    while (!mutex.try_lock_for(std::chrono::nanoseconds(stage.fault / 8))) {
    }
    mutex.unlock();
  };
  contend(stage, holding(mutex), retrying, [&] { work(stage.fault); });
}

void inheriting_mutex(Stage& stage) {
  std::mutex mutex;
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
  pthread_mutex_init(mutex.native_handle(), &attributes);
  contend(stage, holding(mutex), holding(mutex), [&] { nap(stage.fault); });
}

void reader_behind_writer(Stage& stage) {
  std::shared_mutex mutex;
  contend(stage, holding(mutex), holding<std::shared_lock>(mutex), [&] { work(stage.fault); });
}

void writer_behind_reader(Stage& stage) {
  std::shared_mutex mutex;
  contend(stage, holding<std::shared_lock>(mutex), holding(mutex), [&] { nap(stage.fault); });
}

void file_lock(Stage& stage, void (*set)(int file, bool locked)) {
  const Fd file = testing::memory_file("x");
  const Holding locking = [&](const Action& inside) {
    const Fd own = testing::must(Fd::open(file.path(), O_RDWR));
    set(own.get(), true);
    inside();
    set(own.get(), false);
  };
  contend(
      stage, locking, locking, [&] { nap(stage.fault); }, true);
}

void whole_file_lock(Stage& stage) {
  file_lock(stage, [](int file, bool locked) { flock(file, locked ? LOCK_EX : LOCK_UN); });
}

void record_lock(Stage& stage) {
  file_lock(stage, [](int file, bool locked) {
    struct flock range {};
    range.l_type = locked ? F_WRLCK : F_UNLCK;
    fcntl(file, F_SETLKW, &range);
  });
}

void slow_producer(Stage& stage) {
  std::mutex mutex;
  std::condition_variable changed;
  bool is_ready = false;
  const Action ask = stage.helper({"producer", stage.far, 5}, [&] {
    work(stage.fault);
    holding(mutex)([&] { is_ready = true; });
    changed.notify_one();
  });
  stage.cycles([&] {
    ask();
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return std::exchange(is_ready, false); });
  });
}

// The victim queues behind five threads that each keep the lock for a while.
void convoy(Stage& stage) {
  constexpr int kWorkers = 5;
  std::mutex mutex;
  std::vector<Action> cues;
  while (cues.size() < kWorkers) {
    cues.push_back(stage.helper({"worker", stage.far, 20}, [&] {
      const std::lock_guard lock(mutex);
      nap(stage.fault / 3);
    }));
  }
  stage.cycles([&] { const std::lock_guard lock(mutex); },
               [&] {
                 for (const Action& cue : cues) cue();
               });
}

// Each of these threads takes its own lock and then wants the next one's, until the process ends.
[[noreturn]] void deadlock_of(Stage& stage, const std::vector<const char*>& names) {
  std::vector<std::mutex> mutexes(names.size());
  std::latch all_hold(static_cast<ptrdiff_t>(names.size()));
  stage.bystander_process(stage.near);
  for (size_t i = 0; i < names.size(); ++i) {
    std::thread([&, i] {
      take_seat({names[i], i == 0 ? stage.near : stage.far, 5});
      for (int cycle = 0; cycle < Stage::kCycles / 4; ++cycle) {
        nap(kMillisecond);
        stage.span([] { work(50 * kMicrosecond); });
      }
      const std::lock_guard own(mutexes[i]);
      all_hold.arrive_and_wait();
      stage.span([&] { const std::lock_guard next(mutexes[(i + 1) % names.size()]); });
    }).detach();
  }
  all_hold.wait();
  nap(5 * stage.fault);
  _exit(0);
}

void deadlock(Stage& stage) { deadlock_of(stage, {"victim", "rival"}); }
void deadlock_of_three(Stage& stage) { deadlock_of(stage, {"victim", "middle", "rival"}); }

// The victim maps a page in each cycle. The sibling keeps the mmap lock for as long as it takes to
// go through the process's many pages.
void mmap_lock(Stage& stage, const char* name, void (*walk)(std::span<char>)) {
  const Pages pages(250000);
  pages.touch();
  std::atomic<bool> busy = false;
  const Action cue = stage.helper({name, stage.far, 5}, [&] {
    walk(pages.bytes());
    busy = false;
  });
  stage.cycles([&] {
    busy = true;
    for (cue(); busy; work(20 * kMicrosecond)) Pages(1).touch();
  });
}

void forking_sibling(Stage& stage) {
  require(signal(SIGCHLD, SIG_IGN) != SIG_ERR, "signal");
  mmap_lock(stage, "forker", [](std::span<char>) {
    if (fork() != 0) return;
    take_seat({"child", testing::usable_cpus().front()});
    _exit(0);
  });
}

void protecting_all(Stage& stage) {
  mmap_lock(stage, "protector", [](std::span<char> bytes) {
    for (const int rights : {PROT_READ, PROT_READ | PROT_WRITE})
      mprotect(bytes.data(), bytes.size(), rights);
  });
}

}  // namespace

std::vector<Scenario> lock_faults() {
  constexpr Needs kAny = Needs::kNothing;
  constexpr Needs kTimes = Needs::kRealTimes;
  return {
      {"busy_holder", "lock", "holder", busy_holder, kMarked, kAny},
      {"busy_holder_unmarked", "lock", "holder", busy_holder, kUnmarked},
      {"sleeping_holder", "lock", "holder", sleeping_holder, kMarked, kAny},
      {"preempted_holder", "lock", "hog", preempted_holder, kMarked, kAny, "priority_inversion"},
      {"preempted_holder_unmarked", "lock", "hog", preempted_holder, kUnmarked, kTimes,
       "priority_inversion"},
      {"holder_awaits_peer", "lock", "peer", holder_awaits_peer},
      {"nested_locks", "lock", "inner_holder", nested_locks},
      {"handed_on", "lock", "holder", handed_on},
      {"retried_timed_lock", "lock", "holder", retried_timed_lock},
      {"inheriting_mutex", "lock", "holder", inheriting_mutex, kUnmarked},
      {"reader_behind_writer", "lock", "holder", reader_behind_writer},
      {"writer_behind_reader", "lock", "holder", writer_behind_reader, kUnmarked},
      {"whole_file_lock", "lock", "holder", whole_file_lock},
      {"record_lock", "lock", "holder", record_lock, kUnmarked},
      {"slow_producer", "lock", "producer", slow_producer},
      {"slow_producer_unmarked", "lock", "producer", slow_producer, kUnmarked},
      {"convoy", "lock", "worker", convoy, kMarked, kTimes, "convoy"},
      {"deadlock", "lock", "rival", deadlock, kMarked, kAny, "deadlock"},
      {"deadlock_of_three", "lock", "rival", deadlock_of_three, kUnmarked, kTimes, "deadlock"},
      {"forking_sibling", "lock", "forker", forking_sibling},
      {"protecting_all", "lock", "protector", protecting_all, kUnmarked}};
}

}  // namespace latescope::corpus
