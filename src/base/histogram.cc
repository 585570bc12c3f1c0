#include "base/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

namespace latescope {
namespace {

// A bucket keeps a value's top bits and how many were dropped below them.
constexpr int kKeptBits = 7;

uint32_t bucket_of(uint64_t value) {
  const int dropped = std::max(0, static_cast<int>(std::bit_width(value)) - kKeptBits);
  return static_cast<uint32_t>(dropped << kKeptBits) | static_cast<uint32_t>(value >> dropped);
}

Nanos middle_of(uint32_t bucket) {
  const uint32_t dropped = bucket >> kKeptBits;
  const Nanos kept = bucket & ((1U << kKeptBits) - 1);
  return (kept << dropped) + ((Nanos{1} << dropped) >> 1);
}

}  // namespace

void Histogram::add(Nanos value) {
  value = std::max<Nanos>(value, 0);
  ++buckets_[bucket_of(value)];
  ++count_;
  min_ = std::min(min_, value);
  max_ = std::max(max_, value);
}

Nanos Histogram::quantile(double fraction) const {
  std::vector<std::pair<uint32_t, uint64_t>> ordered(buckets_.begin(), buckets_.end());
  std::sort(ordered.begin(), ordered.end());
  const auto rank = static_cast<uint64_t>(std::ceil(fraction * static_cast<double>(count_)));
  uint64_t seen = 0;
  for (const auto& [bucket, count] : ordered) {
    seen += count;
    if (seen >= rank) return std::clamp(middle_of(bucket), min_, max_);
  }
  return max_;
}

}  // namespace latescope
