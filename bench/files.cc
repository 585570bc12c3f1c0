// The recorder's output: how large it is, whether it is whole, and how fast it is read.
#include <unistd.h>

#include <atomic>
#include <regex>

#include "base/text.h"
#include "benchmarks.h"
#include "figures.h"
#include "loads.h"
#include "support/servers.h"
#include "tracers.h"

namespace latescope::bench {
namespace {

// On every CPU, pipe round trips (3 or 4 events each) until `done`.
void ping_pong(const std::function<bool(uint64_t)>& done) {
  std::atomic<uint64_t> trips = 0;
  std::vector<std::jthread> threads;
  for (const int cpu : usable_cpus()) {
    threads.emplace_back([&, cpu] {
      pin_to(cpu);
      const PipePair pipe;
      while (!done(trips += 100)) {
        for (int i = 0; i < 100; ++i) pipe.round_trip();
      }
    });
  }
}

void make_events(uint64_t count) {
  ping_pong([&](uint64_t trips) { return trips * 3 >= count; });
}

uint64_t perf_samples(const std::string& path) {
  const std::string report = output_of({"perf", "report", "--stats", "-i", path});
  std::smatch match;
  if (!std::regex_search(report, match, std::regex(R"(SAMPLE events: *(\d+))")))
    throw std::runtime_error(report);
  return std::stoull(match[1]);
}

}  // namespace

void file_size() {
  const Server server = Server::redis(usable_cpus().back());
  const Scratch scratch;
  const Process requests(server.load_command(600));
  const Process programs(
      {"timeout", "600", "sh", "-c",
       "while :; do ls -l /usr/bin | sort | wc -l; sleep 0.02; done > /dev/null"});
  const Process periodic({built("examples/fieldbus"), "600"});
  const Process disk({"timeout", "600", "sh", "-c",
                      "while :; do dd if=/dev/zero of=\"$0\" bs=4k count=50 oflag=dsync "
                      "status=none; sleep 0.05; done",
                      scratch / "file"});
  Series per_event;
  Series ours;
  Series theirs;
  for (int round = 0; round < rounds(5); ++round) {
    Tracer latescope(Tool::kLatescope, false, getpid());
    sleep_for(3 * kSecond);
    const Totals totals = totals_in(latescope.stop());
    ours.add(size_of(latescope.file()) / 1e6);
    per_event.add(size_of(latescope.file()) / static_cast<double>(totals.events));
    Tracer perf(Tool::kPerf, false, getpid(), {"-z"});
    sleep_for(3 * kSecond);
    perf.stop();
    theirs.add(size_of(perf.file()) / 1e6);
  }
  heading("File size for 3 s of Redis, shell pipelines, a periodic thread and disk writes");
  row("latescope, for each event", per_event.describe(2, " bytes"), "at most 4");
  row("latescope", ours.describe(2, " MB"));
  row("perf record -z", theirs.describe(2, " MB"));
  row("latescope / perf record -z", (ours / theirs).describe(2), "under 1");
}

void loss() {
  constexpr Nanos kLength = 10 * kSecond;
  heading("Events lost in 10 s, with every CPU busy making them");
  for (const bool full : {false, true}) {
    Tracer tracer(Tool::kLatescope, full, getpid());
    const Nanos used = tracer.cpu_time();
    const Nanos end = now() + kLength;
    ping_pong([&](uint64_t) { return now() > end; });
    const auto own_cpu = static_cast<double>(tracer.cpu_time() - used);
    const Totals totals = totals_in(tracer.stop());
    const auto events = static_cast<double>(totals.events);
    row(fmt::format("{}, {:.2f} million a second a CPU", full ? "full" : "lean",
                    events * 1000 / kLength / static_cast<double>(usable_cpus().size())),
        fmt::format("{} lost; {:.0f} ns of CPU each", totals.lost, own_cpu / events),
        "none at 1 million");
  }
}

void explain_speed() {
  struct Trace {
    std::unique_ptr<Tracer> tracer;
    double events = 0;
    Series rate = {};
    uint64_t peak = 0;
  };
  std::vector<Trace> traces;
  for (const uint64_t count : {5'000'000, 50'000'000}) {
    auto tracer = std::make_unique<Tracer>(Tool::kLatescope, false, getpid());
    make_events(count);
    const auto events = static_cast<double>(totals_in(tracer->stop()).events);
    traces.push_back({std::move(tracer), events});
  }
  // perf's file takes 100 bytes an event, so it gets the smaller load.
  Tracer perf(Tool::kPerf, false, getpid(), {"-m", "16M"});
  make_events(5'000'000);
  perf.stop();
  const auto samples = static_cast<double>(perf_samples(perf.file()));

  const auto millions_a_second = [](double events, const Outcome& outcome) {
    if (outcome.status != 0) throw std::runtime_error(outcome.err);
    return events * 1000 / static_cast<double>(outcome.elapsed);
  };
  Series perf_rate;
  Series listing;
  for (int round = 0; round < rounds(5); ++round) {
    for (Trace& trace : traces) {
      const Outcome outcome = run({built("latescope"), "explain", trace.tracer->file()});
      trace.rate.add(millions_a_second(trace.events, outcome));
      trace.peak = std::max(trace.peak, outcome.peak_bytes);
    }
    perf_rate.add(
        millions_a_second(samples, run({"perf", "sched", "timehist", "-s", "-i", perf.file()})));
    const auto quietly = [](const Words& command) {
      return run(Words{"sh", "-c", "exec \"$@\" > /dev/null", "sh"} + command);
    };
    listing.add(millions_a_second(traces.front().events, quietly({built("latescope"), "events",
                                                                  traces.front().tracer->file()})) /
                millions_a_second(samples, quietly({"perf", "script", "-i", perf.file()})));
  }
  heading("Analysis, in millions of events a second");
  for (const Trace& trace : traces) {
    row(fmt::format("explain, {:.0f} million events", trace.events / 1e6),
        trace.rate.describe(1) + " in " + format_bytes(trace.peak), "linear; under 1 GB");
  }
  row(fmt::format("perf sched timehist -s, {:.0f} million events", samples / 1e6),
      perf_rate.describe(2));
  row("explain / perf sched timehist -s", (traces.back().rate / perf_rate).describe(1),
      "at least 2");
  row("events / perf script", listing.describe(1));
}

void start_time() {
  Series ours;
  Series theirs;
  for (int round = 0; round < rounds(15); ++round) {
    for (const Tool tool : {Tool::kLatescope, Tool::kPerf}) {
      const Nanos start = now();
      const Tracer tracer(tool, false, getpid());
      (tool == Tool::kPerf ? theirs : ours).add(static_cast<double>(now() - start) / kMillisecond);
    }
  }
  heading("From start until recording");
  row("latescope", ours.describe(0, " ms"), "under 300 ms");
  row("perf record", theirs.describe(0, " ms"));
}

}  // namespace latescope::bench
