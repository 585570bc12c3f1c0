// What holds of every explanation, on random schedules.
#include <numeric>
#include <set>

#include "analysis/stretch.h"
#include "support/periodic.h"
#include "support/property.h"

namespace latescope::testing {
namespace {

// Tasks that run, block and wake each other at random on two CPUs, and one that minds its own
// business on a third.
class RandomSchedule : public Story {
 public:
  explicit RandomSchedule(int steps) {
    run(kCpus, task("bystander"));
    for (int i = 0; i < 6; ++i) {
      tasks_.push_back(task(fmt::format("task{}", i),
                            {.process = i < 4 ? 102U : 0, .subject = i != 5, .real_time = i == 0}));
      runnable_.insert(tasks_.back());
    }
    for (; steps > 0; --steps) {
      pass(any_between<Nanos>(0, 1) * any_between<Nanos>(0, 3 * kMs) + any_between<Nanos>(0, 9));
      step(any_between<uint16_t>(0, kCpus - 1));
    }
  }

 private:
  static constexpr uint16_t kCpus = 2;

  static uint32_t take_from(std::set<uint32_t>& tasks) {
    if (tasks.empty()) return kIdle;
    return tasks.extract(std::next(tasks.begin(), any_between<int>(0, std::ssize(tasks) - 1)))
        .value();
  }
  static const char* any_call() {
    constexpr auto kCalls =
        std::to_array({"futex", "futex", "read", "epoll_wait", "flock", "nanosleep", "wait4", ""});
    return kCalls.at(any_between<size_t>(0, kCalls.size() - 1));
  }
  uint32_t any_task() { return tasks_.at(any_between<size_t>(0, tasks_.size() - 1)); }

  void leave(uint16_t cpu, ls_state state) {
    const uint32_t next = take_from(runnable_);
    const uint32_t prev = std::exchange(on_.at(cpu), next);
    if (prev == kIdle) return run(cpu, next);
    const bool wants_cpu = state == LS_STATE_RUNNABLE || state == LS_STATE_THROTTLED;
    if (!wants_cpu && any_between(0, 2) == 0)
      writer().add(time(), cpu, prev, ev::LockWait{LS_LOCK_MUTEX, any_task()});
    (wants_cpu ? runnable_ : blocked_).insert(prev);
    block(cpu, wants_cpu ? "" : any_call(), next, any_between(1, 2) * 64, state);
  }

  void wake_one(uint16_t cpu, int how) {
    const uint32_t target = take_from(blocked_);
    if (target == kIdle) return;
    runnable_.insert(target);
    if (how == 0) return wake_by_softirq(kCpus, target, "NET_RX");
    if (how == 1 || on_.at(cpu) == kIdle)
      return wake_by_timer(any_between<uint16_t>(0, kCpus), target, any_between<Nanos>(0, kMs));
    wake(cpu, target, any_between(0, 1) == 0 ? "futex" : "write");
  }

  void step(uint16_t cpu) {
    const int choice = any_between(0, 23);
    const uint32_t current = on_.at(cpu);
    if (choice < 7) return wake_one(cpu, choice);
    if (choice < 10 || current == kIdle) return leave(cpu, LS_STATE_SLEEPING);
    if (choice < 14)
      return leave(cpu, static_cast<ls_state>(any_between<int>(0, LS_STATE_STOPPED)));
    const auto ago = [&] { return any_between<uint64_t>(0, 9 * kMs); };
    switch (choice) {
      case 14:
        return irq(cpu, any_between<Nanos>(1, kMs),
                   static_cast<ls_irq_kind>(any_between<int>(0, LS_IRQ_NMI)));
      case 15:
        return fault(cpu, any_between<Nanos>(1, kMs));
      case 16:
        return begin(current, "span");
      case 17:
        return end(current);
      case 18:
        return add(cpu, ev::AsyncBegin{text("request"), any_between<uint64_t>(0, 1)});
      case 19:
        return add(cpu, ev::AsyncEnd{text("request"), any_between<uint64_t>(0, 1)});
      case 20:
        return add(cpu, ev::Signal{any_task(), 19});
      case 21:
        return add(cpu, ev::Steal{ago(), ago()});
      case 22:
        return add(cpu, ev::LockSpin{any_task()});
      default:
        return add(cpu, ev::Reply{text("peer"), ago(), ago(), any_between<uint64_t>(0, kCpus), 1});
    }
  }

  std::vector<uint32_t> tasks_;
  std::array<uint32_t, kCpus> on_{};
  std::set<uint32_t> runnable_;
  std::set<uint32_t> blocked_;
};

void check_chain(const Cause& cause) {
  RC_ASSERT(cause.chain.size() <= 9U);
  std::set<uint32_t> seen{cause.thread ? cause.thread->tid : 0};
  for (const Hop& hop : cause.chain) {
    RC_ASSERT(hop.task.tid != 0U);
    RC_ASSERT(hop.ns <= cause.ns);
    // A waiter may be seen again only as what kept the last from running, and is then no culprit.
    RC_ASSERT(seen.insert(hop.task.tid).second || (&hop == &cause.chain.back() && !cause.culprit));
  }
  if (!cause.culprit) return;
  RC_ASSERT(cause.culprit->comm != "bystander");
  RC_ASSERT(cause.culprit->tid != cause.thread->tid);
  if (!cause.chain.empty()) RC_ASSERT(cause.chain.back().task.tid == cause.culprit->tid);
}

// Story::explain() itself throws unless each finding's causes add up to its duration.
TEST(Schedules, CausesAddUpChainsEndAndABystanderIsNeverNamed) {
  size_t hops = 0;
  check_property(50, [&] {
    RandomSchedule story(any_between(1, 500));
    for (const Question& question : {Question{}, Question{.over = 0}, Question{.deadline = kMs}}) {
      const Explanation explanation = story.explain(question);
      for (const Finding& finding : explanation.findings) {
        for (const Cause& cause : finding.causes) {
          check_chain(cause);
          hops = std::max(hops, cause.chain.size());
        }
      }
      for (const ThreadBudget& thread : explanation.threads) {
        RC_ASSERT(thread.duration == explanation.duration);
        RC_ASSERT(std::reduce(thread.kinds.begin(), thread.kinds.end(), thread.idle) ==
                  thread.duration);
      }
    }
  });
  EXPECT_GE(hops, 4U) << "the schedules are too simple to test chains";
}

TEST(Schedules, InstantsLieWithinTheirStretchesAndStandForAllOfThem) {
  check_property(300, [] {
    std::vector<Stretch> stretches;
    Nanos total = 0;
    for (Nanos at = 0, left = any_between(1, 20); left > 0; --left) {
      const Nanos from = at + any_between(0, 100);
      at = from + any_between<Nanos>(1, any_between(0, 1) == 0 ? 5 : kSecond);
      total += stretches.emplace_back(Stretch{from, at}).ns();
    }
    for (const Stretch& instant : instants_of(instants_of(stretches))) {
      total -= instant.ns();
      RC_ASSERT(instant.since <= instant.from && instant.to <= instant.until);
    }
    RC_ASSERT(total == 0);
  });
}

}  // namespace
}  // namespace latescope::testing
