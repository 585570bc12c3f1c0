#include "cli/profile_options.h"
#include "export/exports.h"

namespace latescope {
namespace {

class Export : public CliCommand {
 public:
  void declare(Options& options) override {
    source_.declare(options);
    options.option("-o,--output", "FILE", "The file to write; - is stdout", Options::store(path_));
    options.option("--format", "perfetto|pprof|sqlite",
                   "Its format. The options below are for pprof",
                   Options::store_choice(format_, {"perfetto", "pprof", "sqlite"}));
    profile_.declare(options);
  }

  Result<int> run(const std::vector<std::string>& launch) override {
    if (path_.empty() || format_.empty())
      return bad_usage("give a format and a file: --format perfetto|pprof|sqlite -o FILE");
    const bool is_profile = format_ == "pprof";
    if (!is_profile && profile_.any())
      return bad_usage("--off-cpu, --span, --thread and their like are for --format pprof");
    LS_TRY(profile_.check());
    LS_LET(output, source_.create_output(path_));
    LS_LET(source,
           source_.open(launch, path_ == "-", is_profile ? profile_.needs() : Needs::kEvents));
    LS_LET(warnings, is_profile
                         ? export_pprof(source.trace, profile_.question(source.range), output.fd())
                         : (format_ == "sqlite" ? export_sqlite : export_perfetto)(
                               source.trace, source.range, output.fd()));
    for (const std::string& warning : warnings) tell(warning);
    LS_TRY(output.commit());
    return 0;
  }

 private:
  SourceOptions source_;
  ProfileOptions profile_;
  std::string path_;
  std::string format_;
};

}  // namespace

std::unique_ptr<CliCommand> make_export() { return std::make_unique<Export>(); }

}  // namespace latescope
