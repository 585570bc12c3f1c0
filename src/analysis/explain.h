// Finds a trace's stalls and says why each was late. docs/explain.md gives the rules.
#pragma once

#include "analysis/finding.h"
#include "analysis/question.h"

namespace latescope {

// Two passes: the first learns what is usual, and the second explains what is not.
Result<Explanation> explain(const TraceReader& trace, const Question& options,
                            size_t top = std::numeric_limits<size_t>::max(),
                            bool with_span_budgets = false);

}  // namespace latescope
