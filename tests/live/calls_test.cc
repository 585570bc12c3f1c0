// `syscalls`, on the real kernel.
#include <sstream>

#include "live/live.h"

namespace latescope::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;

using CallCounts = std::map<std::string, std::pair<uint64_t, uint64_t>>;

class Calls : public Live {
 protected:
  Json syscalls(const Words& arguments) {
    outcome_ = latescope(Words{"syscalls", "--json", "--save", trace_} + arguments);
    EXPECT_EQ(outcome_.status, 0) << outcome_.err;
    return Json::parse(outcome_.out);
  }

  static CallCounts counts_in(const Json& report) {
    CallCounts counts;
    for (const Json& call : report.at("calls"))
      counts[call.at("name")] = {call.at("count"), call.at("errors")};
    return counts;
  }

  CallCounts counts_by_strace(const Words& command) const {
    const std::string summary = scratch_ / "summary";
    run(Words{"strace", "-f", "-c", "-U", "name,calls,errors", "-o", summary} + command);
    CallCounts counts;
    std::istringstream lines(must(read_file(summary)));
    for (std::string line; std::getline(lines, line);) {
      std::istringstream words(line);
      std::string name;
      uint64_t calls = 0;
      uint64_t errors = 0;
      if (words >> name >> calls && name != "total" && calls != 0)
        counts[name] = {calls, words >> errors ? errors : 0};
    }
    return counts;
  }

  // The first slow call whose text has this.
  static Json slow_with(const Json& report, const std::string& text) {
    for (const Json& call : report.at("slow")) {
      if (call.value("text", "").find(text) != std::string::npos) return call;
    }
    throw std::runtime_error("no slow call has " + text + ":\n" + dump(report.at("slow")));
  }

  Outcome outcome_;
};

TEST_F(Calls, AreCountedAsStraceCountsThem) {
  for (const Words& command : {Words{"ls", "-lR", "/usr/include/linux/netfilter", "/absent"},
                               Words{"tar", "cf", "/dev/zero", "/usr/include/asm-generic"},
                               Words{caller(), "awkward", scratch_ / "absent"}}) {
    const CallCounts ours = counts_in(syscalls(Words{"--"} + command));
    EXPECT_GT(ours.size(), 10U);
    EXPECT_EQ(ours, counts_by_strace(command)) << command[0];
  }
}

TEST_F(Calls, ASlowOneHasItsPeerItsStackAndItsCause) {
  const Json report = syscalls({"--", caller(), "slow", "-"});
  const std::string port =
      std::to_string(std::stoi(outcome_.err.substr(outcome_.err.find("port ") + 5)));
  const Json wait = slow_with(report, "->127.0.0.1:" + port + "]>");
  EXPECT_EQ(wait.at("name"), "read");
  EXPECT_EQ(wait.at("peer"), "127.0.0.1:" + port);
  EXPECT_EQ(wait.at("result"), 22);
  EXPECT_THAT(wait.at("stack").get<Words>(), Contains(HasSubstr("await_answer")));
  EXPECT_EQ(wait.at("causes").at(0).at("kind"), "network");
  EXPECT_EQ(wait.at("causes").at(0).at("culprit").at("comm"), "laggard");
  Nanos total = 0;
  for (const Json& cause : wait.at("causes")) total += cause.at("ns").get<Nanos>();
  EXPECT_EQ(total, wait.at("duration_ns"));

  const Json busy = slow_with(report, "read(6</dev/zero>");
  EXPECT_EQ(busy.at("path"), "/dev/zero");
  EXPECT_THAT(busy.at("stack").get<Words>(), Contains(HasSubstr("fill_with_zeroes")));
  EXPECT_EQ(Json::parse(latescope({"syscalls", "--json", trace_}).out), report);
}

TEST_F(Calls, FollowDecodesEachAndKeepsNoData) {
  const std::string path = scratch_ / "a \"b\n\xff";
  const std::string shown = scratch_ / R"(a "b\x0a\xff)";
  const Outcome live =
      latescope({"syscalls", "--follow", "--save", trace_, "--", caller(), "names", path});
  EXPECT_THAT(
      live.out,
      AllOf(HasSubstr(R"(\"b\x0a\xff", O_RDWR|O_CREAT|O_CLOEXEC, 0640) = 3 <)"),
            HasSubstr("pwrite64(3<" + shown + ">, 0x"), HasSubstr(", 22, 8192) = 22 <"),
            ContainsRegex(R"(rename\(".*xff", ".*xff2"\) = 0)"),
            HasSubstr("fsync(3<" + shown + "2 (deleted)>) = 0"),
            HasSubstr("close(3<" + shown + "2 (deleted)>) = 0"),
            HasSubstr(", /absent, 110) = -1 ENOENT"), HasSubstr("MSG_NOSIGNAL, [::1]:9, 28) = -1"),
            AllOf(HasSubstr("(AT_FDCWD, ?, O_RDONLY, 0) = -1 EFAULT"),
                  HasSubstr("= -1 ENAMETOOLONG"), HasSubstr("nanosleep(1.50 us, 0) = 0"))));
  const std::string again = latescope({"syscalls", "--follow", trace_}).out;
  EXPECT_EQ(std::ranges::count(again, '\n'), std::ranges::count(live.out, '\n'));
  EXPECT_THAT(output_of({built("latescope"), "events", trace_}), Not(HasSubstr("no trace may")));
}

TEST_F(Calls, FollowPrintsWhileTheProgramRuns) {
  const Puppet target;
  const Process follower(
      {built("latescope"), "syscalls", "-f", "--json", "-e", "setuid", "-p", target.id()});
  follower.await_text("latescope: recording");
  target.order("setuid 0");
  follower.await_text("}\n");
  const Json call = Json::parse(follower.out());
  EXPECT_EQ(call.at("text"), "setuid(0) = 0");
  EXPECT_EQ(call.at("task").at("pid"), target.pid());
}

TEST_F(Calls, FiltersAreAppliedInTheKernel) {
  const Words command{"--", caller(), "names", scratch_ / "file"};
  EXPECT_EQ(counts_in(syscalls(Words{"-e", "rename", "--class", "sync"} + command)),
            (CallCounts{{"fsync", {1, 0}}, {"rename", {1, 0}}}));
  EXPECT_EQ(count("syscall"), 4U);

  const Json failed = syscalls(Words{"--failed", "--class", "network"} + command);
  EXPECT_EQ(counts_in(failed), (CallCounts{{"connect", {1, 1}}, {"sendto", {1, 1}}}));
  EXPECT_EQ(slow_with(failed, "connect").at("error"), "ENOENT");
  EXPECT_EQ(count("syscall"), 2U);
  EXPECT_THAT(latescope({"syscalls", trace_}).err, HasSubstr("only failed calls of class network"));

  syscalls(Words{"--over", "1h", "-e", "rename"} + command);
  EXPECT_EQ(count("call"), 0U);
}

}  // namespace
}  // namespace latescope::testing
