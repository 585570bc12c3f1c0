// Reads the perf-PID.map files in which JIT compilers name their code.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/result.h"

namespace latescope {

// Fills in the name of each address that the file covers. Code moves and its room is reused, so
// the latest entry wins. Returns the number of the first line that is no entry, or 0.
Result<uint64_t> read_perf_map(int fd, std::map<uint64_t, std::string>& names);

}  // namespace latescope
