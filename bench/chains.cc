// Whether following waits keeps `explain` linear, however many threads wait behind one.
#include <deque>

#include "base/text.h"
#include "benchmarks.h"
#include "figures.h"
#include "support/story.h"
#include "tracers.h"

namespace latescope::bench {
namespace {

constexpr uint64_t kMutex = 0x1000;

// Each thread in turn takes one lock, is interrupted, and queues for it again. Or, without the
// lock, each takes its slice of one CPU.
std::string queue_of(int threads, int turns, bool has_lock) {
  Story story;
  std::deque<uint32_t> queue;
  for (int i = 0; i < threads; ++i) {
    queue.push_back(story.task("worker", {.process = 101, .subject = true}));
    story.run(0, queue.back());
    if (has_lock && i + 1 < threads) story.wait_for_lock(0, kMutex, queue.front());
  }
  for (int turn = 0; turn < turns; ++turn) {
    const uint32_t next = queue.front();
    queue.pop_front();
    queue.push_back(next);
    story.pass(20 * kMicrosecond).irq(0, kMicrosecond, LS_IRQ_TIMER);
    if (has_lock) {
      story.wake(0, next);
      story.wait_for_lock(0, kMutex, next);
    }
    story.run(0, next);
  }
  return story.bytes();
}

}  // namespace

void chains() {
  heading("explain --over 1ms when every wait is slow, in microseconds an event");
  const Scratch scratch;
  for (const bool has_lock : {true, false}) {
    for (const auto& [threads, turns] :
         {std::pair(100, 20'000), {1000, 20'000}, {1000, 200'000}, {10'000, 200'000}}) {
      write_file(scratch / "queue.late", queue_of(threads, turns, has_lock));
      Series cost;
      for (int round = 0; round < rounds(3); ++round) {
        const Outcome outcome =
            run({built("latescope"), "explain", "--over", "1ms", scratch / "queue.late"});
        if (outcome.status != 0) throw std::runtime_error(outcome.err);
        cost.add(static_cast<double>(outcome.elapsed) / kMicrosecond / turns / (has_lock ? 5 : 2));
      }
      row(fmt::format("{} threads, {} turns at {}", format_count(threads), format_count(turns),
                      has_lock ? "a lock" : "a CPU"),
          cost.describe(2), "the same for all");
    }
  }
}

}  // namespace latescope::bench
