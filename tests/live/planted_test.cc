// Faults planted on the real kernel. The machine has hiccups of its own, so other findings may
// stand beside the planted one.
#include "corpus/scenarios.h"
#include "live/live.h"
#include "support/servers.h"

namespace latescope::testing {
namespace {

bool kernel_names_ipi_senders() {
  return latescope({"doctor"}).out.find("named for every cross-CPU call") != std::string::npos;
}

class Planted : public Live, public ::testing::WithParamInterface<corpus::Scenario> {};

TEST_P(Planted, IsNamed) {
  const corpus::Scenario& scenario = GetParam();
  if (const std::string obstacle = scenario.obstacle(); !obstacle.empty()) GTEST_SKIP() << obstacle;
  record({"--", built("tests/corpus/planted"), scenario.name});
  const Json explanation = explain();
  if (scenario.is_healthy()) {
    EXPECT_THAT(waits_longer_than(explanation, corpus::kLull * 9 / 10), IsEmpty());
    return;
  }
  const bool is_named =
      !scenario.culprit.empty() && (scenario.kind != "ipi" || kernel_names_ipi_senders());
  const auto found = verdicts(explanation, "victim");
  EXPECT_THAT(found, Contains(scenario.kind + (is_named ? " by " + scenario.culprit : "")));
  if (!scenario.pattern.empty()) {
    EXPECT_THAT(dump(explanation), HasSubstr("\"pattern\":" + dump(scenario.pattern)));
  }
  // In the guest, a task of any priority is slow to give way.
  if (!in_guest()) {
    EXPECT_THAT(found, Not(Contains(HasSubstr("by bystander"))));
  }
}

INSTANTIATE_TEST_SUITE_P(Fault, Planted, ::testing::ValuesIn(corpus::scenarios()),
                         [](const auto& test) { return test.param.name; });

using RealPrograms = Live;

TEST_F(RealPrograms, TheExampleShowsShootdownsTheirSenderAndWhatItStarted) {
  if (in_guest()) GTEST_SKIP() << "its fault is microseconds long, and the guest's times are noise";
  record({"--", built("examples/fieldbus"), "2"});
  std::vector<std::string> summaries;
  for (const Json& finding : explain({"--span", "cycle"})["findings"].get<std::vector<Json>>()) {
    summaries.push_back(finding.at("summary"));
  }
  EXPECT_THAT(summaries,
              Contains(::testing::AllOf(
                  HasSubstr("TLB shootdowns sent by netpoll, which was unmapping memory"),
                  HasSubstr("starting sh, grep and awk"))));
}

TEST_F(RealPrograms, AHogOnRedisIsNamed) {
  const std::string cpu = std::to_string(usable_cpus().back());
  const Server redis = Server::redis(usable_cpus().back());
  const Process load(redis.load_command(200), [] { pin_to(usable_cpus().front()); });
  await("the load", [&] { return redis.requests_served() > 2000; });
  Recorder recorder(trace_, {"-p", redis.process().id()});
  std::filesystem::copy_file("/usr/bin/yes", scratch_ / "hog");
  const uint64_t before = redis.requests_served();
  await("more load", [&] { return redis.requests_served() > before + 5000; });
  run({"sh", "-c", R"(ulimit -c 0; ulimit -t 1; exec taskset -c "$0" chrt -f 10 "$1" > /dev/null)",
       cpu, scratch_ / "hog"},
      [] { pin_to(usable_cpus().front()); });
  recorder.stop();
  EXPECT_THAT(verdicts(explain(), "redis-server"), Contains("preempted by hog"));
}

TEST_F(RealPrograms, ADeadlockFromBeforeTheRecordingIsFoundWithItsStacks) {
  const Process stuck({built("tests/programs/staller"), "deadlock"});
  await("the deadlock", [&] {
    return std::ranges::count_if(
               std::filesystem::directory_iterator("/proc/" + stuck.id() + "/task"),
               [](const auto& thread) {
                 // A wait for the value 2, on a private futex.
                 return read_setting(thread.path() / "syscall").find(" 0x80 0x2 ") !=
                        std::string::npos;
               }) == 2;
  });
  record({"-p", stuck.id(), "-d", "200ms"});
  const Json finding = explain({"--thread", "left"}).at("findings").at(0);
  const Json& verdict = finding.at("causes").at(0);
  EXPECT_TRUE(finding.at("open") && finding.at("began_before"));
  EXPECT_EQ(verdict.at("pattern"), "deadlock");
  EXPECT_EQ(verdict.at("culprit").at("comm"), "right");
  EXPECT_THAT(verdict.at("culprit_stack").get<Words>(), Contains(HasSubstr("take_both")));
}

TEST_F(RealPrograms, TheRecorderOwnsUpToWhatItTakes) {
  const std::string cpu = std::to_string(usable_cpus().back());
  output_of({"taskset", "-c", cpu, built("latescope"), "record", "-o", trace_, "-d", "1s", "--",
             "sh", "-c", "while :; do :; done"});
  Json contexts = Json::array();
  for (const Json& finding : explain({"--over", "1us"})["findings"].get<std::vector<Json>>()) {
    if (finding.value("summary", "").find("taken by latescope (this recorder)") !=
        std::string::npos)
      contexts.push_back(finding.at("causes").at(0).at("culprit_context"));
  }
  EXPECT_TRUE(contexts.at(0).at("is_latescope"));
  EXPECT_EQ(contexts.at(0).at("parent").at("pid"), getpid());
}

TEST_F(InGuest, AnNmiIsRecordedWithItsHandler) {
  record({"--", "sh", "-c", "echo l > /proc/sysrq-trigger"});
  EXPECT_GT(count("irq", "kind=nmi name=\"nmi_cpu_backtrace_handler\""), 0U);
}

TEST_F(RealPrograms, ALiveSourceAndItsSavedTraceGiveOneAnswer) {
  const Outcome live = latescope(
      {"explain", "--json", "--save", trace_, "--", puppet(), "every", "1", "naps", "50"});
  EXPECT_THAT(live.err, HasSubstr("done naps"));
  EXPECT_EQ(Json::parse(live.out), explain());
}

}  // namespace
}  // namespace latescope::testing
