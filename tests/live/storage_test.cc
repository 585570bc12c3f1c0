// Disks and the page cache in a trace, on the real kernel.
#include <filesystem>

#include "live/live.h"
#include "support/cgroup.h"

namespace latescope::testing {
namespace {

using ::testing::AllOf;

class Storage : public OnDisk {
 protected:
  // A wait or a turn of that thread, whose verdict is the disk.
  static std::vector<Json> disk_findings(const Json& explanation, const std::string& comm) {
    std::vector<Json> found;
    for (const Json& finding : explanation.at("findings")) {
      if (finding.at("subject").at("comm") == comm &&
          finding.at("causes").at(0).at("kind") == "disk")
        found.push_back(finding);
    }
    return found;
  }

  std::vector<Json> events_of(const std::string& type, const std::string& file) const {
    std::vector<Json> list = events(type);
    std::erase_if(list, [&](const Json& event) { return event.at("file") != file; });
    return list;
  }
};

// A reader and a batch writer under one memory limit.
class SharedCache : public Storage {
 protected:
  void SetUp() override {
    Storage::SetUp();
    if (IsSkipped()) return;
    if (!Cgroup::can_be_made("memory")) GTEST_SKIP() << "no memory cgroup can be made";
    shared_.emplace("memory").limit_memory(96 << 20);
  }

  std::unique_ptr<Process> start(const std::string& role, const Cgroup& group) const {
    return std::make_unique<Process>(
        Words{built("examples/storage"), "--only", role, disk_.path(), "200"},
        [&] { group.add(getpid()); });
  }

  uint64_t cached(const std::string& name) const {
    return std::stoull("0" + run({"fincore", "-nbro", "RES", disk_ / name}).out);
  }

  // The reader goes on until it has waited for the disk many times.
  static void await_misses(const Process& reader) {
    const auto bytes_read = [&] {
      const std::string io = must(read_file("/proc/" + reader.id() + "/io"));
      return std::stoull(io.substr(io.find("read_bytes: ") + 12));
    };
    const uint64_t before = bytes_read();
    await("misses", [&] { return bytes_read() > before + (in_guest() ? 60 : 400) * 4096; });
  }

  void expect_the_whole_story() const {
    std::vector<Json> found = disk_findings(explain({"--over", "2ms"}), "lookup");
    std::erase_if(found, [](const Json& finding) {
      const Json& culprit = finding.at("causes").at(0).at("culprit");
      return culprit.is_null() || culprit.at("comm") != "batch";
    });
    ASSERT_EQ(found.size(), 1U) << dump(explain());
    const Json& cause = found[0].at("causes").at(0);
    EXPECT_THAT(
        found[0].value("summary", ""),
        AllOf(HasSubstr("in pread64"), HasSubstr(disk_ / "lookup.index missed the page cache"),
              HasSubstr("batch was filling that cache with " + disk_ / "batch.out (inferred)")));
    EXPECT_TRUE(cause.at("inferred"));
    EXPECT_EQ(cause.at("io").at("miss"), "evicted");
    EXPECT_EQ(cause.at("io").at("evicted_before_recording"), false);
    EXPECT_THAT(cause.at("io").value("cgroup", ""), HasSubstr(shared_->name()));
    // The worst of all may have been a pause of the host's.
    EXPECT_THAT(latescope({"syscalls", "--json", trace_, "-e", "pread64"}).out,
                HasSubstr("batch's writeback of " + disk_ / "batch.out"));
  }

