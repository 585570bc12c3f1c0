// The reports of `syscalls` and `stats`, from synthetic traces and as users run them.
#include <fcntl.h>
#include <gmock/gmock.h>

#include "report/call_text.h"
#include "report/json.h"
#include "support/periodic.h"

namespace latescope::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Told : public Story, public ::testing::Test {
 protected:
  Told() : Story("full") {}

  Outcome ask(const Words& arguments) {
    if (!std::exchange(is_written_, true)) write_file(scratch_ / "trace", bytes());
    return testing::run(Words{built("latescope")} + arguments + Words{scratch_ / "trace"});
  }

  void call(std::string_view name, Nanos duration, int64_t result = 0) {
    add(0, ev::SyscallEnter{text(name)});
    pass(duration).add(0, ev::SyscallExit{text(name), static_cast<uint64_t>(result)});
    pass(kUs);
  }

  void stat(StatKind kind, std::string_view device, std::string_view name, uint64_t value) {
    writer().add(time(), kNoCpu, 0,
                 ev::Stat{static_cast<uint64_t>(kind), text(device), text(name), value, 7});
  }

  // Two seconds, in which CPU 0 is a quarter and then three quarters busy.
  void plant_statistics() {
    task("any");
    for (const uint64_t busy : {250, 750}) {
      pass(kSecond);
      stat(StatKind::kCpu, "0", "user_ms", busy);
      stat(StatKind::kCpu, "0", "idle_ms", 1000 - busy);
      stat(StatKind::kCpu, "10", "steal_ms", 1000);
      stat(StatKind::kDisk, "vda", "reads", busy);
      stat(StatKind::kDisk, "vda", "read_ms", 500);
      stat(StatKind::kDisk, "vda", "queue_ms", 3000);
      stat(StatKind::kDisk, "vda", "busy_ms", 400);
      stat(StatKind::kMemory, "", "dirty_bytes", busy);
      stat(StatKind::kProcess, "=1,@A;\"<b>\n", "read_bytes", 1000);
      writer().add(time(), kNoCpu, 0, ev::StatsEnd{kSecond});
    }
  }

  Scratch scratch_;
  bool is_written_ = false;
};

TEST_F(Told, CallsAreCountedAsTheyReturn) {
  run(0, task("app", {.subject = true}));
  call("read", kUs);
  call("read", 3 * kUs, -EAGAIN);
  call("read", 5 * kMs, 10);
  run(0, fork(0, "child", {.subject = true}));
  add(0, ev::SyscallExit{text("clone"), 0});
  add(0, ev::SyscallEnter{text("fsync")});
  pass(2 * kMs);
  const Json report = Json::parse(ask({"syscalls", "--json"}).out);
  ASSERT_EQ(report.at("calls").size(), 1U);
  EXPECT_EQ(report.at("calls").at(0),
            Json::parse(R"({"name":"read","count":3,"errors":1,"total_ns":5004000,
      "median_ns":3000,"p99_ns":5000000,"max_ns":5000000,"by_error":{"EAGAIN":1},"histogram":[
      {"from_ns":512,"count":1},{"from_ns":2048,"count":1},{"from_ns":4194304,"count":1}]})"));
  EXPECT_EQ(report.at("slow").at(0).at("causes").at(0).at("kind"), "running");
  EXPECT_EQ(report.at("slow").at(1).at("text"), "fsync(...) = ?");
  EXPECT_EQ(Json::parse(ask({"syscalls", "--json", "--failed"}).out).at("calls").at(0).at("count"),
            1);
  EXPECT_THAT(ask({"syscalls", "--class", "network"}).out, HasSubstr("0 calls"));
}

TEST_F(Told, NoCallIsTimedAcrossALoss) {
  run(0, task("app", {.subject = true}));
  add(0, ev::SyscallEnter{text("read")});
  pass(kUs).lose(LossKind::kSyscalls, 2, kMs);
  pass(50 * kMs).add(0, ev::SyscallExit{text("read"), 0});
  const Outcome outcome = ask({"syscalls"});
  EXPECT_THAT(outcome.out, HasSubstr("1 call and 0 errors"));
  EXPECT_THAT(outcome.out, HasSubstr("none took 1.00 ms"));
  EXPECT_THAT(outcome.err, HasSubstr("2 events lost"));
}

TEST(CallText, NamesConstantsAndResolvesPaths) {
  const CallDetails open{
      {static_cast<uint64_t>(AT_FDCWD), kWasRead, O_WRONLY | O_TMPFILE | 0x40000000, 0600},
      "/srv",
      "./a\"b"};
  EXPECT_EQ(call_text("openat", &open),
            R"(openat(AT_FDCWD, "./a\"b", O_WRONLY|O_TMPFILE|0x40000000, 0600))");
  EXPECT_EQ(path_of("openat", open), "/srv/a\"b");
  EXPECT_EQ(call_text("syscall_999", &open), "syscall_999(...)");
  EXPECT_EQ(error_name(512), "ERESTARTSYS");
}

TEST_F(Told, StatisticsAreRatesAndSharesOfEachIntervalAndOfAll) {
  plant_statistics();
  const Json report = Json::parse(ask({"stats", "--json"}).out);
  EXPECT_EQ(report.at("samples").at(1).at("cpus").at(0).at("user_pct"), 75);
  const Json& average = report.at("average");
  EXPECT_EQ(average.at("cpus").at(1).at("cpu"), 10);
  EXPECT_EQ(average.at("cpu").at("user_pct"), 25);
  EXPECT_EQ(average.at("cpu").at("steal_pct"), 50);
  EXPECT_EQ(average.at("memory").at("dirty_bytes"), 500);
  const Json& disk = average.at("disks").at(0);
  EXPECT_EQ(disk.at("reads_per_s"), 500);
  EXPECT_EQ(disk.at("read_wait_ms"), 1);
  EXPECT_EQ(disk.at("queue_length"), 3);
  EXPECT_EQ(disk.at("utilisation_pct"), 40);
  const Json merged = Json::parse(ask({"stats", "--json", "-i", "2s"}).out);
  EXPECT_EQ(merged.at("samples"), Json::array({average}));
  EXPECT_EQ(Json::parse(ask({"stats", "--json", "--from", "1s"}).out).at("samples").size(), 1U);
}

TEST_F(Told, NamesStayTextInASheetAndAPage) {
  plant_statistics();
  const std::string sheet = ask({"stats", "--csv", "-"}).out;
  EXPECT_THAT(sheet, HasSubstr(R"(,process =1\x2c@A\x3b\x22<b>\x0a (pid 7) read_bytes_per_s,)"));
  EXPECT_EQ(std::ranges::count(sheet, '\n'), 3);
  EXPECT_EQ(std::ranges::count(sheet, ','),
            3 * std::ranges::count(sheet.substr(0, sheet.find('\n')), ','));
  EXPECT_THAT(ask({"stats", "--html", "-"}).out,
              AllOf(HasSubstr("<h3>disk vda</h3>"), HasSubstr("=1,@A;\"&lt;b&gt;"),
                    Not(HasSubstr("<script"))));
}

TEST_F(Told, WhatATraceLacksIsSaid) {
  task("any");
  EXPECT_THAT(ask({"stats"}).err, HasSubstr("has no statistics"));
  EXPECT_THAT(testing::run({built("latescope"), "syscalls", FIXTURES "/v1.late", "-e", "raed"}).err,
              HasSubstr("'raed' is not a system call"));
  EXPECT_THAT(testing::run({built("latescope"), "cache", FIXTURES "/v1.late"}).err,
              HasSubstr("has no events of the page cache"));
}

}  // namespace
}  // namespace latescope::testing
