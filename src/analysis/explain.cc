#include "analysis/explain.h"

#include "analysis/describe.h"
#include "analysis/ledger.h"
#include "analysis/significance.h"
#include "analysis/stalls.h"

namespace latescope {
namespace {

class DeadlineCount {
 public:
  explicit DeadlineCount(Nanos deadline) : record_{deadline} {}

  void add(const Occurrence& occurrence) {
    if (occurrence.kind != SubjectKind::kSpan && occurrence.kind != SubjectKind::kTurn) return;
    if (occurrence.is_open && occurrence.duration() <= record_.deadline) return;
    if (occurrence.kind == SubjectKind::kTurn) {
      // One that was thought to have ended has been taken up again.
      const Occurrence last = std::exchange(last_turns_[occurrence.task], occurrence);
      if (last.start == occurrence.start) --count_for(last);
    }
    ++count_for(occurrence);
    record_.worst = std::max(record_.worst, occurrence.duration());
  }

  const DeadlineRecord& record() const { return record_; }

 private:
  uint64_t& count_for(const Occurrence& occurrence) {
    return occurrence.duration() > record_.deadline ? record_.missed : record_.met;
  }

  DeadlineRecord record_;
  absl::flat_hash_map<TaskId, Occurrence> last_turns_;
};

bool is_finding(const Model& model, const Question& options, const StallGroup& group) {
  const Occurrence& worst = group.worst.occurrence;
  return options.threshold() || is_significant(model, group) ||
         (worst.kind == SubjectKind::kSpan &&
          worst.duration() > options.fail_over.value_or(kForever));
}

}  // namespace

Result<Explanation> explain(const TraceReader& trace, const Question& options, size_t top,
                            bool with_span_budgets) {
  LS_TRY(require_scheduler_events(trace));
  Baselines baselines(options);
  LS_LET(hindsight, learn_baselines(trace, options, baselines));

  Explanation result;
  DeadlineCount deadline(options.deadline.value_or(0));
  Model model(trace.dictionary(), std::move(hindsight));
  const Filter filter(options, model);
  Stalls stalls(model, baselines, options);
  ThreadLedger threads(model, options.range);
  SpanLedger spans(model);
  Occurrence room;
  model.on_wait(
      [&](const Task& task, const Segment& wait, Nanos end) { threads.add_wait(task, wait, end); });
  model.on_occurrence([&](const Occurrence& reported) {
    const Occurrence& occurrence = options.as_judged(reported, room);
    if (!filter.has(occurrence) || !filter.in_range(occurrence)) return;
    if (occurrence.is_open && baselines.of(occurrence).population == 0) return;
    result.examined.at(static_cast<size_t>(occurrence.kind)) += occurrence.count;
    if (options.deadline) deadline.add(occurrence);
    if (occurrence.kind == SubjectKind::kSpan)
      result.longest = std::max(result.longest, occurrence.duration());
    if (with_span_budgets && occurrence.kind == SubjectKind::kSpan && !occurrence.is_open)
      spans.add(occurrence, baselines.of(occurrence));
    stalls.observe(occurrence);
  });
  LS_LET(warnings, replay(
                       trace, model, [&](const Event&) { return ++result.events != 0; },
                       [&](const Event& event) { threads.advance(event.ts); }));

  for (const StallGroup& group : stalls.finish()) {
    if (!is_finding(model, options, group)) {
      result.minor_stalls += group.occurrences;
      continue;
    }
    result.longest = std::max(result.longest, group.worst.occurrence.duration());
    if (result.findings.size() == top) {
      ++result.findings_omitted;
      continue;
    }
    Finding& finding = result.findings.emplace_back(describe(model, group, trace.sample_period()));
    finding.wall_start = trace.wall_time(finding.start);
    finding.deadline = options.deadline;
  }
  result.minor_stalls += stalls.minor();
  result.threads = threads.finish(filter, trace.end(), trace.info("detail") == "full");
  result.spans = spans.finish();
  if (options.deadline) result.deadline = deadline.record();
  result.start = trace.start();
  result.wall_start = trace.wall_time(trace.start());
  result.duration = trace.end() - trace.start();
  result.warnings = std::move(warnings);
  result.lost_events = model.losses().events();
  return result;
}

}  // namespace latescope
