// Opens a file of any format that Latescope reads, as a trace.
#pragma once

#include <string>
#include <vector>

#include "trace/reader.h"

namespace latescope {

struct Imported {
  TraceReader trace;
  std::vector<std::string> warnings;  // Of lines that could not be read, and the like.
};

struct ImportOptions {
  std::string event;  // Of perf script text that has several; empty for its first.
};

// The format is told by the content. "-" is standard input.
Result<Imported> open_source_file(const std::string& path, const ImportOptions& options = {});
Result<Imported> open_source_file(Fd file, const std::string& name,
                                  const ImportOptions& options = {});

}  // namespace latescope
