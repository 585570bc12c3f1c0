#include "report/flame.h"

#include <unistd.h>

#include <filesystem>

#include "base/text.h"
#include "cli/profile_options.h"

namespace latescope {
namespace {

constexpr size_t kFunctionsOnAScreen = 15;

class FlameCommand : public CliCommand {
 public:
  void declare(Options& options) override {
    source_.declare(options);
    options.option("-o,--output", "FILE", "The graph to write; - is stdout", Options::store(path_));
    options.option("--format", "html|svg|folded",
                   "Its format (default: by the file's ending, or html)",
                   Options::store_choice(format_, {"html", "svg", "folded"}));
    profile_.declare(options);
    options.option("--diff", "OTHER", "Show what has changed since this other file",
                   Options::store(other_));
    options.option("--top", "N", "List this many functions (default: 15 as text, all as JSON)",
                   Options::store(top_, parse_count));
    options.flag("--json", json_, "Print the functions as one JSON document");
  }

  Result<int> run(const std::vector<std::string>& launch) override {
    LS_TRY(profile_.check());
    if (path_.empty() && !format_.empty()) path_ = "-";
    if (path_ == "-" && json_)
      return bad_usage("--json prints to stdout, so name a file for the graph with -o");
    std::optional<OutputFile> output;
    if (!path_.empty()) {
      LS_LET(created, source_.create_output(path_, other_));
      output.emplace(std::move(created));
    }
    LS_LET(flame, build(launch));
    if (output) {
      LS_TRY(output->write(render(flame)));
      LS_TRY(output->commit());
    }
    if (json_) {
      LS_TRY(print(flame_json(flame, top_.value_or(flame.tree.functions.size()))));
      return 0;
    }
    const std::string text = flame_text(flame, top_.value_or(kFunctionsOnAScreen));
    LS_TRY(write_all(path_ == "-" ? STDERR_FILENO : STDOUT_FILENO,
                     output ? text : text + "\nAdd -o flame.html for the graph.\n"));
    return 0;
  }

 private:
  Result<Flame> build(const std::vector<std::string>& launch) {
    const ProfileQuestion whole = profile_.question({});
    Flame flame{
        .tree = {}, .off_cpu = whole.off_cpu, .sources = {}, .title = title_of(whole), .notes = {}};
    CallTreeBuilder builder;
    const auto add = [&](const TraceReader& trace, TimeRange range, size_t side) -> Result<> {
      LS_LET(result, profile(trace, profile_.question(range)));
      for (const std::string& warning : result.warnings) tell(warning);
      for (const std::string& note : notes_on(result))
        flame.notes.push_back((side == 0 ? "" : "Before: ") + note);
      flame.lost_events += result.lost_events;
      builder.add(trace.dictionary(), result, side);
      return {};
    };
    // First, so that a mistake in it does not cost a recording.
    if (!other_.empty()) {
      LS_LET(other, source_.open_file(other_));
      LS_TRY(add(other, {}, 1));
    }
    LS_LET(source, source_.open(launch, json_ || path_ == "-", profile_.needs()));
    LS_TRY(add(source.trace, source.range, 0));
    flame.sources.emplace_back(source.path.empty() ? "a live recording"
                                                   : file_name_of(source.path));
    if (!other_.empty()) {
      const bool is_alike = file_name_of(other_) == flame.sources[0];
      flame.sources.emplace_back(is_alike ? other_ : file_name_of(other_));
    }
    flame.tree = builder.finish();
    return flame;
  }

  std::string render(const Flame& flame) const {
    const std::string ending =
        format_.empty() ? std::filesystem::path(path_).extension().string() : '.' + format_;
    if (ending == ".svg") return flame_svg(flame);
    return is_one_of(ending, {".folded", ".txt"}) ? flame_folded(flame) : flame_html(flame);
  }

  SourceOptions source_;
  ProfileOptions profile_;
  std::string path_;
  std::string format_;
  std::string other_;
  std::optional<size_t> top_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<CliCommand> make_flame() { return std::make_unique<FlameCommand>(); }

}  // namespace latescope
