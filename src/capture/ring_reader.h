// The recorder's end of one kernel ring.
#pragma once

#include <vector>

#include "capture/kernel_programs.h"
#include "capture/source.h"

namespace latescope {

inline uint64_t load_shared(const __u64& word) { return __atomic_load_n(&word, __ATOMIC_ACQUIRE); }

class RingReader {
 public:
  // `clock_offset` takes the kernel's times into this process's time namespace.
  RingReader(const KernelPrograms& programs, ls_ring_id ring_id, uint16_t ring_cpu,
             Nanos clock_offset);

  const ls_record& at(uint64_t position) const {
    return *reinterpret_cast<const ls_record*>(data_ + (position & (size - 1)));
  }
  // From 0 to 1.
  double fill(uint64_t head) const {
    return static_cast<double>(head - shared->tail) / static_cast<double>(size);
  }
  void release(uint64_t position) const {
    __atomic_store_n(&shared->tail, position, __ATOMIC_RELEASE);
  }
  // Tells the sink what the ring has dropped since the last call, and unless the round is routine
  // how many stacks were left out.
  void report_losses(Sink& sink, Round round);

  ls_ring_id id;
  uint16_t cpu;
  ls_ring* shared;
  uint64_t size;

 private:
  const char* data_;
  Nanos clock_offset_;
  Nanos lost_until_ = 0;
  uint64_t stacks_skipped_ = 0;
  Nanos skips_checked_ = 0;
};

}  // namespace latescope
