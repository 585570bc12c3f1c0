// trace-cmd's trace.dat files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "trace/dictionary.h"

namespace latescope {

constexpr std::string_view kTraceDatMagic = "\x17\x08\x44tracing";

// Writes a whole trace to `output`. Returns what else the user should know.
Result<std::vector<std::string>> convert_trace_dat(const Fd& input, const Fd& output,
                                                   const TraceInfo& info);

}  // namespace latescope
