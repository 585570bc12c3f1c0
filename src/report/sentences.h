// Findings in words, shared by the text and JSON reports. Names in them are not yet escaped.
#pragma once

#include <string>

#include "analysis/finding.h"

namespace latescope {

std::string_view name_of(SubjectKind kind);
// "netpoll"; it says so if the task is Latescope itself.
std::string name_of(const TaskInfo& task);

// "parse (server.cc:88)", or without a line "parse (libhttp.so)".
std::string describe(const Frame& frame);
// The innermost frame of the program's own code, as opposed to its runtime's; null if none is.
const Frame* own_code_in(const std::vector<Frame>& stack);

// The verdict, as one sentence without its full stop.
std::string summary_of(const Finding& finding);
// The evidence for a cause; may be empty.
std::string detail_of(const Cause& cause);
// What to try next.
std::string advice_for(const Finding& finding);

}  // namespace latescope
