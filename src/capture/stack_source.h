// Unwinds the kernel's copies of user stacks into a trace: CPU samples, long waits and IPIs.
#pragma once

#include "capture/kernel_names.h"
#include "capture/processes.h"
#include "capture/ring_reader.h"
#include "capture/user_names.h"

namespace latescope {

class StackSource : public Source {
 public:
  StackSource(KernelPrograms& programs, KernelNames& kernel_names, Sink& sink, Nanos clock_offset);

  // Begins to follow mappings, on the CPUs that are now online. Without it, user stacks are cut.
  Result<> watch_cpus();
  Processes& processes() { return processes_; }

  // `bytes` are those of its stack.
  StackId unwind_blocked(Sink& sink, const ls_waiting& wait, std::string_view bytes);
  double drain(Sink& sink, Round round) override;

 private:
  struct Item {
    const ls_user_record* record;
    uint16_t cpu;
  };

  void add(Sink& sink, const Item& item);
  // `thread` is the kernel's record of it, with its ids and registers.
  template <class Record>
  StackId unwind_copy(Sink& sink, const Record& thread, uint64_t address, std::string_view bytes);

  KernelPrograms& programs_;
  KernelNames& kernel_names_;
  Nanos clock_offset_;
  std::vector<RingReader> rings_;
  MappingFeed feed_;
  std::vector<ProcessChange> changes_;  // Read, and not yet applied.
  Processes processes_;
  UserNames names_;
  absl::flat_hash_map<uint64_t, StackId> by_site_;
  std::vector<Item> items_;
  std::vector<CodeAddress> frames_;
  std::vector<PlaceId> places_;
};

}  // namespace latescope
