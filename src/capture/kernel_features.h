// Which tracepoints this kernel has, read from its BTF and never from its version.
#pragma once

#include <bpf/btf.h>

#include <set>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace latescope {

class KernelFeatures {
 public:
  static Result<KernelFeatures> read();

  bool has_tracepoint(std::string_view name) const { return tracepoints_.contains(name); }
  // The csd tracepoints name the sender and purpose of every cross-CPU call.
  bool traces_calls() const {
    return has_tracepoint("csd_queue_cpu") && has_tracepoint("csd_function_entry");
  }
  // The BTF id of a kernel function; negative if it has none.
  int function_id(const char* name) const;

 private:
  Handle<btf, btf__free> btf_;
  std::set<std::string_view> tracepoints_;
};

}  // namespace latescope
