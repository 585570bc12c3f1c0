// The code that each subject process has mapped, as of the last change applied.
#pragma once

#include <absl/container/node_hash_map.h>

#include "capture/binaries.h"
#include "symbols/address_space.h"

namespace latescope {

class Processes {
 public:
  struct Process {
    AddressSpace space;
    uint64_t image = 0;  // Never the same after a fork or an exec.
    uint32_t parent = 0;
    bool has_exited = false;
    bool is_hidden = false;  // We may not read its mappings.
  };

  // With `all`, every process is followed. Otherwise those asked for are, and their children.
  explicit Processes(bool all) : all_(all) {}

  // Reads /proc, through the thread `tid`, for one that is not followed yet.
  Process& follow(uint32_t pid, uint32_t tid);
  // For one that is about to exec.
  void expect(uint32_t pid) { begin_image(pid); }
  // In time order.
  void apply(const ProcessChange& change);

  // Now and then. Returns the images that have ended since the last call.
  std::vector<uint64_t> tidy();

 private:
  Process& begin_image(uint32_t pid);
  void map(Process& process, const CodeMapping& mapping, uint32_t tid);

  bool all_;
  Binaries binaries_;
  absl::node_hash_map<uint32_t, Process> processes_;
  uint64_t images_ = 0;
  std::vector<uint64_t> ended_;
};

}  // namespace latescope
