// The recorder as a process: how it starts and ends, who it runs as, and what it leaves.
#include <bpf/bpf.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <regex>

#include "live/live.h"

namespace latescope::testing {
namespace {

namespace fs = std::filesystem;

using Record = Live;

bool may_run_on(pid_t pid, int cpu) {
  cpu_set_t set;
  return sched_getaffinity(pid, sizeof set, &set) == 0 && CPU_ISSET(cpu, &set);
}

TEST_F(Record, PassesOnTheCommandsStatusAndOutput) {
  const auto outcome_of = [&](const Words& command) {
    return latescope(Words{"record", "-o", trace_, "--"} + command);
  };
  const Outcome outcome = outcome_of({"sh", "-c", "echo hello; exit 7"});
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out, "hello\n");
  EXPECT_THAT(outcome.err, ::testing::ContainsRegex("recorded .* events, .*B, 0 lost"));
  const std::string earlier = must(read_file(trace_));
  EXPECT_EQ(outcome_of({scratch_ / "absent"}).status, 127);
  EXPECT_TRUE(must(read_file(trace_)) == earlier) << "a failure to start cost the earlier trace";
}

TEST_F(Record, TheCommandInheritsNothingOfTheRecorders) {
  const Words report{"grep", "-h", "Sig[BI]\\|Cpus_allowed\\|open files", "/proc/self/status",
                     "/proc/self/limits"};
  EXPECT_EQ(record(Words{"--"} + report).out, output_of(report));
}

TEST_F(Record, EndsWithItsTimeOrItsProcess) {
  Puppet target;
  record({"-p", target.id(), "-d", "100ms"});
  EXPECT_GE(explain().at("duration_ns"), 100 * kMillisecond);
  Recorder recorder(trace_, {"-p", target.id()});
  target.write("mark 1 kill 9\n");
  EXPECT_EQ(recorder.wait().status, 0);
  EXPECT_THAT(marks(), ElementsAre(1));
  EXPECT_THAT(latescope({"explain", "-p", "no such name"}).err, HasSubstr("there is no process"));
}

TEST_F(Record, UnderSudoTheUserRunsTheCommandAndOwnsTheTrace) {
  const Outcome outcome = run({"env", "SUDO_UID=65534", "SUDO_GID=65534", built("latescope"),
                               "record", "-o", trace_, "--", "sh", "-c", "id -u; id -G"});
  EXPECT_EQ(outcome.out, "65534\n65534\n");
  struct stat status {};
  ASSERT_EQ(stat(trace_.c_str(), &status), 0);
  EXPECT_EQ(status.st_uid, kNobody);
  EXPECT_EQ(status.st_mode & 0777, 0600U);
}

TEST_F(Record, WithoutPrivilegeSaysWhatIsNeededAndStillReadsFiles) {
  record({"--", "true"});
  ASSERT_EQ(chown(trace_.c_str(), kNobody, kNobody), 0);
  const std::string copy = scratch_ / "latescope";
  fs::copy_file(built("latescope"), copy);
  const Outcome refused = run({copy, "explain", "--", "touch", scratch_ / "ran"}, become_nobody);
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("lacks CAP_BPF and CAP_PERFMON"));
  EXPECT_FALSE(fs::exists(scratch_ / "ran"));
  EXPECT_EQ(run({copy, "explain", trace_}, become_nobody).status, 0);
  const Outcome doctor = run({copy, "doctor"}, become_nobody);
  EXPECT_EQ(doctor.status, 1);
  EXPECT_THAT(doctor.out, HasSubstr("sudo setcap"));
}

