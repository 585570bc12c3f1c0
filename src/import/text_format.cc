#include "import/text_format.h"

#include "base/text.h"

namespace latescope {

std::optional<Nanos> parse_seconds(std::string_view text) {
  const size_t point = text.find('.');
  if (point == std::string_view::npos) return std::nullopt;
  std::string fraction(text.substr(point + 1));
  fraction.resize(9, '0');
  const auto seconds = whole_number(text.substr(0, point));
  const auto nanoseconds = whole_number(fraction);
  if (!seconds || !nanoseconds || *seconds >= kForever / kSecond) return std::nullopt;
  return static_cast<Nanos>(*seconds * kSecond + *nanoseconds);
}

}  // namespace latescope
