#include "cli/live_source.h"

namespace latescope {
namespace {

class Record : public CliCommand {
 public:
  void declare(Options& options) override {
    options.option("-o,--output", "FILE", "The trace to write", Options::store(path_));
    live_.declare(options);
  }

  Result<int> run(const std::vector<std::string>& launch) override {
    if (path_.empty() || path_ == "-") return bad_usage("name the file to write: -o trace.late");
    if (live_.count(launch) != 1)
      return bad_usage("choose the subjects with one of -p PID, -a, or -- COMMAND");
    LS_LET(output, OutputFile::create(path_));
    LS_LET(recording, live_.record(launch, output, false, Needs::kEvents));
    if (recording.error) tell(recording.error->message);
    return recording.command_status;
  }

 private:
  LiveSource live_;
  std::string path_;
};

}  // namespace

std::unique_ptr<CliCommand> make_record() { return std::make_unique<Record>(); }

}  // namespace latescope
