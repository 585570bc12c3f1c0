// What recording costs the system that is recorded.
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "benchmarks.h"
#include "figures.h"
#include "loads.h"
#include "support/servers.h"
#include "tracers.h"

namespace latescope::bench {
namespace {

struct PathTimes {
  Series pipe;
  Series call;
};

void compare(const std::string& what, Series PathTimes::*path,
             std::map<std::pair<Tool, bool>, PathTimes>& times, const char* lean_target,
             const char* full_target) {
  const Series base = times[{Tool::kNone, false}].*path;
  heading(fmt::format("Time added to {} of {}", what, base.describe(0, " ns")));
  for (const bool full : {false, true}) {
    const std::string detail = full ? "full" : "lean";
    const auto added = [&](Tool tool) { return times[{tool, full}].*path - base; };
    row(detail + ": latescope", added(Tool::kLatescope).describe(0, " ns"),
        full || *lean_target != 'n' ? "" : lean_target);
    row(detail + ": empty BPF programs", added(Tool::kEmpty).describe(0, " ns"));
    row(detail + ": ftrace", added(Tool::kFtrace).describe(0, " ns"));
    row(detail + ": perf record", added(Tool::kPerf).describe(0, " ns"));
    if (full || *lean_target != 'n') {
      row(detail + ": latescope / ftrace",
          (added(Tool::kLatescope) / added(Tool::kFtrace)).describe(2),
          full ? full_target : lean_target);
    }
  }
}

// The load never stops; the tracers come and go under it, and the server counts its own requests.
void throughput(const std::string& name, const Server& server) {
  constexpr Nanos kWindow = 400 * kMillisecond;
  const int count = rounds(30);
  const Process load(server.load_command(count * 12 + 10), [] { pin_to(usable_cpus().front()); });
  sleep_for(kSecond);
  double tracer_share = 0;
  const auto rate_under = [&](Tool tool) {
    const Tracer tracer(tool, false, server.process().pid());
    // Latescope reads the subject's debug data as it starts; `stacks` counts that cost.
    const bool is_ours = tool == Tool::kLatescope || tool == Tool::kSamples;
    sleep_for((is_ours ? 1300 : 100) * kMillisecond);
    const Nanos used = tracer.cpu_time();
    const uint64_t before = server.requests_served();
    const Nanos start = now();
    sleep_for(kWindow);
    const auto served = static_cast<double>(server.requests_served() - before);
    const auto elapsed = static_cast<double>(now() - start);
    tracer_share = static_cast<double>(tracer.cpu_time() - used) / elapsed;
    return served * kSecond / elapsed;
  };

  Series base;
  std::map<Tool, Series> lost;
  Series own_cpu;
  double before = rate_under(Tool::kNone);
  for (int round = 0; round < count; ++round) {
    for (const Tool tool :
         {Tool::kLatescope, Tool::kSamples, Tool::kEmpty, Tool::kFtrace, Tool::kPerf}) {
      if (tool == Tool::kPerf && round % 4 != 0) continue;
      const double traced = rate_under(tool);
      if (tool == Tool::kLatescope) own_cpu.add(100 * tracer_share);
      const double after = rate_under(Tool::kNone);
      lost[tool].add(100 - 200 * traced / (std::exchange(before, after) + after));
      base.add(after);
    }
  }
  heading(fmt::format("Throughput lost by {} at {} a second, sharing two busy CPUs with the tracer",
                      name, base.describe(0)));
  row("latescope, lean", lost[Tool::kLatescope].describe(1, "%"), "at most 1%");
  row("  the recorder's own use of one CPU", own_cpu.describe(2, "%"));
  row("latescope, samples at 99 Hz", lost[Tool::kSamples].describe(1, "%"), "under 1%");
  row("empty BPF programs", lost[Tool::kEmpty].describe(1, "%"));
  row("ftrace, with no reader", lost[Tool::kFtrace].describe(1, "%"));
  row("perf record", lost[Tool::kPerf].describe(1, "%"));
}

// Sorted, in nanoseconds, from cyclictest's list of every wakeup: "thread: count: latency".
std::vector<double> cyclictest_latencies(Tool tool) {
  // The shell waits, so that the tracer can attach to the process that cyclictest will be.
  Process test({"sh", "-c",
                fmt::format("read go; exec cyclictest -q -v -N -m -p 80 -i 100 -l 5000 -t 1 -a {} "
                            "--mainaffinity {} --default-system",
                            usable_cpus().back(), usable_cpus().front())});
  const Tracer tracer(tool, false, test.pid());
  test.write("\n");
  std::istringstream lines(test.wait().out);
  std::vector<double> latencies;
  for (std::string line; std::getline(lines, line);) {
    if (std::ranges::count(line, ':') == 2 && line.starts_with(' '))
      latencies.push_back(std::stod(line.substr(line.rfind(':') + 1)));
  }
  if (latencies.size() < 4500) throw std::runtime_error("cyclictest failed");
  std::ranges::sort(latencies);
  return latencies;
}

}  // namespace

void kernel_paths() {
  pin_to(usable_cpus().back());
  const PipePair pipe;
  std::map<std::pair<Tool, bool>, PathTimes> times;
  for (int round = 0; round < rounds(21); ++round) {
    for (const bool full : {false, true}) {
      for (const Tool tool :
           {Tool::kPerf, Tool::kEmpty, Tool::kFtrace, Tool::kLatescope, Tool::kNone}) {
        if (tool == Tool::kNone && full) continue;
        const Tracer tracer(tool, full, getpid(),
                            tool == Tool::kPerf ? Words{"--overwrite"} : Words{});
        times[{tool, full}].pipe.add(nanoseconds_each([&] { pipe.round_trip(); }, 5000));
        times[{tool, full}].call.add(nanoseconds_each([] { syscall(SYS_getppid); }, 50000));
      }
    }
  }
  compare("a pipe round trip", &PathTimes::pipe, times, "at most 0.5", "at most 0.5");
  compare("a system call", &PathTimes::call, times, "none", "at most 0.6");
}

void redis() { throughput("redis-server", Server::redis(usable_cpus().back())); }
void nginx() { throughput("nginx", Server::nginx(usable_cpus().back())); }

// Rounds are short and many, because the machine's own noise comes and goes within seconds.
void cyclictest() {
  const std::map<size_t, std::string> quantiles{
      {500, "median"}, {990, "99th percentile"}, {999, "99.9th percentile"}};
  std::map<size_t, std::map<Tool, Series>> latency;
  for (int round = 0; round < rounds(75); ++round) {
    for (const Tool tool : {Tool::kLatescope, Tool::kNone, Tool::kFtrace}) {
      const std::vector<double> sorted = cyclictest_latencies(tool);
      for (const auto& [in_1000, name] : quantiles)
        latency[in_1000][tool].add(sorted[sorted.size() * in_1000 / 1000] / kMicrosecond);
    }
  }
  for (auto& [in_1000, of] : latency) {
    heading(fmt::format("Rise in cyclictest's {} of {}", quantiles.at(in_1000),
                        of[Tool::kNone].describe(1, " us")));
    row("latescope, lean", (of[Tool::kLatescope] - of[Tool::kNone]).describe(1, " us"),
        in_1000 == 999 ? "at most 2 us" : "");
    row("ftrace", (of[Tool::kFtrace] - of[Tool::kNone]).describe(1, " us"));
  }
}

}  // namespace latescope::bench
