// Burns CPU time under known stacks. Each argument is a scene to play, or how many milliseconds
// the later ones last.
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string_view>

namespace shop {

int64_t length_ms = 100;

int64_t used_ms() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
}

[[gnu::noinline]] void spin() {
  for (int i = 0; i < 200'000; ++i) asm volatile("");
}

[[gnu::noinline]] void burn() {
  for (const int64_t end = used_ms() + length_ms; used_ms() < end;) spin();
}

[[gnu::always_inline]] inline void inlined() { burn(); }

template <class T>
[[gnu::noinline]] void serve(T /*unused*/) {
  inlined();
}

template <size_t Bytes>
[[gnu::noinline]] void descend(int depth) {
  std::array<char, Bytes> room;
  asm volatile("" : : "r"(room.data()) : "memory");
  depth == 0 ? burn() : descend<Bytes>(depth - 1);
}

[[gnu::noinline]] void handler(int /*signal*/) { burn(); }

[[gnu::noinline]] void read_clock() {
  for (const int64_t end = used_ms() + length_ms; used_ms() < end;) {
    for (int i = 0; i < 10'000; ++i) {
      timespec time{};
      clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    }
  }
}

[[gnu::noinline]] void read_zeros() {
  static std::array<char, 1 << 20> buffer;
  FILE* zeros = std::fopen("/dev/zero", "r");
  for (const int64_t end = used_ms() + length_ms;
       used_ms() < end && read(fileno(zeros), buffer.data(), buffer.size()) > 0;) {
  }
}

// push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret
[[gnu::noinline]] void run_jit() {
  constexpr std::string_view kCode = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
  void* code = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memcpy(code, kCode.data(), kCode.size());
  mprotect(code, 4096, PROT_READ | PROT_EXEC);
  std::array<char, 64> path{};
  (void)std::snprintf(path.data(), path.size(), "/tmp/perf-%d.map", getpid());
  FILE* map = std::fopen(path.data(), "w");
  (void)std::fprintf(map, "%p 1000 stale\r\n%lx 8 latest entry\n", code,
                     reinterpret_cast<uintptr_t>(code));
  (void)std::fclose(map);
  reinterpret_cast<void (*)(void (*)())>(code)(burn);
}

void* thread_main(void* /*unused*/) {
  prctl(PR_SET_NAME, "=a;b <i>");
  burn();
  return nullptr;
}

[[gnu::noinline]] void play(std::string_view scene) {
  if (scene == "serve") {
    serve(1);
  } else if (scene == "thread") {
    pthread_t thread{};
    pthread_create(&thread, nullptr, thread_main, nullptr);
    pthread_join(thread, nullptr);
  } else if (scene == "signal") {
    (void)std::signal(SIGUSR1, handler);
    (void)std::raise(SIGUSR1);
  } else if (scene == "deep") {
    descend<300>(299);
  } else if (scene == "huge") {
    descend<(1 << 20)>(0);
  } else if (scene == "clock") {
    read_clock();
  } else if (scene == "zeros") {
    read_zeros();
  } else if (scene == "jit") {
    run_jit();
  } else if (scene == "fork") {
    if (fork() != 0) _exit(wait(nullptr) < 0 ? 1 : 0);
  } else if (scene == "pause") {
    (void)std::fputs("ready\n", stderr);
    (void)std::getchar();
  } else {
    length_ms = std::strtol(scene.data(), nullptr, 10);
  }
}

}  // namespace shop

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) shop::play(argv[i]);
  return 0;
}
