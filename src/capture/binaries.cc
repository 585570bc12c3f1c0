#include "capture/binaries.h"

#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>

#include <filesystem>

namespace latescope {
namespace {

constexpr int kRecentChecks = 20;
constexpr std::string_view kDeleted = " (deleted)";

// An inode's number is reused as soon as its file is deleted, and a file can be written over.
bool is_as_mapped(const Fd& file, const CodeMapping& mapping) {
  struct stat status {};
  uint64_t generation = 0;
  ioctl(file.get(), FS_IOC_GETVERSION, &generation);
  return fstat(file.get(), &status) == 0 && status.st_ino == mapping.inode &&
         status.st_ctim.tv_sec * kSecond + status.st_ctim.tv_nsec <= mapping.date &&
         (generation == 0 || mapping.generation == 0 || generation == mapping.generation);
}

// The process may have mapped something else there since.
Fd open_through_mapping(const CodeMapping& mapping, uint32_t tid, const std::string& path) {
  Fd file =
      Fd::open_regular(fmt::format("/proc/{}/map_files/{:x}-{:x}", tid, mapping.start, mapping.end))
          .value_or(Fd());
  struct stat status {};
  std::error_code ignored;
  const bool is_same = fstat(file.get(), &status) == 0 &&
                       (status.st_ino == mapping.inode ||
                        std::filesystem::read_symlink(file.path(), ignored) == path);
  return is_same ? std::move(file) : Fd();
}

bool is_elf(const Fd& file) { return read_at(file.get(), 0, SELFMAG).value_or("") == ELFMAG; }

// Every 64-bit process has the same one as we do.
std::shared_ptr<Binary> own_vdso() {
  const auto* head = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  const size_t size =
      head == nullptr ? 0 : head->e_shoff + size_t{head->e_shnum} * head->e_shentsize;
  return std::make_shared<Binary>(
      "[vdso]", Fd::holding({reinterpret_cast<const char*>(head), size}).value_or(Fd()));
}

}  // namespace

std::vector<std::string> roots_of(uint32_t tid, uint32_t parent) {
  return {fmt::format("/proc/{}/root", tid), fmt::format("/proc/{}/root", parent), ""};
}

std::shared_ptr<Binary> Binaries::open(const CodeMapping& mapping, uint32_t tid, uint32_t parent) {
  if (mapping.path == "[vdso]") return vdso_ ? vdso_ : vdso_ = own_vdso();
  if (mapping.inode == 0) return nullptr;
  const std::pair key(mapping.device, mapping.inode);
  const auto keep = [&](const std::shared_ptr<Binary>& binary) {
    return (open_[key] = {binary, binary}).recent;
  };
  if (const auto known = open_[key].binary.lock(); known && !known->has_changed())
    return keep(known);

  std::string path = mapping.path;
  if (path.ends_with(kDeleted)) path.resize(path.size() - kDeleted.size());
  Fd file = open_through_mapping(mapping, tid, path);
  // The last that has the file, since ours outlasts the process's.
  std::string found_under;
  for (const std::string& root : roots_of(tid, parent)) {
    if (auto other = Fd::open_regular(root + path); other && is_as_mapped(*other, mapping)) {
      if (!file) file = std::move(*other);
      found_under = root;
    }
  }
  // Compilers that map their code twice keep it in a file with no name.
  if (file ? !is_elf(file) : path.starts_with("/memfd:") || path == "/dev/zero") return nullptr;
  if (!file) return std::make_shared<Binary>(path, Fd());
  return keep(std::make_shared<Binary>(path, std::move(file), found_under));
}

void Binaries::close_unused() {
  for (auto& [key, entry] : open_) {
    if (++entry.age == kRecentChecks) entry.recent = nullptr;
  }
  absl::erase_if(open_, [](const auto& entry) { return entry.second.binary.expired(); });
}

}  // namespace latescope
