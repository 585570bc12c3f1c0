// The page cache by file, directory and cgroup: as it is now, or what a trace saw come and go.
#pragma once

#include "analysis/finding.h"
#include "model/replay.h"
#include "trace/census.h"

namespace latescope {

struct CachedDirectory {
  std::string path;
  CacheUse use;  // With all below it.
  uint64_t files = 0;
  uint64_t largest_child = 0;
};

// Gives the census the order of its `top` largest files, and returns its directories likewise.
std::vector<CachedDirectory> arrange(CacheCensus& census, size_t top);

struct CacheFlow {
  std::string name;  // A path, or a process's name.
  uint32_t pid = 0;
  std::array<uint64_t, LS_CACHE_DROPPED + 1> bytes{};  // By enum ls_cache_change.

  uint64_t filled() const {
    return bytes[LS_CACHE_MISSED] + bytes[LS_CACHE_REFAULTED] + bytes[LS_CACHE_WRITTEN];
  }
  uint64_t lost() const { return bytes[LS_CACHE_EVICTED] + bytes[LS_CACHE_DROPPED]; }
};

// Each list has the most traffic first. A process loses the pages of the files that it reads in or
// writes the most of, whoever evicts them.
struct CacheFlows {
  CacheFlow total;
  std::vector<CacheFlow> processes;
  std::vector<CacheFlow> files;
  std::vector<CacheFlow> cgroups;
  Nanos duration = 0;
  std::vector<std::string> warnings;
};

// Only of the files under `path`, unless that is empty.
Result<CacheFlows> cache_flows(const TraceReader& trace, TimeRange range, std::string_view path);

}  // namespace latescope
