#include "report/statistics.h"

#include <absl/strings/str_replace.h>

#include <cmath>

#include "report/table.h"
#include "trace/schema.h"

namespace latescope {
namespace {

// A machine may start thousands. JSON has them all.
constexpr size_t kProcessesInASheet = 50;

std::string_view name_of(StatKind kind) { return kStatKindNames.at(static_cast<size_t>(kind)); }

double activity_of(StatKind kind, const std::vector<double>& values) {
  if (kind == StatKind::kCpu) return -values.back();
  double bytes = 0;
  for (size_t i = 0; i < values.size(); ++i)
    bytes += metrics_of(kind)[i].unit == Unit::kByteRate ? values[i] : 0;
  return bytes;
}

// No more digits than mean anything.
double rounded(double value) { return std::round(value * 1000) / 1000; }

Json json_of(const StatSample& sample, const TraceReader& trace) {
  Json entry{{"start_ns", sample.end - sample.duration},
             {"wall_start_ns", trace.wall_time(sample.end - sample.duration)},
             {"duration_ns", sample.duration}};
  for (const char* list : {"cpus", "disks", "networks", "processes"}) entry[list] = Json::array();
  for (const auto& [key, values] : sample.rows) {
    const auto place = [&]() -> Json& {
      switch (key.kind) {
        case StatKind::kCpu:
          if (key.device == "all") return entry["cpu"];
          return entry["cpus"].emplace_back(Json{{"cpu", whole_number(key.device).value_or(0)}});
        case StatKind::kDisk:
        case StatKind::kNetwork:
          return entry[fmt::format("{}s", name_of(key.kind))].emplace_back(
              Json{{"name", key.device}});
        case StatKind::kProcess:
          return entry["processes"].emplace_back(Json{{"pid", key.pid}, {"comm", key.device}});
        case StatKind::kPressure:
          return entry["pressure"][key.device];
        default:
          return entry[std::string(name_of(key.kind))];
      }
    };
    Json& row = place();
    for (size_t i = 0; i < values.size(); ++i)
      row[std::string(metrics_of(key.kind)[i].name)] = rounded(values[i]);
  }
  return entry;
}

}  // namespace

std::string title_of(const StatKey& key) {
  return fmt::format("{}{}{}{}", name_of(key.kind), key.device.empty() ? "" : " ", key.device,
                     key.kind == StatKind::kProcess ? fmt::format(" (pid {})", key.pid) : "");
}

std::string format_value(double value, Unit unit) {
  const auto whole = static_cast<uint64_t>(std::clamp(std::round(value), 0.0, 1e18));
  switch (unit) {
    case Unit::kPercent:
      return fmt::format("{:.1f}%", value);
    case Unit::kRate:
      return (value < 10 && value != 0 ? fmt::format("{:.1f}", value) : format_count(whole)) + "/s";
    case Unit::kByteRate:
      return format_bytes(whole) + "/s";
    case Unit::kBytes:
      return format_bytes(whole);
    case Unit::kMilliseconds:
      return fmt::format("{:.2f} ms", value);
    default:
      return fmt::format("{:.2f}", value);
  }
}

std::vector<StatKey> busiest(const StatSample& sample, StatKind kind, size_t top) {
  std::vector<std::pair<double, StatKey>> ranked;
  for (const auto& [key, values] : sample.rows) {
    const bool is_sum = kind == StatKind::kCpu && key.device == "all";
    if (key.kind == kind) ranked.emplace_back(is_sum ? -HUGE_VAL : -activity_of(kind, values), key);
  }
  std::ranges::sort(ranked);
  if (kind != StatKind::kPressure && ranked.size() > top)
    ranked.resize(top + (kind == StatKind::kCpu ? 1 : 0));
  std::vector<StatKey> keys;
  keys.reserve(ranked.size());
  for (auto& [activity, key] : ranked) keys.push_back(std::move(key));
  if (kind != StatKind::kProcess) std::ranges::sort(keys);
  return keys;
}

std::string sample_text(const StatSample& sample, const std::string& heading, size_t top) {
  std::string text = heading + '\n';
  for (size_t number = 0; number < kStatKindNames.size(); ++number) {
    const auto kind = static_cast<StatKind>(number);
    const auto row_of = [&](const std::string& name, const auto& cell) {
      Table::Row row{fmt::format("{:<10}", name)};
      for (size_t i = 0; i < metrics_of(kind).size(); ++i) {
        if (!metrics_of(kind)[i].label.empty()) row.push_back(cell(i, metrics_of(kind)[i]));
      }
      return row;
    };
    Table table(0, row_of(std::string(name_of(kind)),
                          [](size_t, const Metric& metric) { return std::string(metric.label); }));
    for (const StatKey& key : busiest(sample, kind, top)) {
      table.add(row_of(" " + title_of(key).substr(name_of(kind).size()),
                       [&](size_t i, const Metric& metric) {
                         return format_value(sample.rows.at(key)[i], metric.unit);
                       }));
    }
    text += table.text("  ");
  }
  return text + '\n';
}

Result<> write_statistics_json(const StatisticsView& view, const Write& write) {
  JsonList samples({{"schema", kJsonSchema},
                    {"average", json_of(view.statistics.total, view.trace)},
                    {"warnings", view.statistics.warnings}},
                   "samples", write);
  LS_TRY(read_statistics(view.trace, view.range, view.step, [&](const StatSample& sample) {
    samples.next(dump(json_of(sample, view.trace)));
    return Result<>();
  }));
  return samples.finish();
}

// Every name comes after a word of ours, so that no cell is a formula.
Result<> write_statistics_csv(const StatisticsView& view, const Write& write) {
  std::vector<StatKey> keys;
  for (size_t number = 0; number < kStatKindNames.size(); ++number) {
    const auto kind = static_cast<StatKind>(number);
    std::ranges::move(busiest(view.statistics.total, kind,
                              kind == StatKind::kProcess ? kProcessesInASheet : SIZE_MAX - 1),
                      std::back_inserter(keys));
  }
  std::string line = "time,offset_s,duration_s";
  for (const StatKey& key : keys) {
    // Some spreadsheets split at semicolons, whatever the quotes.
    const std::string title = absl::StrReplaceAll(
        printable(title_of(key)), {{"\"", "\\x22"}, {";", "\\x3b"}, {",", "\\x2c"}});
    for (const Metric& metric : metrics_of(key.kind))
      line += fmt::format(",{} {}", title, metric.name);
  }
  LS_TRY(write(line + '\n'));
  LS_TRY(read_statistics(view.trace, view.range, view.step, [&](const StatSample& sample) {
    const auto seconds = [](Nanos ns) { return static_cast<double>(ns) / kSecond; };
    const std::string time = format_wall_time(view.trace.wall_time(sample.end));
    line = fmt::format("{},{:.3f},{:.3f}", time.substr(0, time.rfind('.') + 4),
                       seconds(sample.end - view.trace.start()), seconds(sample.duration));
    for (const StatKey& key : keys) {
      const auto row = sample.rows.find(key);
      // A CPU has no row if it was offline, or the interval had no tick.
      const char* absent = key.kind == StatKind::kCpu ? "," : ",0";
      for (size_t i = 0; i < metrics_of(key.kind).size(); ++i)
        line += row == sample.rows.end() ? absent : fmt::format(",{}", rounded(row->second[i]));
    }
    return write(line + '\n');
  }));
  return {};
}

}  // namespace latescope
