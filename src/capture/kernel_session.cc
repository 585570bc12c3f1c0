#include "capture/kernel_session.h"

#include "capture/open_waits.h"

namespace latescope {
namespace {

constexpr Nanos kLongestRound = 20 * kMillisecond;
constexpr Nanos kShortestRound = 500 * kMicrosecond;
// Rounds come often enough to keep buffers this empty; the rest is for when we are kept waiting.
constexpr double kTargetFill = 1.0 / 16;
constexpr Nanos kSurveyInterval = 100 * kMillisecond;
// A record can be this much older than the drain that missed it, if its interrupt was still open.
constexpr Nanos kRecordDelay = kMillisecond;

}  // namespace

KernelSession::KernelSession(TraceWriter& writer, const RecordOptions& options,
                             const Probes& probes)
    : Session(writer, options),
      probes_(probes),
      names_(writer, probes.programs.object()),
      kernel_(probes.programs, probes.subjects, names_, probes.clock_offset),
      io_(probes.programs, names_, probes.clock_offset),
      calls_(probes.programs, names_, probes.clock_offset),
      stacks_(probes.programs, names_, sink(), probes.clock_offset) {
  watch_cpus();
}

void KernelSession::begin_with(const std::vector<ls_task>& tasks, const Command* command) {
  // Just before the list, which so overrides descriptions made before the subjects were chosen.
  drained_at_ = static_cast<Nanos>(tasks.front().head.ts) + probes_.clock_offset - 1;
  begin(drained_at_);
  if (command != nullptr) stacks_.processes().expect(command->pid());
  kernel_.add_listed_tasks(sink().writer(), tasks);
  for (const ls_waiting& wait : list_waits()) kernel_.add_open_wait(sink().writer(), wait, {});
  place_recorder();
  for (const ls_task& task : tasks) {
    if ((task.head.small & LS_TASK_SUBJECT) != 0 && task.head.tid == task.process) {
      probes_.markers.attach_process(sink(), task.visible_pid);
      if (probes_.programs.options().all_subjects == 0)
        stacks_.processes().follow(task.visible_pid, task.visible_pid);
    }
  }
}

Nanos KernelSession::take_round(Nanos time, Round round) {
  const double fill = drain(round);
  // The disks' and the cache's records are a round behind.
  sink().writer().mark_complete(drained_at_ - kRecordDelay);
  // Programs pin their threads as they start.
  if (time >= next_survey_ || time - sink().start() < kSurveyInterval) {
    place_recorder();
    next_survey_ = time + kSurveyInterval;
  }
  if (round == Round::kFlush && probes_.counters.cpus_have_changed()) {
    probes_.counters.attach();
    watch_cpus();
  }
  // It lengthens only gradually, since a burst tends to follow a burst.
  const auto interval = static_cast<double>(time - std::exchange(drained_at_, time));
  return time +
         std::clamp(static_cast<Nanos>(interval * kTargetFill / std::max(fill, kTargetFill / 2)),
                    kShortestRound, kLongestRound);
}

void KernelSession::stop() {
  const std::vector<OpenWait> open =
      copy_open_waits(list_waits(), probes_.programs.options().all_subjects != 0);
  sink().end_at(now());
  probes_.programs.detach();
  drain(Round::kRoutine);
  for (const auto& [wait, stack] : open) {
    kernel_.add_open_wait(
        sink().writer(), wait,
        {names_.stack({wait.kernel_frames, wait.kernel_depth}),
         stack.empty() ? StackId{} : stacks_.unwind_blocked(sink(), wait, stack)});
  }
  drain(Round::kLast);
}

// The kernel's first: markers need the descriptions of their threads.
double KernelSession::drain(Round round) {
  double fullest = 0;
  for (Source* source :
       std::initializer_list<Source*>{&kernel_, &calls_, &io_, &probes_.markers, &stacks_}) {
    fullest = std::max(fullest, source->drain(sink(), round));
  }
  return fullest;
}

std::vector<ls_waiting> KernelSession::list_waits() {
  Result<std::vector<ls_waiting>> waits = probes_.programs.list_waits();
  if (!waits) sink().warn(waits.error().message);
  return std::move(waits).value_or(std::vector<ls_waiting>());
}

void KernelSession::watch_cpus() {
  if (const Result<> watched = stacks_.watch_cpus(); !watched) {
    sink().warn(fmt::format("there are no user stacks ({}); see latescope doctor",
                            watched.error().message));
  }
}

void KernelSession::place_recorder() {
  probes_.subjects.survey();
  if (const CpuSet best = probes_.subjects.best_cpus(); best != placed_on_)
    run_on(placed_on_ = best);
}

}  // namespace latescope
