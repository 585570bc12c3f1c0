#include <gmock/gmock.h>

#include "base/duration.h"
#include "base/histogram.h"
#include "base/text.h"
#include "support/property.h"

namespace latescope::testing {
namespace {

TEST(Duration, ParsesWhatUsersWrite) {
  EXPECT_EQ(parse_duration("60us").value(), 60'000);
  EXPECT_EQ(parse_duration("60 \u00b5s").value(), 60'000);
  EXPECT_EQ(parse_duration("1.5ms").value(), 1'500'000);
  EXPECT_EQ(parse_duration("1m30s").value(), 90 * kSecond);
  for (const char* bad : {"", "10", "-1s", "fast", "inf", "1e400s", "999999999h"}) {
    EXPECT_FALSE(parse_duration(bad)) << bad;
  }
}

TEST(Duration, KeepsThreeDigits) {
  EXPECT_EQ(format_duration(999), "999 ns");
  EXPECT_EQ(format_duration(1500), "1.50 us");
  EXPECT_EQ(format_duration(412'300), "412 us");
  EXPECT_EQ(format_duration(999'700), "1.00 ms");
  EXPECT_EQ(format_duration(3600 * kSecond), "3600 s");
}

TEST(Duration, ATimeOfDayIsTheNearestOne) {
  const Nanos late = parse_wall_time("2027-01-02 23:59:58", 0).value();
  EXPECT_EQ(parse_wall_time("00:00:01.5", late).value() - late, 3500 * kMillisecond);
  EXPECT_EQ(parse_wall_time(format_wall_time(late), 0).value(), late);
  EXPECT_EQ(parse_wall_time("1970-01-01T00:00:07Z", late).value(), 7 * kSecond);
  EXPECT_FALSE(parse_wall_time("25:00", late));
}

TEST(Text, NamesCannotDriveATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\n\xff"), R"(a\x1b[2J\x0a\xff)");
  EXPECT_EQ(printable("\xc2\x9b"), R"(\xc2\x9b)");
  EXPECT_EQ(printable("caf\u00e9 =);<"), "caf\u00e9 =);<");
}

TEST(Text, ParsesSizes) {
  EXPECT_EQ(parse_size("16M").value(), 16U << 20);
  EXPECT_EQ(parse_size("512KiB").value(), 512U << 10);
  for (const char* bad : {"0", "M", "1.5M", "-1", "99999999999G"}) EXPECT_FALSE(parse_size(bad));
}

TEST(Histogram, QuantilesAreWithinOnePercent) {
  check_property(100, [] {
    auto values = *rc::gen::nonEmpty(
        rc::gen::container<std::vector<Nanos>>(rc::gen::inRange<Nanos>(0, 1000 * kSecond)));
    Histogram histogram;
    for (const Nanos value : values) histogram.add(value);
    std::ranges::sort(values);
    const Nanos median = values[(values.size() - 1) / 2];
    RC_ASSERT(std::abs(histogram.quantile(0.5) - median) <= median / 100);
    RC_ASSERT(histogram.max() == values.back());
  });
}

}  // namespace
}  // namespace latescope::testing
