// A trace in other tools' formats. docs/export.md says what each holds.
#pragma once

#include <string>
#include <vector>

#include "analysis/profile.h"

namespace latescope {

// Each appends to `fd`, and returns what the trace is missing, as warnings.
using Warnings = std::vector<std::string>;

Result<Warnings> export_perfetto(const TraceReader& trace, TimeRange range, int fd);
Result<Warnings> export_sqlite(const TraceReader& trace, TimeRange range, int fd);
Result<Warnings> export_pprof(const TraceReader& trace, const ProfileQuestion& question, int fd);

}  // namespace latescope
