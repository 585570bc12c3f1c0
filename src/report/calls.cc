#include "report/calls.h"

#include <fmt/format.h>

#include "report/call_text.h"
#include "report/cause_json.h"
#include "report/io_text.h"
#include "report/paragraph.h"
#include "report/phrases.h"
#include "report/sentences.h"
#include "report/table.h"

namespace latescope {
namespace {

using latescope::json_of;

constexpr size_t kUserFramesShown = 6;
constexpr size_t kBarWidth = 40;

Nanos floor_of(size_t magnitude) { return magnitude == 0 ? 0 : Nanos{1} << (magnitude - 1); }

std::string errors_text(const CallTotals& call) {
  std::vector<std::string> errors;
  errors.reserve(call.by_error.size());
  for (const auto& [number, count] : call.by_error)
    errors.push_back(fmt::format("{} {}", format_count(count), error_name(number)));
  return fmt::to_string(fmt::join(errors, ", "));
}

std::string totals_text(const CallReport& report) {
  Table table(0, {"call", "count", "errors", "total", "median", "99%", "longest", ""});
  for (const CallTotals& call : report.calls) {
    const auto time = [&](Nanos ns) {
      return call.durations.count() == 0 ? "-" : format_duration(ns);
    };
    table.add(
        {call.name, format_count(call.count), call.errors == 0 ? "" : format_count(call.errors),
         time(call.total), time(call.durations.quantile(0.5)), time(call.durations.quantile(0.99)),
         time(call.durations.max()),
         call.by_error.size() == 1 ? error_name(call.by_error.begin()->first) : errors_text(call)});
  }
  return table.text();
}

std::string histogram_text(const CallTotals& call) {
  const auto& counts = call.by_magnitude;
  const uint64_t most = std::ranges::max(counts);
  if (most == 0) return "";
  const auto is_used = [](uint64_t count) { return count != 0; };
  const size_t last = counts.rend() - std::ranges::find_if(counts | std::views::reverse, is_used);
  Table table(2, {"from", "count", ""});
  for (size_t i = std::ranges::find_if(counts, is_used) - counts.begin(); i < last; ++i) {
    table.add({format_duration(floor_of(i)), format_count(counts[i]),
               std::string((counts[i] * kBarWidth + most - 1) / most, '#')});
  }
  return '\n' + printable(call.name) + ":\n" + table.text(kIndent);
}

std::string slow_text(const SlowCall& call, Nanos trace_start) {
  const Nanos duration = call.duration.value_or(0);
  std::string text =
      fmt::format("\n{}{}: {}\n", call.began_before || call.is_open ? "at least " : "",
                  format_duration(duration), printable(call_text(call)));
  text += wrap(kIndent, printable(fmt::format(
                            "by {} at {}{:.6f}s{}", with_ids(call.task),
                            call.wall_start == 0 ? "" : format_wall_time(call.wall_start) + ", ",
                            static_cast<double>(call.start - trace_start) / kSecond,
                            call.is_idle ? "; its loop waits there for work" : "")));
  const Finding subject{.task = call.task};
  for (const Cause& cause : call.causes) {
    if (cause.ns < duration / 20) continue;
    const std::string figures = cause.io ? figures_of(*cause.io) : "";
    text += wrap(fmt::format("{}{:>7} ", kIndent, format_duration(cause.ns)),
                 printable(phrase_of(cause, subject) + (figures.empty() ? "" : "; " + figures)));
  }
  std::vector<std::string> frames;
  for (const Frame& frame : call.stack) {
    if (frame.origin != Origin::kKernel && frames.size() < kUserFramesShown)
      frames.push_back(describe(frame));
  }
  if (frames.empty()) return text;
  return text + wrap(fmt::format("{}{}from ", kIndent, call.stack_is_inferred ? "it seems " : ""),
                     printable(fmt::to_string(fmt::join(frames, " < "))));
}

Json json_of(const DescribedCall& call) {
  const CallDetails details = call.details.value_or(CallDetails{});
  const bool has_failed = !call.is_open && is_error(call.result);
  return {{"name", call.name},
          {"task", json_of(call.task)},
          {"start_ns", call.start},
          {"wall_start_ns", call.wall_start},
          {"duration_ns", call.duration ? Json(*call.duration) : Json()},
          {"arguments", call.details ? Json(arguments_of(call.name, details)) : Json()},
          {"path", unless_empty(path_of(call.name, details))},
          {"peer", unless_empty(peer_of(call.name, details))},
          {"result", call.is_open ? Json() : Json(call.result)},
          {"error", has_failed ? Json(error_name(static_cast<int>(-call.result))) : Json()},
          {"text", call_text(call)},
          {"open", call.is_open},
          {"began_before", call.began_before}};
}

Json json_of(const CallTotals& call) {
  Json histogram = Json::array();
  for (size_t i = 0; i < call.by_magnitude.size(); ++i) {
    if (call.by_magnitude[i] != 0)
      histogram.push_back({{"from_ns", floor_of(i)}, {"count", call.by_magnitude[i]}});
  }
  Json errors = Json::object();
  for (const auto& [number, count] : call.by_error) errors[error_name(number)] = count;
  return {{"name", call.name},
          {"count", call.count},
          {"errors", call.errors},
          {"total_ns", call.total},
          {"median_ns", call.durations.quantile(0.5)},
          {"p99_ns", call.durations.quantile(0.99)},
          {"max_ns", call.durations.max()},
          {"by_error", errors},
          {"histogram", histogram}};
}

}  // namespace

std::string calls_text(const CallReport& report, bool with_histograms) {
  std::string text = totals_text(report);
  uint64_t count = 0;
  uint64_t errors = 0;
  for (const CallTotals& call : report.calls) {
    count += call.count;
    errors += call.errors;
    if (with_histograms) text += histogram_text(call);
  }
  for (const bool idle : {false, true}) {
    for (const SlowCall& call : report.slow) {
      if (call.is_idle == idle) text += slow_text(call, report.start);
    }
  }
  const uint64_t slow = report.slow.size() + report.slow_omitted;
  return text + (text.empty() ? "" : "\n") +
         wrap("", fmt::format("{} and {} in {}; {} took {} or more.{}", count_of(count, "call"),
                              count_of(errors, "error"), format_duration(report.duration),
                              slow == 0 ? "none" : format_count(slow), format_duration(report.over),
                              report.slow.empty() || report.slow_omitted == 0
                                  ? ""
                                  : " Raise --top to see more of those."));
}

std::string calls_json(const CallReport& report) {
  Json calls = Json::array();
  for (const CallTotals& call : report.calls) calls.push_back(json_of(call));
  Json slow = Json::array();
  for (const SlowCall& call : report.slow) {
    Json& entry = slow.emplace_back(json_of(call));
    entry["idle"] = call.is_idle;
    entry["stack"] = names_of(call.stack);
    entry["stack_inferred"] = call.stack_is_inferred;
    Json& causes = entry["causes"] = Json::array();
    for (const Cause& cause : call.causes) causes.push_back(json_of(cause));
  }
  return dump({{"schema", kJsonSchema},
               {"lost_events", report.lost_events},
               {"start_ns", report.start},
               {"duration_ns", report.duration},
               {"over_ns", report.over},
               {"calls", std::move(calls)},
               {"slow", std::move(slow)},
               {"slow_omitted", report.slow_omitted},
               {"warnings", report.warnings}},
              2) +
         '\n';
}

CallLog::CallLog(const Dictionary& dictionary, CallQuestion question, bool json,
                 std::function<Nanos(Nanos)> wall_time)
    : question_(std::move(question)),
      json_(json),
      wall_time_(std::move(wall_time)),
      model_(dictionary),
      choice_(dictionary, question_) {}

void CallLog::add(const Event& event, std::string& lines) {
  if (naming_types()[static_cast<size_t>(event.type)]) return model_.add(event);
  const TrackedCall* tracked = tracker_.add(event);
  if (tracked == nullptr || tracked->duration() < question_.over || !choice_.has(*tracked)) return;
  DescribedCall call = describe(model_, *tracked);
  call.wall_start = wall_time_(call.start);
  if (json_) {
    Json line{{"schema", kJsonSchema}};
    line.update(json_of(call));
    (lines += dump(line)) += '\n';
    return;
  }
  if (std::exchange(second_, call.wall_start / kSecond) != call.wall_start / kSecond)
    time_of_day_ = format_time_of_day(call.wall_start);
  fmt::format_to(std::back_inserter(lines), "{}.{:06} {:>15} {:<7} {} <{}{}>\n", time_of_day_,
                 call.wall_start % kSecond / kMicrosecond, printable(call.task.comm), call.task.tid,
                 printable(call_text(call)), call.began_before ? "at least " : "",
                 call.duration ? format_duration(*call.duration) : "?");
}

}  // namespace latescope
