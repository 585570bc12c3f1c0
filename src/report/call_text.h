// A system call as text: its arguments decoded, and its result.
#pragma once

#include "analysis/call_tracker.h"

namespace latescope {

// Names in these are not yet escaped.
std::vector<std::string> arguments_of(std::string_view name, const CallDetails& details);
// "pread64(3</srv/index>, 0x7f0c2c000b70, 4096, 8192)".
std::string call_text(std::string_view name, const CallDetails* details);
// The same, with " = -1 ENOENT".
std::string call_text(const DescribedCall& call);

// The file that it is about, from the root; or its descriptor's socket or pipe. It may be empty.
std::string path_of(std::string_view name, const CallDetails& details);
std::string peer_of(std::string_view name, const CallDetails& details);

// "ENOENT".
std::string error_name(int number);

}  // namespace latescope
