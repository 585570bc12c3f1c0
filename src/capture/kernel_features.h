// Which tracepoints this kernel has, read from its BTF and never from its version.
#pragma once

#include <bpf/btf.h>

#include <set>
#include <string>
#include <string_view>

#include "abi/kernel_rings.h"
#include "base/fd.h"
#include "capture/machine.h"

namespace latescope {

class KernelFeatures {
 public:
  static Result<KernelFeatures> read();

  bool has_tracepoint(std::string_view name) const { return tracepoints_.contains(name); }
  // The csd tracepoints name the sender and purpose of every cross-CPU call.
  bool traces_calls() const {
    return has_tracepoint("csd_queue_cpu") && has_tracepoint("csd_function_entry");
  }
  ls_user_stacks way_to_user_stacks() const {
    if (!kernel_is_real_time() && has_tracepoint("irq_work_entry")) return LS_USER_STACKS_BY_IPI;
    return has_tracepoint("sched_exit_tp") ? LS_USER_STACKS_BY_HOOK : LS_USER_STACKS_OFF;
  }
  // The BTF id of a kernel function; negative if it has none.
  int function_id(const char* name) const {
    return btf__find_by_name_kind(btf_.get(), name, BTF_KIND_FUNC);
  }
  int struct_id(const char* name) const {
    return btf__find_by_name_kind(btf_.get(), name, BTF_KIND_STRUCT);
  }
  const btf& types() const { return *btf_; }

 private:
  Handle<btf, btf__free> btf_;
  std::set<std::string_view> tracepoints_;
};

}  // namespace latescope
