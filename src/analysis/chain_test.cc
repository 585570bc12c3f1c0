// Where a wait leads, and what its shape is called.
#include <gmock/gmock.h>

#include "report/sentences.h"
#include "support/periodic.h"

namespace latescope::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr uint64_t kMutex = 0x1000;
constexpr uint64_t kOtherMutex = 0x2000;

TEST(Chain, ALockIsPutDownToWhoHeldItNotToWhoHandedItOn) {
  Periodic story;
  const uint32_t holder = story.start(0, "holder", story.sibling());
  const uint32_t ahead = story.start(2, "ahead", story.sibling());
  story.block(2, "futex", Story::kIdle, kMutex);
  // It sleeps through the hold, and then takes the lock without having queued for it.
  const uint32_t barger = story.start(3, "barger", story.sibling());
  story.block(3, "nanosleep");
  const Finding finding = story.wait_in("futex", [&] {
    story.pass(10 * kMs).wake(0, ahead);
    story.wake_by_timer(3, barger);
    story.run(3, barger);
    story.pass(20 * kUs).wake(3, story.bus);
  });
  EXPECT_EQ(finding.causes[0].culprit->tid, holder);
  EXPECT_EQ(finding.causes[0].ns, 10 * kMs);
}

TEST(Chain, TheSameAddressInAnotherProcessIsAnotherLock) {
  Periodic story;
  story.start(0, "holder", story.sibling());
  const uint32_t stranger = story.start(2, "stranger");
  const uint32_t its_waiter = story.start(3, "its waiter", {.process = stranger});
  story.block(3, "futex", Story::kIdle, kMutex);
  const Finding finding = story.wait_in("futex", [&] {
    story.pass(10 * kMs).wake(2, its_waiter);
    story.pass(20 * kUs).wake(0, story.bus);
  });
  EXPECT_EQ(verdict_of(finding), "lock by holder");
}

TEST(Chain, ManyHoldersInTurnAreAConvoy) {
  Periodic story;
  std::vector<uint32_t> queue;
  for (const char* name : {"a", "b", "c", "d"}) {
    queue.push_back(story.start(0, name, story.sibling()));
    story.block(0, "futex", Story::kIdle, kMutex);
  }
  queue.push_back(story.bus);
  story.start(0, "first", story.sibling());
  const Finding finding = story.wait_in("futex", [&] {
    for (const uint32_t next : queue) {
      story.pass(kMs).wake(0, next);
      story.block(0, "nanosleep", next == story.bus ? Story::kIdle : next);
    }
  });
  EXPECT_EQ(finding.causes[0].pattern, Pattern::kConvoy);
  EXPECT_THAT(summary_of(finding), HasSubstr("5.00 ms went to a lock convoy: 5 threads"));
}

TEST(Chain, InversionNeedsAHogThatIsNoMoreUrgentThanTheWaiter) {
  for (const uint8_t priority : {90, 10}) {
    Periodic story;
    const uint32_t holder = story.start(0, "holder");
    const Finding finding = story.wait_in("futex", [&] {
      story.start(0, "hog", {.priority = priority});
      story.pass(kMs).block(0, "nanosleep", holder);
      story.wake(0, story.bus);
    });
    EXPECT_EQ(verdict_of(finding), "lock by hog");
    EXPECT_EQ(finding.causes[0].pattern == Pattern::kPriorityInversion, priority == 90);
  }
}

TEST(Chain, TheVerdictIsTheEndThatIsUnusual) {
  Story story;
  const uint32_t client = story.task("client", {.subject = true});
  const uint32_t server = story.task("server");
  story.run(0, client);
  story.run(1, server);
  for (int i = 0; i < 40; ++i) {
    story.begin(client, "call");
    story.block(0, "read");
    story.pass(5 * kMs);
    if (i == 30) {
      story.run(1, story.task("hog"));
      story.pass(3 * kMs).block(1, "nanosleep", server);
    }
    story.wake(1, client, "write");
    story.run(0, client);
    story.end(client);
  }
  EXPECT_EQ(verdict_of(story.explain().findings.at(0)), "ipc by hog");
}

