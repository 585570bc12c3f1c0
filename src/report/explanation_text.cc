#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <numeric>

#include "base/text.h"
#include "report/paragraph.h"
#include "report/reports.h"
#include "report/sentences.h"

namespace latescope {
namespace {

constexpr size_t kFramesShown = 12;
constexpr size_t kThreadsShown = 5;

std::string shell_word(const std::string& text) {
  const std::string shown = printable(text.starts_with('-') ? "./" + text : text);
  const bool is_plain = std::ranges::all_of(shown, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("/._-+,").find(c) != std::string_view::npos;
  });
  return is_plain ? shown : "'" + absl::StrReplaceAll(shown, {{"'", "'\\''"}}) + "'";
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
    if (cause.thread && cause.thread->tid != finding.task.tid)
      note = "in " + name_of(*cause.thread) + (note.empty() ? "" : ", ") + note;
    const double share = static_cast<double>(cause.ns) / static_cast<double>(finding.duration);
    text += row(name_of(cause.kind), format_duration(cause.ns), percent_of(share),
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

std::string background_text(const Cause& verdict) {
  if (!verdict.culprit || verdict.culprit->is_kernel) return "";
  const auto& [process, parent, cgroup, work] = verdict.background;
  std::vector<std::string> facts;
  if (verdict.culprit->is_recorder) facts.emplace_back("is Latescope itself");
  if (process && process->tid != verdict.culprit->tid && !process->comm.empty())
    facts.push_back("is a thread of " + with_ids(*process));
  if (parent && !parent->comm.empty()) facts.push_back("descends from " + with_ids(*parent));
  if (cgroup.size() > 1) facts.push_back("runs in cgroup " + cgroup);
  if (facts.empty()) return "";
  return '\n' + wrap(kIndent, printable(verdict.culprit->comm + ' ' + format_list(facts) + '.'));
}

std::string chain_and_stack(const Finding& finding) {
  const Cause& verdict = finding.causes.front();
  std::string text = background_text(verdict);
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
    text += stack_text(verdict.thread.value_or(finding.task), verdict.stack);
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
          finding.variety == Variety::kAsync ? "ended by" : "of", with_ids(finding.task),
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

// Those that lost the most time to others come first.
std::string threads_text(const std::vector<ThreadBudget>& all) {
  std::vector<const ThreadBudget*> threads;
  for (const ThreadBudget& thread : all) {
    if (thread.duration > 0) threads.push_back(&thread);
  }
  if (threads.empty()) return "";
  std::ranges::stable_sort(threads, std::greater(), [](const ThreadBudget* thread) {
    return thread->duration - thread->idle - thread->kinds[CauseKind::kUnexplained];
  });
  std::string text = threads.size() > kThreadsShown
                         ? fmt::format("The time of the {} busiest threads:\n", kThreadsShown)
                         : "The time of each thread:\n";
  for (const ThreadBudget* thread : threads | std::views::take(kThreadsShown)) {
    std::vector<std::pair<Nanos, std::string_view>> kinds{{thread->idle, kIdleName}};
    for (size_t kind = 0; kind < kCauseNames.size(); ++kind)
      kinds.emplace_back(thread->kinds.at(kind), kCauseNames.at(kind));
    std::ranges::sort(kinds, std::greater());
    std::vector<std::string> shares;
    for (const auto& [ns, name] : kinds) {
      const double share = static_cast<double>(ns) / static_cast<double>(thread->duration);
      if (share >= 0.005) shares.push_back(fmt::format("{} {}", percent_of(share), name));
    }
    text += wrap(fmt::format("{}{:<15} {:>7} {:>9}   ", kIndent, printable(thread->task.comm),
                             thread->task.tid, format_duration(thread->duration)),
                 fmt::to_string(fmt::join(shares, ", ")));
  }
  return text + '\n';
}

std::string deadline_text(const DeadlineRecord& record) {
  if (record.met + record.missed == 0)
    return "No span or turn was seen to hold against the deadline.\n\n";
  return wrap("", fmt::format(
                      "{} of {} spans and turns missed the deadline of {}. The longest took {}.",
                      record.missed == 0 ? "None" : format_count(record.missed),
                      format_count(record.met + record.missed), format_duration(record.deadline),
                      format_duration(record.worst))) +
         '\n';
}

}  // namespace

std::string explanation_text(const Explanation& explanation, const std::string& path) {
  std::string text;
  size_t number = 0;
  for (const Finding& finding : explanation.findings) {
    text += finding_text(finding, ++number, explanation.start, path) + '\n';
  }
  std::vector<std::string> examined;
  for (size_t kind = 0; kind < kSubjectKinds; ++kind)
    examined.push_back(count_of(explanation.examined.at(kind), kSubjectNames.at(kind)));
  if (std::reduce(explanation.examined.begin(), explanation.examined.end()) == 0) {
    text += "Nothing to judge: no subject ended a span, woke or was interrupted in this time.\n\n";
  } else if (number + explanation.findings_omitted == 0) {
    text += "No stalls found.\n\n";
  }
  if (explanation.deadline) text += deadline_text(*explanation.deadline);
  text += threads_text(explanation.threads);
  for (const std::string& note : notes_on(explanation)) text += wrap("", printable(note)) + '\n';

  std::string closing = fmt::format(
      "Examined {} of {}, in {}{} ({}, {} lost).", format_list(examined),
      count_of(explanation.threads.size(), "thread"), format_duration(explanation.duration),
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
