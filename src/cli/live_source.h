// The options that name a live source, and recording it with a progress line.
#pragma once

#include "capture/recorder.h"
#include "cli/command.h"

namespace latescope {

// A command turns on what it needs, unless the user says otherwise.
enum class Needs { kEvents, kExplanation, kSamples, kWaits, kIo, kCalls, kStatistics };

// The date of an instant of a recording that is going on.
inline Nanos wall_time_of_live(Nanos ts) { return ts + (now(CLOCK_REALTIME) - now()); }

class LiveSource {
 public:
  void declare(Options& options);

  RecordOptions& options() { return options_; }
  // How many sources were named.
  int count(const std::vector<std::string>& launch) const;
  // Whether any option that only a live source can use was given.
  bool has_options() const;

  // Tells the user of warnings. `stdout_is_ours` sends the command's to stderr.
  Result<Recording> record(const std::vector<std::string>& launch, OutputFile& output,
                           bool stdout_is_ours, Needs needs);

 private:
  RecordOptions options_;
  std::string detail_;
  std::optional<uint64_t> frequency_;
  bool quiet_ = false;
};

}  // namespace latescope
