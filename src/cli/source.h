// The one way to name an analysis's input: a file, or a live source that is recorded first.
#pragma once

#include <optional>

#include "cli/live_source.h"
#include "model/replay.h"

namespace latescope {

struct OpenSource {
  TraceReader trace;
  TimeRange range;
  std::string path;  // Empty if the trace was not kept.
};

class SourceOptions {
 public:
  void declare(Options& options);
  // `stdout_is_ours` sends a launched command's to stderr.
  Result<OpenSource> open(const std::vector<std::string>& launch, bool stdout_is_ours);

 private:
  Result<TraceReader> record(const std::vector<std::string>& launch, bool stdout_is_ours);

  LiveSource live_;
  std::string file_;
  std::string save_;
  std::string from_;
  std::string to_;
};

}  // namespace latescope
