// Tells a program's own code from the kernel's, libc's and its language runtime's.
#pragma once

#include "trace/dictionary.h"

namespace latescope {

bool is_own_code(const Frame& frame);

}  // namespace latescope
