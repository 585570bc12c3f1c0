#include "corpus/scenarios.h"

#include "support/cgroup.h"
#include "support/process.h"

namespace latescope::corpus {

std::string Scenario::obstacle() const {
  if (needs == Needs::kRealTimes && testing::in_guest()) return "the guest's times are noise";
  if (needs == Needs::kGuest && !testing::in_guest())
    return "it changes the whole machine, so it runs in the guest";
  if ((needs == Needs::kDisk || needs == Needs::kMemoryCgroup) &&
      !testing::is_on_disk(std::filesystem::temp_directory_path()))
    return "the temporary folder is not on a disk";
  if (needs == Needs::kCpuCgroup && !testing::Cgroup::can_be_made("cpu"))
    return "no CPU cgroup can be made";
  if (needs == Needs::kMemoryCgroup && !testing::Cgroup::can_be_made("memory"))
    return "no memory cgroup can be made";
  return "";
}

const std::vector<Scenario>& scenarios() {
  static const std::vector<Scenario> all = [] {
    std::vector<Scenario> list;
    for (const auto& family : {cpu_faults(), interrupt_faults(), limit_faults(), lock_faults(),
                               message_faults(), healthy_controls()}) {
      list.insert(list.end(), family.begin(), family.end());
    }
    return list;
  }();
  return all;
}

}  // namespace latescope::corpus
