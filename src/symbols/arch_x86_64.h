// Registers and calling conventions on x86-64, as unwinding needs them.
#pragma once

#include <elf.h>

#include <array>
#include <cstdint>

namespace latescope {

// By DWARF's numbers.
using Registers = std::array<uint64_t, 17>;
constexpr size_t kFramePointer = 6;
constexpr size_t kStackPointer = 7;
constexpr size_t kProgramCounter = 16;

constexpr int kElfMachine = EM_X86_64;

// The instruction leaves the address after it in rcx.
inline bool is_at_system_call(const Registers& registers) {
  return registers[2] == registers[kProgramCounter];
}

}  // namespace latescope
