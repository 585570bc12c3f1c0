// The reports of `stats`. Those of a whole trace read it again, so that no sample is kept.
#pragma once

#include "analysis/statistics.h"
#include "report/json.h"

namespace latescope {

// "CPU 3", "disk vda", "process batch (pid 12)".
std::string title_of(const StatKey& key);
std::string format_value(double value, Unit unit);

// Of each kind, only the `top` busiest.
std::string sample_text(const StatSample& sample, const std::string& heading, size_t top);

// `statistics` are those of the same range.
struct StatisticsView {
  const TraceReader& trace;
  TimeRange range;
  Nanos step = 0;
  const Statistics& statistics;
};

// Its keys of one kind, in their own order, but only the `top` busiest.
std::vector<StatKey> busiest(const StatSample& sample, StatKind kind, size_t top);

Result<> write_statistics_json(const StatisticsView& view, const Write& write);
Result<> write_statistics_csv(const StatisticsView& view, const Write& write);
Result<std::string> statistics_page(const StatisticsView& view);

}  // namespace latescope
