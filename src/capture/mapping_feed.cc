#include "capture/mapping_feed.h"

#include <sys/sysmacros.h>

#include <cstring>
#include <optional>

#include "capture/machine.h"
#include "capture/perf_event.h"

namespace latescope {
namespace {

// Within what the kernel lets any user lock for each CPU.
constexpr size_t kBufferBytes = 256 << 10;

struct MapRecord {
  uint32_t pid, tid;
  uint64_t start, size, offset;
  uint32_t major, minor;
  uint64_t inode, generation;
  uint32_t protection, flags;
};

struct TaskRecord {
  uint32_t pid, parent, tid;
};

template <class T>
T first(std::string_view bytes) {
  T value{};
  std::memcpy(&value, bytes.data(), std::min(sizeof value, bytes.size()));
  return value;
}

std::optional<ProcessChange> parse(const perf_event_header& header, std::string_view body,
                                   Nanos to_date) {
  if (header.type == PERF_RECORD_SAMPLE) return std::nullopt;
  const auto ts = first<Nanos>(body.substr(body.size() - sizeof(Nanos)));
  const auto task = first<TaskRecord>(body);
  if (header.type == PERF_RECORD_MMAP2) {
    const auto map = first<MapRecord>(body);
    return ProcessChange{
        ts,
        ProcessChange::kMapped,
        map.pid,
        map.tid,
        0,
        0,
        {map.start, map.start + map.size, map.offset, makedev(map.major, map.minor), map.inode,
         map.generation, ts + to_date, &body[sizeof map]}};
  }
  if (header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
    return ProcessChange{ts, ProcessChange::kExeced, task.pid};
  }
  if (header.type == PERF_RECORD_FORK && task.pid != task.parent) {
    return ProcessChange{ts, ProcessChange::kForked, task.pid, task.tid, task.parent};
  }
  if (header.type == PERF_RECORD_EXIT && task.pid == task.tid) {
    return ProcessChange{ts, ProcessChange::kExited, task.pid};
  }
  if (header.type != PERF_RECORD_LOST) return std::nullopt;
  return ProcessChange{
      .ts = ts, .kind = ProcessChange::kLost, .lost = first<uint64_t>(body.substr(8))};
}

}  // namespace

Result<MappingFeed> MappingFeed::open() {
  perf_event_attr attributes = counter_of(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT, 1);
  attributes.wakeup_events = 1;
  attributes.sample_type = PERF_SAMPLE_TIME;
  attributes.sample_id_all = attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  // Not build_id: the kernel leaves its flag set in the records of any perf that runs beside us.
  attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = attributes.task = 1;
  MappingFeed feed;
  for (const int cpu : members_of(cpus_that_are("online"))) {
    LS_LET(event, open_perf_event(attributes, -1, cpu));
    LS_LET(pages, Mapping::of(event.get(), kPage + kBufferBytes));
    feed.buffers_.push_back({cpu, std::move(event), std::move(pages)});
  }
  return feed;
}

double MappingFeed::read(std::vector<ProcessChange>& changes, Nanos clock_offset) {
  // In this order, so that any error makes a date later.
  const Nanos monotonic = now();
  const Nanos to_date = now(CLOCK_REALTIME) - monotonic + clock_offset;
  size_t fullest = 0;
  std::string bytes;
  for (const Buffer& buffer : buffers_) {
    auto& control = *buffer.pages.at<perf_event_mmap_page>();
    const uint64_t head = __atomic_load_n(&control.data_head, __ATOMIC_ACQUIRE);
    const size_t size = head - control.data_tail;
    const std::string_view ring(buffer.pages.at<char>(kPage), kBufferBytes);
    bytes = ring.substr(control.data_tail % kBufferBytes, size);
    bytes += ring.substr(0, size - bytes.size());
    __atomic_store_n(&control.data_tail, head, __ATOMIC_RELEASE);
    fullest = std::max(fullest, size);

    for (std::string_view rest = bytes; !rest.empty();) {
      const auto header = first<perf_event_header>(rest);
      if (auto change =
              parse(header, rest.substr(sizeof header, header.size - sizeof header), to_date)) {
        changes.push_back(std::move(*change));
      }
      rest.remove_prefix(header.size);
    }
  }
  return static_cast<double>(fullest) / kBufferBytes;
}

}  // namespace latescope
