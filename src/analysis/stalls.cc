#include "analysis/stalls.h"

#include <algorithm>

namespace latescope {
namespace {

constexpr size_t kRememberedSpans = 64;
constexpr size_t kHeldStalls = 256;

Nanos overlap(Nanos start, Nanos end, const Occurrence& other) {
  return std::max<Nanos>(0, std::min(end, other.end) - std::max(start, other.start));
}

std::span<const CpuSample> samples_behind(const Model& model, const Occurrence& occurrence,
                                          const Part& verdict) {
  if (verdict.kind == CauseKind::kRunning) {
    return model.task(occurrence.task).samples.within(occurrence.start, occurrence.end);
  }
  if (!verdict.chain.empty() && verdict.chain.back().kind != CauseKind::kRunning) return {};
  return model.task(verdict.culprit).samples.within(verdict.at - verdict.longest, verdict.at);
}

}  // namespace

// How much of the occurrence is a stall that an inner or an earlier span has answered for.
Nanos Stalls::already_reported(const Thread& thread, const Occurrence& occurrence) {
  Nanos total = 0;
  for (const Covered& span : thread.reported | std::views::reverse) {
    if (span.end <= occurrence.start) break;
    const Nanos shared = overlap(span.start, span.end, occurrence);
    total += occurrence.kind == SubjectKind::kSpan ? std::min(shared, span.excess) : shared;
  }
  return total;
}

void Stalls::observe(const Occurrence& occurrence) {
  const Baseline& baseline = baselines_.of(occurrence);
  const bool is_span = occurrence.kind == SubjectKind::kSpan;
  if (occurrence.duration() <= baseline.slight_threshold) {
    if (!is_span) return;
    return typical_samples_[occurrence.name].add(
        model_.task(occurrence.task).samples.within(occurrence.start, occurrence.end));
  }
  Thread* thread = baselines_.has_spans(occurrence.task) ? &threads_[occurrence.task] : nullptr;
  const Nanos reported = thread != nullptr ? already_reported(*thread, occurrence) : 0;
  const Nanos left = occurrence.duration() - reported;
  if (left <= baseline.slight_threshold || (!is_span && left < reported)) return;

  Stall stall{
      occurrence, &baseline,
      rank(split_time(model_, occurrence.task, occurrence.start, occurrence.end), baseline.shares)};
  if (stall.parts.empty()) return;
  const RankedPart& verdict = stall.parts.front();
  const bool is_sent = verdict.culprit != TaskId{} && (verdict.kind == CauseKind::kTlbShootdown ||
                                                       verdict.kind == CauseKind::kIpi);
  if (left <= baseline.threshold && !is_sent) return;
  const auto samples = samples_behind(model_, occurrence, verdict);
  stall.samples.assign(samples.begin(), samples.end());
  if (is_span) {
    std::erase_if(thread->held, [&](const Stall& held) {
      return 2 * overlap(held.occurrence.start, held.occurrence.end, occurrence) >
             held.occurrence.duration();
    });
    if (thread->reported.size() == kRememberedSpans) thread->reported.pop_front();
    thread->reported.push_back(
        {occurrence.start, occurrence.end, left - std::min(baseline.typical, baseline.threshold)});
    return commit(std::move(stall));
  }
  // Interrupts with work done between them are no one stall.
  if (verdict.kind == CauseKind::kRunning) return;
  if (thread == nullptr) return commit(std::move(stall));
  if (thread->held.size() == kHeldStalls) {
    commit(std::move(thread->held.front()));
    thread->held.pop_front();
  }
  thread->held.push_back(std::move(stall));
}

void Stalls::commit(Stall stall) {
  const Occurrence& occurrence = stall.occurrence;
  const RankedPart& verdict = stall.parts.front();
  // By name, so that a pool's workers, or a program started again and again, make one finding.
  const bool by_name =
      occurrence.kind == SubjectKind::kSpan || stall.baseline->population < kOwnDistribution;
  StallGroup& group =
      groups_[{occurrence.kind, occurrence.name, by_name ? TaskId{} : occurrence.task,
               by_name ? model_.task(occurrence.task).name_at(occurrence.end) : StringId{},
               verdict.kind, model_.task(verdict.culprit).name_at(verdict.at)}];
  if (group.baselines.insert(stall.baseline).second) group.population += stall.baseline->population;
  if (baselines_.is_first(occurrence)) ++group.first_occurrences;
  group.samples.add(stall.samples);
  if (group.occurrences++ == 0 || stall.excess() > group.worst.excess())
    group.worst = std::move(stall);
}

std::vector<StallGroup> Stalls::finish() {
  for (auto& [id, thread] : threads_) {
    for (Stall& stall : std::exchange(thread.held, {})) commit(std::move(stall));
  }
  std::vector<StallGroup> groups;
  groups.reserve(groups_.size());
  for (auto& [key, group] : groups_) {
    if (group.worst.parts.front().kind == CauseKind::kRunning) {
      group.typical_samples = typical_samples_[group.worst.occurrence.name];
    }
    groups.push_back(std::move(group));
  }
  std::ranges::sort(groups, {}, [](const StallGroup& group) {
    const Occurrence& worst = group.worst.occurrence;
    return std::tuple(-group.worst.excess(), worst.start, worst.task, worst.kind, worst.name);
  });
  return groups;
}

}  // namespace latescope
