// How fast `cache` and `tasks` are, and how well the figures agree with fio, mpstat and iostat.
#include <unistd.h>

#include <map>
#include <sstream>

#include "base/histogram.h"
#include "benchmarks.h"
#include "figures.h"
#include "report/json.h"
#include "tracers.h"

namespace latescope::bench {
namespace {

using Commands = std::vector<std::pair<std::string, Words>>;

std::map<std::string, Series> milliseconds_of(
    const Commands& commands, const std::function<void()>& before = [] {}) {
  std::map<std::string, Series> times;
  for (int round = 0; round < rounds(15); ++round) {
    before();
    for (const auto& [name, command] : commands) {
      const Outcome outcome = run(command);
      if (outcome.status != 0) throw std::runtime_error(name + ": " + outcome.err);
      times[name].add(static_cast<double>(outcome.elapsed) / kMillisecond);
    }
  }
  return times;
}

void time_cache(int files, int in_a_folder, size_t bytes) {
  const Scratch tree(kDiskFolder);
  for (int i = 0; i < files; ++i) {
    const std::string folder = tree / fmt::format("{}/{}", i / in_a_folder / 30, i / in_a_folder);
    if (i % in_a_folder == 0) std::filesystem::create_directories(folder);
    write_file(fmt::format("{}/file-number-{}.dat", folder, i),
               std::string(1 + i * size_t{7919} % bytes, 'x'));
  }
  output_of({"sync", "-f", tree.path()});
  const Words ours{built("latescope"), "cache", tree.path()};
  const Commands commands{
      {"vmtouch", {"vmtouch", tree.path()}},
      {"cache", ours},
      {"cache --json, with every file", ours + Words{"--json"}},
      {"cache, without privilege", Words{"setpriv", "--bounding-set=-all"} + ours},
      {"cache, of the whole machine", {built("latescope"), "cache"}}};
  auto times = milliseconds_of(commands, [&] { output_of({"vmtouch", "-t", tree.path()}); });
  heading(fmt::format("The cache of {} files, of up to {} bytes", files, bytes));
  for (const auto& [name, command] : commands) {
    row(name, times[name].describe(0, " ms"));
    if (name != "vmtouch")
      row("  times as fast as vmtouch", (times["vmtouch"] / times[name]).describe(1),
          name == "cache" && files == 100'000 ? "at least 10" : "");
  }
}

void compare_figure(const std::string& name, double ours, double theirs, const char* peer) {
  row(name, fmt::format("{:.2f}; {} has {:.2f}", ours, peer, theirs));
}

void compare_latencies(const std::string& file, const Words& job) {
  const Scratch scratch;
  output_of(Words{built("latescope"), "record", "-o", scratch / "trace", "--", "fio", "--name=job",
                  "--filename=" + file, "--direct=1", "--runtime=2", "--time_based",
                  "--ioengine=libaio", "--output-format=json", "--output=" + scratch / "fio"} +
            job);
  const bool reads = job.front().ends_with("read");
  const Json theirs =
      Json::parse(must(read_file(scratch / "fio"))).at("jobs").at(0).at(reads ? "read" : "write");
  Histogram latencies;
  double bytes = 0;
  std::istringstream lines(
      output_of({built("latescope"), "events", "--json", "--type", "block", scratch / "trace"}));
  for (std::string line; std::getline(lines, line);) {
    const Json request = Json::parse(line);
    if (request.at("file") != file) continue;
    bytes += request.value("bytes", 0.0);
    latencies.add(request.value("queue_ns", Nanos{}) + request.value("device_ns", Nanos{}));
  }
  heading(fmt::format("Block requests of fio {}", fmt::join(job, " ")));
  compare_figure("MB", bytes / 1e6, theirs.value("io_bytes", 0.0) / 1e6, "fio");
  for (const auto& [name, share] : {std::pair("50.000000", 0.5), {"99.000000", 0.99}}) {
    compare_figure(fmt::format("us, at percentile {:.0f}", 100 * share),
                   static_cast<double>(latencies.quantile(share)) / kMicrosecond,
                   theirs.at("clat_ns").at("percentile").value(name, 0.0) / kMicrosecond, "fio");
  }
}

void compare_statistics(const std::string& file) {
  const Process load({"fio", "--name=load", "--filename=" + file, "--direct=1", "--rw=randrw",
                      "--bs=64k", "--ioengine=libaio", "--iodepth=4", "--runtime=20",
                      "--time_based", "--thread"});
  const Process spinner({"timeout", "20", "sh", "-c", "while :; do :; done"},
                        [] { pin_to(usable_cpus().back()); });
  sleep_for(kSecond);
  Process mpstat({"mpstat", "-P", "ALL", "-o", "JSON", "10", "1"});
  Process iostat({"iostat", "-dxyk", "-o", "JSON", "10", "1"});
  const Json ours =
      Json::parse(output_of({built("latescope"), "stats", "--json", "-d", "10s"})).at("average");
  const auto first_of = [](Process& tool) -> Json {
    return Json::parse(tool.wait().out).at("sysstat").at("hosts").at(0).at("statistics").at(0);
  };
  const Json cpus = first_of(mpstat).at("cpu-load");
  heading("Statistics over the same 10 s");
  double worst = 0;
  for (size_t cpu = 0; cpu < ours.at("cpus").size(); ++cpu) {
    for (const auto& [own, theirs] : {std::pair("user_pct", "usr"),
                                      {"system_pct", "sys"},
                                      {"iowait_pct", "iowait"},
                                      {"irq_pct", "irq"},
                                      {"softirq_pct", "soft"},
                                      {"steal_pct", "steal"}})
      worst = std::max(
          worst, std::abs(ours["cpus"][cpu].value(own, 0.0) - cpus.at(cpu + 1).value(theirs, 0.0)));
  }
  row("any CPU's share, furthest from mpstat's", fmt::format("{:.2f} points", worst));
  const Json disks = first_of(iostat).at("disk");
  for (const Json& disk : ours.at("disks")) {
    for (const Json& peer : disks) {
      if (peer.at("disk_device") != disk.at("name")) continue;
      for (const auto& [own, theirs] : {std::pair("reads_per_s", "r/s"),
                                        {"writes_per_s", "w/s"},
                                        {"read_wait_ms", "r_await"},
                                        {"queue_length", "aqu-sz"},
                                        {"utilisation_pct", "util"}})
        compare_figure(own, disk.at(own), peer.at(theirs), "iostat");
      compare_figure("kB read a second", disk.value("read_bytes_per_s", 0.0) / 1024,
                     peer.at("rkB/s"), "iostat");
    }
  }
}

}  // namespace

void cache() {
  time_cache(100'000, 100, 8192);
  time_cache(100, 10, 40 << 20);
}

void tasks() {
  const Scratch scratch;
  const Process stuck({built("tests/corpus/caller"), "stuck", scratch / "fifo", "10000"});
  stuck.await_text("ready");
  const Commands commands{{"tasks", {built("latescope"), "tasks"}},
                          {"tasks --json", {built("latescope"), "tasks", "--json"}},
                          {"ps -eLo tid,state,wchan,comm", {"ps", "-eLo", "tid,state,wchan,comm"}}};
  auto times = milliseconds_of(commands);
  heading(fmt::format("A list of {} uninterruptible threads",
                      Json::parse(output_of(commands[1].second)).value("uninterruptible", 0)));
  for (const auto& [name, command] : commands)
    row(name, times[name].describe(0, " ms"), name.starts_with("tasks") ? "under 100 ms" : "");
}

void agreement() {
  const Scratch disk(kDiskFolder);
  write_file(disk / "data", std::string(256 << 20, 'x'));
  output_of({"sync", disk / "data"});
  compare_latencies(disk / "data", {"--rw=randread", "--bs=4k"});
  compare_latencies(disk / "data", {"--rw=randread", "--bs=256k", "--iodepth=16"});
  compare_latencies(disk / "data", {"--rw=randwrite", "--bs=64k", "--iodepth=4"});
  compare_statistics(disk / "data");
}

}  // namespace latescope::bench
