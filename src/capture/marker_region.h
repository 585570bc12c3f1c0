// Reads one marker region. A subject can write anything there at any moment, so every value is
// copied once and checked before use.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <bitset>
#include <optional>
#include <span>
#include <vector>

#include "abi/marker_region.h"
#include "capture/cycle_clock.h"
#include "capture/source.h"
#include "capture/subjects.h"

namespace latescope {

class MarkerRegion {
 public:
  struct Context {
    Sink& sink;
    const Subjects& subjects;
    const CycleClock& cycles;
    Nanos clock_offset;  // Of the recorder's time namespace.
  };

  // Turns the markers on. `fd` must be an open file of our own, since its lock stands for us.
  static Result<std::unique_ptr<MarkerRegion>> attach(Fd fd, ls_marker_clock clock);
  // Turns them off and frees the pool, unless another recorder is attached.
  ~MarkerRegion();

  // Returns how much of the pool was waiting, from 0 to 1.
  double drain(const Context& context, bool last);
  bool has_writers() const;
  // Whether a chunk is held back for want of its thread's description.
  bool is_waiting() const;

 private:
  using ThreadKey = std::pair<uint32_t, uint32_t>;

  struct Writer {
    uint64_t markers = 0;  // How many it has written that we have read or counted as lost.
    uint64_t chunks = 0;
    uint64_t sequence = 0;  // Of its latest chunk.
    Nanos last_ts = 0;
    Nanos held_at = 0;  // The last round in which its new chunks were held back.
    std::optional<Nanos> clock_shift;
  };

  struct OpenChunk {
    uint64_t sequence;
    uint32_t read = 0;
    uint32_t waits = 0;
    std::optional<ThreadKey> thread = std::nullopt;
  };

  MarkerRegion(Fd fd, Mapping mapping, ls_marker_clock clock);

  void open_gate();
  void renew_lease(Sink& sink);
  void find_new_chunks(Sink& sink, Nanos time);
  void allocate_ahead(uint64_t chunks);
  bool read_chunk(const Context& context, OpenChunk& open, Nanos time, bool last);
  void count_missed(Sink& sink, Writer& writer, const ls_chunk& chunk, uint32_t tid, Nanos time);
  void add_markers(const Context& context, Writer& writer, const Subjects::Thread& thread,
                   uint32_t clock, std::span<const ls_marker> markers, Nanos time);
  StringId name(Sink& sink, uint32_t offset);

  Fd fd_;
  Mapping mapping_;
  ls_region& region_;
  ls_marker_clock clock_;
  uint64_t cursor_ = 0;
  uint64_t allocated_ = 0;
  std::bitset<LS_CHUNKS> populated_;
  uint64_t dropped_ = 0;
  uint64_t missed_chunks_ = 0;  // Overwritten, and not yet laid to any thread.
  Nanos drained_at_;
  Nanos clock_shift_ = 0;  // The last that we could read, for threads that have already gone.
  std::vector<OpenChunk> open_;
  absl::flat_hash_map<ThreadKey, Writer> writers_;
  absl::flat_hash_map<uint32_t, StringId> names_;
};

}  // namespace latescope
