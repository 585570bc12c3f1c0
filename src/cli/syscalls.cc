#include "base/text.h"
#include "capture/call_details.h"
#include "cli/source.h"
#include "report/calls.h"

namespace latescope {
namespace {

constexpr size_t kSlowOnAScreen = 5;
constexpr size_t kSlowInADocument = 10000;
constexpr size_t kLinesOfAPiece = 1 << 16;

class Syscalls : public CliCommand {
 public:
  void declare(Options& options) override {
    source_.declare(options);
    options.list("-e,--name", "NAME,...", "Only these calls, as in read,fsync",
                 [this](const std::string& name) -> Result<> {
                   if (!is_syscall_name(name)) return fail("'{}' is not a system call", name);
                   question_.filter.names.insert(name);
                   return {};
                 });
    const std::vector<std::string> classes(kCallClasses.begin(), kCallClasses.end());
    options.list("--class", "CLASS,...", "Only these kinds of call: " + format_list(classes),
                 [this, classes](const std::string& text) -> Result<> {
                   std::string chosen;
                   LS_TRY(Options::store_choice(chosen, classes)(text));
                   question_.filter.classes.insert(chosen);
                   return {};
                 });
    options.flag("--failed", question_.filter.only_failed, "Only calls that fail");
    options.option("--over", "TIME",
                   "List the calls that take this long (default: 1ms; with --follow, all)",
                   Options::store(over_, parse_duration));
    options.flag("-f,--follow", follow_,
                 "Print each of those as it returns, and as text the report at the end");
    options.flag("--histogram", histograms_, "Draw each call's durations");
    options.option("--top", "N", "Explain at most this many (default: 5 as text, 10000 as JSON)",
                   Options::store(top_, parse_count));
    options.flag("--json", json_, "Print one JSON document; with --follow, an object a line");
  }

  Result<int> run(const std::vector<std::string>& launch) override {
    // A failure is of interest however quick it is.
    question_.over = over_.value_or(follow_ || question_.filter.only_failed ? 0 : kMillisecond);
    question_.top = top_.value_or(!json_ ? kSlowOnAScreen : follow_ ? 0 : kSlowInADocument);
    RecordOptions& recording = source_.live_options();
    recording.kernel.calls = question_.filter;
    recording.kernel.slow_call = question_.over;
    recording.kernel.call_stacks = !follow_ || over_;

    LiveFeed feed{CallTracker::types()};
    CallLog log(feed.dictionary, question_, json_, wall_time_of_live);
    feed.handler = [&](std::span<const Event> events) {
      for (const Event& event : events) log.add(event, lines_);
      return print(std::exchange(lines_, ""));
    };
    const bool follows_live = follow_ && source_.is_live() && !source_.has_range();
    if (follows_live) recording.feed = &feed;
    LS_LET(source, source_.open(launch, json_, Needs::kCalls));
    question_.range = source.range;
    if (follow_ && !follows_live) LS_TRY(print_log(source.trace));

    LS_LET(report, report_calls(source.trace, question_));
    for (const std::string& warning : report.warnings) tell(warning);
    if (!json_) LS_TRY(print((follow_ ? "\n" : "") + calls_text(report, histograms_)));
    if (json_ && !follow_) LS_TRY(print(calls_json(report)));
    return 0;
  }

 private:
  Result<> print_log(const TraceReader& trace) {
    LS_TRY(check_calls(trace, question_));
    CallLog log(trace.dictionary(), question_, json_,
                [&](Nanos ts) { return trace.wall_time(ts); });
    Result<> printed;
    LS_TRY(read_events(trace, CallTracker::types(), [&](const Event& event) {
      log.add(event, lines_);
      if (lines_.size() >= kLinesOfAPiece) printed = print(std::exchange(lines_, ""));
      return printed.has_value();
    }));
    return printed ? print(lines_) : printed;
  }

  SourceOptions source_;
  CallQuestion question_;
  std::optional<Nanos> over_;
  std::optional<size_t> top_;
  std::string lines_;
  bool follow_ = false;
  bool histograms_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<CliCommand> make_syscalls() { return std::make_unique<Syscalls>(); }

}  // namespace latescope
