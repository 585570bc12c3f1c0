// The compiled kernel programs, embedded in the binary.
#pragma once

#include <string_view>

namespace latescope {

std::string_view bpf_object_bytes();

}  // namespace latescope
