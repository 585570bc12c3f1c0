// Writes a trace as a run of blocks, so that whatever has been written can be read.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <zstd.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "trace/dictionary.h"
#include "trace/event_encoder.h"
#include "trace/live_feed.h"

namespace latescope {

// After a failed write it writes nothing more, and status(), flush() and finish() report why.
class TraceWriter {
 public:
  // Does not own the descriptor, and only appends to it.
  TraceWriter(int fd, const TraceInfo& info, LiveFeed* feed = nullptr);

  // The empty id once the trace holds as many as a reader accepts.
  StringId intern(std::string_view text);
  PlaceId intern(const Place& place);
  // A place known only by its function's name.
  PlaceId intern(Origin origin, std::string_view function);
  // Innermost first.
  StackId intern(std::span<const PlaceId> places);
  bool is_dictionary_full() const { return dictionary_full_; }

  // Stacks may use a place whose symbols are still being looked up.
  PlaceId reserve_place();
  void define(PlaceId id, const Place& place);

  template <class Fields>
  void add(Nanos ts, uint16_t cpu, uint32_t tid, const Fields& fields) {
    add<Fields::kType>(Event::of(ts, cpu, tid, fields));
  }
  void add(const Event& event);
  void add(const ClockAnchor& anchor);

  // Promises that every event before `ts` has been added.
  void mark_complete(Nanos ts);
  Result<> flush();
  // Ends the trace at the time last marked complete.
  Result<> finish();

  const Result<>& status() const { return status_; }
  uint64_t events() const { return events_written_ + encoder_.count(); }
  uint64_t bytes() const { return offset_; }

 private:
  // Entries of the dictionary that the file does not hold yet.
  struct Pending {
    format::BlockType type;
    uint32_t first_id = 1;
    uint32_t count = 0;
    std::string bytes = {};
  };

  template <EventType Type>
  void add(const Event& event) {
    encoder_.add<Type>(event);
    if (fed_[static_cast<size_t>(Type)]) [[unlikely]]
      feed(event);
    if (encoder_.count() == format::kBlockEvents) [[unlikely]]
      write_events();
  }

  [[gnu::noinline]] void feed(Event event) { feed_->pending.push_back(event); }
  uint32_t append(Pending& pending, std::string_view entry, uint32_t limit);
  void append_place(PlaceId id, std::string_view entry);
  void write_pending(Pending& pending);
  void write_events();
  void write_block(format::BlockHeader header, std::span<const std::string_view> pieces);
  void write(std::string_view bytes);

  int fd_;
  LiveFeed* feed_;
  EventTypeSet fed_;
  Result<> status_;
  uint64_t offset_ = 0;
  uint64_t events_written_ = 0;
  Nanos complete_ts_ = 0;
  Nanos written_complete_ts_ = 0;
  EventEncoder encoder_;
  Handle<ZSTD_CCtx, ZSTD_freeCCtx> compressor_;
  std::string buffer_;
  absl::flat_hash_map<std::string, StringId> strings_;
  absl::flat_hash_map<std::string, PlaceId> places_;
  absl::flat_hash_map<std::pair<StackId, PlaceId>, StackId> stacks_;
  uint32_t place_count_ = 0;
  uint32_t last_place_ = 0;  // Of those in new_places_.
  bool dictionary_full_ = false;
  size_t dictionary_bytes_ = 0;
  Pending new_strings_{format::BlockType::kStrings};
  Pending new_places_{format::BlockType::kPlaces};
  Pending new_stacks_{format::BlockType::kStacks};
  std::vector<format::IndexEntry> index_;
};

}  // namespace latescope
