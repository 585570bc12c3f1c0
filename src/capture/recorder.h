// Records a live source into a trace file.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "capture/kernel_programs.h"
#include "capture/output_file.h"
#include "trace/live_feed.h"

namespace latescope {

struct RecordOptions {
  // Exactly one of these two and kernel.all_subjects.
  std::vector<std::string> command;
  std::vector<std::string> processes;  // Ids or names.

  KernelOptions kernel;
  Nanos duration = kForever;
  Nanos stats_interval = kSecond;
  bool sample_isolated = false;
  bool command_stdout_to_stderr = false;
  LiveFeed* feed = nullptr;
};

struct Progress {
  Nanos elapsed = 0;
  uint64_t events = 0;
  uint64_t bytes = 0;
  uint64_t lost = 0;
};

struct Recording {
  Progress totals;
  int command_status = 0;
  std::set<std::string> warnings;
  // Why the recording failed after it had begun. command_status is then 126 or 127 if the command
  // could not be run, and 1 otherwise.
  std::optional<Error> error;
};

// Calls `on_progress` once as the recording begins, and then twice a second.
Result<Recording> record(const RecordOptions& options, OutputFile& output,
                         const std::function<void(const Progress&)>& on_progress);

}  // namespace latescope
