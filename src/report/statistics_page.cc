// Statistics as a page of charts, which needs no script and loads nothing.
#include <cmath>
#include <numeric>

#include "base/embed.h"
#include "base/text.h"
#include "report/markup.h"
#include "report/statistics.h"

LS_EMBED(statistics_template, STATISTICS_PAGE)

namespace latescope {
namespace {

constexpr Nanos kMostPoints = 400;
constexpr double kWidth = 520;
constexpr double kHeight = 130;
constexpr double kLeft = 84;
constexpr double kTop = 10;
constexpr size_t kMostLines = 7;  // The page has as many colours.
constexpr size_t kMostDevices = 8;
constexpr size_t kMostCpus = 256;

struct Line {
  std::string label;
  StatKey key;
  size_t metric;
};

// 1, 2 or 5 times a power of ten.
double round_up(double value) {
  const double power = std::pow(10, std::floor(std::log10(std::max(value, 1.0))));
  for (const double step : {1, 2, 5}) {
    if (value <= step * power) return step * power;
  }
  return 10 * power;
}

class Charts {
 public:
  Charts(const StatisticsView& view, std::vector<StatSample> samples)
      : view_(view), total_(view.statistics.total), samples_(std::move(samples)) {}

  std::string all() const {
    using enum StatKind;
    std::vector<StatKey> cpus = busiest(total_, kCpu, kMostCpus);
    const size_t sums = std::min<size_t>(cpus.size(), 1);
    return section("CPU", by_key({cpus.begin(), cpus.begin() + static_cast<ptrdiff_t>(sums)}) +
                              by_key(busiest(total_, kSystem, 1))) +
           section("Pressure: the share of time that tasks were stalled", by_metric(kPressure)) +
           section("Memory", by_key(busiest(total_, kMemory, 1))) +
           section("Disks", by_key(busiest(total_, kDisk, kMostDevices))) +
           section("I/O by process", by_metric(kProcess)) +
           section("Network", by_key(busiest(total_, kNetwork, kMostDevices))) +
           section("Each CPU", by_key({cpus.begin() + static_cast<ptrdiff_t>(sums), cpus.end()}));
  }

 private:
  static std::string section(std::string_view title, const std::string& charts) {
    return charts.empty() ? "" : fmt::format("<h2>{}</h2>\n<div>\n{}</div>\n", title, charts);
  }

  // For each key, a chart for each unit.
  std::string by_key(const std::vector<StatKey>& keys) const {
    std::string charts;
    for (const StatKey& key : keys) {
      std::map<Unit, std::vector<Line>> lines;
      const std::span<const Metric> metrics = metrics_of(key.kind);
      for (size_t i = 0; i < metrics.size(); ++i) {
        if (!metrics[i].label.empty() && metrics[i].label != "idle")
          lines[metrics[i].unit].push_back({std::string(metrics[i].label), key, i});
      }
      for (const auto& [unit, own] : lines) charts += chart(title_of(key), unit, own);
    }
    return charts;
  }

  std::string by_metric(StatKind kind) const {
    std::string charts;
    for (size_t i = 0; i < metrics_of(kind).size(); ++i) {
      std::vector<Line> lines;
      for (const StatKey& key : busiest(total_, kind, kMostLines)) {
        const std::string title = title_of(key);
        lines.push_back({title.substr(title.find(' ') + 1), key, i});
      }
      const Metric& metric = metrics_of(kind)[i];
      if (!lines.empty()) charts += chart(std::string(metric.label), metric.unit, lines);
    }
    return charts;
  }

  static double value_of(const StatSample& sample, const Line& line) {
    const auto row = sample.rows.find(line.key);
    return row == sample.rows.end() ? 0 : row->second[line.metric];
  }

  double x_of(Nanos ts) const {
    const Nanos start = samples_.front().end - samples_.front().duration;
    return kLeft +
           kWidth * static_cast<double>(ts - start) / static_cast<double>(total_.end - start);
  }

  std::string axes(Unit unit, double top) const {
    std::string text;
    for (const double share : {0.0, 0.5, 1.0}) {
      const double y = kTop + kHeight * (1 - share);
      text += fmt::format(
          R"(<path class="grid" d="M{} {}h{}"/><text x="{}" y="{}" text-anchor="end">{}</text>)",
          kLeft, y, kWidth, kLeft - 6, y + 4, format_value(top * share, unit));
    }
    const Nanos start = samples_.front().end - samples_.front().duration;
    for (const auto& [ts, anchor] : {std::pair(start, "start"),
                                     {std::midpoint(start, total_.end), "middle"},
                                     {total_.end, "end"}}) {
      text +=
          fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="{}">{}</text>)", x_of(ts),
                      kTop + kHeight + 16, anchor, format_time_of_day(view_.trace.wall_time(ts)));
    }
    return text;
  }

  // A sample is a mean over its interval, and so a step.
  std::string chart(const std::string& title, Unit unit, const std::vector<Line>& lines) const {
    double most = 0;
    for (const Line& line : lines) {
      for (const StatSample& sample : samples_) most = std::max(most, value_of(sample, line));
    }
    const double top = lines.front().key.kind == StatKind::kCpu ? 100 : round_up(most);
    std::string paths;
    std::string legend;
    for (size_t i = 0; i < lines.size(); ++i) {
      std::string steps;
      double peak = 0;
      for (const StatSample& sample : samples_) {
        const double value = value_of(sample, lines[i]);
        const double y = kTop + kHeight * (1 - value / top);
        peak = std::max(peak, value);
        steps += steps.empty() ? fmt::format("M{} {:.0f}", kLeft, y) : fmt::format("V{:.0f}", y);
        steps += fmt::format("H{:.1f}", x_of(sample.end));
      }
      const std::string label = xml(lines[i].label);
      // The first is drawn last, over the others.
      paths.insert(
          0, fmt::format(R"(<path class="line c{}" d="{}"><title>{}: at most {}</title></path>)", i,
                         steps, label, format_value(peak, unit)));
      legend += fmt::format(R"(<span><i class="c{}"></i>{} <b>{}</b></span> )", i, label,
                            format_value(value_of(total_, lines[i]), unit));
    }
    return fmt::format(
        "<figure><h3>{}</h3><svg viewBox=\"0 0 {} {}\" role=\"img\">{}{}</svg>"
        "<figcaption>{}</figcaption></figure>\n",
        xml(title), kLeft + kWidth + 4, kTop + kHeight + 22, axes(unit, top), paths, legend);
  }

  const StatisticsView& view_;
  const StatSample& total_;
  std::vector<StatSample> samples_;
};

}  // namespace

Result<std::string> statistics_page(const StatisticsView& view) {
  const StatSample& total = view.statistics.total;
  std::vector<StatSample> samples;
  LS_TRY(read_statistics(view.trace, view.range, std::max(view.step, total.duration / kMostPoints),
                         [&](const StatSample& sample) {
                           samples.push_back(sample);
                           return Result<>();
                         }));
  const std::string about = fmt::format(
      "{} from {}. The figure beside each name is its average.", format_duration(total.duration),
      format_wall_time(view.trace.wall_time(total.end - total.duration)));
  return absl::StrReplaceAll(std::string(statistics_template()),
                             {{"@HOST@", xml(view.trace.info("host"))},
                              {"@ABOUT@", about},
                              {"@CHARTS@", Charts(view, std::move(samples)).all()}});
}

}  // namespace latescope
