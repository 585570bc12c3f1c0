// Drains the kernel programs' rings into a trace.
#pragma once

#include <array>
#include <vector>

#include "capture/kernel_names.h"
#include "capture/kernel_programs.h"
#include "capture/source.h"
#include "capture/subjects.h"

namespace latescope {

class KernelSource : public Source {
 public:
  // `clock_offset` takes the kernel's times into this process's time namespace.
  KernelSource(KernelPrograms& programs, Subjects& subjects, Sink& sink, KernelSymbols symbols,
               Nanos clock_offset);

  void add_listed_tasks(TraceWriter& writer, const std::vector<ls_task>& tasks);
  double drain(Sink& sink, Round round) override;

 private:
  using StackSlots = std::array<StackId, LS_STACK_SLOTS + 2>;  // By slot, plus one.

  struct Ring {
    ls_ring_id id;
    uint16_t cpu;
    ls_ring* shared;
    const char* data;
    uint64_t size;
    StackSlots stacks{};
    Nanos lost_until = 0;
    uint64_t stacks_skipped = 0;
  };

  void add_task(TraceWriter& writer, const ls_task& task, Nanos ts, uint16_t cpu);
  uint64_t drain_ring(Sink& sink, Ring& ring, Round round);
  void translate(TraceWriter& writer, Ring& ring, const ls_record& record, Nanos ts);
  void check_rare_losses(Sink& sink);

  KernelPrograms& programs_;
  Subjects& subjects_;
  KernelNames names_;
  Nanos clock_offset_;
  uint32_t own_pid_;
  std::vector<Ring> rings_;
  Nanos checked_until_;
  uint64_t ringless_ = 0;
};

}  // namespace latescope
