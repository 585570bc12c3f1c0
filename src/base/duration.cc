#include "base/duration.h"

#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include <cmath>
#include <cstdlib>

namespace latescope {

Result<Nanos> parse_duration(std::string_view text) {
  const std::string plain =
      absl::StrReplaceAll(std::string(text), {{"\u00b5", "u"}, {"\u03bc", "u"}, {" ", ""}});
  absl::Duration duration;
  if (!absl::ParseDuration(plain, &duration) || duration < absl::ZeroDuration() ||
      duration >= absl::Nanoseconds(kForever)) {
    return fail("'{}' is not a duration: write a number and a unit, as in 60us, 1.5ms or 10s",
                text);
  }
  return absl::ToInt64Nanoseconds(duration);
}

std::string format_duration(Nanos duration) {
  if (std::abs(duration) < kMicrosecond) return fmt::format("{} ns", duration);
  auto value = static_cast<double>(duration) / 1000;
  const char* unit = "us";
  for (const char* larger : {"ms", "s"}) {
    if (std::abs(value) < 999.5) break;
    value /= 1000;
    unit = larger;
  }
  const double size = std::abs(value);
  const int decimals = static_cast<int>(size < 99.95) + static_cast<int>(size < 9.995);
  return fmt::format("{:.{}f} {}", value, decimals, unit);
}

Result<Nanos> parse_wall_time(std::string_view text, Nanos near) {
  const std::string input(text);
  const absl::TimeZone zone = absl::LocalTimeZone();
  absl::Time time;
  for (const char* format : {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M:%E*S",
                             "%Y-%m-%d %H:%M:%E*S%Ez", "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d %H:%M"}) {
    if (absl::ParseTime(format, input, zone, &time, nullptr)) return absl::ToUnixNanos(time);
  }
  const absl::Time reference = absl::FromUnixNanos(near);
  const absl::CivilDay today = absl::ToCivilDay(reference, zone);
  for (const absl::CivilDay day : {today, today + 1, today - 1}) {
    for (const char* format : {"%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d %H:%M"}) {
      if (absl::ParseTime(format, absl::FormatCivilTime(day) + " " + input, zone, &time, nullptr) &&
          absl::AbsDuration(time - reference) <= absl::Minutes(12 * 60 + 30)) {
        return absl::ToUnixNanos(time);
      }
    }
  }
  return fail(
      "'{}' is not a time: write an offset such as 1.5s, or a wall-clock time such as "
      "14:03:07.25 or 2027-01-02T14:03:07Z",
      text);
}

std::string format_wall_time(Nanos since_epoch) {
  static const absl::TimeZone zone = absl::LocalTimeZone();
  return absl::FormatTime("%Y-%m-%d %H:%M:%E6S", absl::FromUnixNanos(since_epoch), zone);
}

std::string format_time_of_day(Nanos since_epoch) {
  return absl::FormatTime("%H:%M:%S", absl::FromUnixNanos(since_epoch), absl::LocalTimeZone());
}

Result<Nanos> parse_interval(std::string_view text) {
  LS_LET(interval, parse_duration(text));
  if (interval < 10 * kMillisecond)
    return fail("'{}' is under the shortest interval, of 10ms", text);
  return interval;
}

}  // namespace latescope
