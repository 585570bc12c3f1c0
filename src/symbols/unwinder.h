// Walks a copy of a thread's stack: by unwind tables, and by frame pointer where code has none.
#pragma once

#include <string_view>
#include <vector>

#include "symbols/address_space.h"
#include "symbols/arch_x86_64.h"

namespace latescope {

struct StackCopy {
  Registers registers{};
  uint64_t address = 0;  // Of the first byte.
  std::string_view bytes;
  uint64_t top = 0;  // Where the process's first stack began.
};

struct CodeAddress {
  const AddressSpace::Region* region;
  // For a caller, within its call instruction. In the binary's own terms if `is_in_binary`.
  uint64_t address;
  bool is_in_binary;
};

// Fills `frames`, innermost first. Returns whether they reach the thread's entry.
bool unwind(const AddressSpace& space, const StackCopy& stack, std::vector<CodeAddress>& frames);

}  // namespace latescope
