#include "tracers.h"

#include <bpf/bpf.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <regex>

namespace latescope::bench {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTracefs = "/sys/kernel/tracing";

// The tracepoints that Latescope attaches to, as far as this kernel has them.
Words events(bool full) {
  Words all{
      "sched/sched_switch",       "sched/sched_waking",         "sched/sched_wakeup_new",
      "sched/sched_migrate_task", "sched/sched_process_fork",   "sched/sched_process_exec",
      "sched/sched_process_exit", "task/task_rename",           "csd/csd_queue_cpu",
      "csd/csd_function_entry",   "exceptions/page_fault_user", "exceptions/page_fault_kernel"};
  for (const std::string pair :
       {"irq/irq_handler", "irq/softirq", "timer/hrtimer_expire", "irq_vectors/local_timer",
        "irq_vectors/reschedule", "irq_vectors/call_function", "irq_vectors/call_function_single",
        "irq_vectors/irq_work"}) {
    all = all + Words{pair + "_entry", pair + "_exit"};
  }
  all = all + Words{"block/block_getrq",
                    "block/block_rq_issue",
                    "block/block_rq_complete",
                    "filemap/mm_filemap_add_to_page_cache",
                    "filemap/mm_filemap_delete_from_page_cache",
                    "writeback/writeback_dirty_folio"};
  if (full) all = all + Words{"raw_syscalls/sys_enter", "raw_syscalls/sys_exit"};
  std::erase_if(all, [](const std::string& event) {
    return !fs::exists(fs::path(kTracefs) / "events" / event);
  });
  return all;
}

}  // namespace

void enter_private_mounts() {
  if (unshare(CLONE_NEWNS) != 0 ||
      mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      (!fs::exists(fs::path(kTracefs) / "events") &&
       mount("tracefs", kTracefs, "tracefs", 0, nullptr) != 0)) {
    throw std::runtime_error("cannot mount tracefs; the benchmarks need root");
  }
}

Tracer::Tracer(Tool tool, bool full, pid_t subject, const Words& extra) {
  if (tool == Tool::kFtrace) start_ftrace(full);
  if (tool == Tool::kEmpty) start_empty(full);
  if (tool == Tool::kPerf) start_perf(full, extra);
  if (tool == Tool::kLatescope || tool == Tool::kSamples) {
    const char* detail = tool == Tool::kSamples ? "samples" : full ? "full" : "lean";
    process_ = std::make_shared<Recorder>(
        file(), Words{"-p", std::to_string(subject), "--detail", detail} + extra);
  }
}

// Nothing reads its buffer, which is ftrace at its cheapest.
void Tracer::start_ftrace(bool full) {
  instance_ = fmt::format("{}/instances/latescope-bench-{}", kTracefs, getpid());
  fs::create_directory(instance_);
  for (const std::string& event : events(full))
    write_file(fmt::format("{}/events/{}/enable", instance_, event), "1");
}

void Tracer::start_empty(bool full) {
  const std::array<bpf_insn, 2> code{
      {{BPF_ALU64 | BPF_MOV | BPF_K, 0, 0, 0, 0}, {BPF_JMP | BPF_EXIT, 0, 0, 0, 0}}};
  for (const std::string& event : events(full)) {
    const Fd program(bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, nullptr, "GPL", code.data(),
                                   code.size(), nullptr));
    if (!links_.emplace_back(bpf_raw_tracepoint_open(&event[event.find('/') + 1], program.get()))) {
      throw std::runtime_error("cannot attach to " + event);
    }
  }
}

void Tracer::start_perf(bool full, const Words& extra) {
  const std::string control = scratch_ / "control";
  mkfifo(control.c_str(), 0600);
  Words command{"perf",           "record", "-a", "-o",        file(),           "--no-buildid",
                "--no-bpf-event", "-D",     "-1", "--control", "fifo:" + control};
  for (std::string event : events(full)) {
    if (event == "irq_vectors/irq_work_exit") continue;  // The kernel does not let perf sample it.
    command = command + Words{"-e", event.replace(event.find('/'), 1, ":")};
  }
  process_ = std::make_shared<Process>(command + extra);
  process_->await_text("Events disabled");
  write_file(control, "enable\n");
  process_->await_text("Events enabled");
}

std::string Tracer::stop() {
  if (!instance_.empty()) rmdir(std::exchange(instance_, "").c_str());
  if (!process_) return "";
  process_->signal(SIGINT);
  return std::exchange(process_, nullptr)->wait().err;
}

Tracer::~Tracer() { stop(); }  // NOLINT(bugprone-exception-escape)

Totals totals_in(const std::string& messages) {
  const std::string plain = std::regex_replace(messages, std::regex(R"(,(\d))"), "$1");
  std::smatch match;
  if (!std::regex_search(plain, match, std::regex(R"((\d+) events.* (\d+) lost)")))
    throw std::runtime_error(messages);
  return {std::stoull(match[1]), std::stoull(match[2])};
}

}  // namespace latescope::bench
