#include "capture/kernel_programs.h"

#include <bpf/bpf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <optional>

#include "base/text.h"
#include "capture/call_details.h"
#include "capture/kernel_features.h"

namespace latescope {
namespace {

constexpr size_t kSmallestRing = 4096;
constexpr size_t kLargestRing = 64 << 20;

bool is_wanted(const bpf_program* program, const KernelFeatures& features, Detail detail,
               uint32_t user_stacks) {
  const std::string_view name = bpf_program__name(program);
  if (detail == Detail::kSamples) {
    // Marked programs announce themselves by a fault.
    return is_one_of(name, {"on_sample", "name_address", "name_cgroup", "list_tasks", "on_fork",
                            "on_exec", "on_exit", "on_rename", "on_user_fault"});
  }
  if (name == "copy_by_hook") return user_stacks == LS_USER_STACKS_BY_HOOK;
  if (name == "copy_by_ipi") return user_stacks == LS_USER_STACKS_BY_IPI;
  constexpr std::string_view kPrefix = "tp_btf/";
  const std::string_view section = bpf_program__section_name(program);
  if (!section.starts_with(kPrefix)) return true;
  const std::string_view tracepoint = section.substr(kPrefix.size());
  // Loaded even if BTF lacks them, so that a kernel without them is refused.
  if (tracepoint.starts_with("sched_")) return true;
  if (tracepoint.starts_with("sys_")) return detail == Detail::kFull;
  if (tracepoint.starts_with("csd_")) return features.traces_calls();
  if (tracepoint == "tlb_flush" && features.traces_calls()) return false;
  return features.has_tracepoint(tracepoint);
}

std::optional<LossKind> loss_from_skipping(std::string_view program) {
  if (program.starts_with("send_")) return std::nullopt;  // bpf/interrupts.h says why.
  if (program.starts_with("copy_")) return LossKind::kUserStacks;
  if (program.starts_with("on_sys_")) return LossKind::kSyscalls;
  if (starts_with_one_of(program, {"on_block_", "on_cache_"})) return LossKind::kIo;
  if (program == "on_tcp_read") return LossKind::kReplies;
  if (starts_with_one_of(program, {"on_signal", "on_work", "on_cgroup_move", "on_reclaim"}))
    return LossKind::kContext;
  if (program.starts_with("on_softirq_")) return LossKind::kSoftirqs;
  if (program == "on_call" || program == "on_shootdown") return LossKind::kIpiSenders;
  for (const char* name : {"on_fork", "on_exec", "on_exit", "on_rename"}) {
    if (program == name) return LossKind::kTaskLife;
  }
  return LossKind::kScheduler;
}

size_t round_to_page(size_t size) { return (size + kPage - 1) / kPage * kPage; }

}  // namespace

Result<> KernelPrograms::lay_out_rings(const KernelOptions& options) {
  // An offline CPU may come back; a possible one that is not even present rarely does.
  for (const int cpu : members_of(cpus_that_are("present"))) cpu_count_ = cpu + 1;
  if (cpu_count_ == 0) return fail("cannot read /sys/devices/system/cpu/present");
  if (options.ring_bytes > kLargestRing) {
    return fail("a buffer can be at most {} MiB", kLargestRing >> 20);
  }
  const size_t main =
      options.ring_bytes != 0
          ? std::bit_ceil(options.ring_bytes)
          : std::clamp<size_t>(std::bit_floor((128 << 20) / cpu_count_), 1 << 20, 8 << 20);
  const size_t calls = options.detail == Detail::kFull ? main : 0;
  std::array<size_t, LS_RING_COUNT> sizes{};
  sizes.fill(main / 16);
  const size_t scheduler = options.detail == Detail::kSamples ? 0 : main;
  sizes[LS_RING_SCHED] = scheduler;
  sizes[LS_RING_SOFTIRQ] = sizes[LS_RING_FAULT_END] = sizes[LS_RING_IPI_SEND] = scheduler / 2;
  sizes[LS_RING_SAMPLE] =
      std::min(std::bit_ceil(main / 1024 * options.frequency), kLargestRing / 2);
  sizes[LS_RING_USER_STACK] = scheduler / 2;
  sizes[LS_RING_REPLY] = scheduler / 16;
  sizes[LS_RING_WORK] = sizes[LS_RING_RECLAIM] = sizes[LS_RING_CGROUP_RECLAIM] = scheduler / 64;
  sizes[LS_RING_CGROUP] = sizes[LS_RING_SIGNAL] = sizes[LS_RING_NMI] = scheduler / 128;
  sizes[LS_RING_SYS_ENTER] = sizes[LS_RING_SYS_EXIT] = sizes[LS_RING_CALL] = calls;
  sizes[LS_RING_BLOCK] = sizes[LS_RING_CACHE_IN] = scheduler / 8;
  sizes[LS_RING_CACHE_DIRTY] = sizes[LS_RING_CACHE_OUT] = scheduler / 8;

  size_t offset = round_to_page(sizeof(ls_cpu));
  for (size_t id = 0; id < sizes.size(); ++id) {
    options_.ring_offset[id] = offset;
    const size_t largest = ls_record_max(static_cast<ls_ring_id>(id));
    options_.ring_size[id] = std::max({sizes[id], kSmallestRing, std::bit_ceil(2 * largest)});
    offset += options_.ring_size[id] + largest;
  }
  cpu_bytes_ = round_to_page(offset);
  return {};
}

Result<std::unique_ptr<KernelPrograms>> KernelPrograms::load(const KernelOptions& options) {
  if (const std::string missing = missing_privilege(); !missing.empty()) return fail("{}", missing);
  LS_LET(features, KernelFeatures::read());

  auto self = std::make_unique<KernelPrograms>();
  LS_TRY(self->lay_out_rings(options));
  self->options_.all_subjects = options.all_subjects ? 1 : 0;
  self->options_.faults = options.detail != Detail::kSamples ? 1 : 0;
  self->options_.user_stacks =
      options.detail == Detail::kSamples ? LS_USER_STACKS_OFF : features.way_to_user_stacks();
  self->options_.dense_waits = options.dense_waits ? 1 : 0;
  self->detail_ = options.detail;

  if (options.detail == Detail::kFull) {
    describe_calls(options.calls, self->options_);
    self->options_.slow_call = options.slow_call;
    self->options_.call_stacks = options.call_stacks ? 1 : 0;
  }

  LS_LET(object, BpfObject::open(ProgramSet::kRecorder, features, [&](const bpf_program* program) {
           return is_wanted(program, features, options.detail, self->options_.user_stacks);
         }));
  if (bpf_map__set_value_size(object.map("cpus"), self->cpu_bytes_) != 0 ||
      bpf_map__set_max_entries(object.map("cpus"), self->cpu_count_) != 0 ||
      bpf_map__set_max_entries(object.map("open_calls"),
                               options.detail == Detail::kFull ? LS_OPEN_CALLS : 1) != 0) {
    return refusal("size the tracing programs' buffers");
  }
  LS_TRY(object.load(self->options_));
  LS_LET(cpu_mapping, object.share("cpus", self->cpu_count_ * self->cpu_bytes_, MAP_POPULATE));
  LS_LET(globals, object.share(".bss", sizeof(ls_globals)));
  LS_LET(roles, object.share("roles", LS_PID_LIMIT));
  self->object_ = std::move(object);
  self->roles_ = std::move(roles);
  self->cpus_ = std::move(cpu_mapping);
  self->globals_ = std::move(globals);
  return self;
}

Result<> KernelPrograms::attach() {
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, object_.get()) {
    if (!bpf_program__autoload(program) || bpf_program__type(program) != BPF_PROG_TYPE_TRACING ||
        bpf_program__expected_attach_type(program) != BPF_TRACE_RAW_TP) {
      continue;
    }
    if (!links_.emplace_back(bpf_program__attach(program))) {
      return refusal(fmt::format("attach to {}", bpf_program__section_name(program)));
    }
    attached_.push_back({program});
  }
  return {};
}

