#include "symbols/go_table.h"

#include <algorithm>
#include <cstring>
#include <protozero/varint.hpp>
#include <ranges>

namespace latescope {

template <class Word>
uint64_t GoTable::read(uint64_t offset) const {
  Word word = 0;
  if (offset < bytes_.size() && sizeof word <= bytes_.size() - offset) {
    std::memcpy(&word, &bytes_[offset], sizeof word);
  }
  return word;
}

GoTable::GoTable(std::string_view bytes, uint64_t text) : bytes_(bytes) {
  if ((read<uint32_t>(0) | 1) != 0xfffffff1) return;
  const auto header = [&](uint64_t index) { return read<uint64_t>(8 + 8 * index); };
  count_ = std::min<uint64_t>(header(0), bytes.size() / 8);
  // A position-independent program has this filled in only as it is loaded.
  text_ = header(2) != 0 ? header(2) : text;
  names_ = header(3);
  values_ = header(6);
  functions_ = header(7);
}

std::optional<GoTable::Function> GoTable::find(uint64_t address) const {
  // Pairs of a function's start and its record's offset; one more start ends the last function.
  const auto start = [&](uint64_t index) { return read<uint32_t>(functions_ + 8 * index); };
  const uint64_t offset = address - text_;
  if (count_ == 0 || offset < start(0) || offset >= start(count_)) return std::nullopt;
  const uint64_t index =
      *std::ranges::partition_point(std::views::iota(uint64_t{1}, count_ + 1),
                                    [&](uint64_t i) { return start(i) <= offset; }) -
      1;
  const uint64_t record = functions_ + read<uint32_t>(functions_ + 8 * index + 4);
  const std::string_view name =
      bytes_.substr(std::min(names_ + read<uint32_t>(record + 4), bytes_.size()));
  const uint64_t frame_sizes = read<uint32_t>(record + 16);
  return Function{name.substr(0, name.find('\0')),
                  frame_sizes != 0 && is_frameless(values_ + frame_sizes, offset - start(index))};
}

// The table is pairs of a change in the frame's size, and for how many bytes of code that holds.
bool GoTable::is_frameless(uint64_t table, uint64_t offset_in_function) const {
  const char* next = bytes_.data() + std::min(table, bytes_.size());
  const char* end = bytes_.data() + bytes_.size();
  uint64_t size = -1;
  try {
    for (uint64_t reached = 0; reached <= offset_in_function;) {
      const uint64_t change = protozero::decode_varint(&next, end);
      if (change == 0) return false;
      size += protozero::decode_zigzag64(change);
      reached += protozero::decode_varint(&next, end);
    }
  } catch (const protozero::exception&) {
    return false;
  }
  return size == 0;
}

}  // namespace latescope
