#include "capture/census.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/text.h"
#include "capture/machine.h"
#include "capture/statistics.h"

namespace latescope {
namespace {

uint64_t kernel_total() {
  uint64_t total = 0;
  for (const Reading& reading : read_statistics([](std::string_view name) {
         return name == "meminfo" ? read_file("/proc/meminfo").value_or("") : "";
       })) {
    if (is_one_of(reading.name, {"cached_bytes", "buffers_bytes"})) total += reading.value;
  }
  return total;
}

}  // namespace

Result<BpfObject> load_census(std::initializer_list<std::string_view> programs,
                              ls_options options) {
  if (const std::string missing = missing_privilege(); !missing.empty()) return fail("{}", missing);
  // A census is soon over, and spends a tenth of its time on new pages unless it reuses the old.
  mallopt(M_MMAP_THRESHOLD, 1 << 25);  // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TRIM_THRESHOLD, 1 << 30);  // NOLINT(concurrency-mt-unsafe)
  LS_LET(features, KernelFeatures::read());
  LS_LET(object, BpfObject::open(ProgramSet::kCensus, features, [&](const bpf_program* program) {
           return is_one_of(bpf_program__name(program), programs);
         }));
  features = {};
  LS_TRY(object.load(options));
  return std::move(object);
}

Result<CacheCensus> take_cache_census(const std::string& path) {
  CacheCensus census;
  std::vector<Mount> mounts = own_mounts();
  if (!path.empty()) {
    std::error_code error;
    census.path = std::filesystem::canonical(path, error);
    if (error) return fail("{}: {}", path, error.message());
    struct statx status {};
    statx(AT_FDCWD, census.path.c_str(), 0, STATX_MNT_ID, &status);
    std::erase_if(mounts, [&](const Mount& mount) {
      return mount.id != status.stx_mnt_id &&
             (mount.point == census.path || !is_within(mount.point, census.path));
    });
  }
  const std::string missing = missing_privilege();
  if (path.empty() && !missing.empty())
    return fail("give a PATH, whose files are then asked one by one. Otherwise {}", missing);
  // An overlay's pages are those of files elsewhere. In a chroot, the path's mount may be hidden.
  const bool is_plain = std::ranges::count(mounts, "overlay", &Mount::type) == 0 &&
                        std::ranges::any_of(mounts, [&](const Mount& mount) {
                          return is_within(census.path, mount.point);
                        });
  if (missing.empty() && (path.empty() || is_plain)) {
    const Result<> walked = walk_inodes(mounts, census);
    if (path.empty()) LS_TRY(walked);
    if (!walked) census.warnings.push_back(walked.error().message);
  }
  if (!census.is_from_kernel) ask_each_file(census);
  census.kernel_total = kernel_total();
  return census;
}

}  // namespace latescope
