// Stacks and their names, of programs built as distributions build them.
#include "live/live.h"
#include "support/folded.h"
#include "support/servers.h"
#include "support/story.h"

namespace latescope::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;

constexpr const char* kServing =
    "main;shop::play;shop::serve<int>;shop::inlined;shop::burn;shop::spin";

std::string program(const std::string& name) { return built("tests/programs/" + name); }

class UserStacks : public Live {
 protected:
  Folded folded(const Words& options = {}) const {
    return Folded(
        output_of(Words{built("latescope"), "flame", trace_, "--format", "folded"} + options));
  }

  Folded sample(const Words& command) const {
    record(Words{"--detail", "samples", "-F", "499", "--"} + command);
    return folded();
  }
  // It runs in the scratch folder, with the burner as $0.
  Folded sample_script(const std::string& script) const {
    return sample({"sh", "-ec", "cd \"$1\"; " + script, program("bfd-pie"), scratch_.path()});
  }

  Json verdict(const std::string& scene, const std::string& kind) const {
    record({"-F", "499", "--", program("staller"), scene});
    for (const Json& finding :
         explain({"--span", "request"})["findings"].get<std::vector<Json>>()) {
      if (finding.at("causes").at(0).at("kind") == kind) return finding["causes"][0];
    }
    throw std::runtime_error("no verdict of " + kind);
  }
};

TEST_F(UserStacks, EveryLinkersLayoutGivesTheSameWholeStack) {
  const Words names{"bfd-pie",     "bfd-no-pie", "bfd-static", "gold-pie",
                    "gold-no-pie", "lld-pie",    "lld-no-pie"};
  const Folded stacks =
      sample(Words{"sh", "-c", R"(for name; do "$0/$name" serve; done)", program("")} + names);
  for (const std::string& name : names) {
    const Folded own = stacks.with(name + ";").with("shop::spin");
    EXPECT_GT(own.total(), 0U) << name;
    EXPECT_EQ(own.with(";_start;").with(kServing).total(), own.total()) << own;
  }
}

TEST_F(UserStacks, PassThroughThreadsSignalsRecursionTheVdsoAndTheKernel) {
  const Folded stacks =
      sample({program("bfd-pie"), "thread", "signal", "deep", "clock", "zeros", "fork", "serve"});
  std::string recursion;
  for (int i = 0; i < 300; ++i) recursion += "shop::descend<300ul>;";
  for (const Words& parts : std::vector<Words>{
           {"_=a:b <i>;", ";shop::thread_main;shop::burn;shop::spin"},
           {"main;shop::play;raise;", ";shop::handler;shop::burn;shop::spin"},
           {"main;shop::play;" + recursion + "shop::burn"},
           {"main;shop::play;shop::read_clock;clock_gettime;"},
           {"main;shop::play;shop::read_zeros;", "read;entry_SYSCALL_64", ";vfs_read;read_zero"},
           {kServing}}) {
    Folded matching = stacks;
    for (const std::string& part : parts) matching = matching.with(part);
    EXPECT_GT(matching.total(), 0U) << parts.back() << '\n' << stacks;
  }
  EXPECT_EQ(stacks.with("shop::").with("[stack cut]").total(), 0U) << stacks;
}

TEST_F(UserStacks, OneThatWasCutSaysSo) {
  const Folded spinning = sample({program("bfd-pie"), "huge"}).with("shop::spin");
  EXPECT_GT(spinning.total(), 0U);
  EXPECT_EQ(spinning.with("[stack cut];shop::descend<1048576ul>;shop::burn").total(),
            spinning.total());
  EXPECT_THAT(latescope({"flame", trace_}).out, HasSubstr("do not reach their thread's entry"));
}

