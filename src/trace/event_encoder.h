// Packs events into the columns of one events block.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "trace/format.h"
#include "trace/schema.h"
#include "trace/varint.h"

namespace latescope {

class EventEncoder {
 public:
  EventEncoder();

  // Events may come in any order; it is cheapest when each CPU's come together, in time order.
  // This is the recorder's inner loop, so it is compiled for each type.
  template <EventType Type>
  void add(const Event& event) {
    if (event.cpu != run_.cpu || event.ts < last_ts_ || run_.count == 0) [[unlikely]] {
      start_run(event);
    }
    ++run_.count;
    ++count_;
    auto code = static_cast<uint8_t>(Type);
    if (event.tid != expected_tid_) {
      code |= format::kNewTid;
      columns_[0][format::kTids].put(event.tid);
    }
    *columns_[0][format::kTypes].next++ = static_cast<char>(code);
    expected_tid_ = Type == EventType::kSwitch ? event.fields[0] : event.tid;

    auto& columns = columns_[static_cast<size_t>(Type)];
    columns[format::kTimeColumn].put(event.ts - std::exchange(last_ts_, event.ts));
    [&]<size_t... Field>(std::index_sequence<Field...>) {
      (columns[1 + Field].template put_field<schema_of(Type).fields[Field].is_delta()>(
           event.fields[Field]),
       ...);
    }(std::make_index_sequence<schema_of(Type).field_count()>());
  }

  uint32_t count() const { return count_; }

  struct Block {
    std::vector<std::string_view> pieces;  // Valid until the next add().
    uint32_t count;
    Nanos first_ts;
    Nanos last_ts;
  };
  // At most format::kBlockEvents may be added between calls.
  Block take_block();

 private:
  struct Column {
    char* next = nullptr;
    uint64_t previous = 0;

    void put(uint64_t value) { next += protozero::add_varint_to_buffer(next, value); }

    template <bool Delta>
    void put_field(uint64_t value) {
      if constexpr (Delta) {
        value = protozero::encode_zigzag64(
            static_cast<int64_t>(value - std::exchange(previous, value)));
      }
      put(value);
    }
  };

  struct Run {
    uint16_t cpu = 0;
    uint32_t count = 0;
    Nanos first_ts = 0;
  };

  void start_run(const Event& event);
  void end_run();
  char* column_start(size_t type, size_t column) const;

  // Room for every column's worst case. Only the pages in use are ever touched.
  std::unique_ptr<char[]> storage_;
  std::array<std::array<Column, 1 + kMaxFields>, kEventTypes> columns_;
  std::string directory_;
  Run run_;
  Nanos last_ts_ = 0;
  uint32_t expected_tid_ = 0;
  uint32_t count_ = 0;
  Nanos block_first_ts_ = kForever;
  Nanos block_last_ts_ = 0;
};

}  // namespace latescope
