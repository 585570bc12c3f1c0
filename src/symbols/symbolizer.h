// Names the addresses of one binary, with its separate debug file if there is one.
#pragma once

#include <elfutils/libdwfl.h>

#include <memory>
#include <optional>

#include "symbols/binary.h"
#include "symbols/source_index.h"

namespace latescope {

class Symbolizer {
 public:
  // This can take long: it may fetch the debug file from the servers in DEBUGINFOD_URLS.
  // `binary` must outlive it.
  explicit Symbolizer(const Binary& binary);

  // Never empty. Each but the last was inlined into the next. A function with no symbol is named
  // by where it starts, as in "libz.so.1+0x4a10", which is known if it `has_unwind_row`.
  std::vector<SourceFrame> find(uint64_t address, bool has_unwind_row);

 private:
  struct Symbol {
    uint64_t address;
    uint64_t size;
    const char* name;
    int binding;
  };

  void read_symbols(Dwfl_Module* module, uint64_t bias);
  std::string function_at(uint64_t address) const;

  const Binary& binary_;
  Handle<Dwfl, dwfl_end> session_;
  std::vector<Symbol> symbols_;
  std::optional<SourceIndex> source_;
  uint64_t source_bias_ = 0;
};

}  // namespace latescope
