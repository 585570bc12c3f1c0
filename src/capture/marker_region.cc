#include "capture/marker_region.h"

#include <latescope.h>

#include <array>
#include <cstring>

#include "abi/marker_file.h"

namespace latescope {
namespace {

constexpr uint64_t kLeaseSeconds = 5;
// Rounds to wait for a thread that has taken a chunk to fill in its head, or for its description.
constexpr uint32_t kPatience = 500;
constexpr uint32_t kDescriptionPatience = 3;
constexpr uint32_t kHandlerPatience = 20;
// A marker is never older than this when first seen, unless the recorder itself was stopped.
constexpr Nanos kOldestMarker = 10 * kSecond;
constexpr const char* kScribbled = "a subject wrote over its marker memory; some markers are lost";

template <class T>
T load(const T& word) {
  return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
}

template <class T>
void store(T& word, std::type_identity_t<T> value) {
  __atomic_store_n(&word, value, __ATOMIC_RELEASE);
}

uint64_t new_lease() { return now(CLOCK_REALTIME_COARSE) / kSecond + kLeaseSeconds; }

}  // namespace

MarkerRegion::MarkerRegion(Fd fd, Mapping mapping, ls_marker_clock clock)
    : fd_(std::move(fd)),
      mapping_(std::move(mapping)),
      region_(*mapping_.at<ls_region>()),
      clock_(clock),
      drained_at_(now()) {}

Result<std::unique_ptr<MarkerRegion>> MarkerRegion::attach(Fd fd, ls_marker_clock clock) {
  if (!is_region_file(fd.get())) return fail("it has another version of the marker library");
  LS_LET(mapping, Mapping::of(fd.get(), sizeof(ls_region)));
  if (load(mapping.at<ls_region>()->header.magic) != LS_REGION_MAGIC) {
    return fail("it has another version of the marker library, or has written over its memory");
  }
  hold_region_lock(fd.get(), LS_LOCK_READERS);
  std::unique_ptr<MarkerRegion> self(new MarkerRegion(std::move(fd), std::move(mapping), clock));
  ls_region& region = self->region_;
  self->cursor_ = self->allocated_ = load(region.header.next_chunk);
  self->dropped_ = load(region.header.dropped);
  madvise(&region, offsetof(ls_region, names) + size_t{4} * LS_PAGE, MADV_POPULATE_WRITE);
  self->allocate_ahead(0);
  self->open_gate();
  return self;
}

MarkerRegion::~MarkerRegion() {
  if (others_hold_region_lock(fd_.get(), LS_LOCK_READERS)) return;
  store(region_.header.gate, 0);
  // The names stay: the program has cached their offsets.
  fallocate(fd_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offsetof(ls_region, chunks),
            sizeof region_.chunks);
}

bool MarkerRegion::has_writers() const {
  return others_hold_region_lock(fd_.get(), LS_LOCK_WRITERS);
}

bool MarkerRegion::is_waiting() const {
  return std::any_of(open_.begin(), open_.end(),
                     [](const OpenChunk& open) { return !open.thread; });
}

// Every thread moves to a new chunk, and so to one past our cursor.
void MarkerRegion::open_gate() {
  ls_region_header& header = region_.header;
  store(header.magic, LS_REGION_MAGIC);
  store(header.lease, new_lease());
  store(header.oldest_chunk, load(header.next_chunk));
  store(header.gate, clock_);
}

void MarkerRegion::renew_lease(Sink& sink) {
  ls_region_header& header = region_.header;
  const uint32_t gate = load(header.gate);
  if (gate == LS_CLOCK_MONOTONIC || gate == LS_CLOCK_CYCLES) {
    // Every marker reads this line, so write it only when the value changes.
    if (const uint64_t lease = new_lease(); load(header.lease) != lease) store(header.lease, lease);
    return;
  }
  sink.lose(LossKind::kMarkers, 0, drained_at_, now());
  sink.warn(gate == 0 ? "markers were off for a while: the recorder was stopped, or the date jumped"
                      : kScribbled);
  open_gate();
}

// Pages that we allocate are charged to us, and spare the subject all but the mapping of them.
void MarkerRegion::allocate_ahead(uint64_t chunks) {
  constexpr uint64_t kStep = 32;
  const uint64_t wanted = std::min<uint64_t>(2 * kStep + 4 * chunks, LS_CHUNKS);
  if (allocated_ - cursor_ > LS_CHUNKS + kStep) allocated_ = cursor_;
  while (allocated_ - cursor_ < wanted) {
    const uint64_t first = allocated_ % LS_CHUNKS;
    const uint64_t count = std::min(kStep, LS_CHUNKS - first);
    if (!populated_[first + count - 1] || !populated_[first]) {
      madvise(&region_.chunks[first], count * LS_PAGE, MADV_POPULATE_WRITE);
      for (uint64_t i = 0; i < count; ++i) populated_.set(first + i);
    }
    allocated_ += count;
  }
}

void MarkerRegion::find_new_chunks(Sink& sink, Nanos time) {
  ls_region_header& header = region_.header;
  const uint64_t oldest = load(header.oldest_chunk);
  const uint64_t next = load(header.next_chunk);
  const uint64_t dropped = load(header.dropped);
  // No program takes a chunk, or drops a marker, every nanosecond.
  const auto possible = static_cast<uint64_t>(now() - drained_at_);
  if (load(header.magic) != LS_REGION_MAGIC || next - cursor_ > possible || oldest > next ||
      dropped - dropped_ > possible) {
    sink.lose(LossKind::kMarkers, 0, drained_at_, time);
    sink.warn(kScribbled);
    open_.clear();
    writers_.clear();
    cursor_ += LS_CHUNKS;
    store(header.next_chunk, cursor_);
    store(header.dropped, dropped_);
    open_gate();
    return;
  }
  if (dropped != dropped_) {
    sink.lose(LossKind::kMarkers, dropped - std::exchange(dropped_, dropped), drained_at_, time);
  }
  if (next - cursor_ > LS_CHUNKS) {
    missed_chunks_ += next - cursor_ - LS_CHUNKS;
    cursor_ = next - LS_CHUNKS;
  }
  for (; cursor_ != next; ++cursor_) open_.push_back({cursor_});
}

StringId MarkerRegion::name(Sink& sink, uint32_t offset) {
  const auto [entry, is_new] = names_.try_emplace(std::min<uint32_t>(offset, LS_NAME_BYTES));
  if (!is_new) return entry->second;
  if (offset >= LS_NAME_BYTES) {
    sink.warn("a subject has more marker names than its region holds; the rest are shown as ?");
    return entry->second = sink.writer().intern("?");
  }
  std::array<char, LS_NAME_MAX + 1> text{};
  std::memcpy(text.data(), &region_.names[offset],
              std::min<size_t>(LS_NAME_MAX, LS_NAME_BYTES - offset));
  return entry->second = sink.writer().intern(text.data());
}

// A thread numbers its markers, so the first chunk after a gap tells the gap's exact size.
void MarkerRegion::count_missed(Sink& sink, Writer& writer, const ls_chunk& chunk, uint32_t tid,
                                Nanos time) {
  const bool continues = writer.chunks != 0 && chunk.earlier_chunks >= writer.chunks;
  // A thread that we have not met may have written its earlier chunks for another recorder.
  const uint64_t chunks =
      std::min<uint64_t>(chunk.earlier_chunks - (continues ? writer.chunks : 0), missed_chunks_);
  const uint64_t missed =
      std::min<uint64_t>(chunk.earlier_markers - (continues ? writer.markers : 0),
                         (chunks + (continues ? 1 : 0)) * LS_CHUNK_RECORDS);
  missed_chunks_ -= chunks;
  if (missed != 0) {
    sink.lose(LossKind::kMarkers, missed, std::max(writer.last_ts, drained_at_ - kOldestMarker),
              time, kNoCpu, tid);
    sink.warn("a subject wrote markers faster than they could be read");
  }
  writer.markers = chunk.earlier_markers;
  writer.chunks = chunk.earlier_chunks + 1;
}

void MarkerRegion::add_markers(const Context& context, Writer& writer,
                               const Subjects::Thread& thread, uint32_t clock,
                               std::span<const ls_marker> markers, Nanos time) {
  Sink& sink = context.sink;
  // From the thread's CLOCK_MONOTONIC to ours; -1 for a value that is no time.
  const auto own_time = [&](uint64_t ts) -> Nanos {
    if (!writer.clock_shift) {
      if (const auto offset = time_namespace_offset(std::to_string(thread.visible_tid))) {
        clock_shift_ = context.clock_offset - *offset;
      }
      writer.clock_shift = clock_shift_;
    }
    return ts < kForever ? static_cast<Nanos>(ts) + *writer.clock_shift : -1;
  };
  const Nanos earliest = std::max(sink.start(), drained_at_ - kOldestMarker);
  Nanos latest = time;
  uint64_t corrupt = 0;
  for (const ls_marker& marker : markers) {
    Nanos ts = clock == LS_CLOCK_CYCLES ? context.cycles.to_nanos(marker.ts) : own_time(marker.ts);
    if (ts > latest) latest = now() + kMillisecond;
    const uint8_t type = marker.tag >> 24;
    if (ts < 0 || ts > latest || type < LATESCOPE_TYPE_BEGIN || type > LATESCOPE_TYPE_COUNTER) {
      ++corrupt;
      continue;
    }
    if (ts > sink.end()) continue;
    // Calibration moves times by nanoseconds, which must not reorder a thread's markers.
    ts = writer.last_ts = std::max({ts, writer.last_ts, earliest});
    const auto add = [&]<class Fields>(Fields, int64_t value) {
      sink.writer().add(ts, kNoCpu, thread.tid,
                        Fields{static_cast<uint64_t>(name(sink, marker.tag & 0xffffff)),
                               static_cast<uint64_t>(value)});
    };
    switch (type) {
      case LATESCOPE_TYPE_BEGIN:
        add(ev::SpanBegin{}, 0);
        break;
      case LATESCOPE_TYPE_BEGIN_AT: {
        const Nanos due = own_time(marker.value);
        add(ev::SpanBegin{}, due < 0 ? 0 : ts - due);
        break;
      }
      case LATESCOPE_TYPE_END:
        sink.writer().add(ts, kNoCpu, thread.tid, ev::SpanEnd{});
        break;
      case LATESCOPE_TYPE_ASYNC_BEGIN:
        add(ev::AsyncBegin{}, marker.value);
        break;
      case LATESCOPE_TYPE_ASYNC_END:
        add(ev::AsyncEnd{}, marker.value);
        break;
      case LATESCOPE_TYPE_MARK:
        add(ev::Mark{}, marker.value);
        break;
      default:
        add(ev::Counter{}, marker.value);
    }
  }
  writer.markers += markers.size();
  if (corrupt != 0) {
    sink.lose(LossKind::kMarkers, corrupt, std::max(writer.last_ts, earliest), time, kNoCpu,
              thread.tid);
    sink.warn(kScribbled);
  }
}

// Returns whether the chunk may yet get more.
bool MarkerRegion::read_chunk(const Context& context, OpenChunk& open, Nanos time, bool last) {
  const ls_chunk& shared = region_.chunks[open.sequence % LS_CHUNKS];
  const bool abandoned = open.sequence + LS_CHUNK_STRIDE < load(region_.header.oldest_chunk);
  ls_chunk chunk;  // Filled only as far as there is something new.
  uint32_t end = open.read;
  const bool begun = load(shared.sequence) == open.sequence;
  if (begun) {
    std::memcpy(&chunk, &shared, offsetof(ls_chunk, markers));
    for (; end < LS_CHUNK_RECORDS; ++end) {
      const uint64_t tag = load(shared.markers[end].tag);
      if (tag >> 32 != static_cast<uint32_t>(open.sequence)) break;
      chunk.markers[end] = {shared.markers[end].ts, shared.markers[end].value, tag};
    }
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
  }
  if (!begun || load(shared.sequence) != open.sequence) {
    const bool lapped = load(region_.header.next_chunk) - open.sequence > LS_CHUNKS;
    if (!lapped && !open.thread && ++open.waits < kPatience) return true;
    if (!lapped) context.sink.warn(kScribbled);
    if (!open.thread) ++missed_chunks_;
    return false;
  }

  const ThreadKey key = open.thread.value_or(ThreadKey{chunk.pid_namespace, chunk.tid});
  const Subjects::Thread* thread = context.subjects.find(key.first, key.second);
  if (thread == nullptr) {
    // It has gone; or it is too new for us to know; or it shares the region and is no subject.
    writers_.erase(key);
    return !open.thread && ++open.waits < kDescriptionPatience;
  }
  Writer& writer = writers_[key];
  if (!open.thread) {
    // A signal handler can begin a chunk while its thread has yet to finish a marker in the last.
    const bool is_early = chunk.earlier_chunks == writer.chunks &&
                          chunk.earlier_markers > writer.markers && !last &&
                          ++open.waits < kHandlerPatience;
    if (is_early) writer.held_at = time;
    if (writer.held_at == time) return true;
    open.thread = key;
    count_missed(context.sink, writer, chunk, thread->tid, time);
    writer.sequence = open.sequence;
  }
  if (writer.sequence != open.sequence) return false;
  add_markers(context, writer, *thread, chunk.clock,
              std::span(chunk.markers).subspan(open.read, end - open.read), time);
  open.read = end;
  return end < LS_CHUNK_RECORDS && !abandoned;
}

double MarkerRegion::drain(const Context& context, bool last) {
  const Nanos time = now();
  const size_t already_open = open_.size();
  find_new_chunks(context.sink, time);
  renew_lease(context.sink);
  const size_t arrived = open_.size() - std::min(already_open, open_.size());
  if (!last) allocate_ahead(arrived);

  size_t kept = 0;
  for (OpenChunk& open : open_) {
    if (read_chunk(context, open, time, last)) open_[kept++] = open;
  }
  open_.resize(kept, {0});
  if (writers_.size() > 2 * size_t{LS_CHUNKS}) {
    absl::erase_if(writers_, [&](const auto& entry) {
      return context.subjects.find(entry.first.first, entry.first.second) == nullptr;
    });
  }
  if (last && missed_chunks_ != 0) {
    context.sink.lose(LossKind::kMarkers, std::exchange(missed_chunks_, 0) * LS_CHUNK_RECORDS, time,
                      time);
  }
  drained_at_ = time;
  return static_cast<double>(arrived) / std::size(region_.chunks);
}

}  // namespace latescope
