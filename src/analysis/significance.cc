#include "analysis/significance.h"

namespace latescope {
namespace {

using enum CauseKind;

// Every machine wakes from idle, or is held by its hypervisor, this long now and then.
constexpr Nanos kUnnamedDelay = 5 * kMillisecond;
// The threads of one service take turns for a few of the scheduler's slices, and so do programs
// that start together, as in a pipeline.
constexpr Nanos kFewSlices = 20 * kMillisecond;
constexpr Nanos kSlowDisk = 50 * kMillisecond;
constexpr Nanos kLeastForRealTime = 40 * kMicrosecond;
constexpr Nanos kLately = 100 * kMillisecond;
constexpr uint64_t kRecurring = 3;
constexpr uint64_t kChronicOccurrences = 5;

bool is_cpu_taken(CauseKind kind) {
  return kind == kPreempted || kind == kThrottled || is_interrupt(kind);
}

double share_of_life(const Model& model, const StallGroup& group, double ns) {
  const Nanos life = model.lifetime(model.task(group.worst.occurrence.task));
  return ns / static_cast<double>(std::max<Nanos>(life, 1));
}

// A pool numbers its threads.
std::string_view family_of(const Model& model, const Task& task, Nanos ts) {
  const std::string_view name = model.dictionary().text(task.name_at(ts));
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

bool are_peers(const Model& model, const Task& one, const Task& other, Nanos ts) {
  if (one.is_real_time() || other.is_real_time() || other.is_kernel || other.is_recorder)
    return false;
  const auto wakes = [&](const Task& waker, const Task& woken) {
    return std::ranges::any_of(woken.wakers, [&](const Since<TaskId>& wake) {
      return wake.start > std::max(woken.forked_at, ts - kLately) &&
             family_of(model, model.task(wake.value), ts) == family_of(model, waker, ts);
    });
  };
  return family_of(model, one, ts) == family_of(model, other, ts) || wakes(one, other) ||
         wakes(other, one);
}

// The first run of any code takes page faults and misses every cache.
bool is_warm_up(const StallGroup& group) {
  const CauseKind kind = group.worst.verdict().kind;
  const Nanos most = group.worst.occurrence.kind == SubjectKind::kSpan ? kOrdinaryTurn : kFewSlices;
  return group.occurrences == group.first_occurrences && group.worst.excess() < most &&
         (kind == kRunning || kind == kPageFault);
}

// Whether the task lived only around the stall.
bool is_fleeting(const Task& task, const Occurrence& stall) {
  return task.forked_at > stall.start - kFewSlices && task.exited_at < stall.end + kFewSlices;
}

// A program that waits behind new or short-lived ones that it has started, or that started beside
// it.
bool is_start_up(const Model& model, const Task& task, const Task& culprit, const Occurrence& stall,
                 uint64_t occurrences) {
  if (!culprit.is_subject || culprit.is_real_time() || stall.duration() >= kFewSlices) return false;
  if (is_fleeting(task, stall)) return true;
  if (occurrences < kRecurring && culprit.parent == task.id &&
      stall.start - culprit.forked_at < kFewSlices)
    return true;
  const Task& parent = model.task(culprit.parent);
  return is_fleeting(culprit, stall) && (parent.id == task.id || parent.parent == task.id);
}

// For a turn or a wait whose verdict is that it was blocked.
bool is_notable_wait(const Model& model, const Stall& stall) {
  const RankedPart& verdict = stall.verdict();
  const CauseKind root = verdict.chain.empty() ? verdict.kind : verdict.chain.back().kind;
  const Task& culprit = model.task(verdict.culprit);
  Nanos least = stall.notable;
  if (stall.is_among_peers) least = kFewSlices;
  if (is_unseen(root) || culprit.is_recorder || culprit.is_kernel)
    least = std::max(least, kUnnamedDelay);
  // A disk is slow now and then, and those who work together share it.
  if (root == kDisk || verdict.circumstance == Circumstance::kOnDisk ||
      (verdict.io && verdict.io->wait != IoWait::kReclaim)) {
    const bool is_by_stranger = verdict.io && culprit.id != TaskId{} && !culprit.is_kernel &&
                                !culprit.is_recorder && (verdict.io->ahead || verdict.io->filler) &&
                                !are_peers(model, model.task(verdict.thread), culprit, verdict.at);
    least = is_by_stranger ? kUnnamedDelay : kSlowDisk;
  }
  if (stall.occurrence.is_real_time && !is_unseen(root))
    least = verdict.circumstance == Circumstance::kMmapLock ? kLeastForRealTime : kOrdinaryTurn;
  return std::min(stall.excess(), verdict.excess_of_kind) >= least;
}

bool is_notable_loss_of_cpu(const Model& model, const StallGroup& group) {
  const Stall& worst = group.worst;
  if (worst.occurrence.duration() <= worst.baseline->threshold) return false;
  const Task& task = model.task(worst.occurrence.task);
  const Task& culprit = model.task(worst.verdict().culprit);
  const bool is_newborn =
      worst.occurrence.start - task.forked_at < kOrdinaryTurn && culprit.id == task.parent;
  if (worst.occurrence.is_real_time) return !is_newborn || worst.excess() >= kOrdinaryTurn;
  const Nanos excess = std::min(worst.excess(), worst.occurrence.kind == SubjectKind::kTurn
                                                    ? worst.verdict().excess_of_kind
                                                    : kForever);
  // The kernel's housekeeping, and with no CPU to spare the recorder, take a slice now and then.
  if (culprit.is_kernel || culprit.is_recorder ||
      (is_interrupt(worst.verdict().kind) && culprit.id == TaskId{})) {
    return excess >= kUnnamedDelay ||
           (group.occurrences >= kRecurring && share_of_life(model, group, group.lost) >= 0.02);
  }
  if (worst.verdict().kind != kPreempted)
    return excess >= kOrdinaryTurn || group.occurrences >= kRecurring;
  if (is_start_up(model, task, culprit, worst.occurrence, group.occurrences)) return false;
  // A long turn meets many slices, which are its effect and not its cause.
  if (worst.is_among_peers)
    return (worst.occurrence.kind == SubjectKind::kTurn ? worst.verdict().longest : excess) >=
           kFewSlices;
  // One slice of an ordinary task's is how the scheduler works.
  if (excess >= (culprit.is_real_time() ? kOrdinaryTurn : kUnnamedDelay)) return true;
  return group.occurrences >= kRecurring && (excess >= kOrdinaryTurn || culprit.is_real_time() ||
                                             culprit.kernel_pid != task.kernel_pid);
}

}  // namespace

bool is_among_peers(const Model& model, const Stall& stall) {
  const RankedPart& verdict = stall.verdict();
  if (verdict.culprit == TaskId{}) return false;
  const Task& culprit = model.task(verdict.culprit);
  const auto is_peer = [&](TaskId task) {
    return are_peers(model, model.task(task), culprit, verdict.at);
  };
  if (verdict.kind == kPreempted) return is_peer(verdict.thread);
  const auto& chain = verdict.chain;
  if (chain.size() < 2 || chain[chain.size() - 2].kind != kPreempted) return false;
  return is_peer(chain[chain.size() - 2].task) || is_peer(verdict.thread);
}

bool is_notable_turn(const Model& model, const Stall& stall) {
  const RankedPart& verdict = stall.verdict();
  const Nanos seen = verdict.excess_of_kind - verdict.inferred_ns;
  if (is_cpu_taken(verdict.kind))
    return seen >= (stall.occurrence.is_real_time ? kLeastForRealTime : kOrdinaryTurn);
  if (is_unseen(verdict.kind)) return seen >= kUnnamedDelay;
  const bool is_own_work =
      verdict.kind == kRunning ||
      (verdict.kind == kPageFault && verdict.circumstance != Circumstance::kOnDisk);
  if (!is_own_work) return is_notable_wait(model, stall);
  // A pause of the machine reads as running, but it does not fork or fault.
  const bool is_evident = verdict.forker != TaskId{} || verdict.kind == kPageFault;
  if (verdict.forker != TaskId{} && stall.occurrence.is_real_time) return true;
  return verdict.excess_of_kind >= (is_evident ? kOrdinaryTurn : kUnnamedDelay);
}

bool is_chronic(const Model& model, const StallGroup& group) {
  const Baseline& baseline = *group.worst.baseline;
  if (group.occurrences < kChronicOccurrences) return false;
  // A thread's ailment is not the doing of one who only added a little to it.
  const bool is_frequent =
      50 * group.occurrences >= group.population || group.worst.verdict().kind == kThrottled;
  // The short queues of a busy service are its way of working.
  if (group.worst.is_among_peers && group.worst.verdict().kind == kPreempted &&
      share_of_life(model, group, group.lost_in_slices) < 0.2)
    return false;
  return is_frequent && (baseline.chronic || group.ailment > 0);
}

bool is_significant(const Model& model, const StallGroup& group) {
  const Stall& worst = group.worst;
  const Occurrence& occurrence = worst.occurrence;
  const CauseKind kind = worst.verdict().kind;
  if (occurrence.kind == SubjectKind::kSpan) {
    // A server's one slightly longer run cannot be told from a pause of its CPU.
    const auto& chain = worst.verdict().chain;
    const bool is_chance = chain.size() == 1 && chain.front().kind == kRunning &&
                           worst.verdict().typical_ns != 0 && group.occurrences < kRecurring;
    if ((worst.is_among_peers || is_chance) && worst.excess() < kOrdinaryTurn) return false;
    return occurrence.duration() > worst.baseline->threshold ? !is_warm_up(group)
                                                             : group.occurrences >= kRecurring;
  }
  if (is_chronic(model, group) && group.ailment > 0) return true;
  if (is_unseen(kind)) {
    return worst.excess() >= kUnnamedDelay ||
           (kind == kIrqsOff && occurrence.is_real_time && group.occurrences >= kRecurring);
  }
  if (is_cpu_taken(kind)) return is_notable_loss_of_cpu(model, group);
  if (occurrence.kind != SubjectKind::kTurn) return is_notable_wait(model, worst);
  // So many are a second kind of work.
  const bool is_routine = group.occurrences >= 10 && 4 * group.occurrences >= group.population &&
                          (kind == kRunning || kind == kPageFault || kind == kSleep);
  return !is_warm_up(group) && !is_routine;
}

}  // namespace latescope
