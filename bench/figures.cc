#include "figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>

namespace latescope::bench {

double Series::quantile(double fraction) const {
  std::vector<double> sorted = values_;
  std::ranges::sort(sorted);
  return sorted.at(
      std::lround(std::clamp(fraction, 0.0, 1.0) * static_cast<double>(sorted.size() - 1)));
}

std::string Series::describe(int decimals, std::string_view unit) const {
  // How many rounds fall below the true median is binomial, whatever their distribution.
  const double reach = 0.98 / std::sqrt(static_cast<double>(values_.size()));
  return fmt::format("{0:.{1}f}{2} [{3:.{1}f}, {4:.{1}f}]", median(), decimals, unit,
                     quantile(0.5 - reach), quantile(0.5 + reach));
}

Series Series::operator-(const Series& other) const {
  Series result = *this;
  std::ranges::transform(values_, other.values_, result.values_.begin(), std::minus());
  return result;
}

Series Series::operator/(const Series& other) const {
  Series result = *this;
  std::ranges::transform(values_, other.values_, result.values_.begin(), std::divides());
  return result;
}

void heading(const std::string& title) { fmt::print("\n{}\n", title); }

void row(const std::string& name, const std::string& figure, const std::string& target) {
  fmt::print("  {:<44} {}\n", name,
             target.empty() ? figure : fmt::format("{:<34} target: {}", figure, target));
  (void)std::fflush(stdout);
}

int rounds(int usual) {
  const char* scale =
      std::getenv("BENCH_SCALE");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  return std::max(1,
                  static_cast<int>(usual * (scale != nullptr ? std::strtod(scale, nullptr) : 1)));
}

}  // namespace latescope::bench
