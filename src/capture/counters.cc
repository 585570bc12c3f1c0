#include "capture/counters.h"

#include <fmt/format.h>

namespace latescope {

Counters::Counters(KernelPrograms& programs, uint64_t frequency, bool sample_isolated,
                   CycleClock cycles)
    : programs_(programs) {
  cycles.calibrate();
  sampling_ = {frequency, sample_isolated ? ~CpuSet() : ~isolated_cpus(), cycles.nanos_per_cycle()};
  attach();
}

void Counters::attach() {
  online_ = cpus_that_are("online");
  has_fault_ends_ = programs_.options().faults != 0 && programs_.count_fault_ends();
  if (sampling_.frequency != 0) sample_clock_ = programs_.sample(sampling_).value_or("");
}

TraceInfo Counters::describe() const {
  TraceInfo info{{"fault_ends", has_fault_ends_ ? "recorded" : "absent"}};
  if (sample_clock_.empty()) return info;
  info["sample_clock"] = sample_clock_;
  info["sample_period_ns"] = std::to_string(kSecond / sampling_.frequency);
  info["unsampled_cpus"] = fmt::to_string(fmt::join(members_of(online_ & ~sampling_.cpus), ","));
  return info;
}

}  // namespace latescope
