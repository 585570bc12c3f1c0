#include "analysis/recurrence.h"

#include <algorithm>

namespace latescope {
namespace {

constexpr size_t kLeastGaps = 3;
// A culprit may miss its victim this many times in a row.
constexpr Nanos kMostPeriodsInAGap = 3;

// Between the starts of bursts: stalls that follow each other within `close` are one.
std::vector<Nanos> gaps_of(const std::vector<std::pair<Nanos, Nanos>>& stalls, Nanos close) {
  std::vector<Nanos> gaps;
  auto [burst_start, burst_end] = stalls.front();
  for (const auto& [start, end] : stalls) {
    if (start - burst_end > close) gaps.push_back(start - std::exchange(burst_start, start));
    burst_end = std::max(burst_end, end);
  }
  std::ranges::sort(gaps);
  return gaps;
}

// The median gap, if four in five are within a tenth of it or of a small multiple.
Nanos period_in(const std::vector<Nanos>& gaps) {
  if (gaps.size() < kLeastGaps) return 0;
  const Nanos median = gaps[(gaps.size() - 1) / 2];
  const auto regular = std::ranges::count_if(gaps, [&](Nanos gap) {
    const Nanos periods = std::clamp<Nanos>((gap + median / 2) / median, 1, kMostPeriodsInAGap);
    return std::abs(gap - periods * median) <= median / 10;
  });
  return 5 * static_cast<size_t>(regular) >= 4 * gaps.size() ? median : 0;
}

}  // namespace

Nanos period_of(std::vector<std::pair<Nanos, Nanos>> stalls) {
  if (stalls.size() <= kLeastGaps) return 0;
  std::ranges::sort(stalls);
  // Bursts come first: within one, the stalls have only the period of the victim's own loop.
  Nanos longest_lull = 0;
  Nanos last_end = stalls.front().second;
  for (const auto& [start, end] : stalls) {
    longest_lull = std::max(longest_lull, start - last_end);
    last_end = std::max(last_end, end);
  }
  const Nanos of_bursts = period_in(gaps_of(stalls, longest_lull / 4));
  return of_bursts != 0 ? of_bursts : period_in(gaps_of(stalls, longest_lull / 16));
}

}  // namespace latescope
