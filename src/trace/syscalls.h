// What each system call's arguments are, which classes it is in, and which calls a user wants.
#pragma once

#include <array>
#include <set>
#include <string>
#include <string_view>

#include "abi/kernel_files.h"
#include "base/result.h"

namespace latescope {

// One letter an argument:
//   f descriptor   d directory's descriptor   p path       a socket address   r the same, returned
//   i int          l long                     z size       x pointer or bits  o mode     t time
// and a capital for each set of named constants, as report/call_text.cc has them. A final '.' says
// that there are more, which may be data or unused, and are never recorded.
std::string_view signature_of(std::string_view call);

constexpr auto kCallClasses = std::to_array<std::string_view>(
    {"file", "desc", "network", "process", "signal", "memory", "ipc", "clock", "sync"});

struct CallFilter {
  // With neither of these, every call.
  std::set<std::string, std::less<>> names;
  std::set<std::string, std::less<>> classes;
  bool only_failed = false;

  bool has_names() const { return !names.empty() || !classes.empty(); }
  bool has(std::string_view call) const;
  // "failed calls of read and class file"; empty if it lets all through.
  std::string describe() const;
};

inline bool is_error(int64_t result) { return result < 0 && result >= -4095; }

// What stands for an argument that points to a path or a time. A time's nanoseconds are added.
enum Pointee : uint64_t { kNullPointer, kNotRead, kWasRead };

// A call's arguments, with what they name.
struct CallDetails {
  std::array<uint64_t, LS_ARGUMENTS> arguments{};
  std::string file;   // Its descriptor's path or socket, or the directory that `path` starts from.
  std::string path;   // As the program wrote it.
  std::string other;  // A second path, or a socket's peer.
};

}  // namespace latescope
