// Copies the user stacks of the subjects that are still blocked as a recording ends.
#pragma once

#include <string>
#include <vector>

#include "abi/kernel_rings.h"

namespace latescope {

struct OpenWait {
  ls_waiting wait;
  std::string stack;  // Empty if it was not copied.
};

// Leaves out all but the subjects. With `only_held_up` it copies no stack of an ordinary sleep,
// which on a whole machine would mean reading the symbols of every program.
std::vector<OpenWait> copy_open_waits(const std::vector<ls_waiting>& waits, bool only_held_up);

}  // namespace latescope