TEST(Chain, ThreadsThatWaitForEachOtherToTheEndAreADeadlock) {
  for (const bool is_cycle : {true, false}) {
    Periodic story(false);
    const uint32_t rival = story.start(0, "rival", {.process = story.bus, .subject = true});
    story.wake_by_timer(1, story.bus);
    story.run(1, story.bus);
    story.wait_for_lock(1, kMutex, rival);
    if (is_cycle) {
      story.wait_for_lock(0, kOtherMutex, story.bus);
    } else {
      story.block(0, "read");
    }
    story.pass(kSecond);
    const Finding finding = story.only_finding({.thread = "bus"});
    EXPECT_TRUE(finding.is_open);
    EXPECT_EQ(verdict_of(finding), "lock by rival");
    EXPECT_EQ(finding.causes[0].pattern == Pattern::kDeadlock, is_cycle);
  }
}

TEST(Chain, AThreadCanDeadlockByItself) {
  Periodic story;
  story.run(1, story.bus);
  story.begin(story.bus, "cycle");
  story.wait_for_lock(1, kMutex, story.bus);
  story.pass(kSecond);
  const Finding finding = story.only_finding();
  EXPECT_THAT(summary_of(finding), HasSubstr("cycle had not ended after 1.00 s"));
  EXPECT_THAT(summary_of(finding), HasSubstr("a lock that it holds itself"));
}

TEST(Chain, AWaitFromBeforeTheRecordingIsExplainedAsFarAsItIsKnown) {
  Story story;
  const uint32_t waiter = story.task("waiter", {.subject = true});
  const uint32_t holder = story.task("holder");
  story.writer().add(story.time(), kNoCpu, waiter,
                     ev::Waiting{LS_STATE_SLEEPING, story.text("flock"), 3, 0, 0});
  story.run(1, holder);
  story.pass(80 * kMs).wake(1, waiter, "close");
  story.run(0, waiter);
  const Finding finding = story.explain().findings.at(0);
  EXPECT_EQ(verdict_of(finding), "lock by holder");
  EXPECT_THAT(summary_of(finding), HasSubstr("waited at least 80.0 ms"));
}

TEST(Chain, AHolderThatIsIdleIsTheCulpritAndItsClientIsNot) {
  for (const char* call : {"epoll_wait", "poll", "accept4"}) {
    Periodic story;
    const uint32_t holder = story.start(0, "holder");
    story.block(0, call);
    story.start(2, "client");
    const Finding finding = story.wait_in("flock", [&] {
      story.pass(kMs).wake(2, holder, "write");
      story.run(0, holder);
      story.wake(0, story.bus, "flock");
    });
    EXPECT_EQ(verdict_of(finding), "lock by holder") << call;
  }
}

TEST(Chain, AnEventLoopsOtherClientsAreNotBlamed) {
  Periodic story;
  const uint32_t proxy = story.start(0, "proxy");
  story.start(2, "other client");
  const Finding finding = story.wait_in("read", [&] {
    for (int i = 0; i < 10; ++i) {
      story.block(0, "epoll_wait");
      story.pass(kMs).wake(2, proxy, "write");
      story.run(0, proxy);
    }
    story.wake(0, story.bus, "write");
  });
  EXPECT_EQ(verdict_of(finding), "ipc");
  EXPECT_THAT(chain_of(finding), ElementsAre("proxy ipc"));
}

TEST(Chain, AWaitThatTimesOutAndIsRetriedEndsAsItsLastTryDoes) {
  Periodic story;
  story.start(0, "server");
  const Finding finding = story.wait_in("poll", [&] {
    for (int i = 0; i < 5; ++i) {
      story.pass(kMs).wake_by_timer(1, story.bus);
      story.run(1, story.bus);
      story.block(1, "poll", Story::kIdle, kMutex);
    }
    story.pass(100 * kUs).wake(0, story.bus, "write");
  });
  EXPECT_EQ(verdict_of(finding), "ipc by server");
}

TEST(Chain, AStopIsItsSendersDoingAndNotThatOfWhoEndsIt) {
  Periodic story;
  story.start(0, "stopper");
  story.add(0, ev::Signal{story.bus, 19});
  story.start(0, "rescuer");
  const auto resume = [&] { story.pass(kMs).wake(0, story.bus, "kill"); };
  EXPECT_EQ(verdict_of(story.wait_in("", resume, LS_STATE_STOPPED)), "stopped by stopper");
}

