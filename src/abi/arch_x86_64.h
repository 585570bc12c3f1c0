// The instructions of the marker protocol that differ by architecture.
#pragma once

#include <cstdint>

#include "abi/marker_region.h"

namespace latescope {

// The counter behind LS_CLOCK_CYCLES, and the kernel's name for it as a clock source.
inline uint64_t read_cycles() { return __builtin_ia32_rdtsc(); }
constexpr const char* kCycleClockSource = "tsc";

// One instruction, so a signal cannot divide it; no lock prefix, as no other thread shares it.
inline uint64_t increment_in_thread(uint64_t& word) {
  uint64_t before = 1;
  asm volatile("xaddq %0, %1" : "+r"(before), "+m"(word) : : "memory");
  return before;
}

inline void announce_region(const void* header, uint64_t inode) {
  asm volatile("cmpb $0, %c1(%0)"
               :
               : "r"(header), "i"(LS_ANNOUNCE_OFFSET), "a"(LS_REGION_MAGIC), "d"(inode)
               : "cc", "memory");
}

}  // namespace latescope
