// Finds the blocks of a trace file, by its index or by scanning, and reads them with their checks.
#pragma once

#include <zstd.h>

#include <string>
#include <vector>

#include "base/fd.h"
#include "trace/format.h"

namespace latescope {

class BlockFile {
 public:
  // Bytes between blocks that belong to none.
  struct Hole {
    uint64_t offset;
    uint64_t size;
    size_t next_block;
  };

  static Result<BlockFile> open(Fd fd, const std::string& name);

  // In file order, without the index and the end.
  const std::vector<format::IndexEntry>& blocks() const { return blocks_; }
  const std::vector<Hole>& holes() const { return holes_; }
  // Whether the writer got to finish.
  bool has_end() const { return has_end_; }

  // The block's bytes, uncompressed; false if it cannot be read or fails a check.
  bool read(const format::IndexEntry& block, std::string& raw) const;

 private:
  bool read_header(uint64_t offset, format::BlockHeader& header) const;
  bool read_index();
  uint64_t find_block(uint64_t from) const;
  void scan();

  Fd fd_;
  uint64_t size_ = 0;
  bool has_end_ = false;
  std::vector<format::IndexEntry> blocks_;
  std::vector<Hole> holes_;
  Handle<ZSTD_DCtx, ZSTD_freeDCtx> decompressor_{ZSTD_createDCtx()};
};

}  // namespace latescope
