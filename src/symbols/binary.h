// An executable or library as it was mapped, and the rules for unwinding its code.
#pragma once

#include <absl/container/node_hash_map.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "symbols/go_table.h"

namespace latescope {

// How to get the caller's registers at one address: a row of the file's unwind table.
struct UnwindRow {
  using Expression = std::vector<Dwarf_Op>;

  Expression frame_address;                               // Empty if the table has no row here.
  std::vector<std::pair<uint8_t, Expression>> registers;  // Those that differ in the caller.
  bool is_frameless = false;  // With no row: the return address is known to be on top of the stack.
  bool is_outermost = false;
  bool is_signal_frame = false;
};

class Binary {
 public:
  // Without a descriptor, the file could not be had, and only its path is known. Nothing is read
  // until an address is asked for.
  Binary(std::string path, Fd fd, std::string root = {});

  // As its process sees it, and as we do.
  const std::string& path() const { return path_; }
  std::string reachable_path() const { return root_ + path_; }
  // Whether the file has been written to since it was opened.
  bool has_changed() const;
  // A reader of the file for another thread; null if it is no longer what was mapped.
  Elf* open_elf() const;

  // The address that the file's own tables give to this offset. The rest is valid only after it.
  std::optional<uint64_t> address_of(uint64_t file_offset);
  const UnwindRow& row_at(uint64_t address);

  // These do not change, so any thread may use them.
  const std::string& build_id() const { return build_id_; }
  const GoTable& go() const { return go_; }
  bool is_in_plt(uint64_t address) const;
  // Where the last entry of the unwind table at or before this address begins; 0 if not known.
  uint64_t function_start(uint64_t address) const;

 private:
  struct Range {
    uint64_t address;
    uint64_t size;
    uint64_t offset = 0;
  };

  void load();
  bool is_frameless(uint64_t address) const;
  void load_section(std::string_view name, Elf_Scn* section, const GElf_Shdr& header);

  std::string path_;
  std::string root_;
  Fd fd_;
  Fd copy_;  // Of a small file, which a build may write over as soon as its process has ended.
  struct stat status_ {};
  bool loaded_ = false;
  Handle<Elf, elf_end> elf_;
  Handle<Dwarf_CFI, dwarf_cfi_end> table_;
  std::string build_id_;
  std::vector<Range> code_;
  std::vector<Range> plts_;
  std::vector<uint64_t> function_starts_;
  std::vector<uint64_t> entries_;  // Of the start-up code that has no unwind table.
  uint64_t text_ = 0;
  GoTable go_;
  absl::node_hash_map<uint64_t, UnwindRow> rows_;
};

}  // namespace latescope
