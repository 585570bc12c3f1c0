#include "capture/selection.h"

#include <absl/strings/numbers.h>

#include <cstring>
#include <map>

namespace latescope {

Result<std::vector<ls_task>> find_processes(const std::vector<ls_task>& tasks,
                                            const std::vector<std::string>& wanted,
                                            uint32_t own_pid) {
  std::set<uint32_t> processes;
  for (const std::string& word : wanted) {
    uint32_t id = 0;
    const bool by_id = absl::SimpleAtoi(word, &id);
    const std::string name = word.substr(0, LS_NAME_SIZE - 1);  // The kernel keeps no more.
    bool found = false;
    for (const ls_task& task : tasks) {
      const bool matches = by_id ? task.visible_tid == id
                                 : task.head.tid == task.process &&
                                       strncmp(task.name, name.c_str(), LS_NAME_SIZE) == 0;
      if (!matches || task.visible_pid == own_pid) continue;
      if ((task.head.small & LS_TASK_KERNEL) != 0) {
        return fail("{} is a kernel thread, which can be a culprit but not a subject", word);
      }
      found = true;
      processes.insert(task.process);
    }
    if (!found) return fail("there is no process {} '{}'", by_id ? "with the id" : "named", word);
  }
  std::vector<ls_task> main_threads;
  for (const ls_task& task : tasks) {
    if (processes.contains(task.head.tid)) main_threads.push_back(task);
  }
  return main_threads;
}

std::set<uint32_t> with_descendants(const std::vector<ls_task>& tasks, std::set<uint32_t> processes,
                                    uint32_t own_pid) {
  std::multimap<uint32_t, uint32_t> children;
  for (const ls_task& task : tasks) {
    if (task.head.tid == task.process && task.visible_pid != own_pid) {
      children.emplace(task.parent_process, task.process);
    }
  }
  for (std::vector<uint32_t> pending(processes.begin(), processes.end()); !pending.empty();) {
    const auto [first, last] = children.equal_range(pending.back());
    pending.pop_back();
    for (auto child = first; child != last; ++child) {
      if (processes.insert(child->second).second) pending.push_back(child->second);
    }
  }
  return processes;
}

}  // namespace latescope
