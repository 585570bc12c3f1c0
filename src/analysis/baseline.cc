#include "analysis/baseline.h"

#include <algorithm>
#include <numeric>

namespace latescope {
namespace {

constexpr size_t kSamples = 31;
// The least excess that counts. A span or a real-time thread says that its time matters; an
// ordinary thread has agreed to share its CPU.
constexpr Nanos kTightFloor = 40 * kMicrosecond;
constexpr Nanos kSlightFloor = 8 * kMicrosecond;
constexpr Nanos kOrdinaryFloor = 200 * kMicrosecond;
constexpr Nanos kOrdinaryWorkFloor = kMillisecond;
// The spread is taken below the median, where stalls cannot widen it. Ten times that passes over
// all but 0.04% of an exponential distribution.
constexpr double kLowQuantile = 0.1;
constexpr Nanos kSpreads = 10;
constexpr uint64_t kTurnsOfALoop = 5;
// A disk or a peer that takes this long is slow, with nothing to compare it with or not.
constexpr Nanos kSlowService = 50 * kMillisecond;
constexpr Nanos kLeastNotable = 3 * kMillisecond;
constexpr Nanos kAlwaysNotable = 20 * kMillisecond;
constexpr Nanos kTailsOfANotable = 25;
constexpr Nanos kLeastAilment = 20 * kMillisecond;

bool has_name(SubjectKind kind) { return kind == SubjectKind::kSpan || kind == SubjectKind::kWait; }
bool is_wait_for_cpu(SubjectKind kind) {
  return kind == SubjectKind::kWakeup || kind == SubjectKind::kInterruption;
}

Ailments ailments_of(const Totals& totals, Nanos lock_waits, Nanos lifetime) {
  // Each must be a tenth of its life, and this part of the time that it runs.
  const auto share = [&](Nanos lost, Nanos least) {
    return lost > std::max({kLeastAilment, lifetime / 10, least})
               ? std::min(1.0, static_cast<double>(lost) /
                                   static_cast<double>(std::max<Nanos>(lifetime, 1)))
               : 0;
  };
  return {share(totals.runnable - totals.idle_exit, totals.running / 3), share(totals.throttled, 0),
          share(std::reduce(totals.irqs.begin(), totals.irqs.end(),
                            totals.softirqs - totals.own_softirqs),
                totals.running / 5),
          share(lock_waits, lifetime / 4)};
}

}  // namespace

double Ailments::of(CauseKind kind) const {
  if (kind == CauseKind::kPreempted) return starved;
  if (kind == CauseKind::kThrottled) return throttled;
  if (kind == CauseKind::kLock) return locked_out;
  return is_interrupt(kind) ? interrupted : 0;
}

void Baselines::add(Subject& subject, const Model& model, const Occurrence& occurrence) {
  subject.durations.add(occurrence.duration(), occurrence.count);
  // Reservoir sampling: every occurrence is as likely to be kept, and few need splitting.
  const uint64_t count = ++subject.seen;
  const uint64_t slot = count <= kSamples ? count - 1 : random_() * count >> 31;
  // No wait for a lock is typical, and nothing that the user calls slow.
  if (slot >= kSamples || occurrence.variety == Variety::kLock ||
      occurrence.duration() > question_.threshold().value_or(kForever))
    return;
  const Budget budget = split_time(model, occurrence);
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
  const SubjectKind kind = occurrence.kind;
  // It would have been longer. But a wait needs no others to be judged by, nor does a span when the
  // user says what is too long.
  const bool has_limit =
      kind == SubjectKind::kSpan && (question_.threshold() || question_.fail_over);
  if (occurrence.is_open && kind != SubjectKind::kWait &&
      !(has_limit && find(occurrence) == nullptr))
    return;
  const auto index = static_cast<size_t>(occurrence.task);
  if (index >= threads_.size()) threads_.resize(model.task_count());
  Thread& thread = threads_[index];
  Subject*& own = thread.subjects.at(static_cast<size_t>(kind));
  if (own == nullptr || has_name(kind)) own = &subjects_[{kind, occurrence.name, occurrence.task}];
  if (is_wait_for_cpu(kind)) return own->durations.add(occurrence.duration());

  if (own->pool == nullptr) {
    const StringId name =
        has_name(kind) ? occurrence.name : model.task(occurrence.task).name_at(occurrence.end);
    own->pool = &subjects_[{kind, name, TaskId{}}];
    own->first_end = occurrence.end;
    thread.has_spans |= kind == SubjectKind::kSpan;
  }
  if (occurrence.variety != Variety::kPlain) own->variety = own->pool->variety = occurrence.variety;
  has_async_spans_ |= occurrence.is_async();
  if (occurrence.variety == Variety::kLock) thread.lock_waits += occurrence.duration();
  add(*own, model, occurrence);
  if (kind == SubjectKind::kSpan || own->seen <= kOwnDistribution)
    add(*own->pool, model, occurrence);
}

Baseline Baselines::decide(const Subject& subject, SubjectKind kind, const Task& task) const {
  const Histogram& durations = subject.durations;
  const Nanos typical = durations.quantile(0.5);
  const Nanos low = durations.quantile(kLowQuantile);
  const Nanos tail = std::min(durations.quantile(0.75), kAlwaysNotable) * kTailsOfANotable;
  Baseline baseline{.typical = typical,
                    .p99 = durations.quantile(0.99),
                    .notable = std::clamp(tail, kLeastNotable, kAlwaysNotable),
                    .population = durations.count()};
  const bool is_few = durations.count() < kOwnDistribution;
  const Nanos floor = kind == SubjectKind::kSpan || task.is_real_time() ? kTightFloor
                      : is_wait_for_cpu(kind)                           ? kOrdinaryFloor
                                                                        : kOrdinaryWorkFloor;
  const Nanos spread = kSpreads * std::min(typical - low, kForever / kSpreads);
  baseline.threshold = typical + std::max({floor, typical / 4, spread});

  const Ailments& ailing = ailments(task.id);
  bool is_ailing = false;
  if (is_wait_for_cpu(kind) || subject.variety == Variety::kLock) {
    is_ailing = is_wait_for_cpu(kind) ? ailing.starved + ailing.throttled + ailing.interrupted > 0
                                      : ailing.locked_out > 0;
    // Any such wait is lost time, so one that is usually long is no excuse for the rest.
    if (typical > floor || is_ailing) baseline.threshold = floor;
    baseline.chronic = is_wait_for_cpu(kind) && typical > floor && !is_few;
    if (is_few || low > kLeastNotable) baseline.notable = kLeastNotable;
  } else if (kind == SubjectKind::kWait && (is_few || 2 * low > typical)) {
    baseline.threshold = std::min(is_few ? kForever : baseline.threshold, kSlowService);
    baseline.chronic = typical > kSlowService;
  } else if (kind == SubjectKind::kTurn && durations.count() < kTurnsOfALoop) {
    baseline.threshold = kForever;
  }

  baseline.slight_threshold = baseline.threshold;
  if (is_ailing) baseline.slight_threshold = std::min(floor, durations.quantile(0.9) - 1);
  if (kind == SubjectKind::kSpan)
    baseline.slight_threshold = typical + std::max({kSlightFloor, typical / 8, spread});
  if (const auto own = question_.threshold()) {
    baseline.slight_threshold = baseline.threshold = *own;
    baseline.chronic |= question_.deadline && !is_wait_for_cpu(kind) && typical > *own;
  }
  if (question_.fail_over && kind == SubjectKind::kSpan) {
    baseline.threshold = std::min(baseline.threshold, *question_.fail_over);
    baseline.slight_threshold = std::min(baseline.slight_threshold, baseline.threshold);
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

void Baselines::settle(const Model& model) {
  for (size_t id = 0; id < threads_.size(); ++id) {
    const Task& task = model.task(static_cast<TaskId>(id));
    threads_[id].ailments = ailments_of(task.totals, threads_[id].lock_waits, model.lifetime(task));
  }
  size_t count = 0;
  for (auto& [key, subject] : subjects_) {
    const auto [kind, name, id] = key;
    subject.baseline = decide(subject, kind, model.task(id));
    subject.baseline.number = ++count;
    subject.durations = {};
    subject.samples = {};
  }
}

const Baselines::Thread& Baselines::thread(TaskId task) const {
  static const Thread kNone;
  const auto index = static_cast<size_t>(task);
  return index < threads_.size() ? threads_[index] : kNone;
}

const Baselines::Subject* Baselines::find(const Occurrence& occurrence) const {
  if (!has_name(occurrence.kind))
    return thread(occurrence.task).subjects.at(static_cast<size_t>(occurrence.kind));
  for (const TaskId task : {occurrence.task, TaskId{}}) {
    const auto found = subjects_.find({occurrence.kind, occurrence.name, task});
    if (found != subjects_.end()) return &found->second;
  }
  return nullptr;
}

bool Baselines::is_first(const Occurrence& occurrence) const {
  const Subject* own = find(occurrence);
  return own != nullptr && own->first_end == occurrence.end;
}

bool Baselines::has_turns(TaskId task) const {
  return thread(task).subjects.at(static_cast<size_t>(SubjectKind::kTurn)) != nullptr;
}

const Baseline& Baselines::of(const Occurrence& occurrence) const {
  static const Baseline kNone;
  const Subject* own = find(occurrence);
  if (own == nullptr) return kNone;
  const bool stands_alone = own->pool == nullptr || own->baseline.population >= kOwnDistribution;
  return stands_alone ? own->baseline : own->pool->baseline;
}

Result<Hindsight> learn_baselines(const TraceReader& trace, const Question& options,
                                  Baselines& baselines) {
  Model model(trace.dictionary());
  const Filter filter(options, model);
  absl::flat_hash_set<StringId> span_names;
  Occurrence room;
  model.on_occurrence([&](const Occurrence& occurrence) {
    if (options.span && occurrence.kind == SubjectKind::kSpan && !occurrence.is_open)
      span_names.insert(occurrence.name);
    // All of the trace says what is usual, even when only a part of it is in question.
    if (filter.has(occurrence)) baselines.observe(model, options.as_judged(occurrence, room));
  });
  LS_TRY(replay(trace, model, [](const Event&) { return true; }));
  baselines.settle(model);
  LS_TRY(check_names(options, model, span_names));
  return model.hindsight();
}

}  // namespace latescope