TEST_F(UserStacks, AProcessThatLivesForAMillisecondIsNamed) {
  const Folded spinning =
      sample_script("for i in $(seq 60); do \"$0\" 1 serve; done").with("bfd-pie;");
  EXPECT_GT(spinning.with(kServing).total(), 0U);
  EXPECT_EQ(spinning.with("shop::spin").total(), spinning.with(kServing).total());
  EXPECT_EQ(spinning.with("[bfd-pie]").total(), 0U);
}

TEST_F(UserStacks, ABinaryThatWasReplacedOrDeletedKeepsItsOwnNames) {
  const std::string path = scratch_ / "server";
  for (const bool before_recording : {true, false}) {
    fs::copy_file(program("gold-no-pie"), path, fs::copy_options::overwrite_existing);
    Puppet server({path, "pause", "serve"});
    const auto replace = [&] {
      fs::remove(path);
      if (before_recording) fs::copy_file(program("staller"), path);
    };
    if (before_recording) replace();
    Recorder recorder(trace_, {"-F", "499", "-p", server.id()});
    if (!before_recording) replace();
    server.wait();
    recorder.wait();
    EXPECT_GT(folded().with(kServing).total(), 0U);
  }
}

TEST_F(UserStacks, APathWrittenOverIsNeverReadForTheEarlierProgram) {
  const Folded stacks = sample_script(
      "cp \"$0\" one; ./one serve; objcopy --prefix-symbols=other_ --strip-debug \"$0\" two; "
      "cat two > one; ln one next; ./next serve");
  EXPECT_GT(stacks.with("one;").with(kServing).total(), 0U);
  EXPECT_EQ(stacks.with("one;").with("other_").total(), 0U);
  EXPECT_GT(stacks.with("next;").with("other_main").total(), 0U);
}

TEST_F(UserStacks, AContainerOnOverlayfsHasItsOwnFilesAndJitMap) {
  fs::create_directories(scratch_ / "image/tmp");
  fs::create_directories(scratch_ / "image/usr/bin");
  // Outside, this path is another program.
  fs::copy_file(program("bfd-static"), scratch_ / "image/usr/bin/env");
  const Folded stacks =
      sample({"unshare", "--mount", "--pid", "--fork", "sh", "-ec", R"(cd "$0"; mkdir layer root
      mount -t tmpfs layer layer; mkdir layer/upper layer/work
      mount -t overlay -o lowerdir=image,upperdir=layer/upper,workdir=layer/work root root
      exec chroot root /usr/bin/env 300 serve jit)",
              scratch_.path()});
  EXPECT_GT(stacks.with(kServing).total(), 0U) << stacks;
  EXPECT_GT(stacks.with("main;shop::play;shop::run_jit;latest entry;shop::burn").total(), 0U)
      << stacks;
  EXPECT_EQ(stacks.with("stale").total(), 0U);
}

TEST_F(UserStacks, ASeparateDebugFileIsUsedOnlyIfItsBuildIdMatches) {
  const Folded stacks = sample_script(
      fmt::format(R"(for name in right wrong; do objcopy --only-keep-debug "$0" $name.debug
        objcopy --strip-all --add-gnu-debuglink=$name.debug "$0" $name; done
      objcopy --only-keep-debug {} wrong.debug; ./right serve; ./wrong serve)",
                  program("gold-pie")));
  EXPECT_GT(stacks.with("right;").with(kServing).total(), 0U) << stacks;
  EXPECT_GT(stacks.with("wrong;").with("__libc_start_main").with(";wrong+0x").total(), 0U)
      << stacks;
  EXPECT_EQ(stacks.with("wrong;").with("shop::").total(), 0U);
}

TEST_F(UserStacks, DebuginfodIsAskedWhenItIsConfigured) {
  output_of({"sh", "-ec",
             R"(cd "$1"; folder=buildid/$(readelf -n "$0" | awk '/Build ID/ { print $3 }')
      mkdir -p $folder; objcopy --only-keep-debug "$0" $folder/debuginfo; strip -o bare "$0")",
             program("bfd-pie"), scratch_.path()});
  const std::string stacks =
      output_of({"env", "DEBUGINFOD_URLS=file://" + scratch_.path(),
                 "DEBUGINFOD_CACHE_PATH=" + scratch_ / "cache", built("latescope"), "flame",
                 "--format", "folded", "--", scratch_ / "bare", "serve"});
  EXPECT_GT(Folded(stacks).with(kServing).total(), 0U) << stacks;
}