// Counters for a CPU, unlike those for a task, add nothing to a context switch.
Result<Fd> KernelPrograms::attach_to_counter(const char* program, const perf_event_attr& attributes,
                                             int cpu) const {
  const int program_fd = bpf_program__fd(object_.program(program));
  LS_LET(counter, open_perf_event(attributes, -1, cpu));
  if (ioctl(counter.get(), PERF_EVENT_IOC_SET_BPF, program_fd) != 0) {
    return fail_errno("cannot attach to a counter");
  }
  return std::move(counter);
}

Result<> KernelPrograms::count_fault_ends() {
  fault_counters_.clear();
  std::vector<Fd> opened;
  for (const int cpu : members_of(cpus_that_are("online"))) {
    for (const auto kind : {PERF_COUNT_SW_PAGE_FAULTS_MIN, PERF_COUNT_SW_PAGE_FAULTS_MAJ}) {
      LS_LET(counter,
             attach_to_counter("on_fault_end", counter_of(PERF_TYPE_SOFTWARE, kind, 1), cpu));
      opened.push_back(std::move(counter));
    }
  }
  fault_counters_ = std::move(opened);
  return {};
}

// The period is fixed. One that the kernel adapted would shrink on an idle CPU, and so give too
// many samples to whatever runs just after a sleep.
Result<std::string> KernelPrograms::sample(const Sampling& sampling) {
  sample_counters_.clear();
  const auto attach = [&](perf_type_id type, uint64_t kind, double nanos_each) -> Result<> {
    const auto period = static_cast<uint64_t>(kSecond / nanos_each) / sampling.frequency;
    std::vector<Fd> opened;
    for (const int cpu : members_of(sampling.cpus & cpus_that_are("online"))) {
      // Periods differ by under 1%. In step, one CPU's sample would always delay a client just
      // before another's looked at its server, and find it idle.
      const uint64_t own = period + static_cast<int64_t>(period / 4000) * (cpu * 17 % 61 - 30);
      LS_LET(counter, attach_to_counter("on_sample", counter_of(type, kind, own), cpu));
      opened.push_back(std::move(counter));
    }
    sample_counters_ = std::move(opened);
    return {};
  };
  if (attach(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, sampling.nanos_per_cycle))
    return "cycles";
  LS_TRY(attach(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, 1));
  return "cpu-clock";
}

