// The source lines and inlined calls at an address, from a binary's DWARF.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <elfutils/libdw.h>

#include <string>
#include <vector>

namespace latescope {

struct SourceFrame {
  std::string function;
  std::string file = {};
  uint32_t line = 0;
};

// libdw's own lookups search a whole unit for each address, and need a table that clang omits.
class SourceIndex {
 public:
  explicit SourceIndex(Dwarf* dwarf);

  // Each but the last was inlined into the next. Empty if the address is in no unit.
  std::vector<SourceFrame> find(uint64_t address);

 private:
  struct Range {
    uint64_t start;
    uint64_t end;
    Dwarf_Die die;
  };
  using Ranges = std::vector<Range>;

  static void add_ranges(Ranges& ranges, Dwarf_Die die);
  static void add_functions(Ranges& ranges, Dwarf_Die parent, int depth);
  static Range* search(Ranges& ranges, uint64_t address);

  Ranges units_;
  absl::flat_hash_map<const void*, Ranges> functions_;  // By unit, as each is first needed.
};

}  // namespace latescope
