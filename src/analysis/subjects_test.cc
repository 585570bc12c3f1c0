// Programs with no markers: which waits are idle, and what is said of loops and whole threads.
#include <gmock/gmock.h>

#include "analysis/recurrence.h"
#include "report/sentences.h"
#include "support/periodic.h"

namespace latescope::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

// An ordinary thread on CPU 1 that waits for each request of a client on CPU 0.
class Serving : public Story {
 public:
  Serving(std::string call, std::string site) : call_(std::move(call)), site_(std::move(site)) {
    run(0, client);
    run(1, server);
    for (int i = 0; i < 50; ++i) serve([] {});
  }

  void wait(const std::string& call, const std::string& site,
            const std::function<void()>& until_woken) {
    block(1, call, kIdle, site.size() * 64);
    until_woken();
    run(1, server);
    came_back_to(1, site);
  }

  void serve(const std::function<void()>& handler, Nanos idle = kMs) {
    wait(call_, site_, [&] { pass(idle).wake(0, server, call_ == "futex" ? "futex" : "write"); });
    pass(30 * kUs);
    handler();
  }

  std::vector<Finding> findings() {
    for (int i = 0; i < 2; ++i) serve([] {});
    return explain().findings;
  }

  const uint32_t client = task("client");
  const uint32_t server = task("server", {.subject = true});

 private:
  std::string call_;
  std::string site_;
};

TEST(Subjects, IdleWaitingIsNeverAFinding) {
  for (const auto& [call, site] : {std::pair("epoll_wait", "main;epoll_wait"),
                                   {"read", "main;read"},
                                   {"accept4", "main;accept4"},
                                   {"futex", "worker;pthread_cond_wait"},
                                   {"futex", "worker;sem_wait"},
                                   {"futex", "worker;a_queue_of_its_own"},
                                   {"futex", ""},
                                   {"clock_nanosleep", "main;nanosleep"}}) {
    Serving story(call, site);
    story.serve([] {}, 5 * kSecond);
    story.serve([] {});
    story.block(1, call);
    story.pass(5 * kSecond);
    EXPECT_THAT(story.explain().findings, IsEmpty()) << call << " from " << site;
  }
}

TEST(Subjects, APoolsTimedAndUntimedWaitsAreBothIdle) {
  Serving story("futex", "work;pthread_cond_wait");
  story.serve([&] {
    story.wait("futex", "work;pthread_cond_timedwait",
               [&] { story.pass(kSecond).wake_by_timer(1, story.server); });
  });
  EXPECT_THAT(story.findings(), IsEmpty());
}

TEST(Subjects, AMutexIsAStallThoughThePoolWaitsOnAFutexToo) {
  Serving story("futex", "work;pthread_cond_wait");
  story.serve([&] {
    story.wait("futex", "work;job;pthread_mutex_lock",
               [&] { story.pass(20 * kMs).wake(0, story.server); });
  });
  const std::vector<Finding> findings = story.findings();
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].kind, SubjectKind::kTurn);
  EXPECT_EQ(verdict_of(findings[0]), "lock by client");
}

TEST(Subjects, ASleepOrACallInAHandlerIsAPartOfItsTurn) {
  Serving story("epoll_wait", "main;epoll_wait");
  const uint32_t backend = story.task("backend");
  story.run(2, backend);
  story.block(2, "read");
  story.serve([&] {
    story.wait("clock_nanosleep", "main;retry;nanosleep",
               [&] { story.pass(30 * kMs).wake_by_timer(1, story.server); });
  });
  story.serve([&] {
    story.wake(1, backend, "write");
    story.run(2, backend);
    story.wait("read", "main;query;read",
               [&] { story.pass(20 * kMs).wake(2, story.server, "write"); });
  });
  const std::vector<Finding> findings = story.findings();
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_EQ(verdict_of(findings[0]), "sleep");
  EXPECT_EQ(verdict_of(findings[1]), "ipc by backend");
}

TEST(Subjects, ALockThatIsAwaitedInTheLoopsOwnCallIsOneStall) {
  Serving story("epoll_wait", "main;secure_read;epoll_wait");
  story.serve([&] {
    const std::string site = "main;update;ProcSleep;epoll_wait";
    story.wait("epoll_wait", site, [&] { story.pass(kSecond).wake_by_timer(1, story.server); });
    story.wait("epoll_wait", site, [&] { story.pass(300 * kMs).wake(0, story.server, "kill"); });
  });
  const std::vector<Finding> findings = story.findings();
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(verdict_of(findings[0]), "lock by client");
  EXPECT_EQ(findings[0].causes[0].ns, 1300 * kMs);
}

