#include "analysis/statistics.h"

#include "trace/schema.h"

namespace latescope {
namespace {

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

// A guest's time is also counted as user time.
double cpu_share(const Counts& cpu, double ms) {
  double all = 0;
  for (const auto& [name, sum] : cpu.sums) all += name == "guest_ms" ? 0 : sum.total;
  return 100 * ratio(std::max(ms, 0.0), all);
}

// A name that can be a template's argument.
template <size_t Size>
struct Counter {
  constexpr Counter(const char (&name)[Size]) { std::ranges::copy(name, text); }
  char text[Size]{};
};

template <Counter Name>
double of_cpu(const Counts& counts) {
  return cpu_share(counts, counts.total(Name.text));
}
template <Counter Name>
double each_second(const Counts& counts) {
  return ratio(counts.total(Name.text), counts.seconds);
}
template <Counter First, Counter Second>
double both_each_second(const Counts& counts) {
  return each_second<First>(counts) + each_second<Second>(counts);
}
template <Counter Name>
double level_of(const Counts& counts) {
  return counts.level(Name.text);
}
template <Counter Name, Counter Count>
double mean_of(const Counts& counts) {
  return ratio(counts.total(Name.text), counts.total(Count.text));
}
template <Counter Name, int UnitsOfAPercent>
double of_time(const Counts& counts) {
  return std::min(each_second<Name>(counts) / UnitsOfAPercent, 100.0);
}

constexpr auto kMetrics = [] {
  using enum StatKind;
  using enum Unit;
  return std::to_array<Metric>({
      {kCpu, "user_pct", "user", kPercent,
       [](const Counts& cpu) {
         return cpu_share(cpu, cpu.total("user_ms") - cpu.total("guest_ms"));
       }},
      {kCpu, "nice_pct", "nice", kPercent, of_cpu<"nice_ms">},
      {kCpu, "system_pct", "system", kPercent, of_cpu<"system_ms">},
      {kCpu, "iowait_pct", "iowait", kPercent, of_cpu<"iowait_ms">},
      {kCpu, "irq_pct", "irq", kPercent, of_cpu<"irq_ms">},
      {kCpu, "softirq_pct", "softirq", kPercent, of_cpu<"softirq_ms">},
      {kCpu, "steal_pct", "steal", kPercent, of_cpu<"steal_ms">},
      {kCpu, "guest_pct", "", kPercent, of_cpu<"guest_ms">},
      {kCpu, "idle_pct", "idle", kPercent, of_cpu<"idle_ms">},
      {kDisk, "reads_per_s", "reads", kRate, each_second<"reads">},
      {kDisk, "read_bytes_per_s", "read", kByteRate, each_second<"read_bytes">},
      {kDisk, "read_wait_ms", "read wait", kMilliseconds, mean_of<"read_ms", "reads">},
      {kDisk, "writes_per_s", "writes", kRate, each_second<"writes">},
      {kDisk, "write_bytes_per_s", "written", kByteRate, each_second<"write_bytes">},
      {kDisk, "write_wait_ms", "write wait", kMilliseconds, mean_of<"write_ms", "writes">},
      {kDisk, "queue_length", "queue", kNumber,
       [](const Counts& disk) { return each_second<"queue_ms">(disk) / 1000; }},
      {kDisk, "utilisation_pct", "busy", kPercent, of_time<"busy_ms", 10>},
      {kNetwork, "received_packets_per_s", "packets in", kRate, each_second<"received_packets">},
      {kNetwork, "received_bytes_per_s", "received", kByteRate, each_second<"received_bytes">},
      {kNetwork, "sent_packets_per_s", "packets out", kRate, each_second<"sent_packets">},
      {kNetwork, "sent_bytes_per_s", "sent", kByteRate, each_second<"sent_bytes">},
      {kNetwork, "errors_per_s", "errors", kRate,
       both_each_second<"receive_errors", "send_errors">},
      {kNetwork, "drops_per_s", "drops", kRate, both_each_second<"receive_drops", "send_drops">},
      {kMemory, "total_bytes", "", kBytes, level_of<"total_bytes">},
      {kMemory, "available_bytes", "available", kBytes, level_of<"available_bytes">},
      {kMemory, "free_bytes", "", kBytes, level_of<"free_bytes">},
      {kMemory, "anonymous_bytes", "anonymous", kBytes, level_of<"anonymous_bytes">},
      {kMemory, "cached_bytes", "cached", kBytes,
       [](const Counts& all) { return all.level("cached_bytes") + all.level("buffers_bytes"); }},
      {kMemory, "dirty_bytes", "dirty", kBytes, level_of<"dirty_bytes">},
      {kMemory, "writeback_bytes", "", kBytes, level_of<"writeback_bytes">},
      {kMemory, "swap_bytes", "swap", kBytes,
       [](const Counts& all) {
         return all.level("swap_total_bytes") - all.level("swap_free_bytes");
       }},
      {kMemory, "major_faults_per_s", "maj. faults", kRate, each_second<"major_faults">},
      {kMemory, "refaults_per_s", "refaults", kRate, each_second<"refaults">},
      {kMemory, "swapped_pages_per_s", "", kRate, both_each_second<"swap_ins", "swap_outs">},
      {kPressure, "some_pct", "some", kPercent, of_time<"some_us", 10000>},
      {kPressure, "full_pct", "full", kPercent, of_time<"full_us", 10000>},
      {kProcess, "read_bytes_per_s", "read", kByteRate, each_second<"read_bytes">},
      {kProcess, "write_bytes_per_s", "written", kByteRate, each_second<"write_bytes">},
      {kSystem, "runnable", "runnable", kNumber, level_of<"runnable">},
      {kSystem, "blocked", "in I/O", kNumber, level_of<"blocked">},
      {kSystem, "switches_per_s", "switches", kRate, each_second<"switches">},
      {kSystem, "interrupts_per_s", "interrupts", kRate, each_second<"interrupts">},
      {kSystem, "forks_per_s", "forks", kRate, each_second<"forks">},
  });
}();

}  // namespace

std::span<const Metric> metrics_of(StatKind kind) {
  return std::ranges::equal_range(kMetrics, kind, {}, &Metric::kind);
}

double Counts::total(std::string_view name) const {
  const auto found = sums.find(name);
  return found == sums.end() ? 0 : found->second.total;
}

double Counts::level(std::string_view name) const {
  const auto found = sums.find(name);
  return found == sums.end() ? 0 : ratio(found->second.by_time, seconds);
}

StatisticsBuilder::StatisticsBuilder(const Dictionary& dictionary, TimeRange range, Nanos step)
    : model_(dictionary), range_(range), step_(step) {}

EventTypeSet StatisticsBuilder::types() {
  using enum EventType;
  return set_of({kStat, kStatsEnd, kBlock, kCache}) | naming_types();
}

void StatisticsBuilder::Interval::absorb(const Interval& later) {
  for (const auto& [key, added] : later.counts) {
    Counts& own = counts[key];
    for (const auto& [name, sum] : added.sums) {
      own.sums[name].total += sum.total;
      own.sums[name].by_time += sum.total * static_cast<double>(later.duration) / kSecond;
    }
  }
  end = later.end;
  Totals::add(duration, later.duration);
}

StatSample StatisticsBuilder::sample_of(const Interval& interval) {
  StatSample sample{interval.end, interval.duration, {}};
  for (auto [key, counts] : interval.counts) {
    counts.seconds = static_cast<double>(interval.duration) / kSecond;
    std::vector<double>& values = sample.rows[key];
    for (const Metric& metric : metrics_of(key.kind)) values.push_back(metric.value(counts));
  }
  return sample;
}

void StatisticsBuilder::add_process_io(const Event& event, const char* name, uint64_t bytes) {
  const Task& process = model_.process_of(model_.task_by_tid(event.tid));
  if (process.id == TaskId{}) return;
  const StatKey key{StatKind::kProcess,
                    std::string(model_.dictionary().text(process.name_at(event.ts))), process.pid};
  open_.counts[key].sums[name].total += static_cast<double>(bytes);
}

std::optional<StatSample> StatisticsBuilder::add(const Event& event) {
  if (naming_types()[static_cast<size_t>(event.type)]) model_.add(event);
  // As the kernel counts for a process: a write when it dirties a page, and a read at the disk.
  if (event.type == EventType::kCache && event.as<ev::Cache>().change == LS_CACHE_DIRTIED)
    add_process_io(event, "write_bytes", event.as<ev::Cache>().bytes);
  if (event.type == EventType::kBlock) {
    const auto block = event.as<ev::Block>();
    if (block.operation == LS_IO_DIRECT_WRITE) add_process_io(event, "write_bytes", block.bytes);
    if (is_read(block.operation)) add_process_io(event, "read_bytes", block.bytes);
  }
  if (const auto stat = event.as<ev::Stat>();
      event.type == EventType::kStat && stat.kind < kStatKindNames.size()) {
    const auto text = [&](uint64_t id) {
      return std::string(model_.dictionary().text(static_cast<StringId>(id)));
    };
    StatKey key{static_cast<StatKind>(stat.kind), text(stat.device),
                static_cast<uint32_t>(stat.process)};
    open_.counts[key].sums[text(stat.name)].total += static_cast<double>(stat.value);
    if (key.kind == StatKind::kCpu)
      open_.counts[{key.kind, "all"}].sums[text(stat.name)].total +=
          static_cast<double>(stat.value);
  }
  if (event.type != EventType::kStatsEnd) return std::nullopt;

  Interval closed = std::exchange(open_, {});
  closed.end = event.ts;
  closed.duration =
      static_cast<Nanos>(std::min<uint64_t>(event.as<ev::StatsEnd>().duration, event.ts));
  const Nanos middle = closed.end - closed.duration / 2;
  const bool holds_range = closed.end - closed.duration <= range_.from && range_.to <= closed.end;
  if (!holds_range && (middle < range_.from || middle > range_.to)) return std::nullopt;
  total_.absorb(closed);
  merged_.absorb(closed);
  return merged_.duration + closed.duration / 2 >= step_ ? finish() : std::nullopt;
}

std::optional<StatSample> StatisticsBuilder::finish() {
  if (merged_.duration == 0) return std::nullopt;
  return sample_of(std::exchange(merged_, {}));
}

Result<Statistics> read_statistics(const TraceReader& trace, TimeRange range, Nanos step,
                                   const std::function<Result<>(const StatSample&)>& visit) {
  StatisticsBuilder builder(trace.dictionary(), range, step);
  Result<> visited;
  LS_LET(warnings, read_events(trace, StatisticsBuilder::types(), [&](const Event& event) {
           if (const auto sample = builder.add(event)) visited = visit(*sample);
           return visited.has_value();
         }));
  LS_TRY(visited);
  if (const auto sample = builder.finish()) LS_TRY(visit(*sample));
  Statistics statistics{builder.total(), std::move(warnings)};
  if (statistics.total.duration == 0) {
    return fail("{} has no statistics{}", trace.name(),
                range.from != 0 || range.to != kForever ? " of that time" : "");
  }
  return statistics;
}

}  // namespace latescope
