// Who and what is named for a stall, and who must not be.
#include <gmock/gmock.h>

#include "corpus/stories.h"

namespace latescope::testing {
namespace {

using ::testing::ElementsAre;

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
  const Finding finding = story.wait_in("futex", [&] {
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
  const Finding finding = story.wait_in("futex", [&] {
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
  EXPECT_EQ(verdict_of(story.wait_in("read", [&] { story.pass(kMs).wake(0, story.bus, "write"); })),
            "ipc by writer");
}

TEST(Verdict, AWakeupFromAnInterruptIsNotTheInterruptedTasksDoing) {
  for (const auto& [vector, verdict] : {std::pair("NET_RX", "network"), {"BLOCK", "disk"}}) {
    Periodic story;
    story.start(0, "bystander");
    const std::string_view name = vector;
    EXPECT_EQ(verdict_of(story.wait_in(
                  "read", [&] { story.pass(kMs).wake_by_softirq(0, story.bus, name); })),
              verdict);
  }
  Periodic story;
  story.start(0, "bystander");
  EXPECT_EQ(verdict_of(story.wait_in("poll", [&] { story.pass(kMs).wake_by_timer(0, story.bus); })),
            "sleep");
}

TEST(Verdict, LoopbackTrafficBelongsToItsSender) {
  Periodic story;
  story.start(0, "upstream");
  const Finding finding = story.wait_in("recvfrom", [&] {
    story.pass(kMs).add(0, ev::Softirq{2 * kUs, story.text("NET_RX")});
    story.pass(kUs).add(0,
                        ev::Waking{story.bus, LS_CONTEXT_SOFTIRQ, 1, story.text("sendto"), 0, 0});
  });
  EXPECT_EQ(verdict_of(finding), "network by upstream");
}

TEST(Verdict, TheIdleTaskIsNeverACulprit) {
  Periodic story;
  const Finding finding = story.wait_in("futex", [&] {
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

TEST(Verdict, WhatCannotBePlantedIsNamedAndNoTaskIsBlamed) {
  for (const corpus::Tale& tale : corpus::tales()) {
    Periodic story(tale.marked);
    tale.tell(story);
    EXPECT_EQ(verdict_of(story.only_finding()), tale.kind) << tale.name;
  }
}

TEST(Verdict, InterruptsAreToldApartBySource) {
  Periodic story;
  for (const char* device : {"eth0", "nvme0"}) {
    story.cycle([&] {
      story.irq(1, 300 * kUs, LS_IRQ_DEVICE, device);
      story.irq(1, 100 * kUs, LS_IRQ_DEVICE, "usb");
    });
  }
  const std::vector<Finding> findings = story.explain().findings;
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_EQ(std::tie(findings[1].causes[0].source, findings[1].causes[0].ns),
            std::tuple("nvme0", 300 * kUs));
}

TEST(Verdict, ASpinOnTheMmapLockIsNotTheThreadsOwnWork) {
  Periodic story;
  const uint32_t forker = story.start(0, "forker", story.sibling());
  story.cycle([&] {
    story.pass(3 * kMs).irq(1, kUs, LS_IRQ_TIMER);
    story.add(1, ev::LockSpin{forker});
    story.pass(2 * kMs);
  });
  const Finding finding = story.only_finding();
  EXPECT_EQ(verdict_of(finding), "lock by forker");
  EXPECT_TRUE(finding.causes[0].is_inferred());
  EXPECT_EQ(finding.causes[0].ns, 5 * kMs);
}

TEST(Verdict, PacketsSentOneAfterAnotherStayTheirSendersAfterATick) {
  Periodic story;
  story.start(0, "upstream");
  const Finding finding = story.wait_in("recvfrom", [&] {
    story.pass(kMs).irq(0, kUs, LS_IRQ_TIMER);
    for (int i = 0; i < 5; ++i)
      story.pass(15 * kUs).add(0, ev::Softirq{5 * kUs, story.text("NET_RX")});
    story.pass(kUs).add(0,
                        ev::Waking{story.bus, LS_CONTEXT_SOFTIRQ, 1, story.text("sendto"), 0, 0});
  });
  EXPECT_EQ(verdict_of(finding), "network by upstream");
}

}  // namespace
}  // namespace latescope::testing
