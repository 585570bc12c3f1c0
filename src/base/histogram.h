// A histogram of durations with a relative error under 1%. It stores only the buckets in use.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>

#include "base/duration.h"

namespace latescope {

class Histogram {
 public:
  // Negative values count as zero.
  void add(Nanos value);

  uint64_t count() const { return count_; }
  Nanos max() const { return max_; }
  // The smallest value that at least `fraction` of the values do not exceed; 0 when empty.
  Nanos quantile(double fraction) const;

 private:
  absl::flat_hash_map<uint32_t, uint64_t> buckets_;
  uint64_t count_ = 0;
  Nanos min_ = kForever;
  Nanos max_ = 0;
};

}  // namespace latescope
