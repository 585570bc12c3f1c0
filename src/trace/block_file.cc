#include "trace/block_file.h"

#include <sys/stat.h>

#include <cstring>

namespace latescope {
namespace {

using format::BlockHeader;
using format::BlockType;
using format::IndexEntry;

bool is_sound(const BlockHeader& header) {
  const auto is_time = [](Nanos ts) { return ts >= 0 && ts < kForever; };
  return format::bytes_of(header.magic) == format::kBlockMagic &&
         header.header_checksum == format::checksum(header) &&
         header.stored_size <= format::kMaxStoredSize && header.raw_size <= format::kMaxRawSize &&
         is_time(header.first_ts) && is_time(header.last_ts) && is_time(header.complete_ts) &&
         header.first_ts <= header.last_ts;
}

uint64_t end_of(const IndexEntry& block) {
  return block.offset + sizeof(BlockHeader) + block.header.stored_size;
}

Result<> check_file_header(std::string_view bytes, const std::string& name) {
  if (bytes.empty()) return fail("{} is empty", name);
  if (!bytes.starts_with(format::kFileMagic.substr(0, bytes.size()))) {
    if (bytes.substr(0, 8).find("LATE") != std::string_view::npos) {
      return fail("{} was changed by a copy in text mode; copy it again as binary", name);
    }
    return fail("{} is not a Latescope trace", name);
  }
  format::FileHeader header{};
  if (bytes.size() < sizeof header) return fail("{} is cut short before its first block", name);
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.version > format::kVersion) {
    return fail(
        "{} has format version {}, and this Latescope reads up to {}: open it with a newer one",
        name, header.version, format::kVersion);
  }
  return {};
}

}  // namespace

Result<BlockFile> BlockFile::open(Fd fd, const std::string& name) {
  struct stat status {};
  if (fstat(fd.get(), &status) != 0) return fail_errno("cannot read {}", name);
  if (!S_ISREG(status.st_mode)) {
    return fail("{} is {}; a trace must be a regular file", name,
                S_ISDIR(status.st_mode) ? "a directory" : "a pipe or a device");
  }
  LS_LET(header, read_at(fd.get(), 0, sizeof(format::FileHeader)));
  LS_TRY(check_file_header(header, name));
  BlockFile file;
  file.fd_ = std::move(fd);
  file.size_ = status.st_size;
  if (!file.read_index()) file.scan();
  return file;
}

bool BlockFile::read_header(uint64_t offset, BlockHeader& header) const {
  const std::string bytes = read_at(fd_.get(), offset, sizeof header).value_or("");
  if (bytes.size() != sizeof header) return false;
  std::memcpy(&header, bytes.data(), sizeof header);
  return is_sound(header);
}

bool BlockFile::read(const IndexEntry& block, std::string& raw) const {
  const BlockHeader& header = block.header;
  const auto stored = read_at(fd_.get(), block.offset + sizeof header, header.stored_size);
  if (!stored || format::checksum(*stored) != header.payload_checksum) return false;
  raw.resize(header.raw_size);
  return ZSTD_decompressDCtx(decompressor_.get(), raw.data(), raw.size(), stored->data(),
                             stored->size()) == raw.size();
}

// The entries must tile the file, which also bounds how many a hostile index can list.
bool BlockFile::read_index() {
  BlockHeader end{};
  if (size_ < sizeof end || !read_header(size_ - sizeof end, end) || end.type != BlockType::kEnd) {
    return false;
  }
  std::vector<IndexEntry> blocks;
  uint64_t expected = sizeof(format::FileHeader);
  std::string raw;
  for (IndexEntry index{end.link, {}}; index.offset < size_ - sizeof end;
       index.offset = end_of(index)) {
    if (!read_header(index.offset, index.header) || index.header.type != BlockType::kIndex ||
        !read(index, raw) || raw.empty() || raw.size() % sizeof(IndexEntry) != 0) {
      return false;
    }
    for (size_t at = 0; at < raw.size(); at += sizeof(IndexEntry)) {
      IndexEntry& block = blocks.emplace_back();
      std::memcpy(&block, &raw[at], sizeof block);
      if (block.offset != expected || !is_sound(block.header)) return false;
      expected = end_of(block);
      if (expected > end.link) return false;
    }
  }
  if (expected != end.link) return false;
  blocks_ = std::move(blocks);
  has_end_ = true;
  return true;
}

// The offset of the first sound header at or after `from`; the file's size if there is none.
uint64_t BlockFile::find_block(uint64_t from) const {
  constexpr size_t kStep = 1 << 14;
  BlockHeader header{};
  for (; from < size_; from += kStep) {
    const std::string bytes = read_at(fd_.get(), from, kStep + sizeof header).value_or("");
    for (size_t at = bytes.find(format::kBlockMagic);
         at < kStep && at + sizeof header <= bytes.size();
         at = bytes.find(format::kBlockMagic, at + 1)) {
      std::memcpy(&header, &bytes[at], sizeof header);
      if (is_sound(header)) return from + at;
    }
  }
  return size_;
}

void BlockFile::scan() {
  uint64_t last_header = 0;
  for (IndexEntry block{sizeof(format::FileHeader), {}}; block.offset < size_;) {
    if (read_header(block.offset, block.header) && end_of(block) <= size_) {
      has_end_ = block.header.type == BlockType::kEnd;
      if (has_end_) return;
      if (block.header.type != BlockType::kIndex) blocks_.push_back(block);
      last_header = block.offset;
      block.offset = end_of(block);
      continue;
    }
    // If the last block has lost bytes, the next one starts inside it.
    uint64_t next = find_block(last_header + 1);
    if (next == block.offset) next = find_block(next + 1);
    if (next == size_) return;
    if (next > block.offset) holes_.push_back({block.offset, next - block.offset, blocks_.size()});
    last_header = block.offset = next;
  }
}

}  // namespace latescope
