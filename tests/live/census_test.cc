// `cache`, `tasks` and `stats`, on the real kernel. They see the whole machine, and the tests look
// only at what is their own.
#include <fcntl.h>
#include <sys/mman.h>

#include <filesystem>
#include <random>
#include <thread>

#include "live/live.h"
#include "support/cgroup.h"

namespace latescope::testing {
namespace {

using Sizes = std::map<std::string, uint64_t>;

Json cache_report(const Words& arguments) {
  return Json::parse(output_of(Words{built("latescope"), "cache", "--json"} + arguments));
}

Sizes sizes_in(const Json& report) {
  Sizes sizes;
  for (const Json& file : report.at("files")) sizes[file.at("path")] = file.at("cached_bytes");
  return sizes;
}

Json file_in(const Json& report, const std::string& path) {
  for (const Json& file : report.at("files")) {
    if (file.at("path") == path) return file;
  }
  throw std::runtime_error(path + " is not listed");
}

class Cache : public OnDisk {
 protected:
  // Files of all sizes, of which seeded parts are in the cache.
  void plant_tree() {
    std::mt19937 random(5);
    for (int i = 0; i < 60; ++i) {
      const std::string folder = disk_ / fmt::format("d{}/e{}", i % 3, i % 5);
      std::filesystem::create_directories(folder);
      const std::string& path = paths_.emplace_back(fmt::format("{}/f{}", folder, i));
      const size_t size = 1 + random() % (size_t{2} << (10 + i % 13));
      write_file(path, std::string(size, 'x'));
      const Fd file = must(Fd::open(path, O_RDONLY));
      if (i % 4 == 0) continue;
      fsync(file.get());
      posix_fadvise(file.get(), i % 4 == 1 ? 0 : random() % size, random() % size,
                    POSIX_FADV_DONTNEED);
    }
  }

  Sizes by_fincore() const {
    Sizes sizes;
    const Json listing = Json::parse(output_of(Words{"fincore", "--json", "--bytes"} + paths_));
    for (const Json& file : listing.at("fincore")) {
      if (file.at("res") != 0) sizes[file.at("file")] = file.at("res");
    }
    return sizes;
  }

  // The machine may take pages at any time, so it is asked until it holds still.
  void expect_equal_to_fincore(const std::function<Json()>& census, const char* method) const {
    Sizes expected;
    Json report;
    await("a still cache", [&] {
      expected = by_fincore();
      report = census();
      return expected == by_fincore();
    });
    EXPECT_EQ(report.at("method"), method);
    EXPECT_FALSE(expected.empty());
    EXPECT_EQ(sizes_in(report), expected);
  }

  Outcome as_nobody(const Words& arguments) const {
    std::filesystem::copy_file(built("latescope"), scratch_ / "latescope",
                               std::filesystem::copy_options::skip_existing);
    return run(Words{scratch_ / "latescope"} + arguments, become_nobody);
  }