TEST(Subjects, ATurnThatHangsUntilItsThreadIsKilledIsAFinding) {
  Serving story("epoll_wait", "main;epoll_wait");
  const auto log = [&](Nanos length, const char* waker_call) {
    story.wait("write", "main;log;write",
               [&] { story.pass(length).wake(0, story.server, waker_call); });
  };
  story.serve([&] { log(10 * kUs, "read"); });
  story.serve([&] { log(kSecond, "kill"); });
  story.add(1, ev::Exit{9});
  const Finding finding = story.explain().findings.at(0);
  EXPECT_TRUE(finding.is_open);
  EXPECT_EQ(verdict_of(finding), "ipc");
}

TEST(Subjects, AFirstSpanThatNeverEndsCountsAgainstTheUsersLimit) {
  Story story;
  const uint32_t batch = story.task("batch", {.subject = true});
  story.run(0, batch);
  story.begin(batch, "job");
  story.block(0, "read");
  story.pass(kSecond);
  EXPECT_THAT(story.explain().findings, IsEmpty());
  EXPECT_EQ(story.explain({.fail_over = kMs}).longest, kSecond);
  EXPECT_EQ(story.explain({.over = kMs}).findings.size(), 1U);
}

TEST(Subjects, AQueueBehindAPoolsLeaderIsIdleAndOneBehindAnIdleBackendIsNot) {
  for (const auto& [call, site] : {std::pair("futex", "main;await;pthread_mutex_lock"),
                                   {"epoll_wait", "main;ProcSleep;await"}}) {
    Story story;
    const uint32_t holder = story.task("holder", {.subject = true});
    const uint32_t waiter = story.task("waiter", {.process = holder, .subject = true});
    story.run(2, story.task("client"));
    story.run(0, holder);
    story.run(1, waiter);
    story.block(0, "epoll_wait");
    story.block(1, call);
    story.pass(kSecond).wake(2, holder, "write");
    story.run(0, holder);
    story.came_back_to(0, "main;await");
    story.pass(kUs).wake(0, waiter, "futex");
    story.run(1, waiter);
    story.came_back_to(1, site);
    EXPECT_EQ(story.explain().findings.size(), std::string(call) == "futex" ? 0U : 1U) << call;
  }
}

TEST(Subjects, AThreadThatIsNoLoopStillHasWaits) {
  Story story;
  const uint32_t batch = story.task("batch", {.subject = true});
  story.run(0, story.task("holder"));
  story.run(1, batch);
  story.pass(kSecond).block(1, "fcntl");
  story.pass(40 * kMs).wake(0, batch, "fcntl");
  story.run(1, batch);
  story.pass(kSecond);
  const Explanation explanation = story.explain();
  ASSERT_EQ(explanation.findings.size(), 1U);
  EXPECT_EQ(explanation.findings[0].kind, SubjectKind::kWait);
  EXPECT_EQ(verdict_of(explanation.findings[0]), "lock by holder");
}

TEST(Subjects, ASlowTurnIsAStallAndABurstOfQuickOnesIsNot) {
  Serving story("epoll_wait", "main;epoll_wait");
  story.serve([&] {
    for (int i = 0; i < 20; ++i) story.pass(kMs).add(1, ev::Softirq{kUs, story.text("NET_RX")});
  });
  story.serve([&] { story.pass(12 * kMs); });
  const std::vector<Finding> findings = story.findings();
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].duration, 12 * kMs + 30 * kUs);
  EXPECT_EQ(findings[0].occurrences, 1U);
}

TEST(Subjects, ALoopThatNeverBlocksNeedsItsCalls) {
  for (const bool has_calls : {false, true}) {
    Story story;
    story.run(0, story.task("poller", {.subject = true}));
    for (int i = 0; i < 2000; ++i) {
      if (has_calls) story.add(0, ev::SyscallEnter{story.text("epoll_wait")});
      if (has_calls) story.pass(kUs).add(0, ev::SyscallExit{story.text("epoll_wait"), 1});
      story.pass(i == 1000 ? 20 * kMs : 100 * kUs);
    }
    const Explanation explanation = story.explain();
    EXPECT_EQ(explanation.findings.size(), has_calls ? 1U : 0U);
    EXPECT_EQ(notes_on(explanation).size(), has_calls ? 0U : 1U);
  }
}

