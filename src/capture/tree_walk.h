// Visits the regular files of a tree, without following links or asking about each file.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace latescope {

struct TreeFile {
  int folder_fd;
  const std::string& folder;  // It ends in '/'.
  const char* name;
  uint64_t inode;
};

// For as long as `visit` returns true. `top` is an absolute path, of a folder or one file. File
// systems such as /proc are left out. Returns how many folders could not be read.
uint64_t walk_tree(const std::string& top, const std::function<bool(const TreeFile&)>& visit);

}  // namespace latescope
