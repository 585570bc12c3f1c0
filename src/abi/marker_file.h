// Making and recognising the file behind a marker region. Uses libc alone: the library includes it.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>

#include "abi/marker_region.h"

namespace latescope {

static_assert(sizeof(ls_chunk) == LS_PAGE && offsetof(ls_region, chunks) % LS_PAGE == 0);

// A file that cannot shrink cannot make a reader's mapping raise SIGBUS.
constexpr int kRegionSeals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;

// A descriptor, or -1 with errno set.
inline int create_region_file() {
  // Growing a file past this limit would kill the caller with SIGXFSZ.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < sizeof(ls_region)) {
    errno = EFBIG;
    return -1;
  }
  const int fd = memfd_create(LS_REGION_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (fd < 0) return -1;
  ls_region_header header{};
  header.magic = LS_REGION_MAGIC;
  header.oldest_chunk = header.next_chunk = 1;
  if (ftruncate(fd, sizeof(ls_region)) != 0 || pwrite(fd, &header, sizeof header, 0) < 0 ||
      fcntl(fd, F_ADD_SEALS, kRegionSeals) != 0) {
    close(fd);
    return -1;
  }
  return fd;
}

inline bool is_region_file(int fd) {
  const int seals = fcntl(fd, F_GET_SEALS);
  struct stat status {};
  return seals >= 0 && (seals & kRegionSeals) == kRegionSeals && fstat(fd, &status) == 0 &&
         status.st_size == sizeof(ls_region);
}

inline flock region_lock(int byte, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1, .l_pid = 0};
}

// Says that the holder of this open file is present, as LS_LOCK_READERS or LS_LOCK_WRITERS.
inline bool hold_region_lock(int fd, int byte) {
  flock lock = region_lock(byte, F_RDLCK);
  return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

inline bool others_hold_region_lock(int fd, int byte) {
  flock lock = region_lock(byte, F_WRLCK);
  return fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

}  // namespace latescope
