// Turns a path within a file system into one that the user can open.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "abi/kernel_files.h"

namespace latescope {

struct Mount {
  uint64_t id = 0;
  uint32_t device = 0;  // As in ls_inode.
  std::string root;     // These two have no '/' at the end, so the top is empty.
  std::string point;
  std::string type;
};

// From the text of /proc/PID/mountinfo.
std::vector<Mount> parse_mounts(std::string_view text);
std::vector<Mount> own_mounts();

// Nothing if none of the mounts shows it. The paths are written as a Mount's are. A place that is
// `under` a folder is preferred.
std::optional<std::string> locate(const std::vector<Mount>& mounts, uint32_t device,
                                  std::string_view path, std::string_view under = "");
// The same, but failing that as "[vda1]/path".
std::string place_of(const std::vector<Mount>& mounts, uint32_t device, std::string_view path,
                     std::string_view under = "");
// "[inode 12 of /home]".
std::string nameless_file(const std::vector<Mount>& mounts, uint32_t device, uint64_t number);

// "vda1", or if it is no block device "0:52".
std::string device_name(uint32_t device);

// Each of its names after a '/'. One that is too long begins with "...".
std::string path_text(const ls_path& path, const char* text);

}  // namespace latescope
