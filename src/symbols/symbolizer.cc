#include "symbols/symbolizer.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "base/text.h"
#include "symbols/names.h"

namespace latescope {
namespace {

// The path serves only to find debug files beside it: the file there may be another by now.
int give_elf(Dwfl_Module* /*module*/, void** binary, const char* path, Dwarf_Addr /*base*/,
             char** file_name, Elf** elf) {
  *elf = static_cast<const Binary*>(*binary)->open_elf();
  if (*elf != nullptr) *file_name = strdup(path);
  return -1;
}

// It takes a debug file only if the build id matches, or without one the checksum.
constexpr Dwfl_Callbacks kCallbacks{give_elf, dwfl_standard_find_debuginfo,
                                    dwfl_offline_section_address, nullptr};

}  // namespace

Symbolizer::Symbolizer(const Binary& binary) : binary_(binary), session_(dwfl_begin(&kCallbacks)) {
  Dwfl_Module* module =
      dwfl_report_module(session_.get(), binary.reachable_path().c_str(), 0, 1ULL << 47);
  dwfl_report_end(session_.get(), nullptr, nullptr);
  void** own = nullptr;
  if (dwfl_module_info(module, &own, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) ==
      nullptr)
    return;
  *own = const_cast<Binary*>(&binary);
  Dwarf_Addr bias = 0;
  if (dwfl_module_getelf(module, &bias) == nullptr) return;
  read_symbols(module, bias);
  if (Dwarf_Addr debug_bias = 0; Dwarf* dwarf = dwfl_module_getdwarf(module, &debug_bias)) {
    source_.emplace(dwarf);
    source_bias_ = bias - debug_bias;
  }
}

void Symbolizer::read_symbols(Dwfl_Module* module, uint64_t bias) {
  for (int i = 0, count = dwfl_module_getsymtab(module); i < count; ++i) {
    GElf_Sym symbol;
    GElf_Addr address = 0;
    const char* name =
        dwfl_module_getsym_info(module, i, &symbol, &address, nullptr, nullptr, nullptr);
    if (name == nullptr || symbol.st_shndx == SHN_UNDEF) continue;
    const int type = GELF_ST_TYPE(symbol.st_info);
    if (type == STT_FUNC || type == STT_GNU_IFUNC) {
      symbols_.push_back({address - bias, symbol.st_size, name, GELF_ST_BIND(symbol.st_info)});
    }
  }
  // Of a function's aliases, the one that callers would write: read, not __GI___libc_read.
  const auto rank = [](const Symbol& symbol) {
    return std::tuple(symbol.binding == STB_LOCAL, std::strspn(symbol.name, "_"),
                      std::strcspn(symbol.name, "@"), std::string_view(symbol.name));
  };
  std::ranges::sort(symbols_, [&](const Symbol& a, const Symbol& b) {
    return a.address != b.address ? a.address < b.address : rank(a) < rank(b);
  });
  symbols_.erase(std::ranges::unique(symbols_, {}, &Symbol::address).begin(), symbols_.end());
}

std::string Symbolizer::function_at(uint64_t address) const {
  if (const auto function = binary_.go().find(address)) return std::string(function->name);
  if (binary_.is_in_plt(address)) return "[plt]";
  const auto later = std::ranges::upper_bound(symbols_, address, {}, &Symbol::address);
  if (later == symbols_.begin()) return "";
  const Symbol& symbol = later[-1];
  // In a stripped file, most code lies past the end of the symbol before it.
  const bool holds = symbol.size != 0 ? address - symbol.address < symbol.size
                                      : binary_.function_start(address) <= symbol.address;
  return holds ? plain_name(symbol.name) : "";
}

std::vector<SourceFrame> Symbolizer::find(uint64_t address, bool has_unwind_row) {
  std::vector<SourceFrame> frames;
  if (source_) frames = source_->find(address + source_bias_);
  if (frames.empty()) frames.emplace_back();
  std::string& outermost = frames.back().function;
  if (std::string name = function_at(address); !name.empty()) outermost = std::move(name);
  if (outermost.empty()) {
    const uint64_t start = has_unwind_row ? binary_.function_start(address) : 0;
    outermost = start != 0 ? fmt::format("{}+{:#x}", file_name_of(binary_.path()), start)
                           : unknown_function_in(binary_.path());
  }
  return frames;
}

}  // namespace latescope
