#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "base/text.h"
#include "report/reports.h"
#include "report/sentences.h"

namespace latescope {
namespace {

constexpr size_t kWidth = 100;
constexpr size_t kFramesShown = 12;
constexpr std::string_view kIndent = "   ";

// Breaks a paragraph into lines, each after the first indented as far as `lead`.
std::string wrap(std::string_view lead, const std::string& paragraph) {
  std::string text(lead);
  size_t column = lead.size();
  for (const absl::string_view word : absl::StrSplit(paragraph, ' ')) {
    if (column > lead.size()) {
      const bool fits = column + 1 + word.size() <= kWidth;
      text += fits ? " " : "\n" + std::string(lead.size(), ' ');
      column = fits ? column + 1 : lead.size();
    }
    text.append(word.data(), word.size());
    column += word.size();
  }
  return text + '\n';
}

std::string shell_word(const std::string& text) {
  const std::string shown = printable(text.starts_with('-') ? "./" + text : text);
  const bool is_plain = std::ranges::all_of(shown, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("/._-+,").find(c) != std::string_view::npos;
  });
  return is_plain ? shown : "'" + absl::StrReplaceAll(shown, {{"'", "'\\''"}}) + "'";
}

std::string with_ids(const TaskInfo& task) {
  if (task.tid == 0) return name_of(task) + " (outside this PID namespace)";
  if (task.tid == task.pid) return fmt::format("{} (pid {})", name_of(task), task.pid);
  return fmt::format("{} (pid {}, tid {})", name_of(task), task.pid, task.tid);
}

std::string offset(Nanos ns) { return fmt::format("{:.6f}s", static_cast<double>(ns) / kSecond); }

std::string budget_table(const Finding& finding) {
  const bool has_typical =
      std::ranges::any_of(finding.causes, [](const Cause& cause) { return cause.typical_ns != 0; });
  const auto row = [&](std::string_view kind, const std::string& time, const std::string& share,
                       const std::string& typical, const std::string& note) {
    std::string line = fmt::format("{}{:<13} {:>9} {:>5}", kIndent, kind, time, share);
    if (has_typical) line += fmt::format(" {:>9}", typical);
    return note.empty() ? line.substr(0, line.find_last_not_of(' ') + 1) + '\n'
                        : wrap(line + "   ", printable(note));
  };
  std::string text = row("", "worst", "", "typical", "");
  for (const Cause& cause : finding.causes) {
    std::string note = detail_of(cause);
    if (cause.culprit) note = with_ids(*cause.culprit) + (note.empty() ? "" : ": ") + note;
    const double share =
        100 * static_cast<double>(cause.ns) / static_cast<double>(finding.duration);
    text += row(name_of(cause.kind), format_duration(cause.ns), fmt::format("{:.0f}%", share),
                cause.typical_ns == 0 ? "-" : format_duration(cause.typical_ns), note);
  }
  return text;
}

std::string stack_text(const TaskInfo& task, const std::vector<Frame>& stack) {
  if (stack.empty()) return "";
  std::string text = fmt::format("\n{}Stack of {}:\n", kIndent, printable(name_of(task)));
  const auto user = std::ranges::find_if(
      stack, [](const Frame& frame) { return frame.origin != Origin::kKernel; });
  const auto add = [&](std::span<const Frame> frames, size_t shown, const char* side) {
    for (const Frame& frame : frames.first(std::min(shown, frames.size()))) {
      text += fmt::format("{}  {}{}\n", kIndent, printable(describe(frame)), side);
    }
    if (frames.size() > shown)
      text += fmt::format("{}  and {} more{}\n", kIndent, frames.size() - shown, side);
  };
  add({stack.begin(), user}, user == stack.end() ? kFramesShown : kFramesShown / 2, " [kernel]");
  add({user, stack.end()}, kFramesShown, "");
  return text;
}

std::string chain_and_stack(const Finding& finding) {
  const Cause& verdict = finding.causes.front();
  std::string text;
  if (!verdict.chain.empty()) text += fmt::format("\n{}Meanwhile, along the wait:\n", kIndent);
  for (const Hop& hop : verdict.chain) {
    text += fmt::format("{}  {:<13} {:>9}   {}\n", kIndent, name_of(hop.kind),
                        format_duration(hop.ns), printable(with_ids(hop.task)));
  }
  if (!verdict.functions.empty())
    text += fmt::format("\n{}More than in typical occurrences, with callees:\n", kIndent);
  for (const ExcessFunction& function : verdict.functions) {
    text += fmt::format("{}  {:>9}   {} ({})\n", kIndent, format_duration(function.ns),
                        printable(function.name), count_of(function.samples, "sample"));
  }
  if (verdict.kind != CauseKind::kTlbShootdown && verdict.kind != CauseKind::kIpi) {
    text += stack_text(finding.task, verdict.stack);
  }
  return verdict.culprit ? text + stack_text(*verdict.culprit, verdict.culprit_stack) : text;
}

std::string finding_text(const Finding& finding, size_t number, Nanos trace_start,
                         const std::string& path) {
  std::string text = wrap(fmt::format("{}. ", number), printable(summary_of(finding)) + '.') + '\n';
  const Nanos start = finding.start - trace_start;
  text += wrap(
      kIndent,
      printable(fmt::format(
          "{} of {} {} {} {} slow this way. The worst was {}{} into the trace.",
          format_count(finding.occurrences), count_of(finding.population, name_of(finding.kind)),
          finding.is_async ? "ended by" : "of", with_ids(finding.task),
          finding.occurrences == 1 ? "was" : "were",
          finding.wall_start == 0 ? "" : "at " + format_wall_time(finding.wall_start) + ", ",
          offset(start))));
  text += '\n' + budget_table(finding) + chain_and_stack(finding) + '\n';
  text += wrap(fmt::format("{}Try: ", kIndent), printable(advice_for(finding)));
  if (!path.empty()) {
    text += fmt::format("{}See: latescope events {} --from {} --to {}\n", kIndent, shell_word(path),
                        offset(std::max<Nanos>(start - kMicrosecond, 0)),
                        offset(start + finding.duration + kMicrosecond));
  }
  return text;
}

}  // namespace

