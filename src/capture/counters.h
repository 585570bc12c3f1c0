// The programs that hang on each CPU's counters, which a CPU loses by going offline.
#pragma once

#include "capture/cycle_clock.h"
#include "capture/kernel_programs.h"

namespace latescope {

class Counters {
 public:
  // Attaches them. A `frequency` of 0 takes no samples.
  Counters(KernelPrograms& programs, uint64_t frequency, bool sample_isolated, CycleClock cycles);

  bool cpus_have_changed() const { return cpus_that_are("online") != online_; }
  // To the CPUs that are now online.
  void attach();
  // What a trace should say of them.
  TraceInfo describe() const;

 private:
  KernelPrograms& programs_;
  Sampling sampling_;
  CpuSet online_;
  bool has_fault_ends_ = false;
  std::string sample_clock_;  // Empty if there are no samples.
};

}  // namespace latescope
