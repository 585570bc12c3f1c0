// A session that also drains the kernel programs and the subjects' markers.
#pragma once

#include "capture/call_source.h"
#include "capture/counters.h"
#include "capture/io_source.h"
#include "capture/kernel_source.h"
#include "capture/marker_source.h"
#include "capture/session.h"
#include "capture/stack_source.h"

namespace latescope {

class KernelSession : public Session {
 public:
  struct Probes {
    KernelPrograms& programs;
    Counters& counters;
    Subjects& subjects;
    MarkerSource& markers;
    Nanos clock_offset;
  };

  KernelSession(TraceWriter& writer, const RecordOptions& options, const Probes& probes);

  // `tasks` is a list made just after the subjects were chosen.
  void begin_with(const std::vector<ls_task>& tasks, const Command* command);

 private:
  int alarm() const override { return probes_.programs.announcements_fd(); }
  void attend() override { probes_.markers.attach_announced(sink()); }
  Nanos take_round(Nanos time, Round round) override;
  void stop() override;

  double drain(Round round);
  std::vector<ls_waiting> list_waits();
  void watch_cpus();
  void place_recorder();

  Probes probes_;
  KernelNames names_;
  KernelSource kernel_;
  IoSource io_;
  CallSource calls_;
  StackSource stacks_;
  CpuSet placed_on_;
  Nanos drained_at_ = 0;
  Nanos next_survey_ = 0;
};

}  // namespace latescope