TEST(Subjects, ASlowReplyIsFoundThoughTheLoopIsNeverHeldUp) {
  Serving story("epoll_wait", "main;epoll_wait");
  story.run(2, story.task("upstream"));
  const auto reply_after = [&](Nanos waited) {
    for (Nanos left = waited; left > 0; left -= kMs) story.serve([] {});
    story.add(2, ev::Softirq{5 * kUs, story.text("NET_RX")});
    story.pass(10 * kUs).add(
        1, ev::Reply{story.text("127.0.0.1:81"), static_cast<uint64_t>(waited), 8 * kUs, 2, 1});
  };
  for (int i = 0; i < 30; ++i) reply_after(i == 20 ? 60 * kMs : kMs);
  const std::vector<Finding> findings = story.findings();
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_THAT(summary_of(findings[0]), HasSubstr("reply from 127.0.0.1:81, sent by upstream"));
}

TEST(Subjects, AFaultThatIsAlwaysThereIsChronicHoweverSmallItsPieces) {
  Story story;
  const uint32_t worker = story.task("worker", {.subject = true});
  const uint32_t hog = story.task("hog", {.real_time = true});
  story.run(0, worker);
  for (int i = 0; i < 2000; ++i) {
    story.pass(100 * kUs).run(0, hog);
    story.pass(50 * kUs).block(0, "nanosleep", worker);
  }
  const Explanation explanation = story.explain();
  ASSERT_EQ(explanation.findings.size(), 1U);
  EXPECT_TRUE(explanation.findings[0].chronic);
  EXPECT_THAT(summary_of(explanation.findings[0]), HasSubstr("33% of its time waiting for a CPU"));
}

TEST(Subjects, ADeadlineRunsFromTheWakeupToTheEndOfTheTurn) {
  Periodic story(false);
  story.start(1, "hog", {.real_time = true});
  story.pass(kMs).wake_by_timer(1, story.bus);
  story.pass(89 * kUs).block(1, "nanosleep", story.bus);
  story.pass(20 * kUs).block(1, "clock_nanosleep");
  const Explanation explanation = story.explain({.deadline = 100 * kUs});
  ASSERT_EQ(explanation.findings.size(), 1U);
  EXPECT_EQ(explanation.findings[0].duration, 110 * kUs);
  EXPECT_EQ(verdict_of(explanation.findings[0]), "preempted by hog");
  EXPECT_EQ(explanation.deadline->missed, 1U);
  EXPECT_TRUE(
      story.only_finding({.deadline = 10 * kUs, .range = {0, story.time() - 2 * kMs}}).chronic);
}

TEST(Subjects, AThreadsBudgetCoversItsLifeOrTheTimeAskedAbout) {
  Serving story("epoll_wait", "main;epoll_wait");
  const Nanos from = story.time();
  story.serve([&] {
    story.irq(1, 2 * kMs, LS_IRQ_DEVICE, "eth0");
    story.wait("flock", "main;flock", [&] { story.pass(3 * kMs).wake(0, story.server); });
  });
  story.serve([] {});
  const ThreadBudget whole = story.explain().threads.at(0);
  EXPECT_EQ(whole.duration, story.time() - Story::kStart);
  EXPECT_EQ(whole.idle, 52 * kMs);
  EXPECT_EQ(whole.kinds[CauseKind::kRunning], 52 * 30 * kUs);
  EXPECT_EQ(whole.kinds[CauseKind::kIrq], 2 * kMs);
  const ThreadBudget part =
      story.explain({.range = {from + kMs / 2, from + 4 * kMs}}).threads.at(0);
  EXPECT_EQ(part.idle, kMs / 2);
  EXPECT_EQ(part.kinds[CauseKind::kLock], kMs - 30 * kUs);
  EXPECT_EQ(part.kinds[CauseKind::kUnexplained], 0);
}

TEST(Subjects, APeriodIsFoundThroughBurstsAndMissesButNotInChance) {
  const auto period = [](const std::vector<Nanos>& milliseconds) {
    std::vector<std::pair<Nanos, Nanos>> stalls;
    stalls.reserve(milliseconds.size());
    for (const Nanos at : milliseconds) stalls.emplace_back(at * kMs, at * kMs + 60 * kUs);
    return period_of(stalls) / kMs;
  };
  EXPECT_EQ(period({0, 5000, 10000, 20000, 25000}), 5000);
  EXPECT_EQ(period({0, 1, 2, 3, 500, 501, 502, 1000, 1001, 1002, 1003, 1500, 1501}), 500);
  EXPECT_EQ(period({0, 130, 900, 1210, 1290, 2400, 2870}), 0);
  EXPECT_EQ(period({0, 100, 200}), 0);
}

}  // namespace
}  // namespace latescope::testing
