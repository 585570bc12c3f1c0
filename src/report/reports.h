// Whole reports, as text for a terminal or as one JSON document.
#pragma once

#include <string>

#include "analysis/comparison.h"
#include "analysis/finding.h"

namespace latescope {

// `path` is where the trace can be read again; empty if it was not kept.
std::string explanation_text(const Explanation& explanation, const std::string& path);
std::string explanation_json(const Explanation& explanation,
                             const Comparison* comparison = nullptr);
// At most `top` spans, and as many threads.
std::string comparison_text(const Comparison& comparison, size_t top);

}  // namespace latescope
