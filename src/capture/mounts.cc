#include "capture/mounts.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>

#include <filesystem>

#include "base/fd.h"
#include "base/text.h"

namespace latescope {
namespace {

constexpr int kMinorBits = 20;

std::string folder_in(const std::string& field) {
  std::string folder;
  absl::CUnescape(field, &folder);
  return folder == "/" ? "" : folder;
}

}  // namespace

std::vector<Mount> parse_mounts(std::string_view text) {
  std::vector<Mount> mounts;
  for (const absl::string_view line : absl::StrSplit(std::string(text), '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, ' ');
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() < 5 || fields.end() - dash < 2) continue;
    const std::pair<std::string, std::string> device = absl::StrSplit(fields[2], ':');
    mounts.push_back({whole_number(fields[0]).value_or(0),
                      whole_number<uint32_t>(device.first).value_or(0) << kMinorBits |
                          whole_number<uint32_t>(device.second).value_or(0),
                      folder_in(fields[3]), folder_in(fields[4]), dash[1]});
  }
  return mounts;
}

std::vector<Mount> own_mounts() {
  return parse_mounts(read_file("/proc/self/mountinfo").value_or(""));
}

std::optional<std::string> locate(const std::vector<Mount>& mounts, uint32_t device,
                                  std::string_view path, std::string_view under) {
  std::optional<std::string> best;
  std::pair<bool, size_t> best_rank;
  for (const Mount& mount : mounts) {
    if (mount.device != device || !is_within(path, mount.root)) continue;
    std::string place = mount.point + std::string(path.substr(mount.root.size()));
    const std::pair rank(!is_within(place, under), mount.root.size());
    if (best && best_rank <= rank) continue;
    best = std::move(place);
    best_rank = rank;
  }
  return best;
}

std::string place_of(const std::vector<Mount>& mounts, uint32_t device, std::string_view path,
                     std::string_view under) {
  std::optional<std::string> found = locate(mounts, device, path, under);
  return found ? std::move(*found) : fmt::format("[{}]{}", device_name(device), path);
}

std::string nameless_file(const std::vector<Mount>& mounts, uint32_t device, uint64_t number) {
  const std::optional<std::string> top = locate(mounts, device, "");
  return fmt::format("[inode {} of {}]", number,
                     !top           ? device_name(device)
                     : top->empty() ? "/"
                                    : *top);
}

std::string device_name(uint32_t device) {
  const std::string numbers =
      fmt::format("{}:{}", device >> kMinorBits, device & ((1U << kMinorBits) - 1));
  std::error_code error;
  const auto link = std::filesystem::read_symlink("/sys/dev/block/" + numbers, error);
  return error ? numbers : link.filename().string();
}

std::string path_text(const ls_path& path, const char* text) {
  const bool is_cut = (path.flags & LS_PATH_ROOTED) == 0 && path.size >= LS_LONGEST_PATH;
  std::string joined = is_cut ? "..." : "";
  for (std::string_view names(text, path.size); !names.empty();) {
    names.remove_suffix(1);
    const size_t start = names.rfind('\0') + 1;
    (joined += '/') += names.substr(start);
    names = names.substr(0, start);
  }
  return joined;
}

}  // namespace latescope
