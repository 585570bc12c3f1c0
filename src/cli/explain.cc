#include "analysis/explain.h"

#include "base/text.h"
#include "cli/source.h"
#include "report/reports.h"

namespace latescope {
namespace {

constexpr size_t kFindingsOnAScreen = 5;
constexpr int kOverTheLimit = 3;

class Explain : public CliCommand {
 public:
  void declare(Options& options) override {
    source_.declare(options);
    options.option("--span", "NAME", "Only this span", Options::store(options_.span));
    options.option("--thread", "TID|NAME", "Only this thread", Options::store(options_.thread));
    options.option("--over", "TIME",
                   "Whatever takes longer than this (default: each subject's outliers)",
                   Options::store(options_.over, parse_duration));
    options.option("--deadline", "TIME",
                   "Each span, and each turn from its wakeup, should end within this",
                   Options::store(options_.deadline, parse_duration));
    options.option("--diff", "OTHER",
                   "Show what has changed in spans and threads since this other file",
                   Options::store(other_));
    options.option("--fail-over", "TIME",
                   "Exit with status 3 if a span or a finding is longer than this",
                   Options::store(options_.fail_over, parse_duration));
    options.option("--top", "N", "At most this many findings (default: 5 as text, all as JSON)",
                   Options::store(top_, parse_count));
    options.flag("--json", json_, "Print one JSON document");
  }

  Result<int> run(const std::vector<std::string>& launch) override {
    // First, so that a mistake in it does not cost a recording.
    std::optional<Explanation> earlier;
    if (!other_.empty()) {
      LS_LET(other, source_.open_file(other_));
      LS_LET(explanation, explain(other, options_, 0, true));
      for (const std::string& warning : explanation.warnings) tell(other_ + ": " + warning);
      earlier = std::move(explanation);
    }
    LS_LET(source, source_.open(launch, json_, Needs::kExplanation));
    options_.range = source.range;
    const size_t top = top_.value_or(json_ ? SIZE_MAX : kFindingsOnAScreen);
    LS_LET(explanation, explain(source.trace, options_, top, earlier.has_value()));
    for (const std::string& warning : explanation.warnings) tell(warning);
    const bool fails = explanation.longest > options_.fail_over.value_or(kForever);
    Result<> printed;
    if (earlier) {
      const Comparison comparison = compare(*earlier, explanation);
      printed = print(json_ ? explanation_json(explanation, &comparison)
                            : comparison_text(comparison, top));
    } else {
      printed =
          print(json_ ? explanation_json(explanation) : explanation_text(explanation, source.path));
    }
    // A reader that has seen enough must not turn a failure into a pass.
    if (!fails || (!printed && printed.error().code != EPIPE)) {
      LS_TRY(printed);
      return 0;
    }
    tell(fmt::format("a span or a stall of {} is over the limit of {}",
                     format_duration(explanation.longest), format_duration(*options_.fail_over)));
    return kOverTheLimit;
  }

 private:
  SourceOptions source_;
  Question options_;
  std::string other_;
  std::optional<size_t> top_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<CliCommand> make_explain() { return std::make_unique<Explain>(); }

}  // namespace latescope
