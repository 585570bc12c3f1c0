// `latescope record` in the background, for the tests and the benchmarks.
#pragma once

#include <csignal>

#include "support/process.h"

namespace latescope::testing {

class Recorder : public Process {
 public:
  // Returns once it is recording.
  Recorder(const std::string& path, const Words& arguments,
           const std::function<void()>& prepare = {})
      : Process(Words{built("latescope"), "record", "-o", path} + arguments, prepare) {
    await_text("latescope: recording");
  }

  Outcome stop() {
    signal(SIGINT);
    return wait();
  }
};

}  // namespace latescope::testing
