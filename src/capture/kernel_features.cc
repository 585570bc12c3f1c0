#include "capture/kernel_features.h"

namespace latescope {
namespace {

constexpr const char* kKernelTypes = "/sys/kernel/btf/vmlinux";

}  // namespace

Result<KernelFeatures> KernelFeatures::read() {
  KernelFeatures features;
  features.btf_.reset(btf__parse_raw(kKernelTypes));
  const btf* types = features.btf_.get();
  if (types == nullptr) {
    return fail_errno(
        "recording needs a kernel built with CONFIG_DEBUG_INFO_BTF, and /sys mounted; "
        "cannot read {}",
        kKernelTypes);
  }
  constexpr std::string_view kPrefix = "btf_trace_";
  for (uint32_t id = 1; id < btf__type_cnt(types); ++id) {
    const btf_type* type = btf__type_by_id(types, id);
    if (!btf_is_typedef(type)) continue;
    const std::string_view name = btf__name_by_offset(types, type->name_off);
    if (name.starts_with(kPrefix)) features.tracepoints_.insert(name.substr(kPrefix.size()));
  }
  return features;
}

}  // namespace latescope
