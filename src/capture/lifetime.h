// Decides when a recording ends: with its processes, after a set time, or on a signal.
#pragma once

#include <optional>
#include <vector>

#include "base/duration.h"
#include "base/fd.h"
#include "capture/command.h"

namespace latescope {

class Lifetime {
 public:
  // Blocks the signals that end a recording, in this thread and those that it starts later.
  static Result<Lifetime> begin(Command* command);
  Lifetime(Lifetime&& other) noexcept = default;
  ~Lifetime();

  // The recording ends when all processes watched have.
  void watch(pid_t pid);
  void end_at(Nanos deadline) { deadline_ = deadline; }
  Nanos deadline() const { return deadline_; }

  // Sleeps until `until`, or until `fd` is readable. False once the recording is to end.
  bool wait(Nanos until, int fd);

  // A command that outlives the recording is asked to end, and given a few seconds. Returns the
  // status to pass on; nothing if it is still running.
  std::optional<int> end_command();

 private:
  Lifetime() = default;

  Command* command_ = nullptr;
  Fd signals_;
  std::vector<Fd> processes_;
  bool watching_ = false;
  Nanos deadline_ = kForever;
  int signal_ = 0;  // To send to the command; 0 if it has had one already.
  bool interrupted_ = false;
};

}  // namespace latescope
