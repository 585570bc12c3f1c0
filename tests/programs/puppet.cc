// A program with markers that does what it is told. Its orders are pairs of a word and a number:
// its arguments, or without any its input. It prints "done WORD NUMBER" after each.
#include <latescope.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <random>
#include <thread>
#include <vector>

namespace {

void mark(int64_t value) { LATESCOPE_MARK("mark", value); }

void count_up(int64_t count) {
  for (int64_t i = 0; i < count; ++i) mark(i);
}

void every_kind(int64_t value) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const int64_t due = time.tv_sec * 1'000'000'000 + time.tv_nsec;
  LATESCOPE_BEGIN_AT("outer", due - 5'000'000);
  LATESCOPE_MARK("clock", due);
  {
    LATESCOPE_SCOPE("inner");
    LATESCOPE_COUNTER("counter", -value);
  }
  LATESCOPE_ASYNC_BEGIN("request", value);
  std::thread([&] { LATESCOPE_ASYNC_END("request", value); }).join();
  LATESCOPE_END();
}

void in_child(int64_t value) {
  // The bare call runs no fork handlers.
  const auto child = static_cast<pid_t>(value % 2 == 0 ? fork() : syscall(SYS_fork));
  if (child == 0) {
    mark(value);
    _exit(0);
  }
  waitpid(child, nullptr, 0);
}

void in_threads(int64_t count) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) thread = std::jthread(count_up, count);
}

// Prints how many of the marks came from the handler.
void under_signals(int64_t count) {
  static std::atomic<int> handled;
  (void)std::signal(SIGALRM, [](int) { LATESCOPE_MARK("handler", ++handled); });
  itimerval timer{{0, 500}, {0, 500}};
  setitimer(ITIMER_REAL, &timer, nullptr);
  count_up(count);
  timer = {};
  setitimer(ITIMER_REAL, &timer, nullptr);
  std::cout << "handled " << handled << '\n';
}

// As under_signals, but the handler lands between any two instructions, chosen from a seed.
void under_steps(int64_t count) {
  static int handled;
  static std::minstd_rand random(count);
  (void)std::signal(SIGTRAP, [](int) {
    if (random() % 8 == 0) LATESCOPE_MARK("handler", ++handled);
  });
  constexpr uint64_t kTrapFlag = 0x100;
  __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | kTrapFlag);
  count_up(count);
  __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~kTrapFlag);
  std::cout << "handled " << handled << '\n';
}

void scribble(int64_t seed) {
  std::mt19937_64 random(seed);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("latescope-markers") == std::string::npos) continue;
    size_t dash = 0;
    const uint64_t start = std::stoull(line, &dash, 16);
    const uint64_t size = std::stoull(line.substr(dash + 1), nullptr, 16) - start;
    auto* words = reinterpret_cast<uint64_t*>(start);
    for (size_t i = 0; i < std::min<size_t>(size, 1 << 20) / 8; ++i) {
      if (random() % 4 == 0) words[i] = random() >> random() % 64;
    }
  }
}

// Makes events of most kinds, in all contexts at once.
void churn(int64_t count) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([count] {
      for (int64_t i = 0; i < count; ++i) {
        auto* page = static_cast<char*>(
            mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        *page = 1;
        munmap(page, 4096);
        syscall(SYS_getppid);
        if (i % 8 == 0) usleep(1);
      }
    });
  }
}

void yield(int64_t count) {
  for (int64_t i = 0; i < count; ++i) usleep(1);
}

void obey(const std::string& word, int64_t number) {
  static const std::map<std::string, std::function<void(int64_t)>> orders{
      {"mark", mark},
      {"count", count_up},
      {"every", every_kind},
      {"fork", in_child},
      {"threads", in_threads},
      {"signals", under_signals},
      {"steps", under_steps},
      {"scribble", scribble},
      {"churn", churn},
      {"naps", yield},
      {"sleep", [](int64_t ms) { usleep(ms * 1000); }},
      {"setuid", [](int64_t uid) { std::cout << "status " << setuid(uid) << '\n'; }},
      {"close", [](int64_t first) { close_range(first, ~0U, 0); }},
      {"rename", [](int64_t) { prctl(PR_SET_NAME, "=a) b;<\x1b\xff"); }},
      {"kill", [](int64_t signal) { (void)raise(static_cast<int>(signal)); }},
      {"exec", [](int64_t) { execl("/proc/self/exe", "puppet", nullptr); }},
      {"pid", [](int64_t) { std::cout << "pid " << getpid() << '\n'; }},
      {"gate", [](int64_t) { std::cout << (*latescope_gate != 0 ? "open\n" : "shut\n"); }}};
  orders.at(word)(number);
  std::cout << "done " << word << ' ' << number << std::endl;
}

}  // namespace

int main(int argc, char** argv) {
  for (int i = 1; i + 1 < argc; i += 2) obey(argv[i], std::stoll(argv[i + 1]));
  if (argc > 1) return 0;
  std::cout << "ready" << std::endl;
  std::string word;
  for (int64_t number = 0; std::cin >> word >> number;) obey(word, number);
}
