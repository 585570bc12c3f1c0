// The reports of `cache`.
#pragma once

#include "analysis/cache_use.h"
#include "report/json.h"

namespace latescope {

// At most `top` of each list. These arrange the census.
std::string cache_text(CacheCensus& census, size_t top);
Result<> write_cache_json(CacheCensus& census, size_t top, const Write& write);

std::string cache_text(const CacheFlows& flows, size_t top);
std::string cache_json(const CacheFlows& flows, size_t top);

}  // namespace latescope
