#include "report/sentences.h"

#include <fmt/format.h>

#include <set>

#include "base/text.h"
#include "model/own_code.h"
#include "report/phrases.h"

namespace latescope {
namespace {

using enum CauseKind;

std::string what_was_late(const Finding& finding) {
  const std::string took =
      (finding.began_before ? "at least " : "") + format_duration(finding.duration);
  const std::string who = name_of(finding.task);
  const char* verb = finding.is_open ? "had not ended after" : "took";
  switch (finding.kind) {
    case SubjectKind::kSpan:
      return fmt::format("{} {} {}", finding.name, verb, took);
    case SubjectKind::kWakeup:
      return fmt::format("{} woke {} late", who, took);
    case SubjectKind::kTurn:
      return fmt::format("a turn of {} {} {}", who, verb, took);
    case SubjectKind::kWait:
      return fmt::format("{} {} {}", who, finding.is_open ? "was still waiting after" : "waited",
                         took);
    default:
      return fmt::format("{} was interrupted for {}", who, took);
  }
}

// What goes in brackets after that.
std::string how_usual(const Finding& finding) {
  std::string text =
      finding.population == 1 ? "the only time" : "usually " + format_duration(finding.typical);
  if (finding.deadline) text += "; the deadline is " + format_duration(*finding.deadline);
  if (finding.chronic) {
    text += finding.ailment == 0
                ? "; this is chronic"
                : fmt::format("; chronic: it spends {} of its time {}", percent_of(finding.ailment),
                              state_of(finding.causes.front().kind));
  }
  if (finding.period != 0) text += "; it recurs every " + format_duration(finding.period);
  return text;
}

std::string cause_in(const Change& change) {
  return std::string(change.kind) + (change.culprit.empty() ? "" : " by " + change.culprit);
}

}  // namespace

std::string with_ids(const TaskInfo& task) {
  if (task.tid == 0) return name_of(task) + " (outside this PID namespace)";
  if (task.tid == task.pid) return fmt::format("{} (pid {})", name_of(task), task.pid);
  return fmt::format("{} (pid {}, tid {})", name_of(task), task.pid, task.tid);
}

std::string percent_of(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string describe(const Throttle& throttle) {
  std::string text = throttle.kind == LS_LIMIT_QUOTA       ? "the CPU quota"
                     : throttle.kind == LS_LIMIT_REAL_TIME ? "the real-time limit"
                                                           : "its SCHED_DEADLINE budget";
  if (throttle.cgroup.size() > 1) text += " of cgroup " + throttle.cgroup;
  if (throttle.period == 0) return text;
  return fmt::format("{} ({} in each {})", text, format_duration(throttle.quota),
                     format_duration(throttle.period));
}

std::string name_of(const TaskInfo& task) {
  if (task.is_recorder) return task.comm + " (this recorder)";
  return task.comm.empty() ? "an unnamed task" : task.comm;
}

std::string describe(const Frame& frame) {
  if (frame.line != 0)
    return fmt::format("{} ({}:{})", frame.function, file_name_of(frame.file), frame.line);
  const std::string_view module = file_name_of(frame.module);
  return frame.function.find(module) != std::string::npos
             ? frame.function
             : fmt::format("{} ({})", frame.function, module);
}

const Frame* own_code_in(const std::vector<Frame>& stack) {
  const auto found = std::ranges::find_if(stack, is_own_code);
  return found == stack.end() ? nullptr : &*found;
}

std::string summary_of(const Finding& finding) {
  const Cause& verdict = finding.causes.front();
  Nanos amount = verdict.ns;
  Nanos others = 0;
  for (const Cause& cause : finding.causes) {
    if (&cause == &verdict || cause.kind != verdict.kind) continue;
    if (cause.kind == kPreempted) others += cause.ns;
    if (cause.pattern == Pattern::kConvoy && verdict.pattern == Pattern::kConvoy)
      amount += cause.ns;
  }
  const bool is_elsewhere = verdict.thread && verdict.thread->tid != finding.task.tid;
  return fmt::format("{} ({}): {}{} {}{}", what_was_late(finding), how_usual(finding),
                     is_elsewhere ? "in " + name_of(*verdict.thread) + ", " : "",
                     format_duration(amount), phrase_of(verdict, finding),
                     others > verdict.ns / 4
                         ? fmt::format(", and {} to other tasks", format_duration(others))
                         : "");
}

std::string summary_of(const SpanComparison& span) {
  if (span.before.count == 0) return span.name + " is only in the later trace";
  if (span.after.count == 0) return span.name + " is only in the earlier trace";
  std::string text =
      fmt::format("{} takes {} on average, and took {}", span.name,
                  format_duration(span.after.mean), format_duration(span.before.mean));
  if (span.changes.empty() || span.changes.front().difference() == 0) return text;
  const Change& change = span.changes.front();
  return fmt::format("{}: the greatest change is {} {} {}", text,
                     format_duration(std::abs(change.difference())),
                     change.difference() > 0 ? "more" : "less", cause_in(change));
}

std::string summary_of(const ThreadComparison& thread) {
  if (thread.lived_before == 0) return thread.name + " is only in the later trace";
  if (thread.lived_after == 0 || thread.changes.empty())
    return thread.name + " is only in the earlier trace";
  const Change& change = thread.changes.front();
  const auto share = [](Nanos ns) { return percent_of(static_cast<double>(ns) / kSecond); };
  return fmt::format("{} spends {} of its time on {}, and spent {}", thread.name,
                     share(change.after), change.kind, share(change.before));
}

std::vector<std::string> notes_on(const Explanation& explanation) {
  constexpr size_t kNamed = 3;
  std::set<std::string> names;
  for (const ThreadBudget& thread : explanation.threads) {
    if (thread.hides_turns) names.insert(name_of(thread.task));
  }
  if (names.empty()) return {};
  std::vector<std::string> shown(names.begin(), names.end());
  if (shown.size() > kNamed + 1) {
    shown.resize(kNamed);
    shown.push_back(fmt::format("{} more", names.size() - kNamed));
  }
  return {format_list(shown) +
          " ran for long without blocking, so turns could not all be told apart. For a loop that "
          "polls, record with --detail full; for one that makes no system call, add spans."};
}

}  // namespace latescope
