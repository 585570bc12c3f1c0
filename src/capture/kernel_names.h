// Turns the kernel's numbers and addresses into a trace's strings and stacks, so that the trace
// reads the same on any machine.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <span>
#include <vector>

#include "capture/bpf_object.h"
#include "capture/mounts.h"
#include "trace/writer.h"

namespace latescope {

class KernelNames {
 public:
  KernelNames(TraceWriter& writer, const BpfObject& programs);

  struct Syscall {
    StringId name{};
    bool known = false;
    bool names_object = false;  // Its first argument is a descriptor or a futex.
  };
  Syscall syscall(uint16_t code) {
    if (!syscalls_[code].known) [[unlikely]]
      syscalls_[code] = look_up_syscall(code);
    return syscalls_[code];
  }
  // Of a call that has been named.
  std::string_view signature(uint16_t code) { return signatures_[code]; }

  struct Interrupt {
    StringId name{};
    ls_irq_kind kind{};  // A call that flushes the TLB is a shootdown.
  };
  Interrupt interrupt(ls_irq_kind kind, uint64_t source);
  StringId softirq(uint16_t vector) const {
    return softirqs_[std::min<size_t>(vector, softirqs_.size() - 1)];
  }
  StringId function(uint64_t address) { return interrupt(LS_IRQ_WORK, address).name; }
  StringId cgroup(const ls_cgroup& cgroup);
  StringId file(const ls_inode& inode);
  StringId disk(uint32_t device);
  // Of a waiting task, or taken within one of our programs.
  StackId stack(std::span<const __u64> return_addresses);
  // The first address is of the instruction that was interrupted.
  StackId sampled_stack(std::span<const __u64> addresses);

 private:
  struct File {
    StringId name{};
    bool is_named = false;
  };

  struct Code {
    PlaceId place{};
    bool is_tracing = false;
  };

  StackId intern(std::span<const __u64> return_addresses, std::vector<PlaceId> places, bool is_cut);
  Code code_at(uint64_t address);
  Syscall look_up_syscall(uint16_t code);
  std::string file_text(const ls_inode& inode, const ls_answer* found);
  Interrupt look_up_interrupt(ls_irq_kind kind, uint64_t source);

  TraceWriter& writer_;
  const BpfObject& programs_;
  std::vector<Syscall> syscalls_;
  std::vector<StringId> softirqs_;
  absl::flat_hash_map<uint64_t, Code> code_;
  absl::flat_hash_map<std::pair<int, uint64_t>, Interrupt> interrupts_;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, StringId> cgroups_;
  absl::flat_hash_map<uint16_t, std::string_view> signatures_;
  absl::flat_hash_map<std::tuple<uint64_t, uint64_t, uint32_t>, File> files_;
  absl::flat_hash_map<uint32_t, StringId> disks_;
  std::vector<Mount> mounts_;
  Nanos mounts_read_at_ = -kForever;
};

}  // namespace latescope
