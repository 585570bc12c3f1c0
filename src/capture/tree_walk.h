// Visits the regular files of a tree, without following links or asking about each file.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <future>
#include <string>
#include <vector>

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

// A walk that is begun in the background, in case it is needed. Its files have no folder_fd.
class TreeListing {
 public:
  // An empty `top` lists nothing.
  explicit TreeListing(std::string top);
  ~TreeListing() { wanted_ = 0; }

  // As walk_tree, of at least the first `count`. A file may come twice. Call it only once.
  void visit(size_t count, const std::function<bool(const TreeFile&)>& visit);

 private:
  static constexpr size_t kMostKept = 1 << 20;

  struct Listed {
    uint64_t inode;
    uint32_t folder;
    uint32_t name;
  };

  std::string top_;
  std::atomic<size_t> wanted_ = kMostKept;
  std::vector<std::string> folders_;
  std::string names_;
  std::vector<Listed> files_;
  std::future<uint64_t> done_;
};

}  // namespace latescope
