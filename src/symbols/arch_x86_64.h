// Registers and calling conventions on x86-64, as unwinding needs them.
#pragma once

#include <elf.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace latescope {

// By DWARF's numbers.
using Registers = std::array<uint64_t, 17>;
constexpr size_t kFramePointer = 6;
constexpr size_t kStackPointer = 7;
constexpr size_t kProgramCounter = 16;

constexpr int kElfMachine = EM_X86_64;

// Whether this code begins with an instruction that finds the return address on top of the stack:
// endbr64, push %rbp or ret.
inline bool is_outside_frame(std::string_view code) {
  return code.starts_with("\xf3\x0f\x1e\xfa") || code.starts_with('\x55') ||
         code.starts_with('\xc3');
}
constexpr size_t kCodeToTell = 4;

// The instruction leaves the address after it in rcx.
inline bool is_at_system_call(const Registers& registers) {
  return registers[2] == registers[kProgramCounter];
}

}  // namespace latescope
