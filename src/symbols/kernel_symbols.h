// The kernel's function names by address, from the text of /proc/kallsyms.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace latescope {

class KernelSymbols {
 public:
  explicit KernelSymbols(std::string kallsyms = {});

  // True also when the kernel hides addresses from this user.
  bool empty() const { return symbols_.empty(); }
  // Without a compiler's suffix such as ".isra.0" or ".cold"; empty if no function is there.
  std::string_view find(uint64_t address) const;

 private:
  struct Symbol {
    uint64_t address;
    uint32_t offset;
    uint32_t size;
  };

  std::string text_;
  std::vector<Symbol> symbols_;
};

}  // namespace latescope
