// Time in nanoseconds: reading clocks, and durations and wall-clock times as users write them.
#pragma once

#include <cstdint>
#include <ctime>
#include <limits>
#include <string>
#include <string_view>

#include "base/result.h"

namespace latescope {

// A length of time, or an instant on CLOCK_MONOTONIC.
using Nanos = int64_t;

constexpr Nanos kMicrosecond = 1000;
constexpr Nanos kMillisecond = 1000 * kMicrosecond;
constexpr Nanos kSecond = 1000 * kMillisecond;
// Later than any instant, with room left to add two of them: 73 years.
constexpr Nanos kForever = std::numeric_limits<Nanos>::max() / 4;

inline Nanos now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

// "60us", "1.5ms", "10s", "1m30s".
Result<Nanos> parse_duration(std::string_view text);
// The same, of the time between samples: 10 ms or more.
Result<Nanos> parse_interval(std::string_view text);
// Three significant digits: "412 us", "1.50 ms".
std::string format_duration(Nanos duration);

// Nanoseconds since the epoch, from "2027-01-02 18:30:05.25", RFC 3339, or a time of day, which
// means the one closest to `near`. Without a zone it is local time.
Result<Nanos> parse_wall_time(std::string_view text, Nanos near);
// Local time, to the microsecond.
std::string format_wall_time(Nanos since_epoch);
// "18:30:05".
std::string format_time_of_day(Nanos since_epoch);

}  // namespace latescope
