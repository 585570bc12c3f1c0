// Loads and attaches the recorder's kernel programs.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "abi/kernel_rings.h"
#include "base/fd.h"
#include "capture/bpf_object.h"
#include "capture/machine.h"
#include "capture/perf_event.h"
#include "trace/event.h"
#include "trace/syscalls.h"

namespace latescope {

// With kStats there are no kernel programs.
enum class Detail { kStats, kSamples, kLean, kFull };
constexpr auto kDetailNames = std::to_array<std::string_view>({"stats", "samples", "lean", "full"});

struct KernelOptions {
  Detail detail = Detail::kLean;
  bool all_subjects = false;
  size_t ring_bytes = 0;     // Of each CPU's main ring; 0 chooses by the number of CPUs.
  bool dense_waits = false;  // Copy the user stacks of more waits.
  uint64_t frequency = 0;    // Of CPU samples; 0 for none.

  // For Detail::kFull.
  CallFilter calls = {};
  Nanos slow_call = kMillisecond;  // One that takes this long is recorded in detail.
  bool call_stacks = true;
};

struct Sampling {
  uint64_t frequency = 0;  // 0 for none.
  CpuSet cpus = {};
  double nanos_per_cycle = 1;
};

class KernelPrograms {
 public:
  static Result<std::unique_ptr<KernelPrograms>> load(const KernelOptions& options);

  Result<> attach();
  // These two hold for the CPUs that are now online, and may be called again.
  Result<> count_fault_ends();
  // Returns the name of the clock used.
  Result<std::string> sample(const Sampling& sampling);
  // See `bells` in bpf/user_stacks.h.
  void set_bell(int cpu, const Fd& event) const;
  void detach();

  const BpfObject& object() const { return object_; }

  // Every task in this PID namespace, now.
  Result<std::vector<ls_task>> list_tasks() const;
  // Those that are blocked. None with Detail::kSamples.
  Result<std::vector<ls_waiting>> list_waits() const;

  // How often the kernel has skipped a program because it was already running, since last asked.
  std::vector<std::pair<LossKind, uint64_t>> take_skipped_runs();

  Detail detail() const { return detail_; }
  const ls_options& options() const { return options_; }
  ls_globals& globals() const { return *globals_.at<ls_globals>(); }
  // An enum ls_role for each thread group.
  std::span<uint8_t> roles() const { return {roles_.at<uint8_t>(), LS_PID_LIMIT}; }
  size_t cpu_count() const { return cpu_count_; }
  ls_cpu& cpu(size_t index) const { return *cpus_.at<ls_cpu>(index * cpu_bytes_); }
  int announcements_fd() const;

 private:
  struct Attached {
    bpf_program* program;
    uint64_t skipped = 0;
  };

  Result<> lay_out_rings(const KernelOptions& options);
  Result<Fd> attach_to_counter(const char* program, const perf_event_attr& attributes,
                               int cpu) const;
  template <class Record>
  Result<std::vector<Record>> list(const char* program) const;

  BpfObject object_;
  Detail detail_{};
  ls_options options_{};
  size_t cpu_count_ = 0;
  size_t cpu_bytes_ = 0;
  Mapping cpus_;
  Mapping globals_;
  Mapping roles_;
  std::vector<Attached> attached_;
  std::vector<Handle<bpf_link, bpf_link__destroy>> links_;
  std::vector<Fd> fault_counters_;
  std::vector<Fd> sample_counters_;
};

}  // namespace latescope
