#include "analysis/load.h"

#include <algorithm>

namespace latescope {

void Load::add(TaskCensus& census) {
  ++censuses_;
  for (BusyTask& task : census.tasks) {
    const auto [place, is_new] = by_place_.try_emplace(
        {task.is_blocked, task.is_on_cpu, task.stack, task.call}, groups_.size());
    if (is_new) groups_.emplace_back();
    LoadGroup& group = groups_[place->second];
    const auto [thread, is_first] =
        by_thread_.try_emplace({place->second, task.tid}, group.members.size());
    if (is_first) group.members.emplace_back();
    LoadGroup::Member& member = group.members[thread->second];
    member.task = std::move(task);
    ++member.samples;
    ++group.samples;
  }
  census.tasks.clear();
}

std::vector<LoadGroup> Load::arrange() && {
  for (LoadGroup& group : groups_) {
    if (censuses_ > 1)
      std::ranges::stable_sort(group.members, std::greater(), &LoadGroup::Member::samples);
  }
  std::ranges::stable_sort(groups_, std::greater(), &LoadGroup::samples);
  return std::move(groups_);
}

}  // namespace latescope
