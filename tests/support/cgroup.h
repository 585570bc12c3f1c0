// A cgroup for a test's own processes, under version 1 or 2. It is removed with this object.
#pragma once

#include <sys/types.h>

#include <string>

#include "base/duration.h"

namespace latescope::testing {

class Cgroup {
 public:
  // `controller` is "cpu" or "memory", or under version 2 "io".
  static bool can_be_made(const std::string& controller);
  explicit Cgroup(const std::string& controller, const Cgroup* parent = nullptr);
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  // Whoever is still in it goes back to where this process was.
  ~Cgroup();

  void limit_cpu(Nanos quota, Nanos period) const;
  void limit_memory(size_t bytes) const;
  void add(pid_t process) const;
  std::string name() const { return folder_.substr(folder_.rfind('/') + 1); }

 private:
  bool is_version_1_;
  std::string home_;
  std::string folder_;
};

}  // namespace latescope::testing
