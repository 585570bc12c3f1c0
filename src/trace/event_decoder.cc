#include "trace/event_decoder.h"

#include <algorithm>
#include <array>

#include "trace/schema.h"
#include "trace/varint.h"

namespace latescope {
namespace {

struct Column {
  ByteReader bytes;
  uint64_t previous = 0;
  uint8_t field = 0;
  bool delta = false;

  uint64_t next() {
    const uint64_t value = bytes.varint();
    return delta ? previous += protozero::decode_zigzag64(value) : value;
  }
};

struct TypeColumns {
  ByteReader times;
  size_t field_count = 0;  // Of those present and known.
  std::array<Column, kMaxFields> fields;
};

struct Columns {
  std::array<ByteReader, 3> shared;
  std::array<TypeColumns, format::kNewTid> types;
};

bool read_directory(std::string_view raw, Columns& columns) {
  ByteReader body(raw);
  for (ByteReader directory(body.text()); !directory.empty();) {
    const uint64_t type = directory.varint();
    const uint64_t column = directory.varint();
    const uint64_t coding = directory.varint();
    const ByteReader bytes(body.bytes(directory.varint()));
    if (type >= columns.types.size()) return false;
    TypeColumns& own = columns.types[type];
    if (type == 0) {
      if (column < columns.shared.size()) columns.shared[column] = bytes;
    } else if (column == format::kTimeColumn) {
      own.times = bytes;
    } else if (type < kEventTypes && column <= kSchemas[type].field_count()) {
      if (coding > 1 || own.field_count == kMaxFields) return false;
      own.fields[own.field_count++] = {bytes, 0, static_cast<uint8_t>(column - 1), coding == 1};
    }
  }
  return true;
}

bool read_runs(const format::BlockHeader& header, Columns& columns, DecodedBlock& block) {
  ByteReader& runs = columns.shared[format::kRuns];
  std::string_view codes = columns.shared[format::kTypes].bytes(header.count);
  const auto last_ts = static_cast<uint64_t>(header.last_ts);
  Event* out = block.events.data();
  uint64_t run_ts = 0;
  while (!codes.empty()) {
    const auto cpu = static_cast<uint16_t>(runs.varint());
    const uint64_t count = runs.varint();
    uint64_t ts = run_ts += protozero::decode_zigzag64(runs.varint());
    if (count > codes.size() || ts < static_cast<uint64_t>(header.first_ts) || ts > last_ts) {
      return false;
    }
    const Event* run_start = out;
    uint32_t tid = 0;
    for (const uint8_t code : codes.substr(0, count)) {
      if ((code & format::kNewTid) != 0) tid = columns.shared[format::kTids].varint();
      const uint8_t type = code & ~format::kNewTid;
      TypeColumns& own = columns.types[type];
      const uint64_t elapsed = own.times.varint();
      if (elapsed > last_ts - ts) return false;
      ts += elapsed;
      if (type >= kEventTypes) continue;
      Event& event = *out++;
      event = {static_cast<Nanos>(ts), tid, cpu, EventType{type}};
      for (size_t i = 0; i < own.field_count; ++i) {
        event.fields[own.fields[i].field] = own.fields[i].next();
      }
      if (event.type == EventType::kSwitch) tid = event.fields[0];
    }
    codes.remove_prefix(count);
    if (out != run_start) block.run_ends.push_back(out - block.events.data());
  }
  block.events.resize(out - block.events.data());
  return true;
}

}  // namespace

bool decode_events(const format::BlockHeader& header, std::string_view raw, DecodedBlock& block) {
  if (header.count > std::min<size_t>(format::kBlockEvents, raw.size())) return false;
  block.events.resize(header.count);
  block.run_ends.clear();
  Columns columns;
  try {
    return read_directory(raw, columns) && read_runs(header, columns, block);
  } catch (const protozero::exception&) {
    return false;
  }
}

}  // namespace latescope
