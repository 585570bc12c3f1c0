// A libFuzzer target for the readers and all that runs on what they read. See scripts/fuzz.
// Checksums would stop every mutation at the door, so each input is also tried behind them.
#include <zstd.h>

#include <cstring>

#include "import/import.h"
#include "import/trace_dat.h"
#include "support/story.h"

namespace latescope::testing {
namespace {

void read_file_of(std::string_view bytes) {
  // libtracecmd is not ours to fuzz.
  if (bytes.starts_with(kTraceDatMagic)) return;
  if (const auto source = open_source_file(memory_file(bytes), "input"))
    analyse_everything(source->trace);
}

// The input's first bytes choose a block's type and count, and the rest is its content.
void read_block_of(std::string_view bytes) {
  if (bytes.size() < 3) return;
  format::BlockHeader header{.type = static_cast<format::BlockType>(bytes[0] & 15),
                             .count = static_cast<uint8_t>(bytes[1]),
                             .last_ts = kForever - 1,
                             .link = static_cast<uint8_t>(bytes[2])};
  bytes.remove_prefix(3);
  std::string stored(ZSTD_compressBound(bytes.size()), '\0');
  stored.resize(ZSTD_compress(stored.data(), stored.size(), bytes.data(), bytes.size(), 1));
  format::kBlockMagic.copy(header.magic.data(), header.magic.size());
  header.stored_size = stored.size();
  header.raw_size = bytes.size();
  header.payload_checksum = format::checksum(stored);
  header.header_checksum = format::checksum(header);
  format::FileHeader head{{}, format::kVersion, 0};
  format::kFileMagic.copy(head.magic.data(), head.magic.size());
  read_file_of(fmt::format("{}{}{}", format::bytes_of(head), format::bytes_of(header), stored));
}

// Every few bytes are an event. Small values make events refer to each other; large ones overflow.
void read_events_of(std::string_view bytes) {
  constexpr size_t kEventBytes = 4 + kMaxFields;
  const auto widen = [](uint8_t byte) -> uint64_t {
    return byte < 128 ? byte % 16 : (uint64_t{1} << (byte % 64)) - (byte / 64 % 2);
  };
  Story story;
  for (const char* name : {"futex", "read", "NET_RX", "clone", "kill", "fsync", "\x1b"}) {
    story.text(name);
  }
  for (; bytes.size() >= kEventBytes; bytes.remove_prefix(kEventBytes)) {
    std::array<uint8_t, kEventBytes> raw{};
    std::memcpy(raw.data(), bytes.data(), raw.size());
    story.pass(static_cast<Nanos>(widen(raw[0]) % (kForever >> 16)));
    Event event{story.time(), raw[1] % 8U, static_cast<uint16_t>(widen(raw[2])),
                static_cast<EventType>(1 + raw[3] % (kEventTypes - 1))};
    for (size_t i = 0; i < kMaxFields; ++i) event.fields[i] = widen(raw[4 + i]);
    story.writer().add(event);
  }
  read_file_of(story.bytes());
}

}  // namespace
}  // namespace latescope::testing

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  latescope::testing::read_file_of(bytes);
  latescope::testing::read_block_of(bytes);
  latescope::testing::read_events_of(bytes);
  return 0;
}