TEST_F(UserStacks, AStrippedGoProgramIsWhole) {
  if (in_guest()) GTEST_SKIP() << "the compiler is too slow there";
  write_file(scratch_ / "main.go", R"(package main
import "time"
//go:noinline
func leaf(n int) (sum int) { for i := 0; i < n; i++ { sum += i ^ sum }; return }
//go:noinline
func middle() int { return leaf(1000000) + 1 }
func main() { for start := time.Now(); time.Since(start) < time.Second/4; { middle() } }
)");
  output_of({"env", "GOCACHE=" + scratch_ / "cache", "go", "build", "-ldflags=-s -w", "-o",
             scratch_ / "gopher", scratch_ / "main.go"});
  const Folded stacks = sample({scratch_ / "gopher"});
  EXPECT_GT(
      stacks.with("gopher;runtime.goexit;runtime.main;main.main;main.middle;main.leaf").total(), 0U)
      << stacks;
  EXPECT_EQ(stacks.with("main.main;main.leaf").total(), 0U);
}

TEST_F(UserStacks, WaitsAreWeighedByTimeAndIdleOnesLeftOut) {
  record({"--", program("staller"), "naps"});
  const Folded waits = folded({"--off-cpu"});
  EXPECT_GE(waits.with("main;naps;long_nap;").with("nanosleep").total(), 290U * kMillisecond)
      << waits;
  EXPECT_GE(waits.with("main;naps;short_nap;").total(), 90U * kMillisecond) << waits;
  EXPECT_EQ(waits.with("await_work").with("pthread_cond").total(), 0U);
  EXPECT_GT(folded({"--off-cpu", "--idle"}).with("await_work;").with("pthread_cond_wait").total(),
            0U);
}

TEST_F(UserStacks, ExplainShowsTheLineThatWaitedAndWhereTheCulpritWas) {
  for (const std::string scene : {"audit", "doze"}) {
    const Json cause = verdict(scene, "lock");
    EXPECT_EQ(cause.at("site").at("function"), "post_entry");
    const std::string line =
        output_of({"sed", "-n", cause["site"]["line"].dump() + "p", cause["site"]["file"]});
    EXPECT_THAT(line, HasSubstr("The line that waits"));
    EXPECT_THAT(cause.at("culprit_stack").get<Words>(),
                AllOf(Contains(scene), Contains("hold_ledger")));
  }
}

TEST_F(UserStacks, ExplainNamesTheCodeThatOnlySlowOccurrencesRun) {
  const Json cause = verdict("slow", "running");
  EXPECT_THAT(cause.at("stack").get<Words>(), Contains("rebuild_index"));
  EXPECT_THAT(cause.at("functions").dump(),
              AllOf(HasSubstr("rebuild_index"), Not(HasSubstr("usual_step"))));
  const Folded slow = folded({"--span", "request", "--slow"});
  EXPECT_GT(2 * slow.with("rebuild_index").total(), slow.total());
}

TEST_F(UserStacks, ATraceHoldsNoStackMemoryArgumentsOrEnvironment) {
  record({"-F", "999", "--", "env", "SECRET=hunter2hunter2", program("bfd-pie"), "serve",
          "0hunter2hunter2"});
  const TraceReader trace = must(open_path(trace_));
  EXPECT_THAT(trace.dictionary().strings,
              AllOf(Contains("shop::burn"), Not(Contains(HasSubstr("hunter2")))));
}

