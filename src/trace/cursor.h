// One pass over a trace's events in time order. Only blocks that overlap in time are in memory.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "trace/event_decoder.h"
#include "trace/reader.h"

namespace latescope {

class EventCursor {
 public:
  explicit EventCursor(const TraceReader& reader);

  // Valid until the next call; null at the end. A damaged block appears as a loss event.
  const Event* next() {
    if (current_.next != current_.end && current_.next->ts < others_ts_) [[likely]] {
      return current_.next++;
    }
    return change_run();
  }

  // Once next() has returned null: an error if it stopped early, and what was missing.
  const Result<>& status() const { return status_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  struct Block {
    DecodedBlock decoded;
    size_t open_runs = 0;
  };

  struct Run {
    Nanos ts = 0;        // Of its next event, while in the heap.
    uint64_t order = 0;  // Equal times keep the order of the file.
    const Event* next = nullptr;
    const Event* end = nullptr;
    Block* block = nullptr;

    bool operator<(const Run& other) const {
      return ts != other.ts ? ts > other.ts : order > other.order;
    }
  };

  const Event* change_run();
  void swap_with_top();
  void open_block(const format::IndexEntry& entry);
  void push(const Run& run);
  Nanos next_block_ts() const;

  const TraceReader& reader_;
  Run current_;
  Nanos others_ts_ = 0;  // No other run or unopened block has an event before this.
  Nanos next_block_ts_ = 0;
  std::vector<Run> heap_;
  size_t blocks_opened_ = 0;
  size_t events_in_memory_ = 0;
  std::vector<std::unique_ptr<Block>> blocks_;
  std::vector<Block*> free_blocks_;
  std::string raw_;
  Result<> status_;
  std::vector<std::string> warnings_;
};

}  // namespace latescope
