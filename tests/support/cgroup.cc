#include "support/cgroup.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <regex>
#include <sstream>

#include "support/process.h"

namespace latescope::testing {
namespace {

constexpr const char* kRoot = "/sys/fs/cgroup";

// Empty under version 2.
std::string own_version_1_path(const std::string& controller) {
  std::smatch match;
  const std::string listing = must(read_file("/proc/self/cgroup"));
  std::regex_search(listing, match, std::regex("[:,]" + controller + "(?:,[^:]*)?:(.*)"));
  return match.empty() ? "" : match[1].str();
}

Result<> set(const std::string& path, const std::string& value) {
  LS_LET(file, Fd::open(path, O_WRONLY));
  return write_all(file.get(), value);
}

}  // namespace

bool Cgroup::can_be_made(const std::string& controller) {
  if (!own_version_1_path(controller).empty())
    return access(fmt::format("{}/{}", kRoot, controller).c_str(), W_OK) == 0;
  const std::string enabled = fmt::format("{}/cgroup.subtree_control", kRoot);
  // Turning a controller on changes the whole machine.
  if (in_guest()) return set(enabled, "+" + controller).has_value();
  return access(enabled.c_str(), W_OK) == 0 &&
         std::regex_search(read_setting(enabled), std::regex("\\b" + controller + "\\b"));
}

Cgroup::Cgroup(const std::string& controller, const Cgroup* parent) {
  static std::atomic<int> made = 0;
  const std::string own = own_version_1_path(controller);
  is_version_1_ = !own.empty();
  const std::string listing = must(read_file("/proc/self/cgroup"));
  home_ = is_version_1_ ? fmt::format("{}/{}{}", kRoot, controller, own)
                        : kRoot + listing.substr(listing.rfind("::") + 2);
  // Under version 2, only the root can have both processes and children with controllers.
  const std::string top = is_version_1_ ? home_ : kRoot;
  folder_ = fmt::format("{}/latescope-test-{}-{}", parent != nullptr ? parent->folder_ : top,
                        getpid(), ++made);
  if (parent != nullptr && !is_version_1_)
    must(set(parent->folder_ + "/cgroup.subtree_control", "+" + controller));
  std::filesystem::create_directory(folder_);
}

Cgroup::~Cgroup() {
  std::istringstream processes(read_file(folder_ + "/cgroup.procs").value_or(""));
  for (std::string pid; processes >> pid;) std::ignore = set(home_ + "/cgroup.procs", pid);
  // A process that is dying can be neither moved nor left.
  for (int tries = 0; rmdir(folder_.c_str()) != 0 && errno == EBUSY && tries < 1000; ++tries)
    sleep_for(kMillisecond);
}

void Cgroup::limit_cpu(Nanos quota, Nanos period) const {
  quota /= kMicrosecond;
  period /= kMicrosecond;
  if (!is_version_1_) return must(set(folder_ + "/cpu.max", fmt::format("{} {}", quota, period)));
  must(set(folder_ + "/cpu.cfs_period_us", std::to_string(period)));
  must(set(folder_ + "/cpu.cfs_quota_us", std::to_string(quota)));
}

void Cgroup::limit_memory(size_t bytes) const {
  must(set(folder_ + (is_version_1_ ? "/memory.limit_in_bytes" : "/memory.max"),
           std::to_string(bytes)));
}

void Cgroup::add(pid_t process) const {
  must(set(folder_ + "/cgroup.procs", std::to_string(process)));
}

}  // namespace latescope::testing
