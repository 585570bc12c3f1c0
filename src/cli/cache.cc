#include "report/cache.h"

#include <filesystem>

#include "base/text.h"
#include "capture/census.h"
#include "cli/source.h"

namespace latescope {
namespace {

constexpr size_t kRowsOnAScreen = 10;

class Cache : public CliCommand {
 public:
  void declare(Options& options) override {
    options.option("PATH", "", "Only what is under this; or a trace whose name ends in .late",
                   Options::store(path_));
    source_.declare(options, "--trace");
    options.option("--top", "N",
                   "At most this many of each list (default: 10 as text, all as JSON)",
                   Options::store(top_, parse_count));
    options.flag("--json", json_, "Print one JSON document");
  }

  Result<int> run(const std::vector<std::string>& launch) override {
    const size_t top = top_.value_or(json_ ? SIZE_MAX : kRowsOnAScreen);
    // To look inside the file would put it in the cache.
    std::error_code error;
    if (!source_.is_given(launch) && path_.ends_with(".late") &&
        !std::filesystem::is_directory(path_, error))
      source_.set_file(std::exchange(path_, ""));

    if (source_.is_given(launch)) {
      const std::string under = path_.empty() ? ""
                                              : std::filesystem::weakly_canonical(
                                                    std::filesystem::absolute(path_), error);
      LS_LET(source, source_.open(launch, json_, Needs::kIo));
      LS_LET(flows, cache_flows(source.trace, source.range, under));
      for (const std::string& warning : flows.warnings) tell(warning);
      LS_TRY(print(json_ ? cache_json(flows, top) : cache_text(flows, top)));
      return 0;
    }
    if (source_.has_options())
      return bad_usage("those options are for a trace, or for -p PID, -a or -- COMMAND");
    LS_LET(census, take_cache_census(path_));
    for (const std::string& warning : census.warnings) tell(warning);
    LS_TRY(json_ ? write_cache_json(census, top, print) : print(cache_text(census, top)));
    return 0;
  }

 private:
  SourceOptions source_;
  std::string path_;
  std::optional<size_t> top_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<CliCommand> make_cache() { return std::make_unique<Cache>(); }

}  // namespace latescope