  Words paths_;
};

TEST_F(Cache, EqualsFincoreOnEachFile) {
  plant_tree();
  expect_equal_to_fincore([&] { return cache_report({disk_.path()}); }, "inodes");
  const Json report = cache_report({disk_.path()});
  EXPECT_EQ(report.at("directories").at(0).at("path"), disk_.path());
  EXPECT_EQ(report.at("directories").at(0).at("cached_bytes"), report.at("cached_bytes"));
  EXPECT_TRUE(
      std::ranges::is_sorted(report.at("files").get<std::vector<Json>>(), std::greater(),
                             [](const Json& file) { return file.value("cached_bytes", 0); }));
  EXPECT_EQ(cache_report({paths_[0]}).at("files").size(), 1U);
}

TEST_F(Cache, WithoutPrivilegeAsksEachFileAndAdmitsWhatItIsNotTold) {
  plant_tree();
  for (const std::string& path : paths_) ASSERT_EQ(chown(path.c_str(), kNobody, kNobody), 0);
  expect_equal_to_fincore(
      [&] {
        return Json::parse(as_nobody({"cache", "--json", disk_.path()}).out);
      },
      "files");

  const std::string foreign = disk_ / "foreign";
  write_file(foreign, "");
  std::filesystem::resize_file(foreign, 1 << 20);
  const Json report = Json::parse(as_nobody({"cache", "--json", foreign}).out);
  EXPECT_THAT(report.at("files"), IsEmpty());
  EXPECT_THAT(as_nobody({"cache"}).err, HasSubstr("give a PATH"));
  EXPECT_THAT(as_nobody({"cache", disk_ / "absent"}).err, HasSubstr("No such file"));
}

TEST_F(Cache, HasDirtyDeletedLinkedAndOddlyNamedFilesWithTheirCgroup) {
  if (!Cgroup::can_be_made("memory")) GTEST_SKIP() << "no memory cgroup can be made";
  const Cgroup group("memory");
  const Scratch elsewhere(kDiskFolder);
  const std::string odd = disk_ / "=a\"\n\x1b";
  run({"sh", "-c", R"(for name; do head -c 3M /dev/zero > "$name"; done)", "-", odd, disk_ / "gone",
       elsewhere / "linked"},
      [&] { group.add(getpid()); });
  const Fd held = must(Fd::open(disk_ / "gone", O_RDONLY));
  std::filesystem::remove(disk_ / "gone");
  std::filesystem::create_hard_link(elsewhere / "linked", disk_ / "link");

  const Json report = cache_report({disk_.path()});
  EXPECT_EQ(report.at("files").size(), 3U);
  EXPECT_TRUE(file_in(report, disk_ / "gone").at("deleted"));
  EXPECT_EQ(file_in(report, disk_ / "link").at("cached_bytes"), 3 << 20);
  EXPECT_THAT(file_in(report, odd).value("cgroup", ""), HasSubstr(group.name()));
  EXPECT_EQ(report.at("cgroups").at(0).at("cached_bytes"), 9 << 20);
  EXPECT_THAT(latescope({"cache", disk_.path()}).out, HasSubstr(R"(=a"\x0a\x1b)"));
  // A flusher may come by at any time.
  await("dirty pages", [&] {
    must(write_all(must(Fd::open(odd, O_WRONLY)).get(), std::string(3 << 20, 'y')));
    return file_in(cache_report({odd}), odd).at("dirty_bytes") == 3 << 20;
  });
  output_of({"sync", odd});
  EXPECT_EQ(file_in(cache_report({odd}), odd).at("dirty_bytes"), 0);
}

TEST_F(Cache, OfTheWholeMachineHasSharedMemoryAndOutlastsChurn) {
  const Fd memory(memfd_create("census-test", MFD_CLOEXEC));
  must(write_all(memory.get(), std::string(1 << 20, 'x')));
  write_file(disk_ / "steady", "x");
  const Process churn({"sh", "-c",
                       R"(cd "$0"; while :; do mkdir d; seq 200 | split -l1 - d/; rm -r d; done)",
                       disk_.path()});
  for (int i = 0; i < (in_guest() ? 2 : 20); ++i) {
    const Json report = cache_report({});
    EXPECT_EQ(file_in(report, "/memfd:census-test").at("cached_bytes"), 1 << 20);
    EXPECT_EQ(file_in(report, disk_ / "steady").at("cached_bytes"), 4096);
    EXPECT_GT(report.at("kernel_bytes"), 0);
  }
}

TEST_F(InGuest, CacheFindsFilesWhoseNamesTheKernelForgotAndThoseOfAnOverlay) {
  const Scratch disk(kDiskFolder);
  write_file(disk / "forgotten", std::string(1 << 20, 'x'));
  write_file("/proc/sys/vm/drop_caches", "2");
  EXPECT_THAT(dump(cache_report({})), HasSubstr(" of /var/tmp]"));
  EXPECT_EQ(sizes_in(cache_report({disk.path()})), (Sizes{{disk / "forgotten", 1 << 20}}));
  const Json whole = cache_report({});
  EXPECT_NEAR(whole.value("accounted_bytes", 0.0) / whole.value("kernel_bytes", 1.0), 1, 0.05);

  write_file("/overlaid", std::string(8192, 'x'));
  EXPECT_EQ(sizes_in(cache_report({"/overlaid"})), (Sizes{{"/overlaid", 8192}}));
}

class Tasks : public Live {
 protected:
  static std::vector<Json> threads_of(const Json& report, const Process& process) {
    std::vector<Json> own = report.at("tasks");
    std::erase_if(own, [&](const Json& task) { return task.at("pid") != process.pid(); });
    return own;
  }
};

TEST_F(Tasks, ListsUninterruptibleAndRunningThreadsWithTheirCallsAndStacks) {
  const Puppet stuck({caller(), "stuck", scratch_ / "fifo\n", "7"});
  const Process spinner({"sh", "-c", "echo ready; while :; do :; done"});
  spinner.await_text("ready");
  Json report;
  await("the threads to block", [&] {
    report = Json::parse(output_of({built("latescope"), "tasks", "--json"}));
    const std::vector<Json> own = threads_of(report, stuck);
    return own.size() == 7 && std::ranges::all_of(own, [](const Json& task) {
             return task.at("state") == "D" && !task.at("stack").empty();
           });
  });
  for (const Json& task : threads_of(report, stuck)) {
    EXPECT_EQ(task.at("comm"), "=stuck\x1b");
    EXPECT_THAT(task.value("syscall", ""), ::testing::AnyOf("write", "read"));
    EXPECT_EQ(task.at("path"), scratch_ / "fifo\n");
    EXPECT_THAT(task.at("stack").get<Words>(), Contains(HasSubstr("pipe_")));
    EXPECT_GE(report.at("groups").at(task.value("group", 0)).at("load"), 1);
  }
  EXPECT_GE(report.at("uninterruptible"), 7);
  EXPECT_EQ(threads_of(report, spinner).at(0).at("state"), "R");
  const std::string text = latescope({"tasks", "--top", "99"}).out;
  EXPECT_THAT(text, HasSubstr(R"(=stuck\x1b (pid )" + stuck.id()));
  EXPECT_THAT(text, Not(HasSubstr("\x1b")));

  const Json watch = Json::parse(latescope({"tasks", "--json", "-d", "1s", "-i", "10ms"}).out);
  EXPECT_GT(watch.at("samples"), 1);
  EXPECT_EQ(threads_of(watch, stuck).size(), 7U);
  EXPECT_EQ(threads_of(watch, stuck).at(0).at("samples"), watch.at("samples"));
}

using Stats = OnDisk;

// Ours begin just before the command, and end just after it.
TEST_F(Stats, CoverWhatTheKernelCountedAndLayIoToItsProcess) {
  const Words command{"--",    "dd",       "if=/dev/zero", "of=" + disk_ / "out",
                      "bs=1M", "count=32", "oflag=direct"};
  for (const char* detail : {"stats", "lean"}) {
    const Json report = Json::parse(output_of(Words{built("latescope"), "stats", "--json", "--save",
                                                    trace_, "--detail", detail, "-i", "50ms"} +
                                              command));
    const Json& average = report.at("average");
    const auto bytes = [&](const Json& row) {
      return row.value("write_bytes_per_s", 0.0) * average.value("duration_ns", 0.0) / kSecond;
    };
    double by_disks = 0;
    double by_dd = 0;
    for (const Json& disk : average.at("disks")) by_disks += bytes(disk);
    for (const Json& process : average.at("processes"))
      by_dd += process.at("comm") == "dd" ? bytes(process) : 0;
    EXPECT_GE(by_disks, 0.999 * (32 << 20)) << detail;
    EXPECT_NEAR(by_dd + lost("io") * (1 << 19), 32 << 20, (2 + lost("io")) * (1 << 20)) << detail;
    EXPECT_GT(average.at("memory").at("total_bytes"), average.at("memory").at("available_bytes"));
    EXPECT_EQ(Json::parse(latescope({"stats", "--json", trace_}).out), report);
  }
}

TEST_F(Stats, DoNotLayAChildsIoToItsParent) {
  const Json report =
      Json::parse(output_of({built("latescope"), "stats", "--json", "-i", "1h", "--", "sh", "-c",
                             R"(head -c 8M /dev/zero > "$0"; echo $$ > "$0.pid")", disk_ / "out"}));
  const auto processes = report.at("average").at("processes").get<std::vector<Json>>();
  const auto busiest = std::ranges::max(processes, {}, [&](const Json& process) {
    return process.at("pid") == std::stoi(read_setting(disk_ / "out.pid"))
               ? process.value("write_bytes_per_s", 0.0)
               : 0;
  });
  EXPECT_EQ(busiest.at("comm"), "children of sh");
}

TEST_F(Stats, ArePrintedLiveWithoutPrivilege) {
  std::filesystem::copy_file(built("latescope"), scratch_ / "latescope");
  Process stats({scratch_ / "latescope", "stats", "-i", "100ms"}, become_nobody);
  stats.await_text("available");
  stats.signal(SIGINT);
  const Outcome outcome = stats.wait();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("On average over"));
}

}  // namespace
}  // namespace latescope::testing
