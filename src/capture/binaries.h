// Finds the very file that a process mapped, though its path may now lead to another or to none.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <string>
#include <vector>

#include "capture/mapping_feed.h"
#include "symbols/binary.h"

namespace latescope {

// Where the files of a process may be found: under its own root, its parent's, or ours.
std::vector<std::string> roots_of(uint32_t tid, uint32_t parent);

class Binaries {
 public:
  // Null for code that no file holds. The file is held open from now on.
  std::shared_ptr<Binary> open(const CodeMapping& mapping, uint32_t tid, uint32_t parent);
  // Now and then. A file that is no longer in use is soon closed, so that it can be deleted.
  void close_unused();

 private:
  struct Entry {
    std::weak_ptr<Binary> binary;
    std::shared_ptr<Binary> recent;  // A program that has just ended is often run again.
    int age = 0;
  };

  // By device and inode, which stay taken while the file is open.
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, Entry> open_;
  std::shared_ptr<Binary> vdso_;
};

}  // namespace latescope
