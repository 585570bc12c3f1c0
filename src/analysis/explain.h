// Finds a trace's stalls and says why each was late. docs/explain.md gives the rules.
#pragma once

#include <optional>
#include <string>

#include "analysis/finding.h"
#include "model/replay.h"

namespace latescope {

struct ExplainOptions {
  std::optional<std::string> span;
  std::optional<std::string> thread;  // An id or a name.
  std::optional<Nanos> over;
  size_t top = std::numeric_limits<size_t>::max();
  TimeRange range;
};

// Two passes: the first learns what is usual, and the second explains what is not.
Result<Explanation> explain(const TraceReader& trace, const ExplainOptions& options);

}  // namespace latescope
