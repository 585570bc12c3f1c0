// The story that most analysis tests tell: a healthy periodic thread, and then one odd cycle.
#pragma once

#include "report/reports.h"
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
    if (explanation.findings.size() != 1)
      throw std::logic_error("not one finding:\n" + explanation_text(explanation, ""));
    return explanation.findings.at(0);
  }

  // `bus` blocks in `call` in the middle of a cycle, and `meanwhile` ends by waking it.
  Finding wait_in(std::string_view call, const std::function<void()>& meanwhile,
                  ls_state state = LS_STATE_SLEEPING) {
    cycle([&] {
      block(1, call, kIdle, 0x1000, state);
      meanwhile();
      pass(2 * kUs).run(1, bus);
    });
    return only_finding();
  }

  // Another thread of its process.
  Role sibling() const { return {.process = bus}; }

  const uint32_t bus = task("bus", {.subject = true, .real_time = true});

 private:
  bool marked_;
};

// "lock by hog", or "sleep" when there is no culprit.
inline std::string verdict_of(const Finding& finding) {
  const Cause& cause = finding.causes.at(0);
  return std::string(name_of(cause.kind)) + (cause.culprit ? " by " + cause.culprit->comm : "");
}

// Each hop of the verdict's, as "holder preempted".
inline std::vector<std::string> chain_of(const Finding& finding) {
  std::vector<std::string> hops;
  for (const Hop& hop : finding.causes.at(0).chain) {
    hops.push_back(fmt::format("{} {}", hop.task.comm, name_of(hop.kind)));
  }
  return hops;
}

}  // namespace latescope::testing
