#include "analysis/explain.h"

#include "base/text.h"
#include "cli/source.h"
#include "report/reports.h"

namespace latescope {
namespace {

constexpr size_t kFindingsOnAScreen = 5;

class Explain : public CliCommand {
 public:
  void declare(Options& options) override {
    source_.declare(options);
    options.option("--span", "NAME", "Only this span", Options::store(options_.span));
    options.option("--thread", "TID|NAME", "Only this thread", Options::store(options_.thread));
    options.option("--over", "TIME",
                   "Whatever takes longer than this (default: each subject's outliers)",
                   Options::store(options_.over, parse_duration));
    options.option("--top", "N", "At most this many findings (default: 5 as text, all as JSON)",
                   Options::store(top_, parse_count));
    options.flag("--json", json_, "Print one JSON document");
  }

  Result<int> run(const std::vector<std::string>& launch) override {
    LS_LET(source, source_.open(launch, json_, Needs::kExplanation));
    options_.range = source.range;
    LS_LET(explanation,
           explain(source.trace, options_, top_.value_or(json_ ? SIZE_MAX : kFindingsOnAScreen)));
    for (const std::string& warning : explanation.warnings) tell(warning);
    LS_TRY(
        print(json_ ? explanation_json(explanation) : explanation_text(explanation, source.path)));
    return 0;
  }

 private:
  SourceOptions source_;
  Question options_;
  std::optional<size_t> top_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<CliCommand> make_explain() { return std::make_unique<Explain>(); }

}  // namespace latescope
