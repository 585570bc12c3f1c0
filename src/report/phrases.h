// What each cause did, as a part of a sentence.
#pragma once

#include <string>

#include "analysis/finding.h"

namespace latescope {

// Follows "was": "waiting for a lock".
std::string_view state_of(CauseKind kind);
// Follows an amount of time: "went to waiting for a lock held by holder, which was asleep".
std::string phrase_of(const Cause& cause, const Finding& finding);

}  // namespace latescope
