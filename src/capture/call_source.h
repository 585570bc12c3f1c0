// Drains the details of slow and failed system calls into a trace.
#pragma once

#include "capture/kernel_names.h"
#include "capture/ring_reader.h"

namespace latescope {

class CallSource : public Source {
 public:
  CallSource(const KernelPrograms& programs, KernelNames& names, Nanos clock_offset);

  double drain(Sink& sink, Round round) override;

 private:
  void add(Sink& sink, const ls_call& call, uint16_t cpu);

  KernelNames& names_;
  Nanos clock_offset_;
  StringId chdir_;
  std::vector<RingReader> rings_;
};

}  // namespace latescope
