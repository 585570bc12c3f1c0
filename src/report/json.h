// JSON output that is valid UTF-8 whatever bytes a name holds.
#pragma once

#include <fmt/compile.h>

#include <functional>
#include <nlohmann/json.hpp>
#include <string>

#include "base/result.h"

namespace latescope {

using Json = nlohmann::ordered_json;
// Takes a report in pieces.
using Write = std::function<Result<>(std::string_view)>;

constexpr int kJsonSchema = 1;

inline std::string dump(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

inline Json unless_empty(std::string_view text) { return text.empty() ? Json() : Json(text); }

// A document that ends in a list too long to build first. Its items are written one a line.
class JsonList {
 public:
  JsonList(const Json& head, std::string_view key, Write write) : write_(std::move(write)) {
    const std::string text = dump(head, 2);
    buffer_ = fmt::format("{},\n  \"{}\": [", text.substr(0, text.rfind('\n')), key);
  }

  // Begins an item.
  void next(std::string_view json) {
    if (buffer_.size() >= kPieceBytes) flush();
    add(std::exchange(is_first_, false) ? "\n    " : ",\n    ");
    add(json);
  }
  void add(std::string_view json) { buffer_ += json; }
  // A short format, of numbers and booleans.
  template <class Format, class... Numbers>
  void add_numbers(const Format& format, Numbers... numbers) {
    std::array<char, 128 + 24 * sizeof...(numbers)> text;
    add({text.data(), fmt::format_to(text.data(), format, numbers...)});
  }
  void add_text(std::string_view text) {
    add("\"");
    add_inside_text(text);
    add("\"");
  }
  void add_inside_text(std::string_view text) {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    if (std::ranges::all_of(text, is_plain)) return add(text);
    const std::string quoted = dump(text);
    add({quoted.begin() + 1, quoted.end() - 1});
  }

  Result<> finish() {
    add("\n  ]\n}\n");
    flush();
    return status_;
  }

 private:
  static constexpr size_t kPieceBytes = 1 << 16;

  void flush() {
    if (status_) status_ = write_(buffer_);
    buffer_.clear();
  }

  Write write_;
  std::string buffer_;
  bool is_first_ = true;
  Result<> status_;
};

}  // namespace latescope
