// The page cache's census from the kernel's lists of inodes. bpf/cache_walk.h walks them.
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <future>

#include "abi/kernel_census.h"
#include "base/text.h"
#include "capture/census.h"
#include "capture/machine.h"
#include "capture/tree_walk.h"

namespace latescope {
namespace {

constexpr uint32_t kElsewhere = UINT32_MAX;
// A file that has a name elsewhere is looked for under the path among only this many files.
constexpr uint64_t kFilesSearchedForLinks = 2000;

struct FoundFile {
  ls_file_entry inode{};
  uint32_t device = 0;
  uint32_t names = 0;
  bool is_placed = false;  // It has a name under the census's path.
  CachedFile file;
  std::vector<std::pair<uint32_t, CacheUse>> shares;  // By cgroup.
};

class InodeWalk {
 public:
  InodeWalk(const BpfObject& programs, ls_walk& walk, const std::vector<Mount>& mounts,
            CacheCensus& census)
      : programs_(programs), walk_(walk), mounts_(mounts), census_(census) {}

  void run(TreeListing& listing) {
    absl::flat_hash_set<uint64_t> file_systems;
    while (programs_.run("next_file_system") != 0 && file_systems.insert(walk_.superblock).second) {
      if (!census_.path.empty() && std::ranges::count(mounts_, walk_.device, &Mount::device) == 0)
        continue;
      walk_file_system();
      end_file();
      if (walk_.restarts > LS_MOST_RESTARTS) {
        census_.warnings.push_back(fmt::format(
            "files of {} came and went too fast to list them all", device_name(walk_.device)));
      }
    }
    search_for_names(listing);
  }

 private:
  // The kernel goes on with the next part while the last is read.
  void walk_file_system() {
    const auto go_on = [this] { return walk_.is_done == 0 && programs_.run("walk_inodes") != 0; };
    for (bool has_more = go_on(); has_more;) {
      entries_.assign(walk_.output, walk_.used);
      std::future<bool> next =
          std::async(walk_.is_done != 0 ? std::launch::deferred : std::launch::async, go_on);
      read_entries();
      has_more = next.get();
    }
  }

  void read_entries() {
    for (size_t at = 0; at < entries_.size();) {
      const auto& entry = reinterpret_cast<const ls_entry&>(entries_[at]);
      const auto& name = reinterpret_cast<const ls_name_entry&>(entry);
      const auto* text = reinterpret_cast<const char*>(&name + 1);
      at += entry.size;
      if (entry.type == LS_ENTRY_FILE) begin_file(reinterpret_cast<const ls_file_entry&>(entry));
      if (entry.type == LS_ENTRY_DIRECTORY) add_directory(name, text);
      if (entry.type == LS_ENTRY_NAME) add_name(name, text);
      if (entry.type == LS_ENTRY_PAGES) add_pages(reinterpret_cast<const ls_pages_entry&>(entry));
    }
  }

  void begin_file(const ls_file_entry& inode) {
    end_file();
    // A walk that has lost its place may come by again.
    if (!seen_.insert(inode.address).second) return;
    current_.inode = inode;
    current_.device = walk_.device;
    current_.file.size = inode.bytes;
    current_.file.is_deleted = inode.links == 0;
  }

  void add_directory(const ls_name_entry& name, const char* text) {
    const std::string path =
        place_of(mounts_, walk_.device, path_text(name.entry.path, text), census_.path) + '/';
    const auto [entry, is_new] = directories_.try_emplace(name.directory, kElsewhere);
    // The census may be of one file.
    const bool is_wanted = census_.path.empty() || is_within(path, census_.path) ||
                           (census_.path.starts_with(path) &&
                            census_.path.find('/', path.size()) == std::string::npos);
    if (!is_new || !is_wanted) return;
    entry->second = census_.directories.size();
    census_.directories.push_back(path);
  }

  void add_name(const ls_name_entry& name, const char* text) {
    CachedFile& file = current_.file;
    if (!file.is_deleted && (name.directory == 0 || name.entry.path.flags == LS_PATH_DELETED))
      return;
    ++current_.names;
    if (current_.is_placed) return;
    if (name.directory == 0) {  // Shared memory.
      current_.is_placed = census_.path.empty();
      file.name = census_.keep(std::string("/") + text);
      return;
    }
    const auto directory = directories_.find(name.directory);
    if (directory == directories_.end() || directory->second == kElsewhere) return;
    const std::string& folder = census_.directories[directory->second];
    current_.is_placed = folder.size() >= census_.path.size() || folder + text == census_.path;
    file.directory = directory->second;
    file.name = census_.keep(text);
  }

