// The options that name a live source, and recording it with a progress line.
#pragma once

#include "capture/recorder.h"
#include "cli/command.h"

namespace latescope {

class LiveSource {
 public:
  void declare(Options& options);

  // How many sources were named.
  int count(const std::vector<std::string>& launch) const;
  // Whether any option that only a live source can use was given.
  bool has_options() const;

  // Tells the user of warnings. `stdout_is_ours` sends the command's to stderr.
  Result<Recording> record(const std::vector<std::string>& launch, OutputFile& output,
                           bool stdout_is_ours);

 private:
  RecordOptions options_;
  bool detail_given_ = false;
  bool quiet_ = false;
};

}  // namespace latescope
