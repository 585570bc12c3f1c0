#include <gmock/gmock.h>

#include "capture/machine.h"
#include "capture/selection.h"

namespace latescope {
namespace {

ls_task listed(uint32_t tid, uint32_t process, uint32_t parent, std::string_view name) {
  ls_task task{.head = {.tid = tid}, .process = process, .parent_process = parent};
  task.visible_pid = process;
  task.visible_tid = tid;
  name.copy(task.name, LS_NAME_SIZE - 1);
  return task;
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
