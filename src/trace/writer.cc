#include "trace/writer.h"

#include <algorithm>
#include <cstring>
#include <ranges>

namespace latescope {
namespace {

using format::BlockHeader;
using format::BlockType;

constexpr int kEventsLevel = 1;
constexpr int kNamesLevel = 5;
// Columns repeat over short distances or not at all, so a table that stays in cache loses nothing.
constexpr int kHashLog = 9;
// A column this large gets entropy tables of its own; smaller ones would not repay them.
constexpr size_t kLargeColumn = 1024;
constexpr size_t kDictionaryBlockBytes = 1 << 20;
constexpr size_t kIndexBlockEntries = 1 << 14;

BlockHeader header_of(BlockType type, size_t count = 0, uint64_t link = 0) {
  BlockHeader header{};
  header.type = type;
  header.count = count;
  header.link = link;
  return header;
}

std::string encode(const Place& place) {
  std::string entry;
  const auto put = [&](auto... values) {
    (append_varint(entry, static_cast<uint64_t>(values)), ...);
  };
  // The function that holds the rest is the one to keep.
  const auto symbols =
      std::span(place.symbols).last(std::min(place.symbols.size(), format::kMaxInlineDepth));
  put(place.address, place.origin, place.module, place.build_id, symbols.size());
  for (const Place::Symbol& symbol : symbols) put(symbol.function, symbol.file, symbol.line);
  return entry;
}

}  // namespace

TraceWriter::TraceWriter(int fd, const TraceInfo& info, LiveFeed* feed)
    : fd_(fd),
      feed_(feed),
      fed_(feed != nullptr ? feed->types : 0),
      compressor_(ZSTD_createCCtx()) {
  format::FileHeader header{{}, format::kVersion, 0};
  format::kFileMagic.copy(header.magic.data(), header.magic.size());
  write(format::bytes_of(header));
  std::string entries;
  for (const auto& [key, value] : info) {
    append_text(entries, key);
    append_text(entries, value);
  }
  write_block(header_of(BlockType::kInfo, info.size()), {{entries}});
}

uint32_t TraceWriter::append(Pending& pending, std::string_view entry, uint32_t limit) {
  const uint32_t id = pending.first_id + pending.count;
  if (id >= limit || dictionary_bytes_ + entry.size() > format::kMaxDictionaryBytes) {
    dictionary_full_ = true;
    return 0;
  }
  dictionary_bytes_ += entry.size();
  pending.bytes += entry;
  ++pending.count;
  if (pending.bytes.size() >= kDictionaryBlockBytes) write_pending(pending);
  return id;
}

StringId TraceWriter::intern(std::string_view text) {
  text = text.substr(0, format::kMaxStringSize);
  if (text.empty()) return {};
  const absl::string_view key(text.data(), text.size());
  if (const auto known = strings_.find(key); known != strings_.end()) return known->second;
  std::string entry;
  append_text(entry, text);
  const StringId id{append(new_strings_, entry, format::kMaxDictionaryIds)};
  if (id == StringId{}) return id;
  strings_.emplace(key, id);
  if (feed_ != nullptr) feed_->dictionary.strings.emplace_back(text);
  return id;
}

PlaceId TraceWriter::reserve_place() {
  if (place_count_ + 1 < format::kMaxDictionaryIds) return PlaceId{++place_count_};
  dictionary_full_ = true;
  return {};
}

void TraceWriter::append_place(PlaceId id, std::string_view entry) {
  if (id == PlaceId{}) return;
  const int64_t previous = new_places_.count == 0 ? 0 : last_place_;
  std::string numbered;
  append_varint(numbered, protozero::encode_zigzag64(static_cast<int64_t>(id) - previous));
  numbered += entry;
  if (append(new_places_, numbered, format::kMaxDictionaryIds) != 0) {
    last_place_ = static_cast<uint32_t>(id);
  }
}

void TraceWriter::define(PlaceId id, const Place& place) { append_place(id, encode(place)); }

PlaceId TraceWriter::intern(const Place& place) {
  std::string entry = encode(place);
  if (const auto known = places_.find(entry); known != places_.end()) return known->second;
  const PlaceId id = reserve_place();
  append_place(id, entry);
  if (id != PlaceId{}) places_.emplace(std::move(entry), id);
  return id;
}

PlaceId TraceWriter::intern(Origin origin, std::string_view function) {
  return intern(Place{.origin = origin, .symbols = {{intern(function)}}});
}

StackId TraceWriter::intern(std::span<const PlaceId> places) {
  StackId stack{};
  for (const PlaceId place : places | std::views::reverse) {
    const auto [known, is_new] = stacks_.try_emplace({stack, place});
    if (is_new) {
      std::string entry;
      append_varint(entry, stack == StackId{} ? 0 : stacks_.size() - static_cast<size_t>(stack));
      append_varint(entry, static_cast<uint32_t>(place));
      known->second = StackId{append(new_stacks_, entry, format::kMaxStackIds)};
      if (known->second == StackId{}) {
        stacks_.erase(known);
        return {};
      }
    }
    stack = known->second;
  }
  return stack;
}

void TraceWriter::add(const Event& event) {
  [&]<size_t... Index>(std::index_sequence<Index...>) {
    using Adder = void (TraceWriter::*)(const Event&);
    static constexpr std::array<Adder, sizeof...(Index)> kAdders{
        &TraceWriter::add<EventType{Index + 1}>...};
    (this->*kAdders.at(static_cast<size_t>(event.type) - 1))(event);
  }(std::make_index_sequence<kEventTypes - 1>());
}

void TraceWriter::add(const ClockAnchor& anchor) {
  write_block(header_of(BlockType::kAnchors, 1), {{format::bytes_of(anchor)}});
}

void TraceWriter::write_pending(Pending& pending) {
  if (pending.count == 0) return;
  write_block(header_of(pending.type, pending.count, pending.first_id), {{pending.bytes}});
  pending.first_id += std::exchange(pending.count, 0);
  pending.bytes.clear();
}

void TraceWriter::write_events() {
  write_pending(new_strings_);
  write_pending(new_places_);
  write_pending(new_stacks_);
  // Without events the block still says that nothing happened up to complete_ts.
  if (encoder_.count() == 0 && written_complete_ts_ == complete_ts_) return;
  const EventEncoder::Block block = encoder_.take_block();
  BlockHeader header = header_of(BlockType::kEvents, block.count);
  header.first_ts = block.count == 0 ? complete_ts_ : block.first_ts;
  header.last_ts = block.count == 0 ? complete_ts_ : block.last_ts;
  written_complete_ts_ = complete_ts_;
  write_block(header, block.pieces);
  if (status_) events_written_ += block.count;
}

void TraceWriter::write_block(BlockHeader header, std::span<const std::string_view> pieces) {
  for (const std::string_view piece : pieces) header.raw_size += piece.size();
  const size_t room = sizeof header + ZSTD_compressBound(header.raw_size) + 32 * pieces.size();
  if (buffer_.size() < room) buffer_.resize(room);
  ZSTD_outBuffer out{buffer_.data(), room, sizeof header};
  // Events are most of the work, and names most of a trace of samples.
  const bool is_events = header.type == BlockType::kEvents;
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel,
                         is_events ? kEventsLevel : kNamesLevel);
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_hashLog, is_events ? kHashLog : 0);
  ZSTD_CCtx_setPledgedSrcSize(compressor_.get(), header.raw_size);
  for (size_t i = 0; i < pieces.size(); ++i) {
    ZSTD_inBuffer in{pieces[i].data(), pieces[i].size(), 0};
    ZSTD_EndDirective directive = ZSTD_e_end;
    if (i + 1 < pieces.size()) {
      const bool large = std::max(pieces[i].size(), pieces[i + 1].size()) >= kLargeColumn;
      directive = large ? ZSTD_e_flush : ZSTD_e_continue;
    }
    const size_t code = ZSTD_compressStream2(compressor_.get(), &out, &in, directive);
    if (ZSTD_isError(code) != 0 && status_) {
      status_ = fail("cannot compress: {}", ZSTD_getErrorName(code));
    }
  }
  if (out.pos == room && status_) {
    status_ = fail("cannot compress: the block does not fit");
  }

  const std::string_view block(buffer_.data(), out.pos);
  format::kBlockMagic.copy(header.magic.data(), header.magic.size());
  header.stored_size = block.size() - sizeof header;
  header.payload_checksum = format::checksum(block.substr(sizeof header));
  header.complete_ts = written_complete_ts_;
  header.header_checksum = format::checksum(header);
  std::memcpy(buffer_.data(), &header, sizeof header);
  index_.push_back({offset_, header});
  write(block);
}

void TraceWriter::write(std::string_view bytes) {
  if (status_) status_ = write_all(fd_, bytes);
  if (status_) offset_ += bytes.size();
}

void TraceWriter::mark_complete(Nanos ts) {
  complete_ts_ = ts;
  if (feed_ != nullptr && status_) status_ = feed_->deliver(ts);
}

Result<> TraceWriter::flush() {
  write_events();
  return status_;
}

Result<> TraceWriter::finish() {
  write_events();
  const uint64_t index_offset = offset_;
  const std::vector<format::IndexEntry> index = std::exchange(index_, {});
  for (size_t first = 0; first < index.size(); first += kIndexBlockEntries) {
    const size_t count = std::min(kIndexBlockEntries, index.size() - first);
    const std::string_view entries(reinterpret_cast<const char*>(&index[first]),
                                   count * sizeof(format::IndexEntry));
    write_block(header_of(BlockType::kIndex, count), {{entries}});
  }
  write_block(header_of(BlockType::kEnd, 0, index_offset), {});
  return status_;
}

}  // namespace latescope
