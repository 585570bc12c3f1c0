// A histogram of durations with a relative error under 1%. It stores only the buckets in use.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

#include "base/duration.h"

namespace latescope {

class Histogram {
 public:
  // Negative values count as zero.
  void add(Nanos value, uint64_t count = 1);

  uint64_t count() const { return count_; }
  Nanos max() const { return max_; }
  // The smallest value that at least `fraction` of the values do not exceed; 0 when empty.
  Nanos quantile(double fraction) const;

 private:
  struct Bucket {
    uint64_t count = 0;
    Nanos latest = 0;  // Stands for them all, so that a quantile is a value that occurred.
  };

  absl::flat_hash_map<uint32_t, Bucket> buckets_;
  std::vector<Bucket>
      first_buckets_;  // Those of short values, once there are so many that it pays.
  uint64_t count_ = 0;
  Nanos max_ = 0;
};

}  // namespace latescope
