#include "analysis/baseline.h"

#include <algorithm>

namespace latescope {
namespace {

constexpr size_t kSamples = 31;
// The least excess that counts. A span or a real-time thread says that its time matters; an
// ordinary thread has agreed to share its CPU.
constexpr Nanos kTightFloor = 40 * kMicrosecond;
constexpr Nanos kSlightFloor = 8 * kMicrosecond;
constexpr Nanos kOrdinaryFloor = 200 * kMicrosecond;
// The spread is taken below the median, where stalls cannot widen it. Ten times that passes over
// all but 0.04% of an exponential distribution.
constexpr double kLowQuantile = 0.1;
constexpr Nanos kSpreads = 10;

// It spends a quarter of the time that it wants a CPU, and a tenth of its life, waiting for one.
bool is_starved(const Task& task, Nanos lifetime) {
  return task.runnable_ns > 20 * kMillisecond && task.runnable_ns > task.running_ns / 3 &&
         task.runnable_ns > lifetime / 10;
}

}  // namespace

void Baselines::add(Subject& subject, const Model& model, const Occurrence& occurrence) {
  subject.durations.add(occurrence.duration());
  // Reservoir sampling: every occurrence is as likely to be kept, and few need splitting.
  const uint64_t count = subject.durations.count();
  const uint64_t slot = count <= kSamples ? count - 1 : random_() % count;
  if (slot >= kSamples) return;
  const Budget budget = split_time(model, occurrence.task, occurrence.start, occurrence.end);
  const bool is_whole = std::ranges::none_of(budget, [](const Part& part) {
    return part.circumstance == Circumstance::kLostEvents ||
           part.circumstance == Circumstance::kNoHistory;
  });
  if (!is_whole) return;
  Sample& sample =
      slot < subject.samples.size() ? subject.samples[slot] : subject.samples.emplace_back();
  sample = {occurrence.duration(), shares_of(budget)};
}

void Baselines::observe(const Model& model, const Occurrence& occurrence) {
  if (occurrence.kind != SubjectKind::kSpan) {
    const auto index = static_cast<size_t>(occurrence.task);
    if (index >= by_task_.size()) by_task_.resize(model.task_count());
    Subject*& subject = by_task_[index].at(static_cast<size_t>(occurrence.kind));
    if (subject == nullptr) subject = &subjects_[{occurrence.kind, {}, occurrence.task}];
    return subject->durations.add(occurrence.duration());
  }
  Subject& own = subjects_[{occurrence.kind, occurrence.name, occurrence.task}];
  if (own.durations.count() == 0) {
    with_spans_.insert(occurrence.task);
    own.first_end = occurrence.end;
  }
  add(own, model, occurrence);
  add(subjects_[{occurrence.kind, occurrence.name, TaskId{}}], model, occurrence);
}

Baseline Baselines::decide(const Subject& subject, SubjectKind kind, const Task& task,
                           Nanos lifetime) const {
  const Histogram& durations = subject.durations;
  Baseline baseline{
      .typical = durations.quantile(0.5), .population = durations.count(), .shares = {}};
  const Nanos typical = baseline.typical;
  const Nanos floor =
      kind == SubjectKind::kSpan || task.is_real_time() ? kTightFloor : kOrdinaryFloor;
  const Nanos spread = std::min(typical - durations.quantile(kLowQuantile), kForever / kSpreads);
  baseline.threshold = typical + std::max({floor, typical / 4, kSpreads * spread});
  // Any wait for a CPU is lost time, so one that is usually long is no excuse for the rest.
  if (kind != SubjectKind::kSpan && (typical > floor || is_starved(task, lifetime))) {
    baseline.chronic = is_starved(task, lifetime) || durations.count() >= kOwnDistribution;
    baseline.threshold = floor;
  }
  baseline.slight_threshold = baseline.threshold = over_.value_or(baseline.threshold);
  if (!over_ && kind == SubjectKind::kSpan) {
    baseline.slight_threshold = typical + std::max({kSlightFloor, typical / 8, kSpreads * spread});
  }

  const Sample* nearest = nullptr;
  for (const Sample& sample : subject.samples) {
    if (sample.duration > baseline.slight_threshold) continue;
    if (nearest == nullptr ||
        std::abs(sample.duration - typical) < std::abs(nearest->duration - typical)) {
      nearest = &sample;
    }
  }
  if (nearest != nullptr) baseline.shares = nearest->shares;
  return baseline;
}

void Baselines::settle(const Model& model, Nanos trace_end) {
  for (auto& [key, subject] : subjects_) {
    const auto [kind, name, id] = key;
    const Task& task = model.task(id);
    const Nanos lifetime =
        std::min(task.exited_at, trace_end) - std::max(task.forked_at, model.start());
    subject.baseline = decide(subject, kind, task, lifetime);
    subject.durations = {};
    subject.samples = {};
  }
}

bool Baselines::is_first(const Occurrence& occurrence) const {
  return subjects_.at({occurrence.kind, occurrence.name, occurrence.task}).first_end ==
         occurrence.end;
}

const Baseline& Baselines::of(const Occurrence& occurrence) const {
  if (occurrence.kind != SubjectKind::kSpan) {
    return by_task_.at(static_cast<size_t>(occurrence.task))
        .at(static_cast<size_t>(occurrence.kind))
        ->baseline;
  }
  const Baseline& own = subjects_.at({occurrence.kind, occurrence.name, occurrence.task}).baseline;
  if (own.population >= kOwnDistribution) return own;
  return subjects_.at({occurrence.kind, occurrence.name, TaskId{}}).baseline;
}

}  // namespace latescope
