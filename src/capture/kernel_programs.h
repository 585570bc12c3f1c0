// Loads and attaches the kernel programs. Descriptors alone hold them: nothing is pinned, so the
// kernel removes it all however this process ends.
#pragma once

#include <bpf/libbpf.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "abi/kernel_rings.h"
#include "base/fd.h"
#include "capture/machine.h"
#include "capture/perf_event.h"
#include "trace/event.h"

namespace latescope {

enum class Detail { kSamples, kLean, kFull };
constexpr auto kDetailNames = std::to_array<std::string_view>({"samples", "lean", "full"});

struct KernelOptions {
  Detail detail = Detail::kLean;
  bool all_subjects = false;
  size_t ring_bytes = 0;     // Of each CPU's main ring; 0 chooses by the number of CPUs.
  bool dense_waits = false;  // Copy the user stacks of more waits.
  uint64_t frequency = 0;    // Of the samples that the rings must hold.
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

  // Without a compiler's suffix such as ".isra.0" or ".cold"; empty if no function is there.
  std::string function_at(uint64_t address) const;

  // From the root of its tree; empty if it is gone.
  std::string path_of(ls_cgroup cgroup) const;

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
  // Returns the program's result, or 0 if it could not run.
  template <class Argument>
  uint32_t run(const char* program, const Argument& argument) const;
  template <class Record>
  Result<std::vector<Record>> list(const char* program) const;

  Handle<bpf_object, bpf_object__close> object_;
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
