// Findings in words, shared by the text and JSON reports. Names in them are not yet escaped.
#pragma once

#include <string>

#include "analysis/comparison.h"
#include "analysis/finding.h"

namespace latescope {

// "netpoll"; it says so if the task is Latescope itself.
std::string name_of(const TaskInfo& task);
// "netpoll (pid 410, tid 415)".
std::string with_ids(const TaskInfo& task);
// "62%".
std::string percent_of(double share);

// "parse (server.cc:88)", or without a line "parse (libhttp.so)".
std::string describe(const Frame& frame);
// The innermost frame of the program's own code, as opposed to its runtime's; null if none is.
const Frame* own_code_in(const std::vector<Frame>& stack);
// "the CPU quota of cgroup /web (20 ms in each 100 ms)".
std::string describe(const Throttle& throttle);

// The verdict, as one sentence without its full stop.
std::string summary_of(const Finding& finding);
std::string summary_of(const SpanComparison& span);
std::string summary_of(const ThreadComparison& thread);
// The evidence for a cause; may be empty.
std::string detail_of(const Cause& cause);
// What to try next.
std::string advice_for(const Finding& finding);
// What the trace cannot show, and how to see it.
std::vector<std::string> notes_on(const Explanation& explanation);

}  // namespace latescope
