#include "analysis/stalls.h"

#include <algorithm>

#include "analysis/significance.h"

namespace latescope {
namespace {

constexpr size_t kRememberedClaims = 64;
constexpr size_t kHeldStalls = 256;
constexpr size_t kRememberedTimes = 4096;
constexpr uint64_t kStallsOfAStep = 10000;

Nanos overlap(const Leg& leg, Nanos start, Nanos end) {
  return std::max<Nanos>(0, std::min(end, leg.to) - std::max(start, leg.from));
}

// It has a length of its own that is no stall.
bool is_work(const Occurrence& occurrence) {
  return occurrence.kind == SubjectKind::kSpan || occurrence.kind == SubjectKind::kTurn;
}

std::span<const CpuSample> samples_behind(const Model& model, const Occurrence& occurrence,
                                          const Part& verdict) {
  if (verdict.kind == CauseKind::kRunning) {
    return model.task(verdict.thread).samples.within(occurrence.start, occurrence.end);
  }
  if (!verdict.chain.empty() && verdict.chain.back().kind != CauseKind::kRunning) return {};
  return model.task(verdict.culprit).samples.within(verdict.at - verdict.longest, verdict.at);
}

}  // namespace

Stalls::Thread& Stalls::thread(TaskId task) {
  const auto index = static_cast<size_t>(task);
  if (index >= threads_.size()) threads_.resize(model_.task_count());
  if (!threads_[index]) threads_[index] = std::make_unique<Thread>();
  return *threads_[index];
}

// The lower claims the higher. Under a deadline, a turn includes its wakeup.
int Stalls::rank_of(const Occurrence& occurrence) const {
  if (occurrence.kind == SubjectKind::kTurn && question_.deadline) return 1;
  return occurrence.is_async() ? 1 : 2 * static_cast<int>(occurrence.kind);
}

// How much of the occurrence is a stall that another has answered for.
Nanos Stalls::already_claimed(const Occurrence& occurrence, const std::vector<Leg>& legs) {
  const int rank = rank_of(occurrence);
  // Spans nest. Requests that met one stall were each late.
  const int highest = rank == 0 ? rank : rank - 1;
  Nanos total = 0;
  for (const Leg& leg : legs) {
    for (const Claim& claim : thread(leg.task).claims) {
      if (claim.rank > highest) continue;
      const Nanos shared = overlap(leg, claim.start, claim.end);
      total += is_work(occurrence) ? std::min(shared, claim.excess) : shared;
    }
  }
  return total;
}

void Stalls::claim(const Occurrence& occurrence, const std::vector<Leg>& legs, Nanos excess) {
  const int rank = rank_of(occurrence);
  for (const Leg& leg : legs) {
    Thread& own = thread(leg.task);
    const auto earlier =
        std::ranges::find_if(own.held | std::views::reverse,
                             [&](const Stall& held) { return held.occurrence.end <= leg.from; });
    const auto is_claimed = [&](const Stall& held) {
      const Occurrence& inner = held.occurrence;
      // A turn that was thought to have ended has been taken up again.
      if (inner.kind == SubjectKind::kTurn && inner.start == leg.from) return true;
      return rank_of(inner) > rank && 2 * overlap(leg, inner.start, inner.end) > inner.duration();
    };
    own.held.erase(std::remove_if(earlier.base(), own.held.end(), is_claimed), own.held.end());
    if (occurrence.kind == SubjectKind::kInterruption) continue;
    if (own.claims.size() == kRememberedClaims) own.claims.pop_front();
    own.claims.push_back({leg.from, leg.to, excess, rank});
  }
}

bool Stalls::is_stall(const Stall& stall, Nanos unclaimed) {
  const Occurrence& occurrence = stall.occurrence;
  const RankedPart& verdict = stall.verdict();
  if (verdict.circumstance == Circumstance::kLeader && occurrence.kind != SubjectKind::kSpan)
    return false;
  if (unclaimed <= stall.baseline->threshold) {
    if (occurrence.kind != SubjectKind::kSpan)
      return baselines_.ailments(occurrence.task).of(verdict.kind) > 0;
    return verdict.culprit != TaskId{} && is_interrupt(verdict.kind);
  }
  if (occurrence.kind != SubjectKind::kTurn) {
    // Interrupts with work done between them are no one stall.
    return occurrence.kind == SubjectKind::kSpan || verdict.kind != CauseKind::kRunning;
  }
  const Nanos least =
      question_.threshold().value_or(std::max(stall.baseline->threshold, stall.baseline->notable));
  // It served one request after another, and did not happen to block between them.
  const bool is_on_cpu = verdict.kind == CauseKind::kRunning ||
                         verdict.kind == CauseKind::kPageFault ||
                         verdict.kind == CauseKind::kPreempted || is_interrupt(verdict.kind);
  if (is_on_cpu && occurrence.silence <= least && occurrence.silence < verdict.ns / 2) return false;
  // One that is not to be listed must not claim what is.
  if (question_.threshold() || is_notable_turn(model_, stall)) return true;
  ++minor_;
  return false;
}

[[gnu::noinline]] void Stalls::judge(const Occurrence& occurrence, const Baseline& baseline,
                                     uint32_t weight) {
  const std::vector<Leg> legs = legs_of(model_, occurrence);
  const Nanos claimed = already_claimed(occurrence, legs);
  const Nanos left = occurrence.duration() - claimed;
  if (left <= baseline.slight_threshold || (!is_work(occurrence) && left < claimed)) return;

  Stall stall{occurrence, &baseline, rank(split_time(model_, occurrence), baseline.shares)};
  if (stall.parts.empty()) return;
  stall.count = uint64_t{weight} * occurrence.count;
  stall.is_among_peers = is_among_peers(model_, stall);
  // Where a thread often waits for a lock, a turn that has such a wait is judged by those.
  const Occurrence wait{
      .kind = SubjectKind::kWait, .name = stall.verdict().syscall, .task = occurrence.task};
  stall.notable = std::max(baseline.notable, baselines_.of(wait).notable);
  if (!is_stall(stall, left)) return;
  const auto samples = samples_behind(model_, occurrence, stall.verdict());
  stall.samples.assign(samples.begin(), samples.end());
  const Nanos usual = is_work(occurrence) ? std::min(baseline.typical, baseline.threshold) : 0;
  claim(occurrence, legs, left - usual);

  const bool may_be_claimed = baselines_.has_async_spans() ||
                              baselines_.has_spans(occurrence.task) ||
                              baselines_.has_turns(occurrence.task);
  if (occurrence.kind == SubjectKind::kSpan || !may_be_claimed) return commit(std::move(stall));
  Thread& own = thread(occurrence.task);
  own.held.push_back(std::move(stall));
  release(own, kHeldStalls);
}

Stalls::Record& Stalls::record_of(const Baseline& baseline) {
  if (baseline.number >= records_.size()) records_.resize(baseline.number + 1);
  return records_[baseline.number];
}

// Where slow is what is usual, stalls come by the million. Past the first many, one is explained
// for several, and so is any that stands out from them. Returns for how many; 0 to pass over it.
uint32_t Stalls::weight_of(const Occurrence& occurrence, const Baseline& baseline) {
  const Nanos duration = occurrence.duration();
  const bool is_usual = duration <= baseline.threshold
                            ? !is_work(occurrence)
                            : baseline.typical > baseline.threshold && duration <= baseline.p99;
  Nanos& longest = record_of(baseline).longest;
  if (std::exchange(longest, std::max(longest, duration)) < duration || !is_usual) return 1;
  const auto step = static_cast<uint32_t>(1 + usual_stalls_++ / kStallsOfAStep);
  return random_() % step == 0 ? step : 0;
}

void Stalls::observe(const Occurrence& occurrence) {
  const Baseline& baseline = baselines_.of(occurrence);
  if (occurrence.duration() > baseline.slight_threshold) [[unlikely]] {
    if (const uint32_t weight = weight_of(occurrence, baseline); weight != 0) {
      judge(occurrence, baseline, weight);
    } else if (occurrence.duration() > baseline.threshold) {
      claim(occurrence, legs_of(model_, occurrence), occurrence.duration() - baseline.threshold);
    }
  } else if (is_work(occurrence) && !occurrence.is_open) {
    record_of(baseline).typical_samples.add(
        model_.task(occurrence.task).samples.within(occurrence.start, occurrence.end));
  }
  const auto index = static_cast<size_t>(occurrence.task);
  if (occurrence.kind == SubjectKind::kTurn && index < threads_.size() && threads_[index] &&
      !baselines_.has_async_spans()) {
    Thread& own = *threads_[index];
    release(own, !own.held.empty() && own.held.back().occurrence.start == occurrence.start ? 1 : 0);
  }
}

void Stalls::release(Thread& thread, size_t keep) {
  for (; thread.held.size() > keep; thread.held.pop_front()) commit(std::move(thread.held.front()));
}

Stalls::Key Stalls::key_of(const Stall& stall) const {
  const Occurrence& occurrence = stall.occurrence;
  const RankedPart& verdict = stall.verdict();
  const Task& task = model_.task(occurrence.task);
  // All the threads of a convoy are each other's victims.
  if (verdict.pattern == Pattern::kConvoy)
    return {occurrence.kind, occurrence.name, task.leader, {},
            verdict.kind,    verdict.pattern, {},          false};
  // By name, so that a pool's workers, or a program started again and again, make one finding.
  const bool by_name = is_work(occurrence) || occurrence.kind == SubjectKind::kWait ||
                       is_unseen(verdict.kind) || stall.baseline->population < kOwnDistribution;
  return {occurrence.kind,
          occurrence.name,
          by_name ? TaskId{} : task.id,
          by_name ? task.name_at(occurrence.end) : StringId{},
          verdict.kind,
          verdict.pattern,
          verdict.culprit != TaskId{} ? model_.task(verdict.culprit).name_at(verdict.at)
                                      : verdict.origin(),
          verdict.kind == CauseKind::kRunning && verdict.forker != TaskId{}};
}

[[gnu::noinline]] void Stalls::commit(Stall stall) {
  const Occurrence& occurrence = stall.occurrence;
  const RankedPart& verdict = stall.verdict();
  StallGroup& group = groups_[key_of(stall)];
  if (group.baselines.insert(stall.baseline).second) group.population += stall.baseline->population;
  if (baselines_.is_first(occurrence)) ++group.first_occurrences;
  if (group.times.size() < kRememberedTimes && stall.count == 1)
    group.times.emplace_back(occurrence.start, occurrence.end);
  group.ailment = std::max(group.ailment, baselines_.ailments(occurrence.task).of(verdict.kind));
  const double lost = static_cast<double>(stall.count) * static_cast<double>(stall.excess());
  group.lost += lost;
  if (stall.excess() >= kOrdinaryTurn) group.lost_in_slices += lost;
  group.samples.add(stall.samples);
  if (std::exchange(group.occurrences, group.occurrences + stall.count) == 0 ||
      stall.excess() > group.worst.excess())
    group.worst = std::move(stall);
}

std::vector<StallGroup> Stalls::finish() {
  for (const std::unique_ptr<Thread>& thread : threads_) {
    if (thread) release(*thread);
  }
  std::vector<StallGroup> groups;
  groups.reserve(groups_.size());
  for (auto& [key, group] : groups_) {
    if (group.worst.verdict().kind == CauseKind::kRunning)
      group.typical_samples = record_of(*group.worst.baseline).typical_samples;
    group.occurrences = std::min(group.occurrences, group.population);
    groups.push_back(std::move(group));
  }
  std::ranges::sort(groups, {}, [](const StallGroup& group) {
    const Occurrence& worst = group.worst.occurrence;
    return std::tuple(-group.worst.excess(), worst.start, worst.task, worst.kind, worst.name);
  });
  return groups;
}

}  // namespace latescope
