// The marker library. It runs inside other people's programs, so it uses libc alone, starts no
// thread, keeps no descriptor, and stays within bounds whatever the shared region holds.
#include <latescope.h>
#include <pthread.h>
#include <sys/auxv.h>

#include <cstring>
#include <ctime>

#include "abi/arch_x86_64.h"
#include "abi/marker_file.h"

namespace {
const uint32_t kClosedGate = 0;
}

const volatile uint32_t* latescope_gate = &kClosedGate;

namespace latescope {
namespace {

// Lives in a page that the kernel zeroes in a child, however the child was made.
struct Process {
  uint64_t generation;
  uint32_t pid_namespace;
};

constexpr int kIndexBits = 24;
constexpr uint64_t kIndexMask = (uint64_t{1} << kIndexBits) - 1;

struct Thread {
  uint64_t cursor;  // The chunk's sequence number, above kIndexBits of the next record's index.
  uint64_t generation;
  uint64_t markers;  // In earlier chunks.
  uint64_t chunks;
  uint32_t tid;
  uint32_t clock;
  bool changing_chunk;
};

ls_region_header* header;
ls_region* region;  // The whole of it, mapped on first use.
Process* process;
uint64_t generations;
// Other models may call malloc on first use, which a signal handler must not.
[[gnu::tls_model("initial-exec")]] thread_local Thread thread;

template <class T>
T load(const T& word) {
  return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
}

// Stores `value` unless another thread has stored one first; returns whichever is there.
template <class T>
T set_once(T& word, T value) {
  T earlier{};
  return __atomic_compare_exchange_n(&word, &earlier, value, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE)
             ? value
             : earlier;
}

class KeepErrno {
 public:
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

void find_pid_namespace() {
  const KeepErrno keep_errno;
  struct stat status {};
  if (stat("/proc/self/ns/pid", &status) == 0) process->pid_namespace = status.st_ino;
}

// Mapping the pool only when it is needed keeps it out of an unrecorded program's mlockall and
// address-space limit. A length of 0 makes mremap map the same file again, with no descriptor.
bool map_region() {
  if (load(region) != nullptr) return true;
  munlock(header, LS_PAGE);  // Or the new mapping would be locked too, and filled at once.
  void* whole = mremap(header, 0, sizeof(ls_region), MREMAP_MAYMOVE);
  if (whole == MAP_FAILED) return false;
  if (set_once(region, static_cast<ls_region*>(whole)) != whole) munmap(whole, sizeof(ls_region));
  return true;
}

// The offset of this text in the region, added if it is new; 0 if there is no room.
[[gnu::noinline]] uint32_t intern(const char* name) {
  const size_t size = strnlen(name, LS_NAME_MAX);
  uint32_t hash = 0;
  for (size_t i = 0; i < size; ++i) hash = (hash ^ static_cast<uint8_t>(name[i])) * 0x01000193;
  uint32_t mine = 0;
  for (uint32_t probe = 0; probe < LS_NAME_BUCKETS; ++probe) {
    uint32_t& bucket = region->name_buckets[(hash + probe) % LS_NAME_BUCKETS];
    uint32_t offset = load(bucket);
    if (offset == 0) {
      if (mine == 0) {
        if (load(header->names_used) >= LS_NAME_BYTES) return 0;
        mine = 1 + __atomic_fetch_add(&header->names_used, size + 1, __ATOMIC_RELAXED);
        if (mine + size >= LS_NAME_BYTES) return 0;
        memcpy(&region->names[mine], name, size);
        region->names[mine + size] = '\0';
      }
      offset = set_once(bucket, mine);
    }
    if (offset + size < LS_NAME_BYTES && region->names[offset + size] == '\0' &&
        memcmp(&region->names[offset], name, size) == 0) {
      return offset;
    }
  }
  return 0;
}

// `used` is how many records the thread put in the chunk that it leaves.
bool take_chunk(uint64_t used) {
  timespec time{};
  clock_gettime(CLOCK_REALTIME_COARSE, &time);
  if (static_cast<uint64_t>(time.tv_sec) > load(header->lease)) {
    __atomic_store_n(&header->gate, 0, __ATOMIC_RELAXED);  // The recorder is gone.
    return false;
  }
  if (!map_region()) return false;

  uint64_t generation = load(process->generation);
  if (generation == 0) {
    if (process->pid_namespace == 0) find_pid_namespace();
    generation =
        set_once(process->generation, __atomic_add_fetch(&generations, 1, __ATOMIC_RELAXED));
  }
  if (thread.generation != generation) {
    thread.markers = thread.chunks = used = 0;
    thread.tid = gettid();
    // A signal handler must neither trust the parent's cursor, nor use up a place in the new chunk
    // and then find that it may not write there.
    __atomic_store_n(&thread.cursor, LS_CHUNK_RECORDS, __ATOMIC_RELAXED);
    __atomic_store_n(&thread.generation, generation, __ATOMIC_RELEASE);
  }
  thread.markers += used;
  thread.clock = load(header->gate);

  const uint64_t sequence = __atomic_fetch_add(&header->next_chunk, 1, __ATOMIC_RELAXED);
  if (sequence % LS_CHUNK_STRIDE == 0 && sequence - LS_CHUNK_STRIDE > load(header->oldest_chunk)) {
    __atomic_store_n(&header->oldest_chunk, sequence - LS_CHUNK_STRIDE, __ATOMIC_RELAXED);
  }
  ls_chunk& chunk = region->chunks[sequence % LS_CHUNKS];
  // Reading first matters: a read fault maps the next pages too, where a write fault maps one.
  if (load(chunk.sequence) != 0) __atomic_store_n(&chunk.sequence, 0, __ATOMIC_RELAXED);
  __atomic_thread_fence(__ATOMIC_RELEASE);
  chunk.earlier_markers = thread.markers;
  chunk.earlier_chunks = thread.chunks++;
  chunk.tid = thread.tid;
  chunk.pid_namespace = process->pid_namespace;
  chunk.clock = thread.clock;
  __atomic_store_n(&chunk.sequence, sequence, __ATOMIC_RELEASE);

  __atomic_store_n(&thread.cursor, sequence << kIndexBits | 1, __ATOMIC_RELEASE);
  return true;
}

inline void write_marker(uint64_t cursor, uint32_t name, uint32_t type, int64_t value) {
  const uint64_t sequence = cursor >> kIndexBits;
  ls_marker& marker = region->chunks[sequence % LS_CHUNKS].markers[cursor & kIndexMask];
  if (thread.clock == LS_CLOCK_CYCLES) [[likely]] {
    marker.ts = read_cycles();
  } else {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    marker.ts = time.tv_sec * 1000000000 + time.tv_nsec;
  }
  marker.value = value;
  __atomic_store_n(&marker.tag, sequence << 32 | type << 24 | name, __ATOMIC_RELEASE);
}

inline bool is_usable(uint64_t cursor) {
  return (cursor & kIndexMask) < LS_CHUNK_RECORDS &&
         cursor >> kIndexBits >= load(header->oldest_chunk) &&
         thread.generation == load(process->generation) && thread.generation != 0;
}

// Replaces a cursor that is not usable. Fails only if there is nowhere to write.
bool renew(uint64_t& cursor) {
  while (!is_usable(cursor)) {
    // A signal handler that lands in the middle of a change has no chunk to write to.
    if (__atomic_exchange_n(&thread.changing_chunk, true, __ATOMIC_ACQUIRE)) return false;
    // One that landed just before it has changed chunks already. The new one is not to be left,
    // since the next handler could add to it after its markers were counted.
    if (load(thread.cursor) >> kIndexBits != cursor >> kIndexBits) {
      __atomic_store_n(&thread.changing_chunk, false, __ATOMIC_RELEASE);
      cursor = increment_in_thread(thread.cursor);
      continue;
    }
    const uint64_t used = cursor & kIndexMask;
    const bool taken = take_chunk(used < LS_CHUNK_RECORDS ? used : uint64_t{LS_CHUNK_RECORDS});
    if (!taken) thread.cursor = cursor;
    cursor = load(thread.cursor) & ~kIndexMask;
    __atomic_store_n(&thread.changing_chunk, false, __ATOMIC_RELEASE);
    return taken;
  }
  return true;
}

[[gnu::noinline]] void emit_slowly(uint64_t cursor, uint32_t* site, const char* name, uint32_t type,
                                   int64_t value) {
  const KeepErrno keep_errno;
  if (!renew(cursor)) {
    __atomic_fetch_add(&header->dropped, 1, __ATOMIC_RELAXED);
    return;
  }
  uint32_t id = __atomic_load_n(site, __ATOMIC_RELAXED);
  if (id == 0) {
    id = intern(name);
    if (id == 0) id = LS_NAME_BYTES;  // Nameless, and never looked up again.
    __atomic_store_n(site, id, __ATOMIC_RELEASE);
  }
  write_marker(cursor, id, type, value);
}

[[gnu::constructor]] void start() {
  const KeepErrno keep_errno;
  void* page = mmap(nullptr, LS_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED || madvise(page, LS_PAGE, MADV_WIPEONFORK) != 0) return;
  process = static_cast<Process*>(page);

  // A set-user-id program must not share its markers with whoever ran it.
  const bool handed = getauxval(AT_SECURE) == 0 && is_region_file(LS_HANDED_FD);
  const int fd = handed ? LS_HANDED_FD : create_region_file();
  if (fd < 0) return;
  struct stat status {};
  fstat(fd, &status);
  hold_region_lock(fd, LS_LOCK_WRITERS);
  // Without access at first, so that mlockall(MCL_FUTURE) does not spare us the announcing fault.
  void* first_page = mmap(nullptr, LS_PAGE, PROT_NONE, MAP_SHARED, fd, 0);
  if (!handed) close(fd);
  if (first_page == MAP_FAILED) return;
  munlock(first_page, LS_PAGE);
  if (mprotect(first_page, LS_PAGE, PROT_READ | PROT_WRITE) != 0) return;
  header = static_cast<ls_region_header*>(first_page);
  announce_region(header, status.st_ino);

  // Done now and after each fork, because a program may sandbox itself before its first marker.
  find_pid_namespace();
  pthread_atfork(nullptr, nullptr, find_pid_namespace);
  if (load(header->gate) != 0) map_region();
  latescope_gate = &header->gate;
}

}  // namespace
}  // namespace latescope

[[gnu::nothrow]] void latescope_emit(uint32_t* site, const char* name, uint32_t type,
                                     int64_t value) {
  using namespace latescope;
  const uint64_t cursor = increment_in_thread(thread.cursor);
  const uint32_t id = load(*site);
  if (id != 0 && is_usable(cursor)) [[likely]] {
    write_marker(cursor, id, type, value);
  } else {
    emit_slowly(cursor, site, name, type, value);
  }
}