TEST_F(Record, TheCapabilitiesThatItAsksForAreEnough) {
  const std::string copy = scratch_ / "latescope";
  fs::copy_file(built("latescope"), copy);
  const std::string set = "+bpf,+perfmon";
  const Outcome outcome =
      run({"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--inh-caps=" + set,
           "--ambient-caps=" + set, copy, "record", "-o", trace_, "--", "true"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(events("exec", "true").size(), 1U);
}

TEST_F(Record, DoctorSaysThatItCanRecord) {
  const Json report = Json::parse(output_of({built("latescope"), "doctor", "--json"}));
  EXPECT_EQ(report.at("can_record"), true);
  for (const Json& check : report.at("checks")) {
    EXPECT_EQ(check.at("ok"), check.value("remedy", "").empty()) << check;
  }
}

TEST_F(Record, NeverWritesThroughALink) {
  write_file(scratch_ / "precious", "kept");
  fs::create_symlink(scratch_ / "precious", trace_);
  EXPECT_THAT(latescope({"record", "-o", trace_, "--", "true"}).err, HasSubstr("symbolic link"));
  EXPECT_EQ(must(read_file(scratch_ / "precious")), "kept");
}

TEST_F(Record, KeepsOffItsSubjectsCpu) {
  for (const int cpu : {usable_cpus().front(), usable_cpus().back()}) {
    const Puppet target({puppet()}, [cpu] { pin_to(cpu); });
    const Recorder recorder(trace_, {"-p", target.id()});
    EXPECT_FALSE(may_run_on(recorder.pid(), cpu));
  }
}

TEST_F(InGuest, TheRecorderKeepsOffIsolatedCpus) {
  const Puppet target;
  const Process recorder(
      {"taskset", "-c", "0-2", built("latescope"), "record", "-o", trace_, "-p", target.id()});
  recorder.await_text("recording");
  EXPECT_TRUE(may_run_on(recorder.pid(), 1));
  EXPECT_FALSE(may_run_on(recorder.pid(), 2));
}

TEST_F(Record, AFullDiskKeepsWhatWasWrittenAndSparesTheTarget) {
  fs::create_directory(scratch_ / "small");
  const Puppet target;
  // The mount is the shell's own, and goes with it.
  Process recorder({"unshare", "--mount", "sh", "-c", R"(
      mount -t tmpfs -o size=128k small "$1" || exit 99
      "$0" record -o "$1/trace" -p "$2"; status=$?
      cp "$1/trace" "$3"; echo ended; exit $status)",
                    built("latescope"), scratch_ / "small", target.id(), trace_});
  recorder.await_text("recording");
  int count = 2000;
  await("the disk to fill", [&] {
    target.order(fmt::format("count {}", ++count));
    return recorder.out().find("ended") != std::string::npos;
  });
  const Outcome outcome = recorder.wait();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("No space left on device. The recording has stopped"));
  EXPECT_GT(explain().at("events"), 0);
  target.order("gate 0");
  EXPECT_THAT(target.out(), HasSubstr("shut"));
}

TEST_F(Record, BeingKilledLeavesNothingInTheKernelAndKeepsWhatWasFlushed) {
  const Puppet target;
  Recorder recorder(trace_, {"-p", target.id()});
  std::vector<std::pair<std::string, uint32_t>> held;
  const std::regex id_line(R"((prog|map)_id:\s+(\d+))");
  for (const auto& entry : fs::directory_iterator("/proc/" + recorder.id() + "/fdinfo")) {
    const std::string info = read_file(entry.path()).value_or("");
    if (std::smatch match; std::regex_search(info, match, id_line)) {
      held.emplace_back(match[1], std::stoul(match[2]));
    }
  }
  ASSERT_GT(held.size(), 20U);
  target.order("mark 1");
  await("a flush", [&] { return !marks().empty(); });
  recorder.signal(SIGKILL);
  recorder.wait();
  EXPECT_THAT(marks(), ElementsAre(1));
  EXPECT_THAT(explain().at("warnings").dump(), HasSubstr("cut short"));
  // The kernel frees them after a grace period.
  await("the kernel to let go", [&] {
    return std::ranges::none_of(held, [](const auto& object) {
      const auto& [kind, id] = object;
      return Fd(kind == "map" ? bpf_map_get_fd_by_id(id) : bpf_prog_get_fd_by_id(id)).get() >= 0;
    });
  });
}

}  // namespace
}  // namespace latescope::testing
