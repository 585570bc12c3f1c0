#include "analysis/explain.h"

#include <absl/strings/numbers.h>

#include <set>

#include "analysis/describe.h"
#include "analysis/significance.h"
#include "base/text.h"

namespace latescope {
namespace {

constexpr size_t kNamesInAnError = 12;

// Which occurrences the user asked about.
class Filter {
 public:
  Filter(const ExplainOptions& options, const Model& model) : options_(options), model_(model) {
    if (options.thread && !absl::SimpleAtoi(*options.thread, &tid_)) {
      thread_name_ = options.thread->substr(0, LS_NAME_SIZE - 1);  // The kernel keeps no more.
    }
  }

  bool has_thread(const Task& task, Nanos ts) const {
    if (!options_.thread) return true;
    return thread_name_.empty() ? task.tid == tid_
                                : model_.dictionary().text(task.name_at(ts)) == thread_name_;
  }

  bool has(const Occurrence& occurrence) const {
    const bool is_span = occurrence.kind == SubjectKind::kSpan;
    if (options_.span && (!is_span || model_.dictionary().text(occurrence.name) != *options_.span))
      return false;
    // Lost events can hide the true end of a wait for a CPU; a span's ends are its own markers.
    if (!is_span && model_.losses().clouds(occurrence.start, occurrence.end)) return false;
    return !options_.thread || has_thread(model_.task(occurrence.task), occurrence.end);
  }

  bool in_range(const Occurrence& occurrence) const {
    return occurrence.end >= options_.range.from && occurrence.start <= options_.range.to;
  }

 private:
  const ExplainOptions& options_;
  const Model& model_;
  uint32_t tid_ = 0;
  std::string thread_name_;
};

std::string list_names(const std::set<std::string_view>& names) {
  std::vector<std::string> shown;
  for (const std::string_view name : names) {
    if (shown.size() == kNamesInAnError) {
      shown.push_back(fmt::format("{} more", names.size() - kNamesInAnError));
      break;
    }
    shown.push_back("'" + printable(name) + "'");
  }
  return format_list(shown);
}

// A misspelt name must not read as a clean bill of health.
Result<> check_names(const ExplainOptions& options, const Model& model, const Filter& filter,
                     const absl::flat_hash_set<StringId>& span_ids) {
  std::set<std::string_view> spans;
  for (const StringId id : span_ids) spans.insert(model.dictionary().text(id));
  if (options.span && !spans.contains(*options.span)) {
    return fail("the trace has no whole span named '{}'; it has {}", printable(*options.span),
                spans.empty() ? "no spans" : list_names(spans));
  }
  if (!options.thread) return {};
  std::set<std::string_view> threads;
  for (size_t id = 0; id < model.task_count(); ++id) {
    const Task& task = model.task(static_cast<TaskId>(id));
    if (!task.is_subject) continue;
    for (const NameChange& change : task.names.from(0)) {
      if (filter.has_thread(task, change.start)) return {};
      threads.insert(model.dictionary().text(change.name));
    }
  }
  return fail("no subject thread is '{}'; the trace has {}", printable(*options.thread),
              threads.empty() ? "no subjects" : list_names(threads));
}

// Returns how much history the second pass needs.
Result<Nanos> learn(const TraceReader& trace, const ExplainOptions& options, Baselines& baselines) {
  Model model(trace.dictionary());
  const Filter filter(options, model);
  absl::flat_hash_set<StringId> span_names;
  model.on_occurrence([&](const Occurrence& occurrence) {
    if (options.span && occurrence.kind == SubjectKind::kSpan) span_names.insert(occurrence.name);
    // All of the trace says what is usual, even when only a part of it is in question.
    if (filter.has(occurrence)) baselines.observe(model, occurrence);
  });
  LS_TRY(replay(trace, model, [](const Event&) { return true; }));
  baselines.settle(model, trace.end());
  LS_TRY(check_names(options, model, filter, span_names));
  return model.reach();
}

}  // namespace

Result<Explanation> explain(const TraceReader& trace, const ExplainOptions& options) {
  Baselines baselines(options.over);
  LS_LET(reach, learn(trace, options, baselines));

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
    } else if (result.findings.size() == options.top) {
      ++result.findings_omitted;
    } else {
      Finding& finding = result.findings.emplace_back(describe(model, group));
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
