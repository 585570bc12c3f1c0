// Who and what is named for a stall, and who must not be.
#include "support/periodic.h"

namespace latescope::testing {
namespace {

using ::testing::ElementsAre;

// `bus` blocks in `call` in the middle of a cycle, and `meanwhile` ends by waking it.
Finding wait_in(Periodic& story, std::string_view call, const std::function<void()>& meanwhile,
                ls_state state = LS_STATE_SLEEPING) {
  story.cycle([&] {
    story.block(1, call, Story::kIdle, 0x1000, state);
    meanwhile();
    story.pass(2 * kUs).run(1, story.bus);
  });
  return story.only_finding();
}

std::vector<std::string> chain_of(const Finding& finding) {
  std::vector<std::string> hops;
  for (const Hop& hop : finding.causes.at(0).chain) {
    hops.push_back(fmt::format("{} {}", hop.task.comm, name_of(hop.kind)));
  }
  return hops;
}

TEST(Verdict, ShootdownsNameTheSenderItsStackAndWhatItStarted) {
  Periodic story;
  const uint32_t netpoll = story.start(0, "netpoll", {.process = story.bus});
  story.run(0, story.fork(0, "netpoll"));
  story.exec(0, "sh");
  story.run(0, story.fork(0, "sh"));
  story.exec(0, "grep");
  story.exit(0, netpoll);
  story.cycle([&] {
    for (int i = 0; i < 90; ++i) story.shootdown(0, 1, 4 * kUs);
  });
  const Finding finding = story.only_finding();
  EXPECT_EQ(verdict_of(finding), "tlb_shootdown by netpoll");
  EXPECT_EQ(finding.causes[0].count, 90U);
  EXPECT_THAT(finding.causes[0].started, ElementsAre("sh", "grep"));
  EXPECT_THAT(finding.causes[0].stack,
              ElementsAre(::testing::Field(&Frame::function, "flush_tlb_mm_range"),
                          ::testing::Field(&Frame::function, "tlb_finish_mmu")));
}

TEST(Verdict, OnOldKernelsTheSenderIsTheSiblingThatFlushed) {
  Periodic story;
  story.start(0, "netpoll", {.process = story.bus});
  story.start(2, "stranger");
  story.cycle([&] {
    for (int i = 0; i < 90; ++i) {
      for (const uint16_t cpu : {0, 2}) story.add(cpu, ev::IpiSend{kNoCpu, 0, 0, 0});
      story.irq(1, 4 * kUs, LS_IRQ_SHOOTDOWN);
    }
  });
  EXPECT_EQ(verdict_of(story.only_finding()), "tlb_shootdown by netpoll");
}

TEST(Verdict, AThreadsOwnFaultsHaveNoCulprit) {
  Periodic story;
  story.start(0, "bystander");
  story.cycle([&] {
    for (int i = 0; i < 100; ++i) story.fault(1, 2 * kUs);
  });
  EXPECT_EQ(verdict_of(story.only_finding()), "page_fault");
}

TEST(Verdict, LongerWorkIsNotBlamedOnTheTicksThatItMeets) {
  Periodic story;
  story.cycle([&] {
    for (int i = 0; i < 5; ++i) story.pass(kMs).irq(1, 5 * kUs, LS_IRQ_TIMER);
  });
  EXPECT_EQ(verdict_of(story.only_finding()), "running");
}

TEST(Verdict, ALockLeadsThroughItsHolderToTheHog) {
  Periodic story;
  const uint32_t holder = story.start(0, "holder");
  const Finding finding = wait_in(story, "futex", [&] {
    story.start(0, "hog");
    story.pass(kMs).block(0, "nanosleep", holder);
    story.pass(10 * kUs).wake(0, story.bus);
  });
  EXPECT_EQ(verdict_of(finding), "lock by hog");
  EXPECT_THAT(chain_of(finding), ElementsAre("holder preempted", "hog running"));
}

TEST(Verdict, AHolderThatSleepsIsTheCulprit) {
  Periodic story;
  const uint32_t holder = story.start(0, "holder");
  const Finding finding = wait_in(story, "futex", [&] {
    story.block(0, "nanosleep", story.task("bystander"));
    story.pass(kMs).wake_by_timer(0, holder);
    story.run(0, holder);
    story.wake(0, story.bus);
  });
  EXPECT_EQ(verdict_of(finding), "lock by holder");
  EXPECT_THAT(chain_of(finding), ElementsAre("holder sleep"));
}

TEST(Verdict, APipeLeadsToItsWriter) {
  Periodic story;
  story.start(0, "writer");
  EXPECT_EQ(
      verdict_of(wait_in(story, "read", [&] { story.pass(kMs).wake(0, story.bus, "write"); })),
      "ipc by writer");
}

TEST(Verdict, AWakeupFromAnInterruptIsNotTheInterruptedTasksDoing) {
  for (const auto& [vector, verdict] : {std::pair("NET_RX", "network"), {"BLOCK", "disk"}}) {
    Periodic story;
    story.start(0, "bystander");
    const std::string_view name = vector;
    EXPECT_EQ(verdict_of(wait_in(story, "read",
                                 [&] { story.pass(kMs).wake_by_softirq(0, story.bus, name); })),
              verdict);
  }
  Periodic story;
  story.start(0, "bystander");
  EXPECT_EQ(
      verdict_of(wait_in(story, "poll", [&] { story.pass(kMs).wake_by_timer(0, story.bus); })),
      "sleep");
}

TEST(Verdict, LoopbackTrafficBelongsToItsSender) {
  Periodic story;
  story.start(0, "upstream");
  const Finding finding = wait_in(story, "recvfrom", [&] {
    story.pass(kMs).add(0, ev::Softirq{2 * kUs, story.text("NET_RX")});
    story.pass(kUs).add(0,
                        ev::Waking{story.bus, LS_CONTEXT_SOFTIRQ, 1, story.text("sendto"), 0, 0});
  });
  EXPECT_EQ(verdict_of(finding), "network by upstream");
}

TEST(Verdict, TheIdleTaskIsNeverACulprit) {
  Periodic story;
  const Finding finding = wait_in(story, "futex", [&] {
    story.start(0, "waker");
    story.wake(0, story.bus);
    story.pass(kMs);
  });
  EXPECT_EQ(verdict_of(finding), "idle_exit");
  EXPECT_TRUE(finding.causes[0].is_inferred());
}

TEST(Verdict, AWakingNamesTheLastCpuNotTheNext) {
  Periodic story(false);
  story.start(1, "bystander");
  story.start(0, "hog", {.real_time = true});
  story.wake(0, story.bus);
  story.add(0, ev::Migrate{story.bus, 0});
  story.pass(kMs).block(0, "nanosleep", story.bus);
  EXPECT_EQ(verdict_of(story.only_finding()), "preempted by hog");
}

TEST(Verdict, ACulpritHasTheNameThatItHadThen) {
  Periodic story;
  const uint32_t hog = story.task("before");
  story.cycle([&] {
    story.run(1, hog);
    story.pass(kMs).block(1, "read", story.bus);
  });
  story.pass(kMs).run(0, hog);
  story.add(0, ev::Rename{story.text("renamed")});
  story.exit(0);
  story.pass(kMs).task("reuses its id", {}, hog);
  EXPECT_EQ(verdict_of(story.only_finding()), "preempted by before");
}

TEST(Verdict, ThrottlingIsNotTheFaultOfWhoeverRanMeanwhile) {
  Periodic story;
  story.cycle([&] {
    story.block(1, "", story.task("bystander"), 0, LS_STATE_THROTTLED);
    story.pass(50 * kMs).run(1, story.bus);
  });
  EXPECT_EQ(verdict_of(story.only_finding()), "throttled");
}

TEST(Verdict, ALowerPriorityIsBlamedOnlyIfItIsSeenToRun) {
  for (const bool has_ticks : {false, true}) {
    Periodic story(false);
    story.start(1, "writer");
    story.wake_by_timer(1, story.bus);
    for (int i = 0; i < 8; ++i) {
      story.pass(kMs);
      if (has_ticks) story.irq(1, kUs, LS_IRQ_TIMER);
    }
    story.run(1, story.bus);
    EXPECT_EQ(verdict_of(story.only_finding()), has_ticks ? "preempted by writer" : "unexplained");
  }
}

}  // namespace
}  // namespace latescope::testing
