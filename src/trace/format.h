// The layout of a trace file, shared by the writer and the reader. See docs/trace-format.md.
#pragma once

#include <xxhash.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/duration.h"

namespace latescope::format {

static_assert(std::endian::native == std::endian::little);

constexpr uint32_t kVersion = 1;
// The line ends and the high byte show up a transfer in text mode.
constexpr std::string_view kFileMagic{"\x89LATE\r\n\x1a", 8};
constexpr std::string_view kBlockMagic = "\xb1LSB";

struct FileHeader {
  std::array<char, 8> magic;
  uint32_t version;
  uint32_t reserved;
};

enum class BlockType : uint32_t {
  kInfo = 1,
  kStrings,
  kStacks,
  kEvents,
  kAnchors,
  kIndex,
  kEnd,
  kPlaces
};

struct BlockHeader {
  std::array<char, 4> magic;
  BlockType type;
  uint32_t stored_size;
  uint32_t raw_size;
  uint32_t count;  // Of events, or of entries.
  uint32_t payload_checksum;
  Nanos first_ts;
  Nanos last_ts;
  Nanos complete_ts;  // Every event before this time is in this block or an earlier one.
  uint64_t link;      // Strings and stacks: the first id. End: the offset of the first index block.
  uint32_t reserved;
  uint32_t header_checksum;  // Of the bytes before it.
};
static_assert(sizeof(BlockHeader) == 64);

struct IndexEntry {
  uint64_t offset;
  BlockHeader header;
};

constexpr uint32_t kBlockEvents = 1 << 15;
constexpr uint32_t kMaxRawSize = 8 << 20;
constexpr uint32_t kMaxStoredSize = kMaxRawSize + (1 << 20);
constexpr uint32_t kMaxDictionaryIds = 1 << 22;
constexpr uint32_t kMaxStackIds = 1 << 25;
constexpr size_t kMaxDictionaryBytes = size_t{1} << 28;
constexpr size_t kMaxStringSize = 4096;
constexpr size_t kMaxStackDepth = 8192;
constexpr size_t kMaxInlineDepth = 128;

inline uint32_t checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

inline uint32_t checksum(const BlockHeader& header) {
  return checksum(bytes_of(header).substr(0, offsetof(BlockHeader, header_checksum)));
}

// In an events block, type 0 owns the columns that all events share.
enum SharedColumn : uint8_t { kRuns, kTypes, kTids };
// Column 0 of every other type holds times, and its fields follow.
constexpr size_t kTimeColumn = 0;
// In the types column: the event's tid is not the expected one, and is in the tids column.
constexpr uint8_t kNewTid = 0x80;

}  // namespace latescope::format
