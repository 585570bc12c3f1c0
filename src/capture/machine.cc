#include "capture/machine.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <sstream>
#include <vector>

#include "abi/arch_x86_64.h"
#include "base/fd.h"
#include "base/text.h"

namespace latescope {

CpuSet parse_cpu_list(std::string_view list) {
  CpuSet cpus;
  const std::string text(list);
  for (const absl::string_view range : absl::StrSplit(text, ',')) {
    const std::vector<absl::string_view> ends = absl::StrSplit(range, '-');
    size_t first = 0;
    size_t last = 0;
    if (!absl::SimpleAtoi(ends.front(), &first) || !absl::SimpleAtoi(ends.back(), &last)) continue;
    for (size_t cpu = first; cpu <= last && cpu < cpus.size(); ++cpu) cpus.set(cpu);
  }
  return cpus;
}

CpuSet cpus_that_are(std::string_view kind) {
  return parse_cpu_list(read_setting(fmt::format("/sys/devices/system/cpu/{}", kind)));
}

std::vector<int> members_of(const CpuSet& cpus) {
  std::vector<int> members;
  for (size_t cpu = 0; cpu < cpus.size(); ++cpu) {
    if (cpus[cpu]) members.push_back(static_cast<int>(cpu));
  }
  return members;
}

CpuSet isolated_cpus() { return cpus_that_are("isolated") | cpus_that_are("nohz_full"); }

bool kernel_is_real_time() {
  return read_setting("/proc/sys/kernel/version").find("PREEMPT_RT") != std::string::npos;
}

Result<Nanos> time_namespace_offset(std::string_view process) {
  std::istringstream line(read_setting(fmt::format("/proc/{}/timens_offsets", process)));
  std::string clock;
  Nanos seconds = 0;
  Nanos nanoseconds = 0;
  if (!(line >> clock >> seconds >> nanoseconds)) return fail("no time namespace");
  return seconds * kSecond + nanoseconds;
}

bool cycle_counter_is_clock() {
  return read_setting("/sys/devices/system/clocksource/clocksource0/current_clocksource") ==
         kCycleClockSource;
}

bool has_capability(int capability) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> data{};
  return syscall(SYS_capget, &header, data.data()) == 0 &&
         (data.at(CAP_TO_INDEX(capability)).effective & CAP_TO_MASK(capability)) != 0;
}

std::string missing_privilege() {
  if (has_capability(CAP_SYS_ADMIN)) return "";
  std::vector<std::string> missing;
  if (!has_capability(CAP_BPF)) missing.emplace_back("CAP_BPF");
  if (!has_capability(CAP_PERFMON)) missing.emplace_back("CAP_PERFMON");
  if (missing.empty()) return "";
  std::error_code ignored;
  return fmt::format(
      "a live source needs root, or the capabilities CAP_BPF and CAP_PERFMON; this process lacks "
      "{}.\n"
      "Run it with sudo, or let everyone who can run this file record:\n"
      "  sudo setcap cap_bpf,cap_perfmon+ep {}\n"
      "Reading a trace file needs no privilege.",
      format_list(missing), std::filesystem::read_symlink("/proc/self/exe", ignored).string());
}

TraceInfo describe_machine() {
  utsname names{};
  uname(&names);
  return {{"host", names.nodename},
          {"kernel", names.release},
          {"arch", names.machine},
          {"boot_id", read_setting("/proc/sys/kernel/random/boot_id")},
          {"cpus", read_setting("/sys/devices/system/cpu/online")},
          {"recorder", LATESCOPE_VERSION}};
}

}  // namespace latescope
