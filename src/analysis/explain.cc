#include "analysis/explain.h"

#include "analysis/describe.h"
#include "analysis/significance.h"

namespace latescope {

Result<Explanation> explain(const TraceReader& trace, const Question& options, size_t top) {
  LS_TRY(require_scheduler_events(trace));
  Baselines baselines(options.over);
  LS_LET(reach, learn_baselines(trace, options, baselines));

  Explanation result;
  Model model(trace.dictionary(), reach);
  const Filter filter(options, model);
  Stalls stalls(model, baselines);
  model.on_occurrence([&](const Occurrence& occurrence) {
    if (!filter.has(occurrence) || !filter.in_range(occurrence)) return;
    ++result.examined.at(static_cast<size_t>(occurrence.kind));
    stalls.observe(occurrence);
  });
  LS_LET(warnings, replay(trace, model, [&](const Event&) { return ++result.events != 0; }));

  for (const StallGroup& group : stalls.finish()) {
    if (!options.over && !is_significant(model, group)) {
      result.minor_stalls += group.occurrences;
    } else if (result.findings.size() == top) {
      ++result.findings_omitted;
    } else {
      Finding& finding =
          result.findings.emplace_back(describe(model, group, trace.sample_period()));
      finding.wall_start = trace.wall_time(finding.start);
    }
  }
  for (size_t id = 0; id < model.task_count(); ++id) {
    if (model.task(static_cast<TaskId>(id)).is_subject) ++result.threads;
  }
  result.start = trace.start();
  result.wall_start = trace.wall_time(trace.start());
  result.duration = trace.end() - trace.start();
  result.warnings = std::move(warnings);
  result.lost_events = model.losses().events();
  return result;
}

}  // namespace latescope
