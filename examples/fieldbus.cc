// A real-time thread that misses its deadline now and then, through no fault of its own.
//
// `bus` does 150 us of work every millisecond. Its sibling `netpoll` runs a shell pipeline twice a
// second, and maps and unmaps buffers for it. Each unmap interrupts every CPU that is running a
// thread of this process. With --fixed, netpoll reuses its buffers and starts the shell without
// copying the address space.
//
// Usage: fieldbus [--fixed] [SECONDS]
#include <latescope.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto kPeriod = 1ms;
constexpr auto kWork = 150us;
constexpr auto kPollInterval = 500ms;
constexpr size_t kBuffers = 2000;
constexpr size_t kBufferBytes = 4096;

std::vector<int> allowed_cpus() {
  cpu_set_t set;
  sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

void settle(const char* name, int cpu) {
  pthread_setname_np(pthread_self(), name);
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  sched_setaffinity(0, sizeof set, &set);
}

void work(int64_t steps) {
  static volatile uint64_t state;
  for (int64_t i = 0; i < steps; ++i) state = state * 6364136223846793005U + 1;
}

int64_t steps_for(std::chrono::nanoseconds time) {
  constexpr int64_t kTrial = 10000;
  auto best = Clock::duration::max();
  for (int attempt = 0; attempt < 100; ++attempt) {
    const auto start = Clock::now();
    work(kTrial);
    best = std::min(best, Clock::now() - start);
  }
  return kTrial * time / best;
}

void bus(int cpu, Clock::time_point end) {
  settle("bus", cpu);
  // Without the privilege for this, the story is the same with more noise.
  const sched_param priority{.sched_priority = 50};
  sched_setscheduler(0, SCHED_FIFO, &priority);
  const int64_t steps = steps_for(kWork);
  for (auto due = Clock::now(); due < end; due = std::max(due + kPeriod, Clock::now())) {
    std::this_thread::sleep_until(due);
    LATESCOPE_SCOPE("cycle");
    work(steps);
  }
}

char* map_buffer() {
  void* buffer = mmap(nullptr, kBufferBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (buffer == MAP_FAILED) std::abort();
  return static_cast<char*>(buffer);
}

void run_pipeline() {
  std::string shell = "sh";
  std::string option = "-c";
  std::string script = "grep lo: /proc/net/dev | awk '{ print $2 }' > /dev/null";
  const std::array<char*, 4> arguments{shell.data(), option.data(), script.data(), nullptr};
  pid_t child = 0;
  if (posix_spawnp(&child, "sh", nullptr, nullptr, arguments.data(), environ) == 0)
    waitpid(child, nullptr, 0);
}

void netpoll(int cpu, Clock::time_point end, bool fixed) {
  settle("netpoll", cpu);
  std::vector<char*> buffers;
  for (auto due = Clock::now() + kPollInterval / 2; due < end; due += kPollInterval) {
    std::this_thread::sleep_until(due);
    while (buffers.size() < kBuffers) buffers.push_back(map_buffer());
    run_pipeline();
    if (fixed) continue;
    for (char* buffer : buffers) munmap(buffer, kBufferBytes);
    buffers.clear();
  }
}

}  // namespace

int main(int argc, char** argv) {
  bool fixed = false;
  double seconds = 3;
  for (const std::string& argument : std::vector<std::string>(argv + 1, argv + argc)) {
    fixed |= argument == "--fixed";
    if (argument != "--fixed") seconds = std::strtod(argument.c_str(), nullptr);
  }
  const std::vector<int> cpus = allowed_cpus();
  if (cpus.size() < 2 || !(seconds > 0 && seconds <= 3600)) {
    (void)std::fputs("usage: fieldbus [--fixed] [SECONDS], on a machine with two CPUs or more\n",
                     stderr);
    return 2;
  }
  const auto end = Clock::now() + std::chrono::duration_cast<Clock::duration>(seconds * 1s);
  const std::jthread first(bus, cpus.back(), end);
  const std::jthread second(netpoll, cpus.front(), end, fixed);
}
