// The kernel's counters as rates and shares, for each interval and for all of them together.
#pragma once

#include <map>

#include "model/replay.h"

namespace latescope {

enum class Unit : uint8_t { kPercent, kRate, kByteRate, kBytes, kMilliseconds, kNumber };

struct Counts;

struct Metric {
  StatKind kind;
  std::string_view name;   // In JSON and CSV.
  std::string_view label;  // Over a column or a chart; empty if it is too minor for those.
  Unit unit;
  double (*value)(const Counts&);
};

// In the order of a row's values.
std::span<const Metric> metrics_of(StatKind kind);

struct StatKey {
  StatKind kind{};
  std::string device;  // A CPU's number or "all", a disk, an interface, a resource or a process.
  uint32_t pid = 0;

  // CPUs by number, after "all".
  auto operator<=>(const StatKey& other) const { return order() <=> other.order(); }
  bool operator==(const StatKey&) const = default;

 private:
  std::tuple<StatKind, size_t, std::string_view, uint32_t> order() const {
    return {kind, kind == StatKind::kCpu && device != "all" ? device.size() : 0, device, pid};
  }
};

struct StatSample {
  Nanos end = 0;
  Nanos duration = 0;
  std::map<StatKey, std::vector<double>> rows;  // What was idle throughout is left out.
};

struct Counts {
  struct Sum {
    double total = 0;
    double by_time = 0;  // For a level.
  };

  std::map<std::string, Sum, std::less<>> sums;
  double seconds = 0;

  double total(std::string_view name) const;
  double level(std::string_view name) const;
};

class StatisticsBuilder {
 public:
  // Samples are merged until they are `step` long.
  StatisticsBuilder(const Dictionary& dictionary, TimeRange range, Nanos step = 0);

  static EventTypeSet types();

  // The sample that this event completes, if any.
  std::optional<StatSample> add(const Event& event);
  // What is left of the last one.
  std::optional<StatSample> finish();
  StatSample total() const { return sample_of(total_); }

 private:
  struct Interval {
    std::map<StatKey, Counts> counts;
    Nanos end = 0;
    Nanos duration = 0;

    void absorb(const Interval& later);
  };

  static StatSample sample_of(const Interval& interval);
  void add_process_io(const Event& event, const char* name, uint64_t bytes);

  Model model_;
  TimeRange range_;
  Nanos step_;
  Interval open_;
  Interval merged_;
  Interval total_;
};

struct Statistics {
  StatSample total;
  std::vector<std::string> warnings;
};

// Fails if the trace has none, or with `visit`.
Result<Statistics> read_statistics(const TraceReader& trace, TimeRange range, Nanos step,
                                   const std::function<Result<>(const StatSample&)>& visit);

}  // namespace latescope
