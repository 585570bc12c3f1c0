// Faults that take a thread's CPU, or slow it while it has one.
#include <linux/membarrier.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "corpus/scenarios.h"

namespace latescope::corpus {
namespace {

constexpr size_t kPageBytes = 4096;

void touch_new_pages(size_t count) {
  auto* pages = static_cast<char*>(mmap(nullptr, count * kPageBytes, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (size_t i = 0; i < count; ++i) pages[i * kPageBytes] = 1;
  munmap(pages, count * kPageBytes);
}

void hog_thread(Stage& stage) {
  stage.cycles(stage.helper({"hog", stage.near, 20}, [&] { work(stage.fault); }));
}

void hog_process(Stage& stage) {
  stage.cycles(stage.helper_process({"hog", stage.near, 20}, [&] { work(stage.fault); }));
}

// At the same priority, it takes the CPU when the victim sleeps and keeps it past the timer.
void hog_at_wakeup(Stage& stage) {
  stage.cycles(
      {}, stage.helper({"hog", stage.near, Stage::kVictimPriority}, [&] { work(stage.fault); }));
}

// The victim spins until a sibling has done `interrupt` many times.
void interrupted_by(Stage& stage, void (*interrupt)()) {
  std::atomic<bool> busy = false;
  const Action cue = stage.helper({"sender", stage.far, 20}, [&] {
    for (const Nanos end = now() + stage.fault; now() < end;) interrupt();
    busy = false;
  });
  stage.cycles([&] {
    busy = true;
    for (cue(); busy;) __builtin_ia32_pause();
  });
}

void unmapping_sibling(Stage& stage) {
  interrupted_by(stage, [] { touch_new_pages(1); });
}

void membarrier_sibling(Stage& stage) {
  syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
  interrupted_by(stage, [] { syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0); });
}

void fresh_memory(Stage& stage) {
  stage.cycles([&] {
    for (const Nanos end = now() + stage.fault; now() < end;) touch_new_pages(256);
  });
}

void slow_code(Stage& stage) {
  stage.cycles([&] { work(stage.fault); });
}

}  // namespace

std::vector<Scenario> cpu_faults() {
  return {{"hog_thread", "preempted", "hog", hog_thread},
          {"hog_process", "preempted", "hog", hog_process},
          {"hog_unmarked", "preempted", "hog", hog_process, false},
          {"hog_at_wakeup", "preempted", "hog", hog_at_wakeup, false},
          {"unmapping_sibling", "tlb_shootdown", "sender", unmapping_sibling},
          {"membarrier_sibling", "ipi", "sender", membarrier_sibling},
          {"fresh_memory", "page_fault", "", fresh_memory},
          {"slow_code", "running", "", slow_code}};
}

}  // namespace latescope::corpus
