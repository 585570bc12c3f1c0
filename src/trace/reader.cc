#include "trace/reader.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "trace/varint.h"

namespace latescope {

using format::BlockType;

namespace {

template <class Table>
auto& entry_of(Table& table, uint64_t id, uint64_t limit = format::kMaxDictionaryIds) {
  if (id == 0 || id >= limit) throw protozero::invalid_length_exception();
  if (table.size() <= id) table.resize(id + 1);
  return table[id];
}

Place read_place(ByteReader& bytes) {
  const auto string = [&] { return static_cast<StringId>(bytes.varint()); };
  Place place;
  place.address = bytes.varint();
  place.origin =
      static_cast<Origin>(std::min(bytes.varint(), static_cast<uint64_t>(Origin::kNote)));
  place.module = string();
  place.build_id = string();
  const uint64_t count = bytes.varint();
  if (count > format::kMaxInlineDepth) throw protozero::invalid_length_exception();
  place.symbols.resize(count);
  for (Place::Symbol& symbol : place.symbols) {
    symbol = {string(), string(), static_cast<uint32_t>(bytes.varint())};
  }
  return place;
}

}  // namespace

Result<TraceReader> TraceReader::open(Fd fd, const std::string& name) {
  LS_LET(file, BlockFile::open(std::move(fd), name));
  if (file.blocks().empty()) return fail("{} is cut short or damaged: it has no whole block", name);
  TraceReader reader(std::move(file));
  reader.name_ = name;
  LS_TRY(reader.load_tables());

  for (const format::IndexEntry& block : reader.file_.blocks()) {
    if (block.header.type != BlockType::kEvents) continue;
    reader.event_blocks_.push_back(&block);
    reader.end_ = std::max({reader.end_, block.header.last_ts, block.header.complete_ts});
  }
  std::stable_sort(reader.event_blocks_.begin(), reader.event_blocks_.end(),
                   [](auto* a, auto* b) { return a->header.first_ts < b->header.first_ts; });
  if (!reader.event_blocks_.empty()) reader.start_ = reader.event_blocks_.front()->header.first_ts;
  reader.note_missing_parts();
  return reader;
}

Result<> TraceReader::load_tables() {
  size_t total = 0;
  std::string raw;
  for (const format::IndexEntry& block : file_.blocks()) {
    const BlockType type = block.header.type;
    if (type != BlockType::kInfo && type != BlockType::kStrings && type != BlockType::kStacks &&
        type != BlockType::kPlaces && type != BlockType::kAnchors) {
      continue;
    }
    total += block.header.raw_size;
    if (total > format::kMaxDictionaryBytes + format::kMaxRawSize) {
      return fail("{} has more than the limit of {} MiB of names and stacks", name_,
                  format::kMaxDictionaryBytes >> 20);
    }
    try {
      if (file_.read(block, raw)) {
        load_table(block.header, raw);
        continue;
      }
    } catch (const protozero::exception&) {  // Reported below.
    }
    warnings_.push_back(
        fmt::format("the block at byte {} is damaged, so some names, stacks or dates are missing",
                    block.offset));
  }
  std::sort(anchors_.begin(), anchors_.end(),
            [](const auto& a, const auto& b) { return a.monotonic < b.monotonic; });
  return {};
}

void TraceReader::load_table(const format::BlockHeader& header, std::string_view raw) {
  ByteReader bytes(raw);
  uint64_t place = 0;
  for (uint32_t i = 0; i < header.count; ++i) {
    const uint64_t id = header.link + i;
    if (header.type == BlockType::kInfo) {
      const std::string key(bytes.text());
      info_[key] = bytes.text();
    } else if (header.type == BlockType::kStrings) {
      entry_of(dictionary_.strings, id) = bytes.text().substr(0, format::kMaxStringSize);
    } else if (header.type == BlockType::kPlaces) {
      place += protozero::decode_zigzag64(bytes.varint());
      entry_of(dictionary_.places, place) = read_place(bytes);
    } else if (header.type == BlockType::kStacks) {
      const uint64_t back = bytes.varint();
      if (back > id) throw protozero::invalid_length_exception();
      entry_of(dictionary_.stacks, id, format::kMaxStackIds) = {
          static_cast<StackId>(back == 0 ? 0 : id - back), static_cast<PlaceId>(bytes.varint())};
    } else {
      ClockAnchor anchor{};
      std::memcpy(&anchor, bytes.bytes(sizeof anchor).data(), sizeof anchor);
      anchors_.push_back({std::clamp<Nanos>(anchor.monotonic, 0, kForever),
                          std::clamp<Nanos>(anchor.wall, 0, 2 * kForever)});
    }
  }
}

void TraceReader::note_missing_parts() {
  const auto& blocks = file_.blocks();
  // What is missing came after the last promise of completeness, and before the next block's end.
  const auto lose = [&](size_t next_block, Nanos until) {
    const Nanos from =
        std::max(start_, next_block == 0 ? 0 : blocks[next_block - 1].header.complete_ts);
    if (from >= until) return;
    losses_.push_back(Event::of(from, kNoCpu, 0,
                                ev::Loss{0, static_cast<uint64_t>(until - from),
                                         static_cast<uint64_t>(LossKind::kDamage)}));
  };
  size_t after = 0;
  for (const BlockFile::Hole& hole : file_.holes()) {
    warnings_.push_back(fmt::format("{} bytes from byte {} are damaged; the rest was read",
                                    hole.size, hole.offset));
    after = std::max(after, hole.next_block);
    while (after < blocks.size() && blocks[after].header.type != BlockType::kEvents) ++after;
    lose(hole.next_block, after < blocks.size() ? std::max(blocks[after].header.last_ts,
                                                           blocks[after].header.complete_ts)
                                                : end_);
  }
  if (!file_.has_end()) {
    warnings_.push_back(fmt::format(
        "the file is cut short (still being written, or the recorder was killed or ran out of "
        "space); its first {} were read",
        format_duration(end_ - start_)));
    lose(blocks.size(), end_);
  }
  std::stable_sort(losses_.begin(), losses_.end(),
                   [](const Event& a, const Event& b) { return a.ts < b.ts; });
}

Nanos TraceReader::sample_period() const {
  return whole_number<uint32_t>(info("sample_period_ns")).value_or(0);
}

Nanos TraceReader::wall_time(Nanos ts) const {
  if (anchors_.empty()) return 0;
  const auto later =
      std::partition_point(anchors_.begin() + 1, anchors_.end(),
                           [&](const auto& anchor) { return anchor.monotonic <= ts; });
  return ts - later[-1].monotonic + later[-1].wall;
}

Nanos TraceReader::instant(Nanos wall) const {
  ClockAnchor best = anchors_.empty() ? ClockAnchor{} : anchors_.front();
  for (const ClockAnchor& anchor : anchors_) {
    if (anchor.wall <= wall) best = anchor;
  }
  return std::clamp<Nanos>(wall, 0, 2 * kForever) - best.wall + best.monotonic;
}

}  // namespace latescope
