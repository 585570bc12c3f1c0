#include "symbols/source_index.h"

#include <dwarf.h>

#include <algorithm>

#include "symbols/names.h"

namespace latescope {
namespace {

constexpr int kDeepestScope = 200;

const char* text_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

uint64_t number_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &value);
  return value;
}

std::string name_of(Dwarf_Die& function) {
  // In C, a linkage name is an alias that nobody wrote, such as libc's __GI_read.
  const char* symbol = text_of(function, DW_AT_linkage_name);
  if (symbol != nullptr && symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R')) {
    return plain_name(symbol);
  }
  const char* name = text_of(function, DW_AT_name);
  return name != nullptr ? name : "";
}

// Moves to the block or inlined call in `scope` that holds the address.
bool descend(Dwarf_Die& scope, uint64_t address) {
  Dwarf_Die child;
  for (int end = dwarf_child(&scope, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
        dwarf_haspc(&child, address) > 0) {
      scope = child;
      return true;
    }
  }
  return false;
}

void set_call_site(SourceFrame& caller, Dwarf_Die& call) {
  Dwarf_Die unit;
  Dwarf_Files* files = nullptr;
  if (dwarf_getsrcfiles(dwarf_diecu(&call, &unit, nullptr, nullptr), &files, nullptr) != 0) return;
  if (const char* file = dwarf_filesrc(files, number_of(call, DW_AT_call_file), nullptr, nullptr)) {
    caller.file = file;
    caller.line = number_of(call, DW_AT_call_line);
  }
}

}  // namespace

SourceIndex::SourceIndex(Dwarf* dwarf) {
  Dwarf_Die unit;
  for (Dwarf_CU* next = nullptr;
       dwarf_get_units(dwarf, next, &next, nullptr, nullptr, &unit, nullptr) == 0;) {
    add_ranges(units_, unit);
  }
  std::ranges::sort(units_, {}, &Range::start);
}

void SourceIndex::add_ranges(Ranges& ranges, Dwarf_Die die) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
    // The linker moves code that it discards to address 0 or 1.
    if (start > 1 && start < end) ranges.push_back({start, end, die});
  }
}

void SourceIndex::add_functions(Ranges& ranges, Dwarf_Die parent, int depth) {
  Dwarf_Die child;
  if (depth == kDeepestScope) return;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) add_ranges(ranges, child);
    if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_lexical_block ||
        tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_module) {
      add_functions(ranges, child, depth + 1);
    }
  }
}

SourceIndex::Range* SourceIndex::search(Ranges& ranges, uint64_t address) {
  const auto later = std::ranges::upper_bound(ranges, address, {}, &Range::start);
  return later != ranges.begin() && address < later[-1].end ? &later[-1] : nullptr;
}

std::vector<SourceFrame> SourceIndex::find(uint64_t address) {
  Range* unit = search(units_, address);
  if (unit == nullptr) return {};
  const auto [functions, is_new] = functions_.try_emplace(unit->die.addr);
  if (is_new) {
    // With -gsplit-dwarf, the functions are in a file of their own.
    Dwarf_Die split{};
    dwarf_cu_info(unit->die.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
    add_functions(functions->second, split.addr != nullptr ? split : unit->die, 0);
    std::ranges::sort(functions->second, {}, &Range::start);
  }

  std::vector<SourceFrame> frames(1);
  if (const Range* function = search(functions->second, address)) {
    Dwarf_Die scope = function->die;
    frames.back().function = name_of(scope);
    for (int depth = 0; depth < kDeepestScope && descend(scope, address); ++depth) {
      if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine) continue;
      set_call_site(frames.back(), scope);
      frames.push_back({name_of(scope)});
    }
  }
  Dwarf_Line* line = dwarf_getsrc_die(&unit->die, address);
  const char* file = dwarf_linesrc(line, nullptr, nullptr);
  if (int number = 0; file != nullptr && dwarf_lineno(line, &number) == 0) {
    frames.back().file = file;
    frames.back().line = number;
  }
  std::ranges::reverse(frames);
  return frames;
}

}  // namespace latescope
