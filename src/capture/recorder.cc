#include "capture/recorder.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <csignal>

#include "abi/marker_file.h"
#include "base/text.h"
#include "capture/counters.h"
#include "capture/kernel_source.h"
#include "capture/lifetime.h"
#include "capture/marker_source.h"
#include "capture/open_waits.h"
#include "capture/selection.h"
#include "capture/stack_source.h"

namespace latescope {
namespace {

constexpr Nanos kLongestRound = 20 * kMillisecond;
constexpr Nanos kShortestRound = 500 * kMicrosecond;
// Rounds come often enough to keep buffers this empty; the rest is for when we are kept waiting.
constexpr double kTargetFill = 1.0 / 16;
constexpr Nanos kSurveyInterval = 100 * kMillisecond;
// Bounds what a killed recorder loses.
constexpr Nanos kFlushInterval = 500 * kMillisecond;
// A record can be this much older than the drain that missed it, if its interrupt was still open.
constexpr Nanos kRecordDelay = kMillisecond;
constexpr Nanos kDateStep = 100 * kMicrosecond;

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

// The part of a recording during which events flow.
class Session {
 public:
  Session(KernelPrograms& programs, Counters& counters, Subjects& subjects, MarkerSource& markers,
          TraceWriter& writer, Nanos clock_offset)
      : programs_(programs),
        counters_(counters),
        subjects_(subjects),
        markers_(markers),
        sink_(writer),
        names_(writer, programs),
        kernel_(programs, subjects, names_, clock_offset),
        stacks_(programs, names_, sink_, clock_offset) {
    watch_cpus();
  }

  void begin(Nanos start, const std::vector<ls_task>& tasks, const Command* command) {
    sink_.start_at(start);
    if (command != nullptr) stacks_.processes().expect(command->pid());
    kernel_.add_listed_tasks(sink_.writer(), tasks);
    for (const ls_waiting& wait : list_waits()) kernel_.add_open_wait(sink_.writer(), wait, {});
    place_recorder();
    for (const ls_task& task : tasks) {
      if ((task.head.small & LS_TASK_SUBJECT) != 0 && task.head.tid == task.process) {
        markers_.attach_process(sink_, task.visible_pid);
        if (programs_.options().all_subjects == 0)
          stacks_.processes().follow(task.visible_pid, task.visible_pid);
      }
    }
    note_date();
  }

  void run(Lifetime& lifetime, const std::function<void(const Progress&)>& on_progress) {
    Nanos drained_at = sink_.start();
    Nanos next_round = drained_at + kShortestRound;
    Nanos next_survey = 0;
    Nanos next_flush = drained_at + kFlushInterval;
    while (sink_.writer().status() && lifetime.wait(next_round, programs_.announcements_fd())) {
      markers_.attach_announced(sink_);
      const Nanos time = now();
      if (time < next_round) continue;

      const bool flush = time >= next_flush;
      const double fill = drain(flush ? Round::kFlush : Round::kRoutine);
      sink_.writer().mark_complete(time - kRecordDelay);
      // It lengthens only gradually, since a burst tends to follow a burst.
      const auto interval = static_cast<double>(time - std::exchange(drained_at, time));
      next_round =
          time +
          std::clamp(static_cast<Nanos>(interval * kTargetFill / std::max(fill, kTargetFill / 2)),
                     kShortestRound, kLongestRound);
      // Programs pin their threads as they start.
      if (time >= next_survey || time - sink_.start() < kSurveyInterval) {
        place_recorder();
        next_survey = time + kSurveyInterval;
      }
      if (flush) {
        if (counters_.cpus_have_changed()) {
          counters_.attach();
          watch_cpus();
        }
        note_date();
        std::ignore = sink_.writer().flush();  // The loop's condition sees a failure.
        on_progress(progress(time));
        next_flush = time + kFlushInterval;
      }
    }
  }

  // Returns when it ended.
  Nanos end() {
    const std::vector<OpenWait> open =
        copy_open_waits(list_waits(), programs_.options().all_subjects != 0);
    const Nanos time = now();
    sink_.end_at(time);
    programs_.detach();
    drain(Round::kRoutine);
    for (const auto& [wait, stack] : open) {
      kernel_.add_open_wait(
          sink_.writer(), wait,
          {names_.stack({wait.kernel_frames, wait.kernel_depth}),
           stack.empty() ? StackId{} : stacks_.unwind_blocked(sink_, wait, stack)});
    }
    drain(Round::kLast);
    sink_.writer().mark_complete(time);
    if (sink_.writer().is_dictionary_full()) {
      sink_.warn("the trace reached its limit of names and stacks, so later ones are missing");
    }
    return time;
  }

