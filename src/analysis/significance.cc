#include "analysis/significance.h"

namespace latescope {
namespace {

// Every machine wakes from idle, or is held by its hypervisor, this long now and then.
constexpr Nanos kUnnamedDelay = 5 * kMillisecond;
// Threads that share CPUs get in each other's way this long as a matter of course.
constexpr Nanos kOrdinaryTurn = kMillisecond;
// Programs that start together, as in a pipeline, take turns for this long.
constexpr Nanos kStartUp = 20 * kMillisecond;
constexpr uint64_t kRecurring = 3;

// The first run of any code takes page faults and misses every cache.
bool is_warm_up(const StallGroup& group) {
  const CauseKind kind = group.worst.parts.front().kind;
  return group.occurrences == group.first_occurrences && group.worst.excess() < kOrdinaryTurn &&
         (kind == CauseKind::kRunning || kind == CauseKind::kPageFault);
}

// Whether the task lived only around the stall.
bool is_fleeting(const Task& task, const Occurrence& stall) {
  return task.forked_at > stall.start - kStartUp && task.exited_at < stall.end + kStartUp;
}

// A program that waits behind short-lived ones that it has started, or that started beside it.
bool is_start_up(const Model& model, const Task& task, const Task& culprit,
                 const Occurrence& stall) {
  if (!culprit.is_subject || culprit.is_real_time() || stall.duration() >= kStartUp) return false;
  if (is_fleeting(task, stall)) return true;
  const Task& parent = model.task(culprit.parent);
  return is_fleeting(culprit, stall) && (parent.id == task.id || parent.parent == task.id);
}

}  // namespace

bool is_significant(const Model& model, const StallGroup& group) {
  const Stall& worst = group.worst;
  const RankedPart& verdict = worst.parts.front();
  if (worst.occurrence.kind == SubjectKind::kSpan) {
    return worst.occurrence.duration() > worst.baseline->threshold
               ? !is_warm_up(group)
               : group.occurrences >= kRecurring;
  }
  if (verdict.kind == CauseKind::kIdleExit || verdict.kind == CauseKind::kUnexplained) {
    return worst.excess() >= kUnnamedDelay;
  }
  if (worst.occurrence.is_real_time) return true;

  const Task& task = model.task(worst.occurrence.task);
  const Task& culprit = model.task(verdict.culprit);
  if (verdict.kind != CauseKind::kPreempted)
    return worst.excess() >= kOrdinaryTurn || group.occurrences >= kRecurring;
  if (is_start_up(model, task, culprit, worst.occurrence)) return false;
  return worst.excess() >= kOrdinaryTurn ||
         (group.occurrences >= kRecurring &&
          (culprit.is_real_time() || culprit.kernel_pid != task.kernel_pid));
}

}  // namespace latescope
