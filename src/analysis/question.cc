#include "analysis/question.h"

#include <set>

#include "base/text.h"

namespace latescope {
namespace {

constexpr size_t kNamesInAnError = 12;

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

}  // namespace

Result<> check_names(const Question& options, const Model& model,
                     const absl::flat_hash_set<StringId>& span_ids) {
  const Filter filter(options, model);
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

Result<> require_scheduler_events(const TraceReader& trace) {
  if (trace.has_scheduler_events()) return {};
  return fail(
      "{} has only {}, and this needs the scheduler's events too: record with --detail "
      "lean",
      trace.name(), trace.info("detail") == "stats" ? "statistics" : "CPU samples");
}

}  // namespace latescope
