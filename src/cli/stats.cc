#include "base/text.h"
#include "cli/source.h"
#include "report/statistics.h"

namespace latescope {
namespace {

constexpr size_t kRowsOfAKind = 8;

class Stats : public CliCommand {
 public:
  void declare(Options& options) override {
    source_.declare(options);
    options.option("-i,--interval", "TIME",
                   "The length of a sample (default: 1s, or as the file has them)",
                   Options::store(interval_, parse_interval));
    options.option("--csv", "FILE", "Write a row for each sample; - is stdout",
                   Options::store(csv_));
    options.option("--html", "FILE", "Write a page of charts; - is stdout", Options::store(html_));
    options.option("--top", "N", "As text, the busiest N CPUs, disks and so on (default: 8)",
                   Options::store(top_, parse_count));
    options.flag("--json", json_, "Print one JSON document");
  }

  Result<int> run(const std::vector<std::string>& launch) override {
    const int to_stdout = (json_ ? 1 : 0) + (csv_ == "-" ? 1 : 0) + (html_ == "-" ? 1 : 0);
    if (to_stdout > 1 || (!csv_.empty() && csv_ == html_))
      return bad_usage("each of --json, --csv and --html needs an output of its own");
    // First, so that a mistake in a name does not cost a recording.
    LS_LET(csv, create(csv_));
    LS_LET(html, create(html_));

    RecordOptions& recording = source_.live_options();
    if (!source_.is_given(launch)) recording.kernel.all_subjects = true;
    recording.stats_interval = interval_.value_or(kSecond);
    LiveFeed feed{StatisticsBuilder::types()};
    StatisticsBuilder builder(feed.dictionary, {});
    feed.handler = [&](std::span<const Event> events) -> Result<> {
      for (const Event& event : events) {
        if (const auto sample = builder.add(event))
          LS_TRY(print_sample(*sample, wall_time_of_live(sample->end)));
      }
      return {};
    };
    const bool prints_live = to_stdout == 0 && source_.is_live() && !source_.has_range();
    if (prints_live) recording.feed = &feed;
    LS_LET(source, source_.open(launch, to_stdout != 0, Needs::kStatistics));

    const Nanos step = source_.is_live() ? 0 : interval_.value_or(0);
    const bool prints_samples = to_stdout == 0 && !prints_live && !csv && !html;
    LS_LET(statistics,
           read_statistics(source.trace, source.range, step, [&](const StatSample& sample) {
             return prints_samples ? print_sample(sample, source.trace.wall_time(sample.end))
                                   : Result<>();
           }));
    for (const std::string& warning : statistics.warnings) tell(warning);
    const StatisticsView view{source.trace, source.range, step, statistics};
    if (csv) {
      LS_TRY(write_statistics_csv(view, [&](std::string_view text) { return csv->write(text); }));
      LS_TRY(csv->commit());
    }
    if (html) {
      LS_LET(page, statistics_page(view));
      LS_TRY(html->write(page));
      LS_TRY(html->commit());
    }
    if (json_) LS_TRY(write_statistics_json(view, print));
    if (to_stdout == 0) {
      LS_TRY(print(sample_text(statistics.total,
                               "On average over " + format_duration(statistics.total.duration),
                               top_)));
    }
    return 0;
  }

 private:
  Result<std::optional<OutputFile>> create(const std::string& path) const {
    if (path.empty()) return std::nullopt;
    LS_LET(output, source_.create_output(path));
    return std::move(output);
  }

  Result<> print_sample(const StatSample& sample, Nanos wall_end) const {
    return print(sample_text(
        sample,
        fmt::format("{}, over {}", format_time_of_day(wall_end), format_duration(sample.duration)),
        top_));
  }

  SourceOptions source_;
  std::optional<Nanos> interval_;
  std::string csv_;
  std::string html_;
  size_t top_ = kRowsOfAKind;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<CliCommand> make_stats() { return std::make_unique<Stats>(); }

}  // namespace latescope
