// Child processes and scratch folders, for the tests and the benchmarks. Failures throw.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/duration.h"
#include "base/fd.h"

namespace latescope::testing {

using Words = std::vector<std::string>;

inline Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

struct Outcome {
  int status = 0;  // As a shell gives it.
  std::string out;
  std::string err;
  Nanos elapsed = 0;
  Nanos cpu = 0;
  uint64_t peak_bytes = 0;
};

// Leads a process group of its own, which is killed with it.
class Process {
 public:
  // `prepare` runs in the child, before the exec. The child may use every CPU that we first could.
  explicit Process(Words arguments, const std::function<void()>& prepare = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  std::string id() const { return std::to_string(pid_); }
  void signal(int number) const;
  void write(std::string_view text) const;
  // What it has printed so far.
  std::string out() const;
  std::string err() const;
  // Until it has printed this, to either stream. Throws if it ends first.
  void await_text(const std::string& text) const;
  Nanos cpu_time() const;
  // Closes its input, and waits for it to end.
  Outcome wait();

 private:
  pid_t pid_ = 0;
  Nanos started_;
  Fd in_;
  Fd out_;
  Fd err_;
};

inline Outcome run(Words arguments, const std::function<void()>& prepare = {}) {
  return Process(std::move(arguments), prepare).wait();
}
// The command's output; throws if it fails.
std::string output_of(Words arguments);

// Polls. The time limit only keeps a failure from hanging.
void await(const std::string& what, const std::function<bool()>& condition);
void sleep_for(Nanos duration);

// Whether this is the emulated machine of tests/guest, where timings mean nothing.
bool in_guest();

// The CPUs that this process could use when it started.
const std::vector<int>& usable_cpus();
void pin_to(int cpu);

// Where files are on a disk, if anywhere.
constexpr const char* kDiskFolder = "/var/tmp";
bool is_on_disk(const std::string& path);

// Open to all users, and removed with all that is in it.
class Scratch {
 public:
  explicit Scratch(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  std::string operator/(const std::string& name) const { return path_ / name; }
  std::string path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// A file in memory.
Fd memory_file(std::string_view bytes = {});
std::string contents(const Fd& file);
void write_file(const std::string& path, std::string_view bytes);

// A file in the build folder, found from where this program is.
std::string built(const std::string& name);

template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace latescope::testing
