// What the kernel programs record, and that it is whole.
#include "live/live.h"

namespace latescope::testing {
namespace {

using Events = Live;

TEST_F(Events, ShortLivedProgramsAreNamed) {
  record({"--", "sh", "-c", "/bin/true; /bin/false; exit 0"});
  EXPECT_EQ(events("fork", "sh").size(), 2U);
  EXPECT_EQ(events("exec", "true").at(0).at("path"), "/bin/true");
  EXPECT_EQ(events("exit", "false").at(0).at("status"), 1 << 8);
}

TEST_F(Events, AnOddNameIsKeptWholeFromWhenItWasTaken) {
  record({"--", puppet(), "mark", "1", "rename", "0", "mark", "2"});
  const std::vector<Json> all = events("mark");
  EXPECT_EQ(all.at(0).at("comm"), "puppet");
  EXPECT_EQ(all.at(1).at("comm"), "=a) b;<\x1b\ufffd");
  EXPECT_THAT(latescope({"events", trace_, "--type", "mark"}).out, Not(HasSubstr("\x1b")));
}

TEST_F(Events, AWaitHasItsCallItsTimerAndItsStack) {
  record({"--", puppet(), "sleep", "20"});
  const auto is_ours = [](const Json& task) { return task.at("comm") == "puppet"; };
  std::vector<std::string> calls;
  std::vector<std::string> frames;
  std::vector<std::string> contexts;
  for (const Json& event : events("switch,waking")) {
    if (event.at("type") == "waking") {
      if (is_ours(event.at("target")) && event.at("timer_late_ns") >= 0) {
        contexts.push_back(event.at("context"));
      }
    } else if (is_ours(event)) {
      calls.push_back(event.value("state", "") + " " + event.value("syscall", ""));
    } else if (is_ours(event.at("next"))) {
      frames = frames + event.at("next_stack").get<Words>();
    }
  }
  EXPECT_THAT(calls, Contains("sleeping clock_nanosleep"));
  EXPECT_THAT(contexts, Contains("timer"));
  EXPECT_THAT(frames, Contains(HasSubstr("sys_clock_nanosleep")));
}

TEST_F(Events, LeanTakesNoSystemCalls) {
  record({"--", puppet(), "churn", "10"});
  EXPECT_EQ(count("syscall"), 0U);
  EXPECT_GE(count("page_fault", "\"puppet\""), 40U);
}

TEST_F(Events, CallsAndFaultsAreTakenOfSubjectsOnly) {
  const Puppet subject;
  const Puppet stranger;
  Recorder recorder(trace_, {"--detail", "full", "-p", subject.id()});
  subject.order("churn 10");
  stranger.order("churn 20");
  recorder.stop();
  for (const Json& event : events("syscall,page_fault")) ASSERT_EQ(event.at("pid"), subject.pid());
  EXPECT_EQ(count("syscall_exit", fmt::format("name=\"getppid\" result={}", getpid())), 40U);
}

// The rings have no atomics. If programs that share one could interleave, this would tear records.
TEST_F(Events, NothingIsTornOrMissingUnderStress) {
  const size_t rounds = in_guest() ? 1500 : 20000;
  record({"--detail", "full", "--buffer", "64M", "--", puppet(), "churn", std::to_string(rounds)});
  const size_t missed = lost("syscalls");
  for (const char* type : {"syscall_enter", "syscall_exit"}) {
    const size_t calls = count(type, "name=\"getppid\"");
    EXPECT_LE(calls, 4 * rounds);
    EXPECT_GE(calls + missed, 4 * rounds);
  }
  ASSERT_EQ(lost("scheduler"), 0U);
  // On each CPU, whoever a switch brings in is who the next one takes out.
  const Outcome broken = run({"sh", "-c", R"sh("$0" events "$1" --type switch | awk '
      { match($0, /[0-9]+ +switch next=/); tid = substr($0, RSTART) + 0
        if (($3 in next_on) && next_on[$3] != tid && ours[$3]) print
        ours[$3] = $0 ~ /next="puppet"/
        match($0, /":[0-9]+ state=/); next_on[$3] = substr($0, RSTART + 2) + 0 }
      END { if (NR < 100) print "too few" }')sh",
                              built("latescope"), trace_});
  EXPECT_EQ(broken.out, "");
  EXPECT_EQ(broken.status, 0) << broken.err;
}

TEST_F(Events, AnOverflowIsCountedAndItsRemedyNamed) {
  const Puppet target;
  Recorder recorder(trace_, {"-p", target.id(), "--detail", "full", "--buffer", "4K"});
  recorder.signal(SIGSTOP);
  target.order("naps 2000");
  recorder.signal(SIGCONT);
  EXPECT_THAT(recorder.stop().err, HasSubstr("larger --buffer"));
  EXPECT_GT(lost("scheduler"), 2000U);
  EXPECT_GE(count("syscall", "clock_nanosleep") + lost("syscalls"), 4000U);
  EXPECT_GT(explain().at("lost_events"), 2000);
}

TEST_F(InGuest, AllMakesEveryProcessASubjectButTheRecorder) {
  const Puppet target;
  Recorder recorder(trace_, {"-a", "--detail", "full"});
  target.order("mark 5");
  output_of({built("tests/corpus/planted"), "hog_unmarked"});
  recorder.stop();
  EXPECT_THAT(marks(), ElementsAre(5));
  EXPECT_EQ(count("syscall", "\"latescope\""), 0U);
  EXPECT_THAT(verdicts(explain(), "victim"), Contains("preempted by hog"));
}

TEST_F(InGuest, ACpuMayGoOfflineAndComeBack) {
  const std::string online = "/sys/devices/system/cpu/cpu2/online";
  const Puppet target;
  write_file(online, "0");
  Recorder recorder(trace_, {"-p", target.id()});
  for (const char* state : {"1", "0", "1"}) write_file(online, state);
  output_of({"taskset", "-p", "-c", "2", target.id()});
  target.order("naps 20");
  target.order("mark 1");
  EXPECT_EQ(recorder.stop().status, 0);
  EXPECT_EQ(events("mark").at(0).at("cpu"), 2);
}

}  // namespace
}  // namespace latescope::testing
