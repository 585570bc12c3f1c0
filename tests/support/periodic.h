// The story that most analysis tests tell: a healthy periodic thread, and then one odd cycle.
#pragma once

#include <gmock/gmock.h>

#include "support/story.h"

namespace latescope::testing {

constexpr Nanos kUs = kMicrosecond;
constexpr Nanos kMs = kMillisecond;

// `bus` does 20 us of work on CPU 1 every millisecond, in a span unless `marked` is false.
class Periodic : public Story {
 public:
  explicit Periodic(bool marked = true) : marked_(marked) {
    run(0, kIdle);
    run(1, bus);
    block(1, "clock_nanosleep");
    for (int i = 0; i < 50; ++i) cycle([] {});
  }

  // `event` happens in the middle, and must leave `bus` on its CPU.
  void cycle(const std::function<void()>& event) {
    pass(kMs).wake_by_timer(1, bus);
    pass(2 * kUs).run(1, bus);
    if (marked_) begin(bus, "cycle");
    pass(10 * kUs);
    event();
    pass(10 * kUs);
    if (marked_) end(bus);
    block(1, "clock_nanosleep");
  }

  // A task that is then running on this CPU.
  uint32_t start(uint16_t cpu, std::string_view name, Role role = {}) {
    const uint32_t tid = task(name, role);
    run(cpu, tid);
    return tid;
  }

  Finding only_finding(const Question& options = {}) {
    const Explanation explanation = explain(options);
    EXPECT_EQ(explanation.findings.size(), 1U);
    return explanation.findings.at(0);
  }

  const uint32_t bus = task("bus", {.subject = true, .real_time = true});

 private:
  bool marked_;
};

// "lock by hog", or "sleep" when there is no culprit.
inline std::string verdict_of(const Finding& finding) {
  const Cause& cause = finding.causes.at(0);
  return std::string(name_of(cause.kind)) + (cause.culprit ? " by " + cause.culprit->comm : "");
}

}  // namespace latescope::testing
