// Measurements from interleaved rounds, and how they are printed.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace latescope::bench {

// One value for each round. Arithmetic pairs the values of one round, which met the same noise.
class Series {
 public:
  void add(double value) { values_.push_back(value); }
  double median() const { return quantile(0.5); }
  // The median, and in brackets its 95% confidence interval.
  std::string describe(int decimals, std::string_view unit = "") const;

  Series operator-(const Series& other) const;
  Series operator/(const Series& other) const;

 private:
  double quantile(double fraction) const;

  std::vector<double> values_;
};

void heading(const std::string& title);
void row(const std::string& name, const std::string& figure, const std::string& target = "");

inline double size_of(const std::string& path) {
  return static_cast<double>(std::filesystem::file_size(path));
}

// How many rounds to run: `usual`, times $BENCH_SCALE.
int rounds(int usual);

}  // namespace latescope::bench
