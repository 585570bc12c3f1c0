// Small workloads that make kernel events.
#pragma once

#include <functional>
#include <thread>

#include "base/duration.h"
#include "base/fd.h"

namespace latescope::bench {

// Two threads on the caller's CPU pass a byte there and back: 2 switches, 2 wakings, 4 calls.
class PipePair {
 public:
  PipePair();
  ~PipePair();

  void round_trip() const;

 private:
  Fd to_echo_;
  Fd from_echo_;
  std::thread echo_;
};

// The median of several batches, so that one hiccup of the machine does not count.
double nanoseconds_each(const std::function<void()>& operation, int batch);

}  // namespace latescope::bench
