// The marker library, through all that a process can do to itself and a recorder to it.
#include <numeric>

#include "live/live.h"

namespace latescope::testing {
namespace {

using Markers = Live;

std::vector<int64_t> counting(size_t count) {
  std::vector<int64_t> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

TEST_F(Markers, EveryKindArrivesOnTheKernelsClock) {
  record({"--", puppet(), "every", "7"});
  const std::vector<Json> all = events("span,async,mark,counter");
  std::vector<std::string> seen;
  seen.reserve(all.size());
  for (const Json& event : all) {
    seen.push_back(fmt::format("{} {}", event.value("type", ""), event.value("name", "")));
  }
  ASSERT_THAT(seen, ElementsAre("span_begin outer", "mark clock", "span_begin inner",
                                "counter counter", "span_end inner", "async_begin request",
                                "async_end request", "span_end outer"));
  EXPECT_EQ(all[3].at("value"), -7);
  EXPECT_NE(all[5].at("tid"), all[6].at("tid"));
  // The program read the clock between its exec and its first marker, and the thread came later.
  const int64_t read_at = all[1].at("value");
  EXPECT_GT(read_at, events("exec", "puppet").at(0).at("ts_ns"));
  EXPECT_LT(read_at, all[0].at("ts_ns").get<int64_t>() + kMicrosecond);
  EXPECT_EQ(all[0].at("ts_ns").get<int64_t>() - all[0].at("late_ns").get<int64_t>(),
            read_at - 5 * kMillisecond);
  const int64_t forked_at = events("fork", "puppet").at(0).at("ts_ns");
  EXPECT_LT(all[5].at("ts_ns"), forked_at);
  EXPECT_GT(all[6].at("ts_ns"), forked_at);
}

TEST_F(Markers, AreOnOnlyWhileARecorderIsAttached) {
  const Puppet target;
  target.order("close 3");
  target.order("mark 1");
  for (const int value : {2, 4}) {
    Recorder recorder(trace_, {"-p", target.id()});
    target.order(fmt::format("mark {}", value));
    recorder.stop();
    target.order(fmt::format("mark {}", value + 1));
    EXPECT_THAT(marks(), ElementsAre(value));
  }
  target.order("gate 0");
  EXPECT_THAT(target.out(), HasSubstr("shut"));
}

TEST_F(Markers, AChildHasItsOwnIdHoweverItWasMade) {
  record({"--", puppet(), "mark", "1", "fork", "2", "fork", "3", "mark", "4"});
  const std::vector<Json> all = events("mark");
  ASSERT_THAT(marks(), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(all[0].at("tid"), all[3].at("tid"));
  EXPECT_EQ((std::set<int>{all[0].at("tid"), all[1].at("tid"), all[2].at("tid")}).size(), 3U);
}

TEST_F(Markers, ALaunchedCommandsProgramsLoseNone) {
  record({"--", "sh", "-c", R"("$0" mark 1; "$0" mark 2; exec "$0" mark 3)", puppet()});
  EXPECT_THAT(marks(), ElementsAre(1, 2, 3));
}

TEST_F(Markers, ContinueThroughSetuidAndExec) {
  const Puppet target;
  Recorder recorder(trace_, {"-p", target.id()});
  target.order("mark 1");
  target.write("exec 0\n");
  target.await_text("ready\ndone mark 1\nready");
  int tries = 0;
  await("the recorder to attach again", [&] {
    target.order(fmt::format("gate {}", ++tries));
    return target.out().find("open") != std::string::npos;
  });
  target.order("mark 2");
  target.order("setuid 65534");
  target.order("mark 3");
  recorder.stop();
  EXPECT_THAT(target.out(), HasSubstr("status 0"));
  EXPECT_THAT(marks(), ElementsAre(1, 2, 3));
}

TEST_F(Markers, OutliveDlclose) {
  Recorder recorder(
      trace_, {"--", built("tests/programs/plugin_host"), built("tests/programs/libplugin.so")});
  recorder.write("1 2 3\n");
  EXPECT_EQ(recorder.wait().status, 0);
  EXPECT_THAT(marks(), ElementsAre(1, 2, 3));
  EXPECT_EQ(events("mark").at(2).at("name"), "plugin");
}

TEST_F(Markers, OutliveTheirProcess) {
  const Outcome outcome =
      latescope({"record", "-o", trace_, "--", puppet(), "count", "500", "kill", "9"});
  EXPECT_EQ(outcome.status, 128 + SIGKILL);
  EXPECT_EQ(marks(), counting(500));
}

TEST_F(Markers, AKilledRecorderHarmsNeitherTheProgramNorTheNextRecorder) {
  const Puppet target;
  {
    Recorder killed(scratch_ / "first", {"-p", target.id()});
    target.order("count 1000");
    killed.signal(SIGKILL);
    killed.wait();
  }
  target.order("count 1500000");
  Recorder recorder(trace_, {"-p", target.id()});
  target.order("count 400");
  recorder.stop();
  EXPECT_EQ(marks(), counting(400));
  EXPECT_EQ(lost("markers"), 0U);
}

TEST_F(Markers, TurnThemselvesOffAfterARecorderIsKilled) {
  const Puppet target;
  Recorder killed(trace_, {"-p", target.id()});
  killed.signal(SIGKILL);
  killed.wait();
  int tries = 200;
  await("the lease to run out", [&] {
    target.order(fmt::format("count {}", ++tries));
    target.order(fmt::format("gate {}", tries));
    return target.out().find("shut") != std::string::npos;
  });
  EXPECT_THAT(target.out(), HasSubstr("open"));
}

TEST_F(Markers, TwoRecordersEachGetAll) {
  const Puppet target;
  Recorder second(trace_, {"-p", target.id()});
  Recorder first(scratch_ / "first", {"-p", target.id()});
  target.order("mark 1");
  first.stop();
  target.order("mark 2");
  second.stop();
  EXPECT_THAT(marks(), ElementsAre(1, 2));
  trace_ = scratch_ / "first";
  EXPECT_THAT(marks(), ElementsAre(1));
}

TEST_F(Markers, ThreadsAndSignalHandlersLoseNoneUncounted) {
  const Outcome outcome = record({"--", puppet(), "threads", "20000", "signals", "100000"});
  const size_t handled = std::stoul(outcome.out.substr(outcome.out.find("handled ") + 8));
  EXPECT_EQ(count("mark", "name=\"mark\""), 180'000U);
  EXPECT_EQ(count("mark", "name=\"handler\"") + lost("markers"), handled);
}

TEST_F(Markers, AHandlerMayLandAtAnyInstruction) {
  const Outcome outcome = record({"--", puppet(), "mark", "0", "steps", "1000"});
  const size_t handled = std::stoul(outcome.out.substr(outcome.out.find("handled ") + 8));
  EXPECT_EQ(count("mark", "name=\"mark\""), 1001U);
  EXPECT_EQ(count("mark", "name=\"handler\"") + lost("markers"), handled);
}

TEST_F(Markers, AnOverflowIsCountedExactly) {
  const Puppet target;
  Recorder recorder(trace_, {"-p", target.id()});
  recorder.signal(SIGSTOP);
  target.order("count 1500000");
  recorder.signal(SIGCONT);
  EXPECT_THAT(recorder.stop().err, HasSubstr("faster than they could be read"));
  EXPECT_GT(lost("markers"), 0U);
  EXPECT_EQ(count("mark") + lost("markers"), 1'500'000U);
}

TEST_F(Markers, ScribblingHarmsNeitherSide) {
  Words orders;
  for (int seed = 0; seed < 12; ++seed) {
    orders = orders +
             Words{"count", "400", "scribble", std::to_string(seed), "count", "400", "sleep", "30"};
  }
  const Outcome outcome = record(Words{"--", puppet()} + orders);
  EXPECT_THAT(outcome.err, HasSubstr("wrote over its marker memory"));
  EXPECT_THAT(explain().at("warnings"), Not(IsEmpty()));
  EXPECT_THAT(events("exit", "puppet"), Not(IsEmpty()));
}

TEST_F(Markers, ASubjectInNamespacesHasOurIdsAndOurClock) {
  record({"--", "unshare", "--pid", "--time", "--monotonic", "5000", "--fork", puppet(), "every",
          "1", "sleep", "200"});
  const Json begin = events("span_begin").at(0);
  const Json exec = events("exec", "puppet").at(0);
  EXPECT_GT(begin.at("tid"), 2);
  EXPECT_EQ(begin.at("tid"), exec.at("tid"));
  EXPECT_GT(begin.at("ts_ns"), exec.at("ts_ns"));
  EXPECT_LT(begin.at("ts_ns"), events("exit", "puppet").back().at("ts_ns"));
  EXPECT_LT(std::abs(begin.at("late_ns").get<int64_t>()), 1000 * kSecond);
}

TEST_F(Markers, ARecorderInNamespacesUsesItsOwnIdsAndClock) {
  const Outcome outcome =
      run({"unshare", "--pid", "--mount-proc", "--time", "--monotonic", "5000", "--fork",
           built("latescope"), "record", "-o", trace_, "--", puppet(), "pid", "0", "every", "1"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Json mark = events("mark").at(0);
  EXPECT_THAT(outcome.out, HasSubstr(fmt::format("pid {}\n", mark.value("pid", 0))));
  EXPECT_GT(mark.at("value"), events("exec", "puppet").at(0).at("ts_ns"));
  EXPECT_LT(mark.at("value"), events("exit", "puppet").back().at("ts_ns"));
  EXPECT_LT(mark.at("ts_ns"), events("exit", "puppet").back().at("ts_ns"));
}

}  // namespace
}  // namespace latescope::testing
