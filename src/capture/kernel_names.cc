#include "capture/kernel_names.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/text.h"
#include "capture/call_details.h"

namespace latescope {
namespace {

constexpr size_t kMostFiles = 1 << 18;

// The tracer's own frames, at the top of a stack taken inside a program.
bool is_tracing_frame(std::string_view name) {
  return name.empty() || name.starts_with("bpf_") || name.starts_with("__bpf_") ||
         name.starts_with("__traceiter_") || name.starts_with("trace_");
}

}  // namespace

KernelNames::KernelNames(TraceWriter& writer, const BpfObject& programs)
    : writer_(writer), programs_(programs), syscalls_(LS_NO_SYSCALL + 1) {
  syscalls_[LS_NO_SYSCALL].known = true;
  for (const std::string_view name : kSoftirqNames) softirqs_.push_back(writer_.intern(name));
}

KernelNames::Syscall KernelNames::look_up_syscall(uint16_t code) {
  const bool compat = (code & LS_COMPAT_SYSCALL) != 0;
  const std::string name = syscall_name(code);
  signatures_[code] = signature_of(name);
  // Any other first argument may be data, which a trace never holds.
  const bool names_object =
      !compat && is_one_of(name, {"futex", "read", "readv", "pread64", "write", "writev",
                                  "pwrite64", "recvfrom", "recvmsg", "sendto", "sendmsg", "accept",
                                  "accept4", "connect", "fsync", "fdatasync", "flock", "fcntl"});
  return {writer_.intern(name), true, names_object};
}

KernelNames::Interrupt KernelNames::interrupt(ls_irq_kind kind, uint64_t source) {
  const auto [entry, is_new] = interrupts_.try_emplace({kind, source});
  if (is_new) entry->second = look_up_interrupt(kind, source);
  return entry->second;
}

KernelNames::Interrupt KernelNames::look_up_interrupt(ls_irq_kind kind, uint64_t source) {
  std::string name;
  if (kind == LS_IRQ_DEVICE) {
    const std::string actions = read_setting(fmt::format("/sys/kernel/irq/{}/actions", source));
    name = actions.empty() ? fmt::format("irq {}", source)
                           : fmt::format("{} (irq {})", actions, source);
  } else if (source != 0) {
    name = programs_.function_at(source);
    // The address must stay out of the trace, but sends are matched to interrupts by name.
    if (name.empty()) name = fmt::format("function {}", interrupts_.size());
    if (is_one_of(name, {"flush_tlb_func", "do_kernel_range_flush", "do_flush_tlb_all"})) {
      kind = LS_IRQ_SHOOTDOWN;
    }
  }
  return {writer_.intern(name), kind};
}

StringId KernelNames::cgroup(const ls_cgroup& cgroup) {
  const auto [entry, is_new] = cgroups_.try_emplace({cgroup.node, cgroup.id});
  if (is_new) entry->second = writer_.intern(programs_.path_of(cgroup));
  return entry->second;
}

StringId KernelNames::disk(uint32_t device) {
  const auto [entry, is_new] = disks_.try_emplace(device);
  if (is_new) entry->second = writer_.intern(device_name(device));
  return entry->second;
}

StringId KernelNames::file(const ls_inode& inode) {
  if (inode.address == 0) return {};
  if (files_.size() == kMostFiles) files_.clear();
  const auto [entry, is_new] = files_.try_emplace({inode.address, inode.number, inode.generation});
  if (entry->second.is_named) return entry->second.name;
  // The kernel may have forgotten its name, and learns it again when the file is opened.
  const ls_answer* found = programs_.look_up(inode);
  const bool is_named = found != nullptr && (found->path.size != 0 || S_ISBLK(found->mode));
  if (is_new || is_named) entry->second = {writer_.intern(file_text(inode, found)), is_named};
  return entry->second.name;
}

std::string KernelNames::file_text(const ls_inode& inode, const ls_answer* found) {
  if (found != nullptr && S_ISBLK(found->mode)) return "[file system metadata]";
  const bool is_known = std::ranges::count(mounts_, inode.device, &Mount::device) != 0;
  if (now() - mounts_read_at_ > (is_known ? 10 * kSecond : kSecond / 10)) {
    mounts_ = own_mounts();
    mounts_read_at_ = now();
  }
  if (found == nullptr || found->path.size == 0)
    return nameless_file(mounts_, inode.device, inode.number);
  return place_of(mounts_, inode.device, path_text(found->path, found->text)) +
         ((found->path.flags & LS_PATH_DELETED) != 0 ? " (deleted)" : "");
}

KernelNames::Code KernelNames::code_at(uint64_t address) {
  const auto [entry, is_new] = code_.try_emplace(address);
  if (is_new) {
    const std::string name = programs_.function_at(address);
    entry->second = {writer_.intern(Origin::kKernel, name), is_tracing_frame(name)};
  }
  return entry->second;
}

StackId KernelNames::intern(std::span<const __u64> return_addresses, std::vector<PlaceId> places,
                            bool is_cut) {
  // A return address is past its call, and after a last instruction that is the next function.
  for (const uint64_t address : return_addresses) places.push_back(code_at(address - 1).place);
  if (is_cut) places.push_back(writer_.intern(Origin::kNote, kCutFrame));
  return writer_.intern(places);
}

StackId KernelNames::stack(std::span<const __u64> return_addresses) {
  const auto first = std::ranges::find_if(
      return_addresses, [&](uint64_t address) { return !code_at(address - 1).is_tracing; });
  return intern({first, return_addresses.end()}, {}, return_addresses.size() == LS_STACK_DEPTH);
}

StackId KernelNames::sampled_stack(std::span<const __u64> addresses) {
  if (addresses.empty()) return {};
  return intern(addresses.subspan(1), {code_at(addresses.front()).place},
                addresses.size() == LS_SAMPLE_DEPTH);
}

}  // namespace latescope
