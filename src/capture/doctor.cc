#include "capture/doctor.h"

#include <bpf/bpf.h>
#include <linux/capability.h>

#include <array>
#include <filesystem>

#include "capture/kernel_features.h"
#include "capture/kernel_programs.h"
#include "capture/machine.h"
#include "capture/mapping_feed.h"

namespace latescope {
namespace {

class Checklist {
 public:
  void need(std::string name, const Result<>& outcome, std::string detail) {
    if (outcome) {
      checks_.push_back({std::move(name), true, true, std::move(detail), ""});
    } else {
      checks_.push_back(
          {std::move(name), false, true, "nothing can be recorded", outcome.error().message});
    }
  }

  void want(std::string name, bool ok, std::string with, std::string without, std::string remedy) {
    checks_.push_back(
        {std::move(name), ok, false, std::move(ok ? with : without), ok ? "" : std::move(remedy)});
  }

  std::vector<Check> take() { return std::move(checks_); }

 private:
  std::vector<Check> checks_;
};

template <class T>
Result<> outcome_of(const Result<T>& result) {
  return result ? Result<>() : Failure(result.error());
}

void check_programs(Checklist& list) {
  auto programs = KernelPrograms::load({.detail = Detail::kFull, .ring_bytes = 1});
  const Result<> attached = programs ? (*programs)->attach() : outcome_of(programs);
  list.need("tracing programs", attached, "they load and attach, for --detail lean and full");
  if (!attached) return;
  list.want("kernel symbols", std::filesystem::exists("/proc/kallsyms"), "stacks have names",
            "no names in kernel stacks, and TLB shootdowns read as other IPIs",
            "use a kernel with CONFIG_KALLSYMS");
  const char* remedy = "allow perf_event_open; a container's seccomp profile may forbid it";
  list.want("page fault lengths", (*programs)->count_fault_ends().has_value(), "measured",
            "inferred", remedy);
  // Once a second on no subject, so that it samples nothing.
  const Result<std::string> clock = (*programs)->sample({1, ~isolated_cpus()});
  list.want("CPU samples", clock && MappingFeed::open(), "taken by " + clock.value_or(""),
            "none, and no user stacks", remedy);
}

void check_tracepoints(Checklist& list, const KernelFeatures& features) {
  list.want("timer and IPI interrupts", features.has_tracepoint("local_timer_entry"), "recorded",
            "their time will read as running", "use a kernel with the irq_vectors tracepoints");
  list.want("disks and the page cache",
            features.has_tracepoint("block_rq_complete") &&
                features.has_tracepoint("mm_filemap_add_to_page_cache"),
            "recorded by file", "a wait for the disk will have no file or culprit",
            "use a kernel with CONFIG_BLOCK and the block and filemap tracepoints");
  list.want("IPI senders", features.traces_calls(), "named for every cross-CPU call",
            features.has_tracepoint("tlb_flush") ? "named for TLB shootdowns only" : "not named",
            "use a kernel with the csd tracepoints (Linux 6.5 and later)");
  list.want("user stacks of waits", features.way_to_user_stacks() != LS_USER_STACKS_OFF, "recorded",
            "not recorded", "on a real-time kernel, use one with the sched_exit_tp tracepoint");
}

// Attaches an empty program to a function that the kernel has only for such trials.
bool has_fentry(const KernelFeatures& features) {
  const std::array<bpf_insn, 2> returns_zero{
      {{BPF_ALU64 | BPF_MOV | BPF_K, 0, 0, 0, 0}, {BPF_JMP | BPF_EXIT, 0, 0, 0, 0}}};
  bpf_prog_load_opts options{};
  options.sz = sizeof options;
  options.expected_attach_type = BPF_TRACE_FENTRY;
  options.attach_btf_id = features.function_id("bpf_fentry_test1");
  const Fd program(bpf_prog_load(BPF_PROG_TYPE_TRACING, nullptr, "Dual BSD/GPL",
                                 returns_zero.data(), returns_zero.size(), &options));
  return program && Fd(bpf_raw_tracepoint_open(nullptr, program.get()));
}

// Recording uses none of these. They tell which other tools can take a finding further here.
void check_other_probes(Checklist& list, const KernelFeatures& features) {
  const auto other = [&](const char* name, bool ok, const char* remedy) {
    list.want(name, ok, "available; recording does not need it",
              "refused or absent; recording does not need it", remedy);
  };
  std::error_code ignored;
  other("fentry", has_fentry(features), "use a kernel with CONFIG_FUNCTION_TRACER");
  other("kprobes", std::filesystem::exists("/sys/bus/event_source/devices/kprobe", ignored),
        "use a kernel with CONFIG_KPROBE_EVENTS");
  other("uprobes", std::filesystem::exists("/sys/bus/event_source/devices/uprobe", ignored),
        "use a kernel with CONFIG_UPROBE_EVENTS");
  const perf_event_attr cycles = counter_of(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 0);
  other("hardware counters", open_perf_event(cycles, 0, -1).has_value(),
        "use bare metal, or a virtual machine that is given a PMU");
}

}  // namespace

std::vector<Check> check_machine() {
  Checklist list;
  const std::string missing = missing_privilege();
  list.need("privilege", missing.empty() ? Result<>() : fail("{}", missing),
            "this process may record");
  const Result<KernelFeatures> features = KernelFeatures::read();
  list.need("kernel BTF", outcome_of(features), "Linux " + describe_machine()["kernel"]);
  if (features && missing.empty()) check_programs(list);
  if (features) check_tracepoints(list, *features);

  list.want("markers of running processes",
            has_capability(CAP_SYS_PTRACE) &&
                (has_capability(CAP_SYS_ADMIN) || has_capability(CAP_CHECKPOINT_RESTORE)),
            "recorded with -p and -a", "recorded only for a command that Latescope launches",
            "run as root, or with CAP_SYS_PTRACE, CAP_DAC_OVERRIDE and CAP_CHECKPOINT_RESTORE");
  list.want("marker clock", cycle_counter_is_clock(), "the cycle counter",
            "clock_gettime, which makes each marker slower",
            "boot with clocksource=tsc, if this machine's is stable");
  if (features && missing.empty()) check_other_probes(list, *features);
  return list.take();
}

}  // namespace latescope
