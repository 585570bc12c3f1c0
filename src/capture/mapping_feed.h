// The kernel's news of every fork, exec, exit and mapping of code, as they happen. Reading /proc
// instead would miss whatever lives for less than a round.
#pragma once

#include <string>
#include <vector>

#include "base/duration.h"
#include "base/fd.h"

namespace latescope {

struct CodeMapping {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  uint64_t device = 0;
  uint64_t inode = 0;       // 0 if no file is mapped.
  uint64_t generation = 0;  // 0 if not known.
  Nanos date = 0;           // When it was known to be there, since the epoch.
  std::string path = {};
};

struct ProcessChange {
  enum Kind { kMapped, kForked, kExeced, kExited, kLost };

  Nanos ts = 0;  // On the kernel's own clock.
  Kind kind{};
  uint32_t pid = 0;
  uint32_t tid = 0;
  uint32_t parent = 0;
  uint64_t lost = 0;
  CodeMapping mapping = {};
};

class MappingFeed {
 public:
  // On each CPU that is online.
  static Result<MappingFeed> open();

  // Appends what has arrived, in no order. Returns how full the fullest buffer was.
  double read(std::vector<ProcessChange>& changes, Nanos clock_offset);

  // A record that a kernel program writes to one of these makes the kernel interrupt that CPU.
  struct Buffer {
    int cpu;
    Fd event;
    Mapping pages;
  };
  const std::vector<Buffer>& buffers() const { return buffers_; }

 private:
  std::vector<Buffer> buffers_;
};

}  // namespace latescope
