#include "capture/recorder.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <csignal>

#include "abi/marker_file.h"
#include "base/text.h"
#include "capture/kernel_session.h"
#include "capture/selection.h"

namespace latescope {
namespace {

void prepare_process() {
  // A full disk or a closed pipe must come back as an error, not end us with a signal.
  (void)std::signal(SIGXFSZ, SIG_IGN);
  (void)std::signal(SIGPIPE, SIG_IGN);
  // We hold two descriptors for each CPU.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

// Tells the kernel programs who the subjects are, and returns all tasks as they then stand.
Result<std::vector<ls_task>> choose_subjects(KernelPrograms& programs, const RecordOptions& options,
                                             const Command* command, Lifetime& lifetime) {
  const uint32_t own_pid = getpid();
  const std::span<uint8_t> roles = programs.roles();
  LS_LET(tasks, programs.list_tasks());
  if (options.processes.empty()) {
    const uint32_t pid = command != nullptr ? command->pid() : own_pid;
    LS_LET(found, find_processes(tasks, {std::to_string(pid)}, 0));
    roles[found.front().process] = command != nullptr ? LS_ROLE_LAUNCHED : LS_ROLE_CHOSEN;
    return programs.list_tasks();
  }

  LS_LET(named, find_processes(tasks, options.processes, own_pid));
  std::set<uint32_t> chosen;
  for (const ls_task& process : named) {
    chosen.insert(process.process);
    lifetime.watch(static_cast<pid_t>(process.visible_pid));
  }
  // A child forked between listing and choosing has not inherited the role, so look again.
  while (true) {
    bool changed = false;
    chosen = with_descendants(tasks, std::move(chosen), own_pid);
    for (const uint32_t process : chosen) {
      changed |= std::exchange(roles[process], LS_ROLE_CHOSEN) != LS_ROLE_CHOSEN;
    }
    if (!changed) return tasks;
    LS_LET(again, programs.list_tasks());
    tasks = std::move(again);
  }
}

// Without kernel programs, the subjects only say when to stop.
Result<> watch_subjects(const RecordOptions& options, Lifetime& lifetime) {
  if (options.processes.empty()) return {};
  std::vector<ls_task> tasks;
  for (const uint32_t pid : ids_in("/proc")) {
    const std::optional<ProcessStatus> status = status_of_process(pid);
    if (!status) continue;
    ls_task& task = tasks.emplace_back();
    task.head.small = status->is_kernel ? LS_TASK_KERNEL : 0;
    task.head.tid = task.process = task.visible_pid = task.visible_tid = pid;
    status->name.copy(task.name, sizeof task.name - 1);
  }
  LS_LET(named, find_processes(tasks, options.processes, getpid()));
  for (const ls_task& process : named) lifetime.watch(static_cast<pid_t>(process.visible_pid));
  return {};
}

// What every recording has, whatever its detail.
struct Job {
  const RecordOptions& options;
  OutputFile& output;
  const std::function<void(const Progress&)>& on_progress;
  Command* command;
  Lifetime& lifetime;

  TraceInfo describe() const {
    const KernelOptions& kernel = options.kernel;
    TraceInfo info = describe_machine();
    info["detail"] = kDetailNames.at(static_cast<size_t>(kernel.detail));
    if (kernel.detail != Detail::kFull) return info;
    info["slow_call_ns"] = std::to_string(kernel.slow_call);
    if (const std::string kept = kernel.calls.describe(); !kept.empty()) info["calls"] = kept;
    return info;
  }

  Error write_failure(const TraceWriter& writer) const {
    const Error& error = writer.status().error();
    return {fmt::format("{}: {}", output.name(), error.message), error.code};
  }

  // The session has begun.
  Recording conduct(Session& session) const {
    Sink& sink = session.sink();
    on_progress(session.progress(sink.start()));
    Recording recording;
    if (command != nullptr) {
      if (const Result<> released = command->release(); !released) {
        recording.error = released.error();
        recording.command_status = released.error().code == ENOENT ? 127 : 126;
        return recording;
      }
    }
    const Result<> committed = output.commit();
    lifetime.end_at(now() + options.duration);
    if (committed) session.run(lifetime, on_progress);
    const Nanos end = session.end();
    if (!committed) {
      recording.error = committed.error();
    } else if (!sink.writer().finish()) {
      recording.error = write_failure(sink.writer());
      recording.error->message +=
          fmt::format(". The recording has stopped; its first {} can be read",
                      format_bytes(sink.writer().bytes()));
    }
    recording.totals = session.progress(end);

    if (command != nullptr) {
      // Our own failure is no reason to end the user's program.
      const auto status = recording.error ? command->status() : lifetime.end_command();
      if (!status)
        sink.warn(fmt::format("the command is still running, as process {}", command->pid()));
      recording.command_status = status.value_or(0);
    }
    if (recording.error) recording.command_status = 1;
    recording.warnings = sink.warnings();
    return recording;
  }
};

Result<Recording> record_statistics(const Job& job) {
  LS_TRY(watch_subjects(job.options, job.lifetime));
  TraceWriter writer(job.output.fd(), job.describe(), job.options.feed);
  if (!writer.status()) return Failure(job.write_failure(writer));
  Session session(writer, job.options);
  if (geteuid() != 0) session.sink().warn("without root, I/O by process covers only your own");
  session.begin(now());
  return job.conduct(session);
}

Result<Recording> record_kernel(const Job& job, const CycleClock& cycles, const Fd& handed_region) {
  const RecordOptions& options = job.options;
  const CpuSet candidates = recorder_candidates();
  run_on(candidates);
  LS_LET(programs, KernelPrograms::load(options.kernel));
  const Nanos clock_offset = time_namespace_offset("self").value_or(0);
  Subjects subjects(candidates);
  LS_LET(markers, MarkerSource::create(*programs, subjects, cycles, clock_offset));
  if (handed_region) LS_TRY(markers->attach_handed(handed_region.get()));
  LS_TRY(programs->attach());
  Counters counters(*programs, options.kernel.frequency, options.sample_isolated, cycles);
  TraceInfo info = job.describe();
  info.merge(counters.describe());
  if (options.kernel.detail != Detail::kSamples) info["io"] = "recorded";
  TraceWriter writer(job.output.fd(), info, options.feed);
  if (!writer.status()) return Failure(job.write_failure(writer));

  KernelSession session(writer, options, {*programs, counters, subjects, *markers, clock_offset});
  LS_LET(tasks, choose_subjects(*programs, options, job.command, job.lifetime));
  session.begin_with(tasks, job.command);
  return job.conduct(session);
}

}  // namespace

Result<Recording> record(const RecordOptions& options, OutputFile& output,
                         const std::function<void(const Progress&)>& on_progress) {
  const CycleClock cycles;
  const bool has_programs = options.kernel.detail != Detail::kStats;
  Fd handed_region;
  std::optional<Command> command;
  if (!options.command.empty()) {
    if (has_programs) handed_region = Fd(create_region_file());
    LS_LET(prepared, Command::prepare(options.command, options.command_stdout_to_stderr,
                                      handed_region.get()));
    command = std::move(prepared);
  }
  prepare_process();
  LS_LET(lifetime, Lifetime::begin(command ? &*command : nullptr));
  const Job job{options, output, on_progress, command ? &*command : nullptr, lifetime};
  return has_programs ? record_kernel(job, cycles, handed_region) : record_statistics(job);
}

}  // namespace latescope