  Sink& sink() { return sink_; }

  Progress progress(Nanos time) {
    return {time - sink_.start(), sink_.writer().events(), sink_.writer().bytes(), sink_.lost()};
  }

 private:
  // The kernel's first: markers need the descriptions of their threads.
  double drain(Round round) {
    double fullest = 0;
    for (Source* source : std::initializer_list<Source*>{&kernel_, &markers_, &stacks_}) {
      fullest = std::max(fullest, source->drain(sink_, round));
    }
    return fullest;
  }

  std::vector<ls_waiting> list_waits() {
    Result<std::vector<ls_waiting>> waits = programs_.list_waits();
    if (!waits) sink_.warn(waits.error().message);
    return std::move(waits).value_or(std::vector<ls_waiting>());
  }

  void watch_cpus() {
    if (const Result<> watched = stacks_.watch_cpus(); !watched) {
      sink_.warn(fmt::format("there are no user stacks ({}); see latescope doctor",
                             watched.error().message));
    }
  }

  void place_recorder() {
    subjects_.survey();
    if (const CpuSet best = subjects_.best_cpus(); best != placed_on_) run_on(placed_on_ = best);
  }

  void note_date() {
    const Nanos before = now();
    const ClockAnchor anchor{before, now(CLOCK_REALTIME)};
    const Nanos offset = anchor.wall - anchor.monotonic;
    const bool precise = now() - before < kDateStep / 2;
    if (date_offset_ != 0 && (!precise || std::abs(offset - date_offset_) < kDateStep)) return;
    date_offset_ = offset;
    sink_.writer().add(anchor);
  }

  KernelPrograms& programs_;
  Counters& counters_;
  Subjects& subjects_;
  MarkerSource& markers_;
  Sink sink_;
  KernelNames names_;
  KernelSource kernel_;
  StackSource stacks_;
  CpuSet placed_on_;
  Nanos date_offset_ = 0;
};

}  // namespace

Result<Recording> record(const RecordOptions& options, OutputFile& output,
                         const std::function<void(const Progress&)>& on_progress) {
  const CycleClock cycles;
  Fd handed_region;
  std::optional<Command> command;
  if (!options.command.empty()) {
    handed_region = Fd(create_region_file());
    LS_LET(prepared, Command::prepare(options.command, options.command_stdout_to_stderr,
                                      handed_region.get()));
    command = std::move(prepared);
  }
  prepare_process();
  LS_LET(lifetime, Lifetime::begin(command ? &*command : nullptr));
  const CpuSet candidates = recorder_candidates();
  run_on(candidates);

  LS_LET(programs, KernelPrograms::load({options.detail, options.all, options.ring_bytes,
                                         options.dense_waits, options.frequency}));
  const Nanos clock_offset = time_namespace_offset("self").value_or(0);
  Subjects subjects(candidates);
  LS_LET(markers, MarkerSource::create(*programs, subjects, cycles, clock_offset));
  if (handed_region) LS_TRY(markers->attach_handed(handed_region.get()));
  LS_TRY(programs->attach());
  Counters counters(*programs, options.frequency, options.sample_isolated, cycles);
  TraceInfo info = describe_machine();
  info["detail"] = kDetailNames.at(static_cast<size_t>(options.detail));
  info.merge(counters.describe());
  TraceWriter writer(output.fd(), info);
  const auto write_failure = [&] {
    return fmt::format("{}: {}", output.name(), writer.status().error().message);
  };
  if (!writer.status()) return fail("{}", write_failure());

  Session session(*programs, counters, subjects, *markers, writer, clock_offset);
  LS_LET(tasks, choose_subjects(*programs, options, command ? &*command : nullptr, lifetime));
  // Just before the list, which so overrides descriptions made before the subjects were chosen.
  const Nanos start = static_cast<Nanos>(tasks.front().head.ts) + clock_offset - 1;
  Sink& sink = session.sink();
  session.begin(start, tasks, command ? &*command : nullptr);
  on_progress(session.progress(sink.start()));

  Recording recording;
  if (command) {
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
  } else if (!writer.finish()) {
    recording.error = Error{fmt::format("{}. The recording has stopped; its first {} can be read",
                                        write_failure(), format_bytes(writer.bytes()))};
  }
  recording.totals = session.progress(end);

  if (command) {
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

}  // namespace latescope
