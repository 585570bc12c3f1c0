#include "capture/io_source.h"

#include <ranges>

namespace latescope {
namespace {

constexpr uint64_t kDirtyPagesOfALead = 4096;
constexpr size_t kMostEvictedFiles = 1 << 18;

uint64_t field(StringId id) { return static_cast<uint64_t>(id); }

}  // namespace

IoSource::IoSource(const KernelPrograms& programs, KernelNames& names, Nanos clock_offset)
    : names_(names), clock_offset_(clock_offset) {
  if (programs.detail() == Detail::kSamples) return;
  for (int id = LS_RING_CACHE_IN; id <= LS_RING_BLOCK; ++id) {
    for (size_t cpu = 0; cpu < programs.cpu_count(); ++cpu)
      rings_.emplace_back(programs, static_cast<ls_ring_id>(id), cpu, clock_offset);
  }
}

void IoSource::add_sum(Sink& sink, const ls_cache_sum& sum, Nanos ts, uint16_t cpu) {
  const StringId file = names_.file(sum.file);
  uint64_t change = sum.head.small;
  const ev::Cache fields{change, field(file), sum.pages * kPage, field(names_.cgroup(sum.cgroup)),
                         field(names_.cgroup(sum.short_cgroup))};
  const std::pair inode(sum.file.number, uint64_t{sum.file.device} << 32 | sum.file.generation);
  if (evictions_.size() == kMostEvictedFiles) evictions_.clear();
  if (change == LS_CACHE_EVICTED) evictions_[inode] = fields;
  const auto eviction = evictions_.find(inode);
  if (change == LS_CACHE_UNSURE)
    change = eviction != evictions_.end() ? LS_CACHE_REFAULTED : LS_CACHE_MISSED;
  if (eviction != evictions_.end() && eviction->second.file != fields.file) {
    // It had no name when it lost its pages.
    eviction->second.file = fields.file;
    eviction->second.bytes = 0;
    sink.writer().add(ts, cpu, sum.head.tid, eviction->second);
  }
  if (change == LS_CACHE_DIRTIED) dirtiers_[file].add(sum.head.tid, sum.pages, kDirtyPagesOfALead);
  sink.writer().add(
      ts, cpu, sum.head.tid,
      ev::Cache{change, fields.file, fields.bytes, fields.cgroup, fields.short_cgroup});
}

void IoSource::add_request(Sink& sink, const ls_block& request, Nanos ts, uint16_t cpu) {
  const StringId file = names_.file(request.file);
  uint32_t owner = request.head.tid;
  if (request.head.small == LS_IO_WRITEBACK) {
    const auto dirtier = dirtiers_.find(file);
    if (dirtier != dirtiers_.end()) {
      owner = dirtier->second.value;
      // Pages that are clean again give no claim to the next ones.
      dirtier->second.lead -= std::min<uint64_t>(dirtier->second.lead, request.bytes / kPage);
    }
  }
  // A time that was not seen is 0. A flush is never seen to be issued.
  const uint64_t done = request.head.ts;
  const uint64_t queued = std::min<uint64_t>(request.queued != 0 ? request.queued : done, done);
  const uint64_t issued = std::clamp<uint64_t>(request.issued, queued, done);
  sink.writer().add(ts, cpu, owner,
                    ev::Block{request.head.small, field(names_.disk(request.device)), request.bytes,
                              field(file), issued - queued, done - issued});
}

double IoSource::drain(Sink& sink, Round round) {
  double fullest = 0;
  for (RingReader& ring : rings_) {
    const uint64_t head = load_shared(ring.shared->head);
    fullest = std::max(fullest, ring.fill(head));
    const uint64_t end = round == Round::kLast ? head : ring.shared->sealed;
    for (uint64_t position = ring.shared->tail; position < end;) {
      const ls_record& record = ring.at(position);
      position += uint64_t{record.words} * 8;
      const Nanos ts = static_cast<Nanos>(record.ts) + clock_offset_;
      if (ts > sink.end()) continue;
      if (record.type == LS_CACHE_SUM) {
        add_sum(sink, reinterpret_cast<const ls_cache_sum&>(record), std::max(ts, sink.start()),
                ring.cpu);
      } else if (ts >= sink.start()) {
        add_request(sink, reinterpret_cast<const ls_block&>(record), ts, ring.cpu);
      }
    }
    ring.release(end);
    ring.report_losses(sink, round);
  }
  // The requests first, so that none is read before the sum that says who dirtied its pages.
  for (const RingReader& ring : rings_ | std::views::reverse)
    __atomic_store_n(&ring.shared->sealed, load_shared(ring.shared->head), __ATOMIC_SEQ_CST);
  return fullest;
}

}  // namespace latescope
