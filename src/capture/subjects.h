// The subjects' threads that are alive, and the CPUs that they are pinned to.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <vector>

#include "abi/kernel_rings.h"
#include "capture/machine.h"

namespace latescope {

class Subjects {
 public:
  struct Thread {
    uint32_t tid = 0;  // The kernel's.
    uint32_t visible_tid = 0;
    uint64_t birth = 0;
    bool gone = false;  // Kept for one more survey, while its last markers are read.
    CpuSet pinned_to;
    int64_t weight = 0;  // What it adds to each CPU of pinned_to.
  };

  // `candidates` are the CPUs that the recorder may run on.
  explicit Subjects(const CpuSet& candidates);

  void add(const ls_task& task);
  // By the id that the thread knows itself by; a namespace of 0 means the recorder's.
  const Thread* find(uint32_t pid_namespace, uint32_t own_tid) const;

  // Looks again at the new threads and some old ones. Threads pin themselves at any time.
  void survey();
  // The candidates that no subject is pinned to; failing that, those where we harm least.
  CpuSet best_cpus() const;

 private:
  using Key = std::pair<uint32_t, uint32_t>;

  void weigh(const Thread& thread, int sign);

  CpuSet candidates_;
  absl::flat_hash_map<Key, Thread> threads_;
  std::deque<Key> to_survey_;
  size_t new_threads_ = 0;
  uint32_t own_namespace_ = 0;
  std::vector<int64_t> weights_;
};

// The CPUs that this process may use, less the isolated ones if any others remain.
CpuSet recorder_candidates();
void run_on(const CpuSet& cpus);

}  // namespace latescope
