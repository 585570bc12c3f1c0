// Reads a text file a line at a time, in constant memory.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "base/result.h"

namespace latescope {

constexpr size_t kLongestLine = 4 << 20;

// From the start of the file, for as long as `visit` returns true. It gets each line's number, and
// the line without its end, a byte-order mark or trailing blanks.
Result<> for_each_line(int fd, const std::function<bool(uint64_t, std::string_view)>& visit);

}  // namespace latescope
