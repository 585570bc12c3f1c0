#include "symbols/kernel_symbols.h"

#include <algorithm>
#include <charconv>

namespace latescope {
namespace {

// Code loaded after we read the table must not take the name of a distant neighbour.
constexpr uint64_t kLargestFunction = 128 << 10;

}  // namespace

KernelSymbols::KernelSymbols(std::string kallsyms) : text_(std::move(kallsyms)) {
  // Each line is "address type name", and for a module a tab and its name.
  for (std::string_view rest = text_; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    uint64_t address = 0;
    const char* after = std::from_chars(line.data(), line.data() + line.size(), address, 16).ptr;
    std::string_view name = line.substr(after - line.data());
    if (address == 0 || name.size() < 4 ||
        std::string_view("tTwW").find(name[1]) == std::string_view::npos) {
      continue;
    }
    name = name.substr(3);
    name = name.substr(0, std::find_if(name.begin(), name.end(), [](char c) {
                            return c == '.' || c == '\t';
                          }) - name.begin());
    symbols_.push_back({address, static_cast<uint32_t>(name.data() - text_.data()),
                        static_cast<uint32_t>(name.size())});
  }
  std::stable_sort(symbols_.begin(), symbols_.end(),
                   [](const Symbol& a, const Symbol& b) { return a.address < b.address; });
}

std::string_view KernelSymbols::find(uint64_t address) const {
  const auto later =
      std::partition_point(symbols_.begin(), symbols_.end(),
                           [&](const Symbol& symbol) { return symbol.address <= address; });
  if (later == symbols_.begin() || address - later[-1].address > kLargestFunction) return {};
  return std::string_view(text_).substr(later[-1].offset, later[-1].size);
}

}  // namespace latescope
