// A launched command. It is forked before the recorder changes anything about its own process, so
// it inherits the user's signal mask, limits and affinity, and it waits there until released.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"

namespace latescope {

class Command {
 public:
  // `marker_fd`, if not negative, becomes the command's LS_HANDED_FD.
  static Result<Command> prepare(const std::vector<std::string>& arguments, bool stdout_to_stderr,
                                 int marker_fd);

  // Runs it. If it cannot be run, the error's code is that of the exec.
  Result<> release();
  pid_t pid() const { return pid_; }
  // Its exit status as a shell gives it, once it has ended.
  std::optional<int> status() const;

 private:
  pid_t pid_ = 0;
  std::string name_;
  Fd channel_;  // If it closes before the release, the child exits.
};

// A descriptor that becomes readable when the process ends.
Result<Fd> watch_process(pid_t pid);

}  // namespace latescope
