#include <fmt/format.h>

#include <ranges>

#include "base/text.h"
#include "report/paragraph.h"
#include "report/reports.h"
#include "report/sentences.h"

namespace latescope {
namespace {

constexpr size_t kChangesShown = 8;

std::string row(std::string_view name, const std::string& before, const std::string& after,
                const std::string& change, const std::string& note = "") {
  const std::string line = fmt::format("{}{:<13} {:>10} {:>10} {:>10}   {}", kIndent, name, before,
                                       after, change, printable(note));
  return line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
}

std::string time_row(std::string_view name, Nanos before, Nanos after,
                     const std::string& note = "") {
  return row(name, format_duration(before), format_duration(after),
             before == after
                 ? ""
                 : (after > before ? "+" : "-") + format_duration(std::abs(after - before)),
             note);
}

// Less those that are under a hundredth of the whole on both sides.
std::string changes_text(const std::vector<Change>& changes, Nanos whole) {
  std::string text;
  size_t shown = 0;
  for (const Change& change : changes) {
    if (std::max(change.before, change.after) >= whole / 100 && shown++ < kChangesShown)
      text += time_row(change.kind, change.before, change.after, change.culprit);
  }
  return text + '\n';
}

}  // namespace

std::string comparison_text(const Comparison& comparison, size_t top) {
  std::string text;
  for (const SpanComparison& span : comparison.spans | std::views::take(top)) {
    text += wrap("", printable("Span " + summary_of(span)) + '.') + '\n';
    if (span.before.count == 0 || span.after.count == 0) continue;
    text +=
        row("", "before", "after", "change") +
        row("occurrences", format_count(span.before.count), format_count(span.after.count), "") +
        time_row("median", span.before.median, span.after.median) +
        time_row("99th pct.", span.before.p99, span.after.p99) +
        time_row("mean, of it:", span.before.mean, span.after.mean) +
        changes_text(span.changes, std::max(span.before.mean, span.after.mean));
  }
  for (const ThreadComparison& thread : comparison.threads | std::views::take(top)) {
    text += wrap("", printable("Thread " + summary_of(thread)) + '.') + '\n';
    if (thread.lived_before == 0 || thread.lived_after == 0) continue;
    text += row("in a second", "before", "after", "change") + changes_text(thread.changes, kSecond);
  }
  if (text.empty()) return "Nothing to compare: neither trace has a subject.\n";
  const size_t more = comparison.spans.size() - std::min(top, comparison.spans.size()) +
                      comparison.threads.size() - std::min(top, comparison.threads.size());
  if (more == 0) return text.substr(0, text.size() - 1);
  return text + fmt::format("Raise --top to see {} more.\n", format_count(more));
}

}  // namespace latescope