  std::optional<Cgroup> shared_;
};

TEST_F(SharedCache, TheWriterEvictsAndThenIsAheadOfTheReader) {
  const auto reader = start("lookup", *shared_);
  reader->await_text("ready");
  Recorder recorder(trace_, {"-p", reader->id(), "--detail", "full"});
  const auto writer = start("batch", *shared_);
  await_misses(*reader);
  recorder.stop();
  expect_the_whole_story();

  const Json flows =
      Json::parse(latescope({"cache", "--json", disk_.path(), "--trace", trace_}).out);
  EXPECT_EQ(flows.at("processes").at(0).at("comm"), "batch");
  EXPECT_EQ(flows.at("files").at(0).at("path"), disk_ / "batch.out");
  const Json& victim = flows.at("processes").at(1);
  EXPECT_EQ(victim.at("pid"), reader->pid());
  EXPECT_GT(victim.at("evicted_bytes"), 0);
  EXPECT_GT(victim.at("refaulted_bytes"), victim.at("missed_bytes"));
}

TEST_F(SharedCache, TheWriterIsNamedForAnEvictionBeforeTheRecording) {
  const auto reader = start("lookup", *shared_);
  reader->await_text("ready");
  reader->signal(SIGSTOP);
  const auto writer = start("batch", *shared_);
  await("the eviction", [&] { return cached("lookup.index") < (1 << 20); });
  Recorder recorder(trace_, {"-p", reader->id(), "--detail", "full"});
  reader->signal(SIGCONT);
  await_misses(*reader);
  recorder.stop();
  const std::string calls =
      latescope({"syscalls", trace_, "-e", "pread64", "--json", "--over", "1us"}).out;
  EXPECT_THAT(calls, HasSubstr("evicted before the recording as batch was filling that cache"));
}

TEST_F(SharedCache, WithTheWriterLimitedThereIsNoFinding) {
  const Cgroup own("memory");
  own.limit_memory(48 << 20);
  const auto reader = start("lookup", *shared_);
  reader->await_text("ready");
  Recorder recorder(trace_, {"-p", reader->id()});
  const auto writer = start("batch", own);
  await("the writer", [&] {
    std::error_code absent;
    const auto size = std::filesystem::file_size(disk_ / "batch.out", absent);
    return !absent && size >= (in_guest() ? 128U : 256U) << 20;
  });
  recorder.stop();
  EXPECT_GT(count("cache", "change=evicted file=\"" + disk_ / "batch.out"), 0U);
  EXPECT_THAT(dump(Json(disk_findings(explain(), "lookup"))), Not(HasSubstr("was filling")));
}

TEST_F(Storage, DeviceLatenciesAgreeWithFio) {
  const std::string file = disk_ / "data";
  write_file(file, std::string(8 << 20, 'x'));
  output_of({"sync", file});
  record({"--", "fio", "--name=reads", "--filename=" + file, "--rw=randread",
          "--bssplit=4k/50:256k/50", "--direct=1", "--io_size=16m", "--thread", "--invalidate=0",
          "--output-format=json", "--output=" + scratch_ / "fio"});
  const Json theirs = Json::parse(must(read_file(scratch_ / "fio"))).at("jobs").at(0).at("read");
  uint64_t bytes = 0;
  Nanos longest = 0;
  std::vector<Nanos> latencies;
  for (const Json& request : events_of("block", file)) {
    EXPECT_EQ(request.at("operation"), "direct_read");
    EXPECT_EQ(request.at("comm"), "fio");
    bytes += request.at("bytes").get<uint64_t>();
    latencies.push_back(request.at("queue_ns").get<Nanos>() + request.at("device_ns").get<Nanos>());
    longest = std::max(longest, latencies.back());
  }
  // Some hosts run no tracing program over their own services, and a request may end there.
  EXPECT_NEAR(bytes, theirs.value("io_bytes", 0.0),
              (lost("io") + (in_guest() ? 0 : 4)) * (256 << 10));
  // Each lies within a call that fio timed. The benchmarks say how closely.
  EXPECT_GT(std::ranges::min(latencies), 0);
  EXPECT_LE(longest, theirs.at("lat_ns").at("max").get<Nanos>() * 101 / 100);
}

TEST_F(Storage, WritebackIsLaidToWhoDirtiedTheFile) {
  const std::string file = disk_ / "odd \xff\n";
  record({"--", "sh", "-c", R"(head -c 4M /dev/zero > "$0" && sync "$0" && sleep 0.2)", file});
  uint64_t written = 0;
  for (const Json& request : events_of("block", disk_ / "odd \ufffd\n")) {
    EXPECT_EQ(request.at("comm"), "head");
    written += request.at("bytes").get<uint64_t>();
  }
  EXPECT_TRUE(written == 4 << 20 || lost("io") != 0) << written;
  const Json flow =
      Json::parse(latescope({"cache", "--json", disk_.path(), "--trace", trace_}).out);
  EXPECT_TRUE((flow.at("written_bytes") == 4 << 20 && flow.at("dirtied_bytes") == 4 << 20) ||
              lost("io") != 0)
      << flow;
}

TEST_F(Storage, ADroppedFileNamesWhoDroppedItAndAColdOneNobody) {
  for (const char* name : {"dropped", "cold"}) write_file(disk_ / name, std::string(12 << 20, 'x'));
  output_of({"sync", disk_ / "dropped", disk_ / "cold"});
  output_of({"dd", "if=" + disk_ / "cold", "iflag=nocache", "count=0"});
  record(
      {"--detail", "full", "--", "sh", "-c",
       R"(cd "$0"; dd if=dropped iflag=nocache count=0; cat dropped cold > /dev/null; sleep 0.2)",
       disk_.path()});
  const Json report = Json::parse(latescope({"syscalls", "--json", trace_, "--over", "1us"}).out);
  std::set<std::string> stories;
  for (const Json& call : report.at("slow")) {
    for (const Json& cause : call.at("causes")) {
      if (!cause.at("io").is_null()) stories.insert(cause.at("io").value("summary", ""));
    }
  }
  EXPECT_THAT(stories,
              Contains(HasSubstr(
                  disk_ / "dropped missed the page cache, having been dropped from it by dd")));
  EXPECT_THAT(stories, Contains(HasSubstr(disk_ / "cold missed the page cache")));
  EXPECT_THAT(stories, Not(Contains(HasSubstr("cold missed the page cache, having"))));
}

TEST_F(InGuest, DirtyThrottlingAndTheFlushersWorkAreLaidToTheWriter) {
  const Scratch disk(kDiskFolder);
  const std::string before = read_setting("/proc/sys/vm/dirty_ratio");
  write_file("/proc/sys/vm/dirty_bytes", "1000000");
  // An emulated writer may be slower than the disk.
  ASSERT_TRUE(Cgroup::can_be_made("memory") && Cgroup::can_be_made("io"));
  const Cgroup group("io");
  write_file("/sys/fs/cgroup/" + group.name() + "/io.max",
             read_setting("/sys/block/vda/dev") + " wbps=4000000");
  record({"--detail", "full", "--", "sh", "-c",
          R"(echo $$ > "$0"; exec dd if=/dev/zero of="$1" bs=1M count=8)",
          "/sys/fs/cgroup/" + group.name() + "/cgroup.procs", disk / "big"});
  write_file("/proc/sys/vm/dirty_ratio", before);
  EXPECT_THAT(
      latescope({"syscalls", "--json", trace_}).out,
      HasSubstr("writing to " +
                disk / "big was throttled, for too many dirty pages, most of them its own"));
  const std::vector<Json> requests = events("block", "dd");
  EXPECT_GT(std::ranges::count(requests, "writeback",
                               [](const Json& one) { return one.value("operation", ""); }),
            0);
  for (const Json& request : events("block"))
    EXPECT_TRUE(request.at("file") != disk / "big" || request.at("comm") == "dd") << request;
}

}  // namespace
}  // namespace latescope::testing
