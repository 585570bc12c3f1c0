// Drains the kernel programs' rings into a trace.
#pragma once

#include <array>
#include <vector>

#include "capture/kernel_names.h"
#include "capture/ring_reader.h"
#include "capture/subjects.h"

namespace latescope {

class KernelSource : public Source {
 public:
  // `clock_offset` takes the kernel's times into this process's time namespace.
  KernelSource(KernelPrograms& programs, Subjects& subjects, KernelNames& names,
               Nanos clock_offset);

  // Without the scheduler's events, only the subjects are of interest.
  void add_listed_tasks(TraceWriter& writer, const std::vector<ls_task>& tasks);
  double drain(Sink& sink, Round round) override;

 private:
  using StackSlots = std::array<StackId, LS_STACK_SLOTS + 2>;  // By slot, plus one.

  struct Ring : RingReader {
    StackSlots stacks{};
  };

  void add_task(TraceWriter& writer, const ls_task& task, Nanos ts, uint16_t cpu);
  uint64_t drain_ring(Sink& sink, Ring& ring, Round round);
  void translate(TraceWriter& writer, Ring& ring, const ls_record& record, Nanos ts);
  void check_rare_losses(Sink& sink);

  KernelPrograms& programs_;
  Subjects& subjects_;
  KernelNames& names_;
  Nanos clock_offset_;
  uint32_t own_pid_;
  std::vector<Ring> rings_;
  Nanos checked_until_ = 0;
  uint64_t ringless_ = 0;
};

}  // namespace latescope
