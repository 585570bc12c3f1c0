// The page cache's census without privilege: each file is opened, and never read.
#include <absl/container/flat_hash_set.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/census.h"
#include "capture/machine.h"
#include "capture/tree_walk.h"

namespace latescope {
namespace {

constexpr long kCachestat = 451;  // From Linux 6.5, on every architecture.
constexpr uint64_t kWindow = 1 << 30;

std::optional<CacheUse> by_cachestat(int fd, uint64_t size) {
  const std::array<uint64_t, 2> range{0, size};
  struct {
    uint64_t cached, dirty, writeback, evicted, recently_evicted;
  } pages{};
  if (syscall(kCachestat, fd, &range, &pages, 0) != 0) return std::nullopt;
  return CacheUse{pages.cached * kPage, pages.dirty * kPage, pages.writeback * kPage};
}

// Of a file that the caller may not write, mincore says that all is there, even past its end.
std::optional<CacheUse> by_mincore(int fd, uint64_t size) {
  std::vector<uint8_t> pages;
  const auto count = [&](uint64_t offset, uint64_t bytes) -> std::optional<uint64_t> {
    void* window = mmap(nullptr, bytes, PROT_NONE, MAP_SHARED, fd, static_cast<off_t>(offset));
    if (window == MAP_FAILED) return std::nullopt;
    pages.resize((bytes + kPage - 1) / kPage);
    const bool is_told = mincore(window, bytes, pages.data()) == 0;
    munmap(window, bytes);
    if (!is_told) return std::nullopt;
    return std::ranges::count_if(pages, [](uint8_t page) { return (page & 1) != 0; });
  };
  CacheUse use;
  for (uint64_t offset = 0; offset < size; offset += kWindow) {
    const std::optional<uint64_t> found = count(offset, std::min(kWindow, size - offset));
    if (!found) return std::nullopt;
    use.cached += *found * kPage;
  }
  if (use.cached >= size && count((size / kWindow + 2) * kWindow, kPage) != 0) return std::nullopt;
  return use;
}

// cachestat on an overlay may look at its own file, which has no pages.
bool is_overlay(int fd) {
  struct statfs about {};
  return fstatfs(fd, &about) == 0 && about.f_type == OVERLAYFS_SUPER_MAGIC;
}

}  // namespace

void ask_each_file(CacheCensus& census) {
  absl::flat_hash_set<std::pair<dev_t, ino_t>> linked;
  bool must_map = false;
  const uint64_t unread = walk_tree(census.path, [&](const TreeFile& entry) {
    if (census.directories.back() != entry.folder) {
      census.directories.push_back(entry.folder);
      must_map = is_overlay(entry.folder_fd);
    }
    const Fd file(
        openat(entry.folder_fd, entry.name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (!file && errno == ENOENT) return true;
    struct stat status {};
    std::optional<CacheUse> use;
    if (file && fstat(file.get(), &status) == 0) {
      if (!S_ISREG(status.st_mode) || status.st_size == 0 ||
          (status.st_nlink > 1 && !linked.emplace(status.st_dev, status.st_ino).second))
        return true;
      if (!must_map) use = by_cachestat(file.get(), status.st_size);
      if (!use) {
        use = by_mincore(file.get(), status.st_size);
        census.knows_dirty &= !use;
      }
    }
    if (!use) {
      census.unknown_files.push_back(entry.folder + entry.name);
    } else if (use->cached != 0) {
      census.files.push_back({static_cast<uint32_t>(census.directories.size() - 1), 0,
                              census.keep(entry.name), static_cast<uint64_t>(status.st_size),
                              *use});
      census.accounted += use->cached;
    }
    return true;
  });
  if (unread != 0) census.warnings.push_back(count_of(unread, "folder") + " could not be read");
  if (!census.unknown_files.empty()) {
    census.warnings.push_back(fmt::format(
        "the cache of {} is unknown: the kernel tells it only to those who may write them, or root",
        count_of(census.unknown_files.size(), "file")));
  }
}

}  // namespace latescope
