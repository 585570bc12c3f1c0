#include "capture/tree_walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/fd.h"
#include "base/text.h"

namespace latescope {
namespace {

// Merely opening a file of the kernel's own can change something.
bool holds_data(int fd) {
  struct statfs about {};
  return fstatfs(fd, &about) == 0 &&
         (about.f_blocks != 0 || about.f_type == TMPFS_MAGIC || about.f_type == RAMFS_MAGIC ||
          about.f_type == FUSE_SUPER_MAGIC);
}

class TreeWalk {
 public:
  explicit TreeWalk(const std::function<bool(const TreeFile&)>& visit) : visit_(visit) {}

  // Returns whether to go on.
  bool take(int parent, const std::string& folder, const char* name, uint8_t type, uint64_t inode) {
    if (struct stat status{};
        type == DT_UNKNOWN && fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      type = IFTODT(status.st_mode);
      inode = status.st_ino;
    }
    if (type == DT_DIR) return enter(parent, name, folder + name + '/');
    return type != DT_REG || visit_({parent, folder, name, inode});
  }

  bool enter(int parent, const char* name, const std::string& folder) {
    const int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0) {
      if (errno != ENOENT) ++unread;
      return true;
    }
    const Handle<DIR, closedir> listing(fdopendir(fd));
    if (!listing || !holds_data(fd)) return true;
    while (const dirent* entry = readdir(listing.get())) {  // NOLINT(concurrency-mt-unsafe)
      if (!is_one_of(entry->d_name, {".", ".."}) &&
          !take(fd, folder, entry->d_name, entry->d_type, entry->d_ino))
        return false;
    }
    return true;
  }

  uint64_t unread = 0;

 private:
  const std::function<bool(const TreeFile&)>& visit_;
};

}  // namespace

uint64_t walk_tree(const std::string& top, const std::function<bool(const TreeFile&)>& visit) {
  TreeWalk walk(visit);
  const std::string name(file_name_of(top));
  const std::string folder = top.substr(0, top.size() - name.size());
  if (name.empty()) {
    walk.enter(AT_FDCWD, folder.c_str(), folder);
  } else if (const Result<Fd> parent = Fd::open(folder, O_PATH); !parent) {
    ++walk.unread;
  } else if (const Fd own(openat(parent->get(), name.c_str(), O_PATH | O_CLOEXEC));
             holds_data(own.get())) {
    walk.take(parent->get(), folder, name.c_str(), DT_UNKNOWN, 0);
  }
  return walk.unread;
}

TreeListing::TreeListing(std::string top) : top_(std::move(top)) {
  if (top_.empty()) return;
  done_ = std::async(std::launch::async, walk_tree, top_, [this](const TreeFile& file) {
    if (folders_.empty() || folders_.back() != file.folder) folders_.push_back(file.folder);
    files_.push_back({file.inode, static_cast<uint32_t>(folders_.size() - 1),
                      static_cast<uint32_t>(names_.size())});
    (names_ += file.name) += '\0';
    return files_.size() < wanted_;
  });
}

void TreeListing::visit(size_t count, const std::function<bool(const TreeFile&)>& visit) {
  wanted_ = std::min(count, kMostKept);
  done_.wait();
  for (const Listed& file : files_) {
    if (!visit({-1, folders_[file.folder], &names_[file.name], file.inode})) return;
  }
  if (count > kMostKept && files_.size() == kMostKept) walk_tree(top_, visit);
}

}  // namespace latescope
