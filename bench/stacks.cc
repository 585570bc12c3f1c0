// CPU samples with whole stacks, beside perf's, and how fast other tools' formats go in and out.
#include "base/text.h"
#include "benchmarks.h"
#include "figures.h"
#include "support/folded.h"
#include "support/servers.h"
#include "tracers.h"

namespace latescope::bench {
namespace {

constexpr const char* kPython = R"(
import ast, inspect, json, time
source = inspect.getsource(inspect)
end = time.time() + 600
while time.time() < end:
    json.dumps(ast.dump(ast.parse(source)).split(','), indent=1)
)";

Outcome succeed(const Words& command) {
  Outcome outcome = run(command);
  if (outcome.status != 0) throw std::runtime_error(outcome.err);
  return outcome;
}

// The percentage that reach a thread's entry.
double whole_share(const Folded& stacks) {
  const uint64_t whole = stacks.with(";_start;").total() + stacks.with("start_thread;").total();
  return 100 * static_cast<double>(whole) / static_cast<double>(stacks.total());
}

// perf's time stops at its text: the script that would fold it is not counted.
void compare(const std::string& name, const Process& subject) {
  const Scratch scratch;
  Series whole;
  Series perf_whole;
  Series cpu;
  Series perf_cpu;
  Series bare_cpu;
  Series bytes;
  Series perf_bytes;
  for (int round = 0; round < rounds(3); ++round) {
    const Outcome ours = succeed({built("latescope"), "flame", "-F", "99", "-p", subject.id(), "-d",
                                  "10s", "--save", scratch / "late", "--format", "folded"});
    const Folded stacks(ours.out);
    whole.add(whole_share(stacks));
    cpu.add(static_cast<double>(ours.cpu) / kMillisecond);
    bytes.add(size_of(scratch / "late") / static_cast<double>(stacks.total()));

    const Outcome recorded =
        succeed({"perf", "record", "-F", "99", "--call-graph", "dwarf", "--no-buildid-cache", "-p",
                 subject.id(), "-o", scratch / "data", "sleep", "10"});
    const Outcome printed = succeed({"perf", "script", "-i", scratch / "data"});
    const Outcome bare = succeed({"perf", "script", "--no-inline", "-i", scratch / "data"});
    bare_cpu.add(static_cast<double>(recorded.cpu + bare.cpu) / kMillisecond);
    write_file(scratch / "text", bare.out);
    const Folded theirs(
        output_of({built("latescope"), "flame", scratch / "text", "--format", "folded"}));
    perf_whole.add(whole_share(theirs));
    perf_cpu.add(static_cast<double>(recorded.cpu + printed.cpu) / kMillisecond);
    perf_bytes.add(size_of(scratch / "data") / static_cast<double>(theirs.total()));
  }
  heading("10 s of " + name + " at 99 Hz, beside perf record --call-graph dwarf and perf script");
  row("whole stacks: latescope", whole.describe(1, "%"), "99%, and no fewer than perf's");
  row("whole stacks: perf", perf_whole.describe(1, "%"));
  row("CPU time: latescope", cpu.describe(0, " ms"));
  row("CPU time: latescope / perf", (cpu / perf_cpu).describe(2), "at most 0.5");
  row("  with perf leaving out inlined frames", (cpu / bare_cpu).describe(2));
  row("file: latescope, for each sample", bytes.describe(0, " bytes"));
  row("file: perf / latescope", (perf_bytes / bytes).describe(0), "at least 100");
}

Process python() { return Process({"/usr/bin/python3", "-c", kPython}); }

}  // namespace

void stacks() {
  for (const bool is_redis : {true, false}) {
    const int cpu = usable_cpus().back();
    const Server server = is_redis ? Server::redis(cpu) : Server::nginx(cpu, "rsa:2048");
    const Process load(server.load_command(600), [] { pin_to(usable_cpus().front()); });
    compare(is_redis ? "redis-server" : "nginx making TLS handshakes", server.process());
  }
  compare("python3", python());
  const Scratch scratch;
  write_file(
      scratch / "a.cc",
      "#include <regex>\nbool f(const char* s) { return std::regex_match(s, std::regex(s)); }\n");
  compare("g++, a C++ program",
          Process({"sh", "-c", R"(for i in $(seq 300); do g++ -O2 -S "$0" -o /dev/null; done)",
                   scratch / "a.cc"}));
}

void stack_memory() {
  const Process subject = python();
  heading("Peak memory of flame on python3 at 5,000 Hz");
  for (const char* length : {"4s", "40s"}) {
    const Outcome outcome = succeed({built("latescope"), "flame", "-F", "5000", "-p", subject.id(),
                                     "-d", length, "--format", "folded"});
    const Totals totals = totals_in(outcome.err);
    row(fmt::format("{}, {} lost", count_of(Folded(outcome.out).total(), "sample"), totals.lost),
        format_bytes(outcome.peak_bytes), "grows only with distinct stacks");
  }
}

void formats() {
  const Scratch scratch;
  const Server server = Server::redis(usable_cpus().back());
  {
    const Process load(server.load_command(60));
    const Words subject{"-F", "5000", "-p", server.process().id(), "-o"};
    succeed(Words{built("latescope"), "record", "-d", "10s"} + subject + Words{scratch / "late"});
    succeed(Words{"perf", "record", "-g", "--no-buildid-cache"} + subject +
            Words{scratch / "data", "sleep", "10"});
  }
  heading("Formats, on 10 s of redis-server sampled at 5,000 Hz");
  const auto time = [&](const std::string& name, const Words& command) {
    Series elapsed;
    for (int round = 0; round < rounds(3); ++round)
      elapsed.add(static_cast<double>(succeed(command).elapsed) / kMillisecond);
    row(name, elapsed.describe(0, " ms"));
  };
  const Words flame{built("latescope"), "flame", "-o", scratch / "out"};
  time("perf script, to print its samples",
       {"sh", "-c", R"(perf script -i "$0" > "$1")", scratch / "data", scratch / "text"});
  time("flame of that text, " + format_bytes(std::filesystem::file_size(scratch / "text")),
       flame + Words{scratch / "text"});
  time("flame of a trace, " + format_bytes(std::filesystem::file_size(scratch / "late")),
       flame + Words{scratch / "late"});
  time("flame --off-cpu", flame + Words{scratch / "late", "--off-cpu"});
  for (const std::string format : {"perfetto", "pprof", "sqlite"}) {
    time("export --format " + format, {built("latescope"), "export", scratch / "late", "--format",
                                       format, "-o", scratch / "out"});
  }
}

}  // namespace latescope::bench
