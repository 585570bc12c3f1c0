// Programs with no fault. Most are idle for long now and then, which is no stall.
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <barrier>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <random>

#include "corpus/scenarios.h"
#include "support/process.h"

namespace latescope::corpus {
namespace {

// Calls `request` at uneven times, with two lulls.
void arrivals(const Action& request) {
  std::minstd_rand random(getpid());
  for (int cycle = 1; cycle <= 2 * Stage::kCycles; ++cycle) {
    nap(cycle % 100 == 0 ? kLull : static_cast<Nanos>(200 + random() % 1500) * kMicrosecond);
    request();
  }
}

// Each thread calls `body` with its number. None is pinned.
void in_threads(int count, const std::function<void(int)>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) {
    threads.emplace_back([&, i] {
      pthread_setname_np(pthread_self(), i == 0 ? "source" : fmt::format("worker{}", i).c_str());
      body(i);
    });
  }
}

// With a `timeout`, workers wake now and then to find nothing.
void pool(Stage& stage, std::optional<Nanos> timeout) {
  std::mutex mutex;
  std::condition_variable changed;
  int jobs = 0;
  bool over = false;
  in_threads(5, [&](int number) {
    if (number == 0) {
      arrivals([&] {
        std::unique_lock lock(mutex);
        ++jobs;
        lock.unlock();
        changed.notify_one();
      });
      const std::lock_guard lock(mutex);
      over = true;
      return changed.notify_all();
    }
    std::unique_lock lock(mutex);
    while (!over) {
      if (jobs != 0) {
        --jobs;
        lock.unlock();
        stage.span([] { work(200 * kMicrosecond); });
        lock.lock();
      } else if (timeout) {
        changed.wait_for(lock, std::chrono::nanoseconds(*timeout));
      } else {
        changed.wait(lock);
      }
    }
  });
}

void idle_pool(Stage& stage) { pool(stage, std::nullopt); }
void timed_pool(Stage& stage) { pool(stage, 7 * kMillisecond); }

void semaphore_pool(Stage& stage) {
  const Action job = stage.helper({"worker", stage.far}, [] { work(200 * kMicrosecond); });
  arrivals(job);
}

// One worker waits for a job with the lock held, and the others wait for the lock.
void leader_and_followers(Stage& /*stage*/) {
  constexpr int kWorkers = 3;
  std::mutex leadership;
  std::counting_semaphore<> jobs(0);
  std::atomic<bool> over = false;
  in_threads(1 + kWorkers, [&](int number) {
    if (number == 0) {
      arrivals([&] { jobs.release(); });
      over = true;
      return jobs.release(kWorkers);
    }
    for (; !over; work(100 * kMicrosecond)) {
      const std::lock_guard lock(leadership);
      jobs.acquire();
    }
  });
}

void periodic(Stage& stage) { stage.cycles({}); }

// A client with think times, and a server in another process.
void steady_server(Stage& stage, const Channel& link, bool is_event_loop) {
  const auto serve = [&](size_t) {
    receive_on(link.from);
    stage.span([] { work(100 * kMicrosecond); });
    send_on(link.from);
    return true;
  };
  stage.helper_process({"server", stage.near}, [&] {
    if (is_event_loop) event_loop({link.from.get()}, serve);
    while (true) serve(0);
  })();
  arrivals([&] {
    send_on(link.to);
    receive_on(link.to);
  });
}

void epoll_server(Stage& stage) { steady_server(stage, Channel::tcp(), true); }
void blocking_server(Stage& stage) { steady_server(stage, Channel::tcp(), false); }
void unix_server(Stage& stage) { steady_server(stage, Channel::unix_socket(), false); }

// It connects, asks once, and is then sent news whenever there is any.
void subscriber(Stage& stage) {
  const Channel link = Channel::tcp();
  stage.helper_process({"subscriber", stage.near}, [&] {
    for (send_on(link.to);;) receive_on(link.to);
  })();
  receive_on(link.from);
  arrivals([&] { send_on(link.from); });
}

void pipeline(Stage& stage) {
  const std::array<Channel, 2> pipes{Channel::pipe(), Channel::pipe()};
  stage.helper_process({"filter", stage.far}, [&] {
    for (;; pipes[1].send()) {
      pipes[0].receive();
      work(100 * kMicrosecond);
    }
  })();
  stage.helper_process({"sink", stage.near}, [&] {
    for (;; work(50 * kMicrosecond)) pipes[1].receive();
  })();
  arrivals([&] { pipes[0].send(); });
}

void light_contention(Stage& /*stage*/) {
  std::mutex mutex;
  in_threads(4, [&](int) {
    arrivals([&] {
      const std::lock_guard lock(mutex);
      work(10 * kMicrosecond);
    });
  });
}

void lock_step(Stage& /*stage*/) {
  std::barrier step(2);
  in_threads(2, [&](int) {
    for (int cycle = 0; cycle < Stage::kCycles; ++cycle) {
      work(kMillisecond);
      step.arrive_and_wait();
    }
  });
}

// It has nothing to do but wait for its children.
void supervisor(Stage& /*stage*/) {
  for (int cycle = 1; cycle <= 30; ++cycle) {
    const pid_t child = fork();
    if (child == 0) {
      nap(cycle == 20 ? kLull : 3 * kMillisecond);
      _exit(0);
    }
    waitpid(child, nullptr, 0);
  }
}

}  // namespace

std::vector<Scenario> healthy_controls() {
  return {{"idle_pool", "", "", idle_pool, kUnmarked},
          {"idle_pool_marked", "", "", idle_pool},
          {"timed_pool", "", "", timed_pool, kUnmarked},
          {"semaphore_pool", "", "", semaphore_pool, kUnmarked},
          {"leader_and_followers", "", "", leader_and_followers, kUnmarked},
          {"periodic", "", "", periodic},
          {"periodic_unmarked", "", "", periodic, kUnmarked},
          {"epoll_server", "", "", epoll_server, kUnmarked},
          {"epoll_server_marked", "", "", epoll_server},
          {"blocking_server", "", "", blocking_server, kUnmarked},
          {"unix_server", "", "", unix_server, kUnmarked},
          {"subscriber", "", "", subscriber, kUnmarked},
          {"pipeline", "", "", pipeline, kUnmarked},
          {"light_contention", "", "", light_contention, kUnmarked},
          {"lock_step", "", "", lock_step, kUnmarked},
          {"supervisor", "", "", supervisor, kUnmarked}};
}

}  // namespace latescope::corpus