  void add_pages(const ls_pages_entry& entry) {
    const auto [cgroup, is_new] = cgroups_.try_emplace(entry.cgroup.node, census_.cgroups.size());
    if (is_new) census_.cgroups.emplace_back(programs_.path_of(entry.cgroup), CacheUse{});
    // In memory there is nowhere to write pages back to.
    const bool can_be_dirty = walk_.magic != TMPFS_MAGIC && walk_.magic != RAMFS_MAGIC;
    auto share =
        std::ranges::find(current_.shares, cgroup->second, &std::pair<uint32_t, CacheUse>::first);
    if (share == current_.shares.end()) share = current_.shares.insert(share, {cgroup->second, {}});
    share->second +=
        {entry.pages * kPage, can_be_dirty ? entry.dirty * kPage : 0, entry.writeback * kPage};
  }

  void end_file() {
    const ls_file_entry& inode = current_.inode;
    if (inode.address != 0 && !current_.is_placed && census_.path.empty()) {
      current_.is_placed = true;
      current_.file.directory = 0;
      current_.file.name =
          census_.keep(S_ISBLK(inode.mode) ? "/dev/" + device_name(inode.number)
                                           : nameless_file(mounts_, current_.device, inode.number));
    }
    if (inode.address != 0 && current_.is_placed) {
      keep(current_);
    } else if (S_ISREG(inode.mode) && current_.names < inode.links) {
      unplaced_.emplace(inode.number, current_);
    }
    current_.shares.clear();
    current_ = {.shares = std::move(current_.shares)};
  }

  void keep(FoundFile& found) {
    uint64_t most = 0;
    for (const auto& [cgroup, use] : found.shares) {
      census_.cgroups[cgroup].second += use;
      found.file.use += use;
      if (use.cached > std::exchange(most, std::max(most, use.cached))) found.file.cgroup = cgroup;
    }
    census_.accounted += found.inode.pages * kPage;
    if (found.file.use.cached != 0) census_.files.push_back(found.file);
  }

  bool is_same_file(const std::string& path, const FoundFile& found) const {
    struct statx status {};
    statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_MNT_ID | STATX_SIZE, &status);
    const auto mount = std::ranges::find(mounts_, status.stx_mnt_id, &Mount::id);
    // Each subvolume numbers its own inodes.
    return mount != mounts_.end() && mount->device == found.device &&
           (mount->type != "btrfs" || status.stx_size == found.file.size);
  }

  // Short of memory, the kernel forgets a file's name before its pages. And it knows only the names
  // that were used.
  void search_for_names(TreeListing& listing) {
    auto nameless =
        std::ranges::count_if(unplaced_, [](const auto& entry) { return entry.second.names == 0; });
    if (unplaced_.empty()) return;
    uint64_t searched = 0;
    listing.visit(nameless != 0 ? SIZE_MAX : kFilesSearchedForLinks, [&](const TreeFile& entry) {
      for (auto [match, end] = unplaced_.equal_range(entry.inode); match != end; ++match) {
        FoundFile& found = match->second;
        if (!is_same_file(entry.folder + entry.name, found)) continue;
        if (census_.directories.back() != entry.folder) census_.directories.push_back(entry.folder);
        found.file.directory = census_.directories.size() - 1;
        found.file.name = census_.keep(entry.name);
        if (found.names == 0) --nameless;
        keep(found);
        unplaced_.erase(match);
        break;
      }
      return !unplaced_.empty() && (++searched < kFilesSearchedForLinks || nameless != 0);
    });
  }

  const BpfObject& programs_;
  const ls_walk& walk_;
  const std::vector<Mount>& mounts_;
  CacheCensus& census_;
  std::string entries_;
  FoundFile current_;
  absl::flat_hash_set<uint64_t> seen_;
  absl::flat_hash_map<uint64_t, uint32_t> directories_;
  absl::flat_hash_map<uint64_t, uint32_t> cgroups_{{0, 0}};
  std::unordered_multimap<uint64_t, FoundFile> unplaced_;  // By number.
};

}  // namespace

Result<> walk_inodes(const std::vector<Mount>& mounts, CacheCensus& census) {
  TreeListing listing(census.path);
  LS_LET(programs, load_census({"next_file_system", "walk_inodes", "name_cgroup"}, {}));
  LS_LET(walk, programs.share("walks", sizeof(ls_walk), MAP_POPULATE));
  InodeWalk(programs, *walk.at<ls_walk>(), mounts, census).run(listing);
  census.is_from_kernel = true;
  return {};
}

}  // namespace latescope
