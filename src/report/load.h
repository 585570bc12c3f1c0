// The reports of `tasks`.
#pragma once

#include "analysis/load.h"
#include "report/json.h"

namespace latescope {

struct LoadReport {
  std::vector<LoadGroup> groups;
  uint64_t censuses = 1;
  Nanos duration = 0;
  const TaskCensus& last;  // For its stacks and its load average.
};

// At most `top` groups.
std::string load_text(const LoadReport& report, size_t top);
Result<> write_load_json(const LoadReport& report, const Write& write);
// One line, of a part of a watch.
std::string load_line(const LoadReport& report);

}  // namespace latescope
