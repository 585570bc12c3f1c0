#include "analysis/ledger.h"

#include <numeric>

#include "analysis/cpu_time.h"
#include "analysis/describe.h"
#include "analysis/wait_kind.h"

namespace latescope {
namespace {

using enum CauseKind;

// A thread that runs this long outside any turn, and a quarter of its life, has turns that hide.
constexpr Nanos kLongUnbrokenRun = 100 * kMillisecond;
// After this many, every second occurrence is split; after twice as many, every third; and so on.
constexpr uint64_t kSplitsOfAStep = 500;

ByKind<Nanos> totals_at(const Task& task, Nanos ts) {
  const Totals& totals = task.totals;
  ByKind<Nanos> kinds{};
  kinds[kRunning] = totals.running;
  kinds[kPreempted] = totals.runnable - totals.idle_exit;
  kinds[kIdleExit] = totals.idle_exit;
  kinds[kThrottled] = totals.throttled;
  const Nanos so_far =
      task.timeline.empty() ? 0 : std::max<Nanos>(ts - task.timeline.back().start, 0);
  if (task.phase() == Phase::kRunning) kinds[kRunning] += so_far;
  if (task.phase() == Phase::kRunnable) kinds[kPreempted] += so_far;
  if (task.phase() == Phase::kThrottled) kinds[kThrottled] += so_far;
  const auto carve = [&](CauseKind kind, Nanos ns) {
    ns = std::clamp<Nanos>(ns, 0, std::max<Nanos>(kinds[kRunning], 0));
    kinds[kind] += ns;
    kinds[kRunning] -= ns;
  };
  for (size_t kind = 0; kind < totals.irqs.size(); ++kind)
    carve(kind_of_irq(kind), totals.irqs.at(kind));
  carve(kSoftirq, totals.softirqs);
  carve(kPageFault, totals.faults);
  carve(kReclaim, totals.reclaim);
  carve(kSteal, totals.steal);
  return kinds;
}

}  // namespace

void ThreadLedger::add_totals(Nanos ts, Nanos sign) {
  budgets_.resize(model_.task_count());
  for (size_t id = 0; id < budgets_.size(); ++id) {
    const ByKind<Nanos> totals = totals_at(model_.task(static_cast<TaskId>(id)), ts);
    for (size_t kind = 0; kind < totals.size(); ++kind)
      budgets_[id].kinds.at(kind) += sign * totals.at(kind);
  }
}

void ThreadLedger::mark(Nanos ts) {
  if (!std::exchange(has_begun_, true)) {
    add_totals(range_.from, -1);
    next_mark_ = range_.to;
  }
  if (ts <= next_mark_) return;
  add_totals(range_.to, 1);
  next_mark_ = std::numeric_limits<Nanos>::max();
}

void ThreadLedger::add_wait(const Task& task, const Segment& wait, Nanos end) {
  const Nanos ns = std::min(end, range_.to) - std::max(wait.start, range_.from);
  if (ns <= 0 || model_.losses().clouds(wait.start, end)) return;
  const auto index = static_cast<size_t>(task.id);
  if (index >= budgets_.size()) budgets_.resize(model_.task_count());
  ThreadBudget& budget = budgets_[index];
  (wait.is_idle ? budget.idle : budget.kinds[classify_wait(model_, task, wait).kind]) += ns;
}

std::vector<ThreadBudget> ThreadLedger::finish(const Filter& filter, Nanos trace_end,
                                               bool has_calls) {
  advance(range_.to + 1);
  std::vector<ThreadBudget> threads;
  for (size_t id = 0; id < budgets_.size(); ++id) {
    const Task& task = model_.task(static_cast<TaskId>(id));
    const Nanos from = std::max({task.forked_at, model_.start(), range_.from});
    const Nanos to = std::min({task.died_at, trace_end, range_.to});
    if (!task.is_subject || to < from || !filter.has_thread(task, to)) continue;
    ThreadBudget& budget = threads.emplace_back(std::move(budgets_[id]));
    budget.task = info_of(model_, task, to);
    for (Nanos& ns : budget.kinds) ns = std::max<Nanos>(ns, 0);
    const Nanos known = std::reduce(budget.kinds.begin(), budget.kinds.end(), budget.idle);
    budget.duration = std::max(known, to - from);
    budget.kinds[kUnexplained] += budget.duration - known;
    // One that comes and goes is a job, and no loop.
    budget.hides_turns =
        !has_calls && !task.has_spans && 2 * model_.lifetime(task) > trace_end - model_.start() &&
        task.totals.running - task.in_turns > std::max(kLongUnbrokenRun, budget.duration / 4);
  }
  return threads;
}

void SpanLedger::add(const Occurrence& span, const Baseline& baseline) {
  Account& account = accounts_[span.name];
  account.durations.add(span.duration());
  Stratum& stratum = account.strata.at(span.duration() > baseline.threshold ? 1 : 0);
  stratum.ns += static_cast<double>(span.duration());
  const uint64_t step = 1 + stratum.count / kSplitsOfAStep;
  if (stratum.count++ % step != 0) return;
  for (const RankedPart& part : rank(split_time(model_, span), baseline.shares)) {
    const auto ns = static_cast<double>(part.ns) * static_cast<double>(step);
    stratum.causes[{part.kind, model_.task(part.culprit).name_at(part.at)}] += ns;
    stratum.split_ns += ns;
  }
}

std::map<std::string, SpanBudget> SpanLedger::finish() const {
  const Dictionary& dictionary = model_.dictionary();
  std::map<std::string, SpanBudget> budgets;
  for (const auto& [name, account] : accounts_) {
    const Histogram& durations = account.durations;
    const auto count = static_cast<double>(durations.count());
    SpanBudget& budget = budgets[std::string(dictionary.text(name))];
    budget = {durations.count(), durations.quantile(0.5), durations.quantile(0.99), 0, {}};
    for (const Stratum& stratum : account.strata) {
      for (const auto& [cause, ns] : stratum.causes) {
        const auto each = static_cast<Nanos>(ns / stratum.split_ns * stratum.ns / count);
        budget.causes[{cause.first, std::string(dictionary.text(cause.second))}] += each;
        budget.mean += each;
      }
    }
  }
  return budgets;
}

}  // namespace latescope
