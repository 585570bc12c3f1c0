// perf_event_open, which libc does not wrap.
#pragma once

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"

namespace latescope {

// It overflows once in each `period` of its counts.
inline perf_event_attr counter_of(perf_type_id type, uint64_t counter, uint64_t period) {
  perf_event_attr attributes{};
  attributes.type = type;
  attributes.config = counter;
  attributes.sample_period = period;
  return attributes;
}

inline Result<Fd> open_perf_event(perf_event_attr attributes, pid_t pid, int cpu) {
  attributes.size = sizeof attributes;
  Fd fd(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
  if (!fd) return fail_errno("perf_event_open");
  return fd;
}

}  // namespace latescope
