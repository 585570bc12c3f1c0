#include "capture/marker_source.h"

#include <absl/strings/str_split.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <charconv>
#include <filesystem>

#include "abi/marker_file.h"

namespace latescope {
namespace {

constexpr size_t kMaxRegions = 1024;

std::string mapped_file(uint32_t pid, uint64_t start, uint64_t end) {
  return fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, start, end);
}

void warn_of(Sink& sink, uint32_t pid, const Error& error) {
  std::string why = error.message;
  if (error.code == EPERM || error.code == EACCES) {
    why = "that needs root, or CAP_SYS_PTRACE, CAP_DAC_OVERRIDE and CAP_CHECKPOINT_RESTORE";
  } else if (error.code == ENOENT || error.code == ESRCH) {
    why = "it ended before the recorder reached it";
  }
  sink.warn(fmt::format("the markers of process {} are not recorded: {}", pid, why));
}

}  // namespace

MarkerSource::MarkerSource(const KernelPrograms& programs, const Subjects& subjects,
                           const CycleClock& cycles, Nanos clock_offset)
    : programs_(programs),
      subjects_(subjects),
      cycles_(cycles),
      clock_offset_(clock_offset),
      clock_(cycle_counter_is_clock() ? LS_CLOCK_CYCLES : LS_CLOCK_MONOTONIC) {}

Result<std::unique_ptr<MarkerSource>> MarkerSource::create(const KernelPrograms& programs,
                                                           const Subjects& subjects,
                                                           const CycleClock& cycles,
                                                           Nanos clock_offset) {
  std::unique_ptr<MarkerSource> self(new MarkerSource(programs, subjects, cycles, clock_offset));
  const auto receive = [](void* context, void* data, size_t) {
    static_cast<MarkerSource*>(context)->announced_.push_back(*static_cast<ls_announcement*>(data));
    return 0;
  };
  self->ring_.reset(ring_buffer__new(programs.announcements_fd(), receive, self.get(), nullptr));
  if (!self->ring_) return fail_errno("cannot map a BPF ring buffer");
  return self;
}

Result<uint64_t> MarkerSource::attach(const std::string& path) {
  // The subject chose this file. Opening a device, or even a stat on FUSE, could hang or do harm,
  // so hold it by a path descriptor, which opens nothing, until it has proved to be ours.
  LS_LET(handle, Fd::open(path, O_PATH));
  const std::string held = fmt::format("/proc/self/fd/{}", handle.get());
  std::error_code ignored;
  struct statfs file_system {};
  struct stat status {};
  if (std::filesystem::read_symlink(held, ignored) != "/memfd:" LS_REGION_NAME " (deleted)" ||
      fstatfs(handle.get(), &file_system) != 0 || file_system.f_type != TMPFS_MAGIC ||
      fstat(handle.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return fail("its marker memory is not what the library makes");
  }
  if (regions_.contains(status.st_ino)) return status.st_ino;
  if (regions_.size() >= kMaxRegions)
    return fail("the limit is {} programs with markers", kMaxRegions);
  LS_LET(fd, Fd::open(held, O_RDWR | O_NONBLOCK));
  LS_LET(region, MarkerRegion::attach(std::move(fd), clock_));
  regions_.emplace(status.st_ino, std::move(region));
  return status.st_ino;
}

Result<> MarkerSource::attach_handed(int fd) {
  LS_LET(inode, attach(fmt::format("/proc/self/fd/{}", fd)));
  handed_inode_ = inode;
  return {};
}

void MarkerSource::attach_process(Sink& sink, uint32_t pid) {
  const Result<std::string> maps = read_file(fmt::format("/proc/{}/maps", pid));
  if (!maps) {
    if (maps.error().code == EACCES) {
      sink.warn("the markers of other users' running processes are not recorded: that needs root");
    }
    return;
  }
  for (const absl::string_view line : absl::StrSplit(*maps, '\n')) {
    if (line.find("/memfd:" LS_REGION_NAME) == absl::string_view::npos) continue;
    uint64_t start = 0;
    uint64_t end = 0;
    std::from_chars(std::from_chars(line.begin(), line.end(), start, 16).ptr + 1, line.end(), end,
                    16);
    if (const auto attached = attach(mapped_file(pid, start, end)); !attached) {
      warn_of(sink, pid, attached.error());
    }
  }
}

void MarkerSource::attach_announced(Sink& sink) {
  ring_buffer__consume(ring_.get());
  for (const ls_announcement& message : std::exchange(announced_, {})) {
    if (regions_.contains(message.inode) || message.visible_tid == 0) continue;
    const auto attached =
        attach(mapped_file(message.visible_tid, message.address, message.address + LS_PAGE));
    if (!attached) warn_of(sink, message.visible_tid, attached.error());
    // Whatever it marked before we got there went unrecorded and uncounted.
    const Nanos since = static_cast<Nanos>(message.ts) + clock_offset_;
    sink.lose(LossKind::kMarkers, 0, since, now(), kNoCpu, message.tid);
  }
  const uint64_t lost = programs_.globals().announcements_lost;
  if (std::exchange(announcements_lost_, lost) != lost) {
    sink.lose(LossKind::kMarkers, 0, now(), now());
    sink.warn("programs with markers started faster than the recorder could attach to them");
  }
}

double MarkerSource::drain(Sink& sink, Round round) {
  if (regions_.empty()) return 0;
  cycles_.calibrate();
  double fullest = 0;
  std::erase_if(regions_, [&](const auto& entry) {
    const auto& [inode, region] = entry;
    // Asked before reading, so that nothing can be written after the last read.
    const bool last = round == Round::kLast ||
                      (round == Round::kFlush && inode != handed_inode_ && !region->has_writers());
    fullest = std::max(fullest, region->drain({sink, subjects_, cycles_, clock_offset_}, last));
    return last && (round == Round::kLast || !region->is_waiting());
  });
  return fullest;
}

}  // namespace latescope
