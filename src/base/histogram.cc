#include "base/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

namespace latescope {
namespace {

// A bucket keeps a value's top bits and how many were dropped below them.
constexpr int kKeptBits = 8;

uint32_t bucket_of(uint64_t value) {
  const int dropped = std::max(0, static_cast<int>(std::bit_width(value)) - kKeptBits);
  return static_cast<uint32_t>(dropped << (kKeptBits - 1)) +
         static_cast<uint32_t>(value >> dropped);
}

// Up to 262 us.
constexpr uint32_t kFirstBuckets = 12 << (kKeptBits - 1);
constexpr uint64_t kManyValues = 8 * kFirstBuckets;

}  // namespace

void Histogram::add(Nanos value, uint64_t count) {
  value = std::max<Nanos>(value, 0);
  if (count_ >= kManyValues && first_buckets_.empty()) first_buckets_.resize(kFirstBuckets);
  const uint32_t index = bucket_of(value);
  Bucket& bucket = index < first_buckets_.size() ? first_buckets_[index] : buckets_[index];
  bucket = {bucket.count + count, value};
  count_ += count;
  max_ = std::max(max_, value);
}

Nanos Histogram::quantile(double fraction) const {
  std::vector<std::pair<uint32_t, Bucket>> ordered(buckets_.begin(), buckets_.end());
  for (uint32_t index = 0; index < first_buckets_.size(); ++index) {
    if (first_buckets_[index].count != 0) ordered.emplace_back(index, first_buckets_[index]);
  }
  std::ranges::stable_sort(ordered, {}, [](const auto& entry) { return entry.first; });
  const auto rank = static_cast<uint64_t>(std::ceil(fraction * static_cast<double>(count_)));
  uint64_t seen = 0;
  for (const auto& [index, bucket] : ordered) {
    seen += bucket.count;
    if (seen >= rank) return bucket.latest;
  }
  return max_;
}

}  // namespace latescope