TEST(Chain, WhoeverCancelsAWaitIsNotWhoItWasFor) {
  for (const char* call : {"read", "futex", "epoll_wait"}) {
    Periodic story;
    story.start(0, "watchdog");
    const Finding finding = story.wait_in(call, [&] {
      story.pass(kSecond).wake(0, story.bus, "kill");
      story.add(0, ev::Signal{story.bus, 2});
    });
    EXPECT_FALSE(finding.causes[0].culprit) << call;
  }
}

TEST(Chain, ALockThatNamesNoHolderIsNotPutDownToItsLastKnownOne) {
  Periodic story;
  const uint32_t earlier = story.start(0, "earlier", story.sibling());
  story.block(0, "futex", story.task("releaser", story.sibling()), kMutex);
  story.wake(0, earlier);
  story.run(0, earlier);
  story.cycle([&] {
    story.block(1, "futex", Story::kIdle, kMutex);
    story.pass(kMs).wake_by_timer(1, story.bus);
    story.run(1, story.bus);
    story.came_back_to(1, "main;pthread_rwlock_timedwrlock");
  });
  EXPECT_EQ(verdict_of(story.only_finding()), "lock");
}

TEST(Chain, AQuotaHoldsBackItsCgroupsQueuedThreadsToo) {
  Periodic story;
  const uint32_t queued = story.task("queued", {.subject = true});
  story.writer().add(story.time(), 0, queued, ev::TaskContext{0, story.text("/web/a")});
  story.run(0, queued);
  const uint32_t spender = story.start(0, "spender");
  story.pass(kMs).block(0, "", story.task("bystander"), 0, LS_STATE_THROTTLED);
  story.writer().add(story.time(), 0, spender,
                     ev::Throttle{LS_LIMIT_QUOTA, story.text("/web"), 20 * kMs, 100 * kMs});
  story.pass(80 * kMs).run(0, queued);
  const Finding finding = story.only_finding();
  EXPECT_EQ(verdict_of(finding), "throttled");
  EXPECT_THAT(summary_of(finding), HasSubstr("quota of cgroup /web (20.0 ms in each 100 ms)"));
}

TEST(Chain, AnAsyncSpanIsFollowedAcrossItsThreadsAndReportedOnce) {
  Story story;
  std::vector<uint32_t> stages;
  for (const char* name : {"listener", "parser", "writer"}) {
    stages.push_back(story.task(name, {.process = 101, .subject = true}));
    story.run(0, stages.back());
    story.block(0, "futex", Story::kIdle, stages.back() * kMutex);
  }
  for (uint64_t id = 0; id < 40; ++id) {
    story.pass(kMs).wake_by_timer(0, stages[0]);
    story.run(0, stages[0]);
    story.add(0, ev::AsyncBegin{story.text("request"), id});
    for (size_t i = 1; i < stages.size(); ++i) {
      story.pass(10 * kUs).wake(0, stages[i]);
      story.block(0, "futex", stages[i], stages[i - 1] * kMutex);
      if (id != 30 || i != 1) continue;
      story.run(0, story.task("hog"));
      story.pass(9 * kMs).block(0, "nanosleep", stages[i]);
    }
    story.pass(10 * kUs).add(0, ev::AsyncEnd{story.text("request"), id});
    story.block(0, "futex", Story::kIdle, stages[2] * kMutex);
  }
  const std::vector<Finding> findings = story.explain().findings;
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(verdict_of(findings[0]), "preempted by hog");
  EXPECT_THAT(summary_of(findings[0]), HasSubstr("in parser, 9.00 ms"));
}

TEST(Chain, ABusyHoldersTimeIsSampledAndStillSharedOutRightly) {
  Periodic story;
  const uint32_t holder = story.start(0, "holder");
  const uint32_t hog = story.task("hog");
  const Finding finding = story.wait_in("futex", [&] {
    for (int i = 0; i < 5000; ++i) {
      story.pass(10 * kUs).run(0, hog);
      story.pass(30 * kUs).run(0, holder);
    }
    story.wake(0, story.bus);
  });
  EXPECT_EQ(verdict_of(finding), "lock by hog");
  EXPECT_NEAR(finding.causes[0].ns, 150 * kMs, 20 * kMs);
}

}  // namespace
}  // namespace latescope::testing