std::string explanation_text(const Explanation& explanation, const std::string& path) {
  std::string text;
  size_t number = 0;
  for (const Finding& finding : explanation.findings) {
    text += finding_text(finding, ++number, explanation.start, path) + '\n';
  }
  const auto [spans, wakeups, interruptions] = explanation.examined;
  if (spans + wakeups + interruptions == 0) {
    text += "Nothing to judge: no subject ended a span, woke or was interrupted in this time.\n\n";
  } else if (number + explanation.findings_omitted == 0) {
    text += "No stalls found.\n\n";
  }

  std::string closing = fmt::format(
      "Examined {}, {} and {} of {}, in {}{} ({}, {} lost).", count_of(spans, "span"),
      count_of(wakeups, "wakeup"), count_of(interruptions, "interruption"),
      count_of(explanation.threads, "thread"), format_duration(explanation.duration),
      explanation.wall_start == 0 ? "" : " from " + format_wall_time(explanation.wall_start),
      count_of(explanation.events, "event"),
      explanation.lost_events == 0 ? "none" : format_count(explanation.lost_events));
  if (explanation.findings_omitted != 0) {
    closing += fmt::format(" Raise --top to see {}.",
                           count_of(explanation.findings_omitted, "lesser finding"));
  }
  if (explanation.minor_stalls != 0) {
    closing += fmt::format(" Give --over to see {} that every machine has.",
                           count_of(explanation.minor_stalls, "slight delay"));
  }
  if (path.empty() && number != 0) closing += " Add --save FILE to keep the trace.";
  return text + wrap("", closing);
}

}  // namespace latescope
