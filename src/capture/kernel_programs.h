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
#include "trace/event.h"

namespace latescope {

enum class Detail { kLean, kFull };

struct KernelOptions {
  Detail detail = Detail::kLean;
  bool all_subjects = false;
  size_t ring_bytes = 0;  // Of each CPU's main ring; 0 chooses by the number of CPUs.
};

class KernelPrograms {
 public:
  static Result<std::unique_ptr<KernelPrograms>> load(const KernelOptions& options);

  Result<> attach();
  void detach();
  // Empty if the ends of page faults are recorded; otherwise why not.
  const std::string& fault_end_refusal() const { return fault_end_refusal_; }

  // Every task in this PID namespace, now.
  Result<std::vector<ls_task>> list_tasks() const;

  // How often the kernel has skipped a program because it was already running, since last asked.
  std::vector<std::pair<LossKind, uint64_t>> take_skipped_runs();

  const ls_options& options() const { return options_; }
  ls_globals& globals() const { return *globals_.at<ls_globals>(); }
  size_t cpu_count() const { return cpu_count_; }
  ls_cpu& cpu(size_t index) const { return *cpus_.at<ls_cpu>(index * cpu_bytes_); }
  int announcements_fd() const;

 private:
  struct Attached {
    bpf_program* program;
    uint64_t skipped = 0;
  };

  Result<> lay_out_rings(const KernelOptions& options);
  Result<> attach_fault_end(bpf_program* program);

  Handle<bpf_object, bpf_object__close> object_;
  ls_options options_{};
  size_t cpu_count_ = 0;
  size_t cpu_bytes_ = 0;
  Mapping cpus_;
  Mapping globals_;
  std::vector<Attached> attached_;
  std::vector<Handle<bpf_link, bpf_link__destroy>> links_;
  std::vector<Fd> fault_counters_;
  std::string fault_end_refusal_;
};

}  // namespace latescope
