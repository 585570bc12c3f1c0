// Drains block requests and the page cache's sums into a trace, and lays each request to the task
// that is truly responsible.
#pragma once

#include "base/majority.h"
#include "capture/kernel_names.h"
#include "capture/ring_reader.h"

namespace latescope {

class IoSource : public Source {
 public:
  IoSource(const KernelPrograms& programs, KernelNames& names, Nanos clock_offset);

  // It takes only what had come by the drain before.
  double drain(Sink& sink, Round round) override;

 private:
  void add_sum(Sink& sink, const ls_cache_sum& sum, Nanos ts, uint16_t cpu);
  void add_request(Sink& sink, const ls_block& request, Nanos ts, uint16_t cpu);

  KernelNames& names_;
  Nanos clock_offset_;
  std::vector<RingReader> rings_;
  absl::flat_hash_map<StringId, Majority<uint32_t>> dirtiers_;               // By file.
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, ev::Cache> evictions_;  // Each inode's last.
};

}  // namespace latescope