TEST_F(UserStacks, NginxHandshakesShowRsaAndADiffShowsItGone) {
  if (in_guest()) GTEST_SKIP() << "the shares would be the emulator's";
  for (const auto& [key, path] : {std::pair("rsa:2048", scratch_ / "rsa.late"), {"ec", trace_}}) {
    const Server nginx = Server::nginx(usable_cpus().back(), key);
    const Process load(nginx.load_command(60), [] { pin_to(usable_cpus().front()); });
    await("the load", [&] { return nginx.requests_served() > 100; });
    output_of(
        {built("latescope"), "flame", "-p", nginx.process().id(), "-d", "1s", "--save", path});
  }
  const Json diff = Json::parse(
      output_of({built("latescope"), "flame", trace_, "--diff", scratch_ / "rsa.late", "--json"}));
  const auto function = [&](const std::string& name) {
    for (const Json& entry : diff.at("functions")) {
      if (entry.at("name") == name) return entry;
    }
    throw std::runtime_error("no " + name);
  };
  const auto before = diff.at("total_before").get<double>();
  // The library is stripped, so RSA shows as the arithmetic that it exports.
  const Json rsa = function("BN_mod_exp_mont_consttime_x2");
  EXPECT_GT(rsa.value("total_before", 0), 0.1 * before);
  EXPECT_EQ(rsa.at("total"), 0);
  EXPECT_GT(function("EVP_DigestSignFinal").at("total"), 0);
  EXPECT_GT(function("main").value("total_before", 0), 0.97 * before);
}

TEST_F(InGuest, IsolatedCpusAreSampledOnlyWhenAskedFor) {
  const Words command{"--", "taskset", "-c", "2", program("bfd-pie"), "300", "serve"};
  record(command);
  const Outcome outcome = latescope({"flame", trace_});
  EXPECT_THAT(outcome.out, Not(HasSubstr("shop::spin")));
  EXPECT_THAT(outcome.err, HasSubstr("isolated CPUs (2) were not sampled"));
  EXPECT_THAT(latescope(Words{"flame"} + command).out, HasSubstr("shop::spin"));
}

TEST_F(InGuest, AllSamplesProcessesThatWereAlreadyRunning) {
  // It stays, since its mappings are read only when the recorder comes to its first sample.
  const Puppet burner({program("bfd-pie"), "pause", "fork", "300", "serve", "pause"});
  Recorder recorder(trace_, {"-a", "--detail", "samples"});
  burner.write("\n");
  burner.await_text("ready\nready\n");
  recorder.stop();
  EXPECT_THAT(latescope({"flame", trace_, "--format", "folded"}).out, HasSubstr(kServing));
}

TEST_F(InGuest, TraceCmdsFileAndItsReportsGiveTheSameEvents) {
  output_of(
      {"sh", "-ec",
       R"(cd "$0"; mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing
      trace-cmd record -e sched:sched_switch -e sched:sched_waking -e sched:sched_wakeup -e irq:softirq_entry -e irq:softirq_exit sleep 0.1
      trace-cmd report -t > short; trace-cmd report -t -N > long; trace-cmd reset)",
       scratch_.path()});
  const auto listed = [&](const std::string& name) {
    return output_of(
        {"sh", "-c",
         R"("$0" events "$1" --type switch,waking,softirq | sed 's/ context=[a-z]*//; s/ next_priority.*//')",
         built("latescope"), scratch_ / name});
  };
  const std::string events = listed("trace.dat");
  EXPECT_THAT(events, AllOf(HasSubstr("waking target=\"sleep\""), HasSubstr("state=sleeping")));
  EXPECT_EQ(events, listed("long"));
  EXPECT_EQ(std::ranges::count(events, '\n'), std::ranges::count(listed("short"), '\n'));
  fs::resize_file(scratch_ / "trace.dat", 5000);
  EXPECT_THAT(latescope({"explain", scratch_ / "trace.dat"}).err, HasSubstr("damaged"));
}

}  // namespace
}  // namespace latescope::testing
