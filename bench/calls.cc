// What `syscalls` and the recording of I/O cost, beside strace, perf trace and ftrace.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <map>

#include "benchmarks.h"
#include "figures.h"
#include "loads.h"
#include "tracers.h"

namespace latescope::bench {
namespace {

struct Watcher {
  const char* name;
  Words command;
  int batch;
};

// None of them says when it has attached, but each then slows a call down.
void await_attachment(const std::function<void()>& call, double base) {
  await("a tracer to attach", [&] { return nanoseconds_each(call, 200) > base + 15; });
  sleep_for(500 * kMillisecond);
}

void compare_watchers(const std::string& what, const std::function<void()>& operation, int calls) {
  const std::string self = std::to_string(getpid());
  const Words ours{built("latescope"), "syscalls", "-p", self};
  const std::vector<Watcher> watchers{
      {"latescope syscalls", ours, 50000},
      {"latescope syscalls -e fsync", ours + Words{"-e", "fsync"}, 50000},
      {"latescope syscalls --follow",
       Words{"sh", "-c", R"(exec "$@" > /dev/null)", "-"} + ours + Words{"-f"}, 2000},
      {"strace -c", {"strace", "-c", "-p", self}, 500},
      {"strace -T -tt", {"strace", "-T", "-tt", "-o", "/dev/null", "-p", self}, 500},
      {"perf trace -s", {"perf", "trace", "-s", "-o", "/dev/null", "-p", self}, 2000},
      {"perf trace", {"perf", "trace", "-o", "/dev/null", "-p", self}, 2000}};
  Series bases;
  Series floor;
  std::map<std::string, Series> added;
  for (int round = 0; round < rounds(9); ++round) {
    for (const Watcher& watcher : watchers) {
      const double base = nanoseconds_each(operation, 20000);
      Process process(watcher.command, [] { pin_to(usable_cpus().front()); });
      await_attachment(operation, base);
      added[watcher.name].add((nanoseconds_each(operation, watcher.batch) - base) / calls);
      bases.add(base / calls);
      process.signal(SIGINT);
      process.wait();
    }
    const double base = nanoseconds_each(operation, 20000);
    const Tracer empty(Tool::kEmpty, true, getpid());
    floor.add((nanoseconds_each(operation, 50000) - base) / calls);
  }
  heading(
      fmt::format("Time added to each call of {}, which takes {}", what, bases.describe(0, " ns")));
  for (const Watcher& watcher : watchers) row(watcher.name, added[watcher.name].describe(0, " ns"));
  row("empty BPF programs", floor.describe(0, " ns"));
  const auto ratio = [&](size_t own, size_t peer) {
    return added[watchers[own].name] / added[watchers[peer].name];
  };
  row("latescope / strace -c", ratio(0, 3).describe(4), "at most 0.01");
  row("latescope / perf trace -s", ratio(0, 5).describe(2), "at most 0.5");
  row("--follow / strace -T -tt", ratio(2, 4).describe(4), "at most 0.01");
  row("--follow / perf trace", ratio(2, 6).describe(2), "at most 0.5");
}

}  // namespace

void syscalls() {
  pin_to(usable_cpus().back());
  const Fd null = must(Fd::open("/dev/null", O_WRONLY));
  compare_watchers(
      "a write of one byte", [&] { std::ignore = write(null.get(), "", 1); }, 1);
  compare_watchers(
      "an open and a close", [] { close(open("/usr/include/stdio.h", O_RDONLY)); }, 2);
}

void io_paths() {
  constexpr int kPages = 64;
  constexpr off_t kPage = 4096;
  pin_to(usable_cpus().back());
  const Scratch disk(kDiskFolder);
  write_file(disk / "direct", std::string(kPages * kPage, 'x'));
  output_of({"sync", disk / "direct"});
  const Fd direct = must(Fd::open(disk / "direct", O_RDONLY | O_DIRECT));
  const Fd written = must(Fd::open(disk / "written", O_RDWR | O_CREAT, 0600));
  const Fd holes = must(Fd::open(disk / "holes", O_RDWR | O_CREAT, 0600));
  std::filesystem::resize_file(disk / "holes", kPages * kPage);
  posix_fadvise(holes.get(), 0, 0, POSIX_FADV_RANDOM);
  alignas(kPage) static char page[kPage];
  const std::map<std::string, std::function<void()>> paths{
      {"a page that is written, and then cut off",
       [&] {
         for (int i = 0; i < kPages; ++i)
           std::ignore = pwrite(written.get(), page, kPage, (i + 1) * kPage);
         std::ignore = ftruncate(written.get(), kPage);
       }},
      {"a page that misses the cache, and is then dropped",
       [&] {
         for (int i = 0; i < kPages; ++i)
           std::ignore = pread(holes.get(), page, 1, i * 37 % kPages * kPage);
         posix_fadvise(holes.get(), 0, 0, POSIX_FADV_DONTNEED);
       }},
      {"a direct read of a page", [&] {
         for (int i = 0; i < kPages; ++i) std::ignore = pread(direct.get(), page, kPage, i * kPage);
       }}};
  std::map<std::string, std::map<Tool, Series>> times;
  for (int round = 0; round < rounds(21); ++round) {
    for (const Tool tool : {Tool::kFtrace, Tool::kLatescope, Tool::kEmpty, Tool::kNone}) {
      const Tracer tracer(tool, false, getpid());
      for (const auto& [name, path] : paths)
        times[name][tool].add(nanoseconds_each(path, name.starts_with("a direct") ? 10 : 100) /
                              kPages);
    }
  }
  for (auto& [name, of] : times) {
    const auto added = [&of = of](Tool tool) { return of[tool] - of[Tool::kNone]; };
    heading(fmt::format("Time added to {}, of {}", name, of[Tool::kNone].describe(0, " ns")));
    row("latescope, lean", added(Tool::kLatescope).describe(0, " ns"));
    row("empty BPF programs", added(Tool::kEmpty).describe(0, " ns"));
    row("ftrace", added(Tool::kFtrace).describe(0, " ns"));
    row("latescope / ftrace", (added(Tool::kLatescope) / added(Tool::kFtrace)).describe(2),
        "at most 0.5");
  }
}

}  // namespace latescope::bench
