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
  void add_open_wait(TraceWriter& writer, const ls_waiting& wait, Stacks stacks);
  double drain(Sink& sink, Round round) override;

 private:
  using StackSlots = std::array<StackId, LS_STACK_SLOTS + 2>;  // By slot, plus one.

  struct Ring : RingReader {
    StackSlots stacks{};
  };

  void add_task(TraceWriter& writer, const ls_task& task, Nanos ts, uint16_t cpu);
  uint64_t drain_ring(Sink& sink, Ring& ring, Round round);
  void translate(Sink& sink, Ring& ring, const ls_record& record, Nanos ts);
  void translate_rare(Sink& sink, const ls_record& record, Nanos ts, uint16_t cpu);
  void add_reply(Sink& sink, const ls_reply& reply, Nanos ts, uint16_t cpu) const;
  void add_lock_wait(TraceWriter& writer, const ls_lock_wait& wait, uint16_t cpu);
  void check_rare_losses(Sink& sink);

  KernelPrograms& programs_;
  Subjects& subjects_;
  KernelNames& names_;
  Nanos clock_offset_;
  uint32_t own_pid_;
  std::vector<Ring> rings_;
  // Until all rings have been drained, since any may describe a holder.
  std::vector<std::pair<ls_lock_wait, uint16_t>> lock_waits_;
  Nanos tick_;
  Nanos real_time_runtime_;
  Nanos real_time_period_;
  Nanos checked_until_ = 0;
  uint64_t ringless_ = 0;
};

}  // namespace latescope
