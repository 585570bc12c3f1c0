#include "analysis/explain.h"

#include "analysis/describe.h"
#include "analysis/ledger.h"
#include "analysis/significance.h"
#include "analysis/stalls.h"

namespace latescope {
namespace {

void note_deadline(DeadlineRecord& record, const Occurrence& occurrence) {
  if (occurrence.kind != SubjectKind::kSpan && occurrence.kind != SubjectKind::kTurn) return;
  const bool is_missed = occurrence.duration() > record.deadline;
  if (occurrence.is_open && !is_missed) return;
  ++(is_missed ? record.missed : record.met);
  record.worst = std::max(record.worst, occurrence.duration());
}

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
  if (options.deadline) result.deadline = {*options.deadline};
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
    if (result.deadline) note_deadline(*result.deadline, occurrence);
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
  result.start = trace.start();
  result.wall_start = trace.wall_time(trace.start());
  result.duration = trace.end() - trace.start();
  result.warnings = std::move(warnings);
  result.lost_events = model.losses().events();
  return result;
}

}  // namespace latescope
