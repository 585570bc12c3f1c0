#include <gmock/gmock.h>

#include "capture/machine.h"
#include "capture/mounts.h"
#include "capture/selection.h"
#include "capture/statistics.h"

namespace latescope {
namespace {

ls_task listed(uint32_t tid, uint32_t process, uint32_t parent, std::string_view name) {
  ls_task task{.head = {.tid = tid}, .process = process, .parent_process = parent};
  task.visible_pid = process;
  task.visible_tid = tid;
  name.copy(task.name, LS_NAME_SIZE - 1);
  return task;
}

TEST(Mounts, ShowAFileWhereTheMostOfItsFileSystemIs) {
  const std::vector<Mount> mounts = parse_mounts(
      "20 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
      "21 20 8:2 /sub/deep /bound rw - xfs /dev/sda2 rw\n"
      "22 20 8:2 /sub /a\\040b rw master:2 shared:3 - xfs /dev/sda2 rw\n");
  EXPECT_EQ(locate(mounts, 8 << 20 | 1, "/etc/hosts"), "/etc/hosts");
  EXPECT_EQ(locate(mounts, 8 << 20 | 2, "/sub/deep/file"), "/a b/deep/file");
  EXPECT_EQ(locate(mounts, 8 << 20 | 2, "/sub/deep/file", "/bound"), "/bound/file");
  EXPECT_EQ(locate(mounts, 8 << 20 | 2, "/subway"), std::nullopt);
  EXPECT_EQ(nameless_file(mounts, 8 << 20 | 1, 12), "[inode 12 of /]");
  EXPECT_EQ(path_text({9, LS_PATH_ROOTED}, "file\0etc"), "/etc/file");
}

TEST(Statistics, AreReadFromTheKernelsColumns) {
  const std::map<std::string, std::string> files{
      {"stat", "cpu  9 9 9 9\ncpu3 1 2 3 4 5 6 7 8 9 10\nctxt 77\n"},
      {"diskstats", " 259 0 nvme0n1 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15\n"},
      {"net/dev", " face |bytes packets\n  eth0:11 2 3 4 5 6 7 8 19 10 11 12 13 14 15 16\n"},
      {"meminfo", "SwapCached: 5 kB\nCached:   3 kB\n"},
      {"pressure/io", "some avg10=0.00 avg60=0.00 avg300=0.00 total=41\n"}};
  std::map<std::string, uint64_t> values;
  for (const Reading& reading : read_statistics(
           [&](const char* name) { return files.contains(name) ? files.at(name) : ""; }))
    values[reading.device + ' ' + reading.name] = reading.value;
  using Value = std::pair<const std::string, uint64_t>;
  EXPECT_THAT(values, ::testing::IsSupersetOf<Value>({{"3 steal_ms", 80},
                                                      {" switches", 77},
                                                      {"nvme0n1 write_bytes", 7 * 512},
                                                      {"nvme0n1 busy_ms", 10},
                                                      {"eth0 received_bytes", 11},
                                                      {"eth0 sent_bytes", 19},
                                                      {" cached_bytes", 3072},
                                                      {"io some_us", 41}}));
}

TEST(CpuList, ReadsTheKernelsFormat) {
  EXPECT_EQ(parse_cpu_list("0-2,5").to_ulong(), 0b100111U);
  EXPECT_TRUE(parse_cpu_list("").none());
  EXPECT_TRUE(parse_cpu_list("(null)").none());
}

TEST(Selection, FindsProcessesByThreadIdOrLongName) {
  const std::vector tasks{listed(10, 10, 1, "a-very-long-program-name"),
                          listed(11, 10, 1, "worker"), listed(20, 20, 1, "latescope")};
  EXPECT_EQ(find_processes(tasks, {"11"}, 20)->at(0).process, 10U);
  EXPECT_EQ(find_processes(tasks, {"a-very-long-program-name", "10"}, 20)->size(), 1U);
  for (const char* absent : {"worker", "latescope", "12"}) {
    EXPECT_FALSE(find_processes(tasks, {absent}, 20)) << absent;
  }
}

TEST(Selection, TakesDescendantsButNotTheRecorder) {
  const std::vector tasks{listed(10, 10, 1, "shell"), listed(11, 11, 10, "child"),
                          listed(12, 12, 11, "grandchild"), listed(20, 20, 10, "latescope"),
                          listed(30, 30, 1, "stranger")};
  EXPECT_THAT(with_descendants(tasks, {10}, 20), ::testing::ElementsAre(10, 11, 12));
}

}  // namespace
}  // namespace latescope
