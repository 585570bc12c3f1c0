#include "analysis/profile.h"

#include <gmock/gmock.h>

#include <random>

#include "import/import.h"
#include "support/folded.h"
#include "support/periodic.h"
#include "support/property.h"

namespace latescope::testing {
namespace {

using ::testing::HasSubstr;

std::string folded_by(Story& story, const ProfileQuestion& question) {
  const TraceReader trace = must(open_bytes(story.bytes()));
  return flame_folded(flame_of(trace, must(profile(trace, question))));
}

TEST(Profile, TakesOnlyASpanOrItsSlowOccurrencesAndCountsNestedOnesOnce) {
  Periodic story;
  story.cycle([&] { story.sample(1, "main;usual"); });
  story.cycle([&] {
    story.begin(story.bus, "cycle");
    story.pass(kMs).sample(1, "main;slow", "sys_read");
    story.pass(kMs).end(story.bus);
  });
  story.pass(kMs).run(1, story.bus);
  story.sample(1, "main;between");
  story.block(1, "clock_nanosleep");
  story.cycle([] {});
  EXPECT_EQ(folded_by(story, {}),
            "bus;main;between 1\nbus;main;slow;sys_read 1\nbus;main;usual 1\n");
  EXPECT_EQ(folded_by(story, {{.span = "cycle"}}), "bus;main;slow;sys_read 1\nbus;main;usual 1\n");
  EXPECT_EQ(folded_by(story, {{.span = "cycle"}, false, false, true}),
            "bus;main;slow;sys_read 1\n");
  EXPECT_THAT(profile(must(open_bytes(story.bytes())), {{.span = "cycel"}}).error().message,
              HasSubstr("it has 'cycle'"));
}

TEST(Profile, OffCpuTellsIdleWaitsFromStalls) {
  Story story;
  const uint32_t worker = story.task("w", {.subject = true});
  story.run(0, worker);
  const auto wait = [&](std::string_view call, const std::string& stack) {
    story.pass(kUs).block(0, call);
    story.pass(kMs).wake(1, worker);
    story.run(0, worker);
    story.came_back_to(0, stack);
  };
  wait("epoll_wait", "loop");
  wait("futex", "pool;pthread_cond_wait");
  wait("futex", "pool;pthread_cond_wait;__pthread_mutex_cond_lock");
  wait("futex", "update;pthread_mutex_lock");
  wait("read", "");
  story.begin(worker, "request");
  wait("poll", "ask");
  story.end(worker);
  story.run(0, story.task("rival"));
  story.pass(kMs).run(0, worker);
  EXPECT_EQ(folded_by(story, {{}, true}),
            "w;[in read, no user stack] 1000000\nw;[waiting for a CPU] 1000000\nw;ask 1000000\n"
            "w;pool;pthread_cond_wait;__pthread_mutex_cond_lock "
            "1000000\nw;update;pthread_mutex_lock 1000000\n");
  EXPECT_EQ(Folded(folded_by(story, {{}, true, true})).total(), 7U * kMs);
  EXPECT_EQ(folded_by(story, {{.span = "request"}, true}), "w;ask 1000000\n");
}

TEST(Profile, FoldedStacksComeBackAsTheyWentInAndEveryTotalAddsUp) {
  check_property(50, [] {
    std::mt19937 random(any_between(0, 1 << 30));
    std::string text;
    for (int line = any_between(1, 40); line > 0; --line) {
      for (int depth = static_cast<int>(random() % 6); depth > 0; --depth)
        text += fmt::format("f{};", random() % 3);
      text += fmt::format("f{} {}\n", random() % 3, 1 + random() % 9);
    }
    const TraceReader trace = must(open_source_file(memory_file(text), "in")).trace;
    const Flame flame = flame_of(trace, must(profile(trace, {})));
    const Folded given(text);
    RC_ASSERT(::testing::PrintToString(Folded(flame_folded(flame))) ==
              ::testing::PrintToString(given));
    for (const CallTree::Function& function : flame.tree.functions) {
      RC_ASSERT(function.total[0] == given.with(function.name).total());
    }
  });
}

TEST(Excess, NamesTheCodeThatTypicalOccurrencesLack) {
  Periodic story;
  story.cycle([&] { story.sample(1, "main;usual;copy"); });
  story.cycle([&] {
    for (int i = 0; i < 5; ++i) story.pass(kMs).sample(1, "main;rehash;copy");
  });
  const Cause verdict = story.only_finding().causes.at(0);
  EXPECT_EQ(verdict.functions.at(0).name, "rehash");
  EXPECT_EQ(verdict.functions.at(0).ns, 5 * kMs);
  EXPECT_EQ(verdict.stack.at(1).function, "rehash");
}

TEST(Excess, BlamesNoCodeForTimeInWhichNoSampleCame) {
  Periodic story;
  story.cycle([&] { story.pass(20 * kMs).sample(1, "main;usual"); });
  EXPECT_THAT(story.only_finding().causes.at(0).functions, ::testing::IsEmpty());
}

}  // namespace
}  // namespace latescope::testing
