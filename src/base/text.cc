#include "base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>
#include <unictype.h>
#include <unistr.h>

namespace latescope {

std::string printable(std::string_view text) {
  std::string out;
  while (true) {
    const size_t plain = std::ranges::find_if_not(text, absl::ascii_isprint) - text.begin();
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    ucs4_t character = 0;
    const int size =
        u8_mbtoucr(&character, reinterpret_cast<const uint8_t*>(text.data()), text.size());
    // A direction control would reorder the rest of the line.
    if (size > 0 && !uc_is_cntrl(character) && !uc_is_property_bidi_control(character)) {
      out += text.substr(0, size);
      text.remove_prefix(size);
    } else {
      out += fmt::format("\\x{:02x}", static_cast<uint8_t>(text.front()));
      text.remove_prefix(1);
    }
  }
  return out;
}

std::string format_count(uint64_t count) { return fmt::to_string(fmt::group_digits(count)); }

std::string count_of(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_bytes(uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  auto value = static_cast<double>(bytes) / 1000;
  const char* unit = "kB";
  for (const char* larger : {"MB", "GB"}) {
    if (value < 999.95) break;
    value /= 1000;
    unit = larger;
  }
  return fmt::format("{:.1f} {}", value, unit);
}

std::string format_list(const std::vector<std::string>& items) {
  if (items.size() < 2) return items.empty() ? "" : items.front();
  return fmt::format("{} and {}", fmt::join(items.begin(), items.end() - 1, ", "), items.back());
}

Result<uint64_t> parse_count(std::string_view text) {
  uint64_t count = 0;
  if (!absl::SimpleAtoi(std::string(text), &count) || count == 0) {
    return fail("'{}' is not a whole number above 0", text);
  }
  return count;
}

Result<uint64_t> parse_size(std::string_view text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const Result<uint64_t> count = parse_count(text.substr(0, digits));
  const std::string unit = absl::AsciiStrToLower(std::string(text.substr(digits)));
  int shift = 0;
  for (const std::string prefix : {"", "k", "m", "g"}) {
    if (count && *count >> 32 == 0 && is_one_of(unit, {prefix, prefix + "b", prefix + "ib"}))
      return *count << shift;
    shift += 10;
  }
  return fail("'{}' is not a size: write it as 512K or 16M", text);
}

}  // namespace latescope
