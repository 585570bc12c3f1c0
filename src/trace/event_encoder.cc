#include "trace/event_encoder.h"

namespace latescope {
namespace {

// A run takes more than any varint. The extra cache line keeps the columns in different sets.
constexpr size_t kColumnBytes = size_t{format::kBlockEvents} * 16 + 64;
constexpr size_t kColumnsPerType = 1 + kMaxFields;

}  // namespace

EventEncoder::EventEncoder()
    : storage_(
          std::make_unique_for_overwrite<char[]>(kEventTypes * kColumnsPerType * kColumnBytes)) {
  for (size_t type = 0; type < kEventTypes; ++type) {
    for (size_t column = 0; column < kColumnsPerType; ++column) {
      columns_[type][column].next = column_start(type, column);
    }
  }
}

char* EventEncoder::column_start(size_t type, size_t column) const {
  return &storage_[(type * kColumnsPerType + column) * kColumnBytes];
}

void EventEncoder::start_run(const Event& event) {
  end_run();
  run_ = {event.cpu, 0, event.ts};
  last_ts_ = event.ts;
  expected_tid_ = 0;
}

void EventEncoder::end_run() {
  if (run_.count == 0) return;
  Column& runs = columns_[0][format::kRuns];
  runs.put(run_.cpu);
  runs.put(std::exchange(run_.count, 0));
  runs.put_field<true>(run_.first_ts);
  block_first_ts_ = std::min(block_first_ts_, run_.first_ts);
  block_last_ts_ = std::max(block_last_ts_, last_ts_);
}

EventEncoder::Block EventEncoder::take_block() {
  end_run();
  Block block{{{}},
              std::exchange(count_, 0),
              std::exchange(block_first_ts_, kForever),
              std::exchange(block_last_ts_, 0)};
  std::string entries;
  for (size_t type = 0; type < kEventTypes; ++type) {
    for (size_t column = 0; column < kColumnsPerType; ++column) {
      char* start = column_start(type, column);
      const std::string_view bytes(start, std::exchange(columns_[type][column], {start}).next);
      // A field that is 0 throughout is left out, as one that a reader does not know of would be.
      const bool is_field = type != 0 && column != format::kTimeColumn;
      if (bytes.empty() || (is_field && bytes.find_first_not_of('\0') == std::string_view::npos)) {
        continue;
      }
      const bool delta = is_field && kSchemas[type].fields[column - 1].is_delta();
      for (const uint64_t value : {type, column, size_t{delta}, bytes.size()}) {
        append_varint(entries, value);
      }
      block.pieces.push_back(bytes);
    }
  }
  directory_.clear();
  append_text(directory_, entries);
  block.pieces.front() = directory_;
  return block;
}

}  // namespace latescope
