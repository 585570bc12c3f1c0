// Waits and stalls in functions of known names. The argument says how.
#include <latescope.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <ctime>
#include <string_view>
#include <thread>

namespace {

pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
std::atomic<bool> is_held = false;

[[gnu::always_inline]] inline void work(long microseconds) {
  const auto used = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1'000'000 + time.tv_nsec / 1000;
  };
  for (const long end = used() + microseconds; used() < end;) {
    for (int i = 0; i < 5000; ++i) asm volatile("");
  }
}

}  // namespace

// Their frames are alike, so nothing but the stack's contents tells their waits apart.
[[gnu::noinline]] void long_nap() { usleep(30'000); }
[[gnu::noinline]] void short_nap() { usleep(10'000); }

[[gnu::noinline]] void await_work(pthread_cond_t* news, const bool* is_over) {
  pthread_mutex_lock(&ledger);
  while (!*is_over) pthread_cond_wait(news, &ledger);
  pthread_mutex_unlock(&ledger);
}

[[gnu::noinline]] void usual_step() { work(100); }
[[gnu::noinline]] void rebuild_index() { work(60'000); }
[[gnu::noinline]] void audit() { work(60'000); }
[[gnu::noinline]] void doze() { usleep(60'000); }

[[gnu::noinline]] void post_entry() {
  pthread_mutex_lock(&ledger);  // The line that waits.
  pthread_mutex_unlock(&ledger);
}

void naps() {
  pthread_cond_t news = PTHREAD_COND_INITIALIZER;
  bool is_over = false;
  const std::jthread idler(await_work, &news, &is_over);
  for (int i = 0; i < 10; ++i) {
    long_nap();
    short_nap();
  }
  pthread_mutex_lock(&ledger);
  is_over = true;
  pthread_cond_signal(&news);
  pthread_mutex_unlock(&ledger);
}

void hold_ledger(void (*meanwhile)()) {
  pthread_setname_np(pthread_self(), "holder");
  pthread_mutex_lock(&ledger);
  is_held = true;
  meanwhile();
  pthread_mutex_unlock(&ledger);
}

void requests(std::string_view fault) {
  for (int i = 1; i <= 100; ++i) {
    const bool is_faulty = i % 25 == 0;
    std::jthread holder;
    if (is_faulty && fault != "slow") {
      holder = std::jthread(hold_ledger, fault == "audit" ? audit : doze);
      while (!is_held.exchange(false)) usleep(100);
    }
    usleep(500);
    LATESCOPE_SCOPE("request");
    usual_step();
    post_entry();
    if (is_faulty && fault == "slow") rebuild_index();
  }
}

[[gnu::noinline]] void take_both(const char* name, pthread_mutex_t* first,
                                 pthread_mutex_t* second) {
  static std::atomic<int> holders = 0;
  pthread_setname_np(pthread_self(), name);
  pthread_mutex_lock(first);
  for (++holders; holders != 2;) usleep(100);
  pthread_mutex_lock(second);
  ++holders;
}

void deadlock() {
  pthread_mutex_t other = PTHREAD_MUTEX_INITIALIZER;
  const std::jthread left(take_both, "left", &ledger, &other);
  const std::jthread right(take_both, "right", &other, &ledger);
}

int main(int /*argc*/, char** argv) {
  const std::string_view scene = argv[1];
  if (scene == "deadlock") deadlock();
  scene == "naps" ? naps() : requests(scene);
}