void KernelPrograms::set_bell(int cpu, const Fd& event) const {
  const int fd = event.get();
  bpf_map_update_elem(bpf_map__fd(object_.map("bells")), &cpu, &fd, BPF_ANY);
}

void KernelPrograms::detach() {
  sample_counters_.clear();
  while (!links_.empty()) links_.pop_back();
  fault_counters_.clear();
}

template <class Record>
Result<std::vector<Record>> KernelPrograms::list(const char* program) const {
  LS_LET(bytes, object_.iterate(program));
  std::vector<Record> records(bytes.size() / sizeof(Record));
  std::memcpy(records.data(), bytes.data(), records.size() * sizeof(Record));
  return records;
}

Result<std::vector<ls_task>> KernelPrograms::list_tasks() const {
  return list<ls_task>("list_tasks");
}

Result<std::vector<ls_waiting>> KernelPrograms::list_waits() const {
  return detail_ == Detail::kSamples ? std::vector<ls_waiting>() : list<ls_waiting>("list_waits");
}

std::vector<std::pair<LossKind, uint64_t>> KernelPrograms::take_skipped_runs() {
  std::vector<std::pair<LossKind, uint64_t>> skipped;
  for (Attached& attached : attached_) {
    bpf_prog_info info{};
    uint32_t size = sizeof info;
    if (bpf_obj_get_info_by_fd(bpf_program__fd(attached.program), &info, &size) != 0) continue;
    const uint64_t count =
        info.recursion_misses - std::exchange(attached.skipped, info.recursion_misses);
    if (count == 0) continue;
    if (const auto kind = loss_from_skipping(bpf_program__name(attached.program))) {
      skipped.emplace_back(*kind, count);
    }
  }
  return skipped;
}

int KernelPrograms::announcements_fd() const { return bpf_map__fd(object_.map("announcements")); }

}  // namespace latescope
