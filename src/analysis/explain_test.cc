// Which stalls are found, and how they are grouped and ordered.
#include <gmock/gmock.h>

#include "support/periodic.h"

namespace latescope::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

void preempt(Periodic& story, uint32_t hog, Nanos duration) {
  story.run(1, hog);
  story.pass(duration).block(1, "nanosleep", story.bus);
}

TEST(Explain, AHealthyProgramHasNoFindings) {
  Periodic story;
  const Explanation explanation = story.explain();
  EXPECT_THAT(explanation.findings, IsEmpty());
  EXPECT_EQ(explanation.examined[0], 50U);
}

TEST(Explain, Finds60MicrosecondsInA20MicrosecondCycle) {
  Periodic story;
  story.cycle([&] { preempt(story, story.task("hog"), 60 * kUs); });
  const Finding finding = story.only_finding();
  EXPECT_EQ(verdict_of(finding), "preempted by hog");
  EXPECT_EQ(finding.name, "cycle");
  EXPECT_EQ(finding.duration, 80 * kUs);
  EXPECT_EQ(finding.typical, 20 * kUs);
  EXPECT_EQ(finding.causes[0].ns, 60 * kUs);
}

TEST(Explain, GroupsByVerdictAndPutsTheWorstFirst) {
  Periodic story;
  const uint32_t often = story.task("often");
  for (const Nanos length : {100, 300, 200})
    story.cycle([&] { preempt(story, often, length * kUs); });
  story.cycle([&] { preempt(story, story.task("once"), kMs); });
  const std::vector<Finding> findings = story.explain().findings;
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_EQ(verdict_of(findings[0]), "preempted by once");
  EXPECT_EQ(findings[1].occurrences, 3U);
  EXPECT_EQ(findings[1].duration, 320 * kUs);
  EXPECT_EQ(must(explain(must(open_bytes(story.bytes())), {}, 1)).findings_omitted, 1U);
  EXPECT_EQ(verdict_of(story.only_finding({.over = 500 * kUs})), "preempted by once");
  EXPECT_EQ(verdict_of(story.only_finding({.range = {0, findings[0].start - kUs}})),
            "preempted by often");
}

TEST(Explain, TheVerdictIsWhatDiffersNotWhatIsLargest) {
  Story story;
  const uint32_t bus = story.task("bus", {.subject = true});
  const uint32_t hog = story.task("hog");
  story.run(0, bus);
  for (int i = 0; i < 40; ++i) {
    story.begin(bus, "cycle");
    story.pass(kMs);
    if (i == 30) {
      story.run(0, hog);
      story.pass(400 * kUs).block(0, "read", bus);
    }
    story.end(bus);
  }
  EXPECT_EQ(verdict_of(story.explain().findings.at(0)), "preempted by hog");
}

TEST(Explain, AStallInsideNestedSpansIsReportedOnce) {
  Periodic story;
  const uint32_t hog = story.task("hog");
  for (int i = 0; i < 200; ++i) {
    story.cycle([&] {
      story.begin(story.bus, "inner");
      if (i == 150) preempt(story, hog, kMs);
      story.end(story.bus);
    });
  }
  EXPECT_EQ(story.only_finding().name, "inner");
}

TEST(Explain, WithoutMarkersALateWakeupIsASubject) {
  Periodic story(false);
  story.start(1, "hog", {.real_time = true});
  story.pass(kMs).wake_by_timer(1, story.bus);
  story.pass(3 * kMs).block(1, "nanosleep", story.bus);
  const Finding finding = story.only_finding();
  EXPECT_EQ(finding.kind, SubjectKind::kWakeup);
  EXPECT_EQ(verdict_of(finding), "preempted by hog");
}

TEST(Explain, WithoutMarkersLosingTheCpuIsASubject) {
  Periodic story(false);
  story.cycle([&] { story.irq(1, 300 * kUs, LS_IRQ_DEVICE, "eth0"); });
  const Finding finding = story.only_finding();
  EXPECT_EQ(verdict_of(finding), "irq");
  EXPECT_EQ(finding.causes[0].source, "eth0");
}

TEST(Explain, AWakeupStillWaitingAtTheEndCounts) {
  Periodic story(false);
  story.start(1, "hog", {.real_time = true});
  story.wake_by_timer(1, story.bus);
  story.pass(50 * kMs);
  EXPECT_EQ(verdict_of(story.only_finding()), "preempted by hog");
}

TEST(Explain, ASpanBeginsWhenItWasDue) {
  Periodic story;
  story.start(1, "hog", {.real_time = true});
  story.pass(kMs).wake_by_timer(1, story.bus);
  story.pass(kMs).block(1, "nanosleep", story.bus);
  story.writer().add(story.time(), kNoCpu, story.bus, ev::SpanBegin{story.text("cycle"), kMs});
  story.pass(20 * kUs).end(story.bus);
  const Finding finding = story.only_finding();
  EXPECT_EQ(finding.duration, 1020 * kUs);
  EXPECT_EQ(verdict_of(finding), "preempted by hog");
}

TEST(Explain, OnlySubjectsHaveStalls) {
  Periodic story;
  const uint32_t other = story.start(0, "other");
  story.start(0, "hog");
  story.pass(kSecond).block(0, "read", other);
  EXPECT_THAT(story.explain().findings, IsEmpty());
}

TEST(Explain, AMisspeltNameIsAnErrorNotGoodHealth) {
  Periodic story;
  const TraceReader trace = must(open_bytes(story.bytes()));
  EXPECT_THAT(explain(trace, {.span = "cylce"}).error().message, HasSubstr("it has 'cycle'"));
  EXPECT_THAT(explain(trace, {.thread = "buss"}).error().message, HasSubstr("has 'bus'"));
  EXPECT_TRUE(explain(trace, {.thread = std::to_string(story.bus)}));
}

TEST(Explain, NoVerdictRestsOnLostEvents) {
  Periodic story;
  story.cycle([&] {
    story.lose(LossKind::kScheduler, 7, 100 * kUs);
    preempt(story, story.task("hog"), kMs);
  });
  EXPECT_EQ(verdict_of(story.only_finding()), "unexplained");
  EXPECT_EQ(story.explain().lost_events, 7U);
}

TEST(Explain, LostMarkersPairNoEndWithTheWrongBeginning) {
  Periodic story;
  story.run(1, story.bus);
  story.begin(story.bus, "cycle");
  story.pass(kUs).lose(LossKind::kMarkers, 2, kMs);
  story.pass(2 * kMs).end(story.bus);
  EXPECT_THAT(story.explain({.span = "cycle"}).findings, IsEmpty());
}

}  // namespace
}  // namespace latescope::testing
