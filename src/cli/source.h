// The one way to name an analysis's input: a file, or a live source that is recorded first.
#pragma once

#include <optional>

#include "cli/live_source.h"
#include "import/import.h"
#include "model/replay.h"

namespace latescope {

struct OpenSource {
  TraceReader trace;
  TimeRange range;
  std::string path;  // Empty if the trace was not kept.
};

class SourceOptions {
 public:
  // `file_option` is what names a file.
  void declare(Options& options, const std::string& file_option = "FILE");
  void set_file(std::string path) { file_ = std::move(path); }
  bool is_given(const std::vector<std::string>& launch) const {
    return !file_.empty() || live_.count(launch) != 0;
  }
  bool is_live() const { return file_.empty(); }
  bool has_range() const { return !from_.empty() || !to_.empty(); }
  bool has_options() const { return has_range() || live_.has_options() || !save_.empty(); }
  // For what a command asks of a recording beyond its Needs.
  RecordOptions& live_options() { return live_.options(); }

  // `stdout_is_ours` sends a launched command's to stderr.
  Result<OpenSource> open(const std::vector<std::string>& launch, bool stdout_is_ours, Needs needs);
  // Any file that can be a source. Tells the user of what in it cannot be read.
  Result<TraceReader> open_file(const std::string& path) const;
  // For a command's result; "-" is stdout. It must not be the source, or this `other` input.
  Result<OutputFile> create_output(const std::string& path, const std::string& other = "") const;

 private:
  Result<TraceReader> record(const std::vector<std::string>& launch, bool stdout_is_ours,
                             Needs needs);

  LiveSource live_;
  ImportOptions import_;
  std::string file_;
  std::string save_;
  std::string from_;
  std::string to_;
};

}  // namespace latescope
