// Numbers, lists and untrusted names as text for people, and numbers from it.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace latescope {

// Safe for a terminal: control characters and bytes that are not UTF-8 become \xNN.
std::string printable(std::string_view text);
// "1,234,567".
std::string format_count(uint64_t count);
// "1 event", "2,000 events".
std::string count_of(uint64_t count, std::string_view noun);
// "12.3 MB".
std::string format_bytes(uint64_t bytes);
// "sh, grep and awk".
std::string format_list(const std::vector<std::string>& items);

inline std::string_view file_name_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// Whether it is that folder, or below it. The folder may end in '/', and the top may be empty.
inline bool is_within(std::string_view path, std::string_view folder) {
  if (folder.ends_with('/')) folder.remove_suffix(1);
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

// Nothing unless all of the text is one, in decimal.
template <class Integer = uint64_t>
std::optional<Integer> whole_number(std::string_view text) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value)
                                                                  : std::nullopt;
}
// A whole number above 0.
Result<uint64_t> parse_count(std::string_view text);
// Bytes, above 0: "4096", "512K", "16M".
Result<uint64_t> parse_size(std::string_view text);

inline bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), text) != choices.end();
}

inline bool starts_with_one_of(std::string_view text,
                               std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return text.starts_with(start); });
}

}  // namespace latescope
