// Facts about this machine and this process, from /proc and /sys.
#pragma once

#include <sched.h>

#include <bitset>
#include <string>
#include <string_view>
#include <vector>

#include "trace/dictionary.h"

namespace latescope {

constexpr size_t kPage = 4096;

using CpuSet = std::bitset<CPU_SETSIZE>;

// From the kernel's list format: "0-3,8".
CpuSet parse_cpu_list(std::string_view list);
// `kind` is "online", "present", "isolated" or "nohz_full".
CpuSet cpus_that_are(std::string_view kind);

std::vector<int> members_of(const CpuSet& cpus);
// Those that are set aside for work that must not be disturbed.
CpuSet isolated_cpus();
// Whether the kernel is built with PREEMPT_RT.
bool kernel_is_real_time();

// How far ahead of the kernel's own a process's CLOCK_MONOTONIC is. `process` is a /proc name.
Result<Nanos> time_namespace_offset(std::string_view process);
// Whether the kernel itself trusts the cycle counter to agree between CPUs.
bool cycle_counter_is_clock();

bool has_capability(int capability);
// Why this process may not record, and what to do about it; empty if it may.
std::string missing_privilege();

TraceInfo describe_machine();

}  // namespace latescope
