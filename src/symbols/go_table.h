// The function table that every Go program carries, even when stripped: Go 1.18 and later.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace latescope {

class GoTable {
 public:
  GoTable() = default;
  // `bytes` is the .gopclntab section, and must outlive this. `text` is where the code begins.
  GoTable(std::string_view bytes, uint64_t text);

  struct Function {
    std::string_view name;
    bool is_frameless;  // At this address, so the return address is on top of the stack.
  };
  std::optional<Function> find(uint64_t address) const;

 private:
  // 0 past the end.
  template <class Word>
  uint64_t read(uint64_t offset) const;
  bool is_frameless(uint64_t table, uint64_t offset_in_function) const;

  std::string_view bytes_;
  uint64_t count_ = 0;
  uint64_t text_ = 0;
  uint64_t names_ = 0;
  uint64_t values_ = 0;
  uint64_t functions_ = 0;
};

}  // namespace latescope
