#include "analysis/comparison.h"

#include <algorithm>

namespace latescope {
namespace {

using Changes = std::map<std::pair<std::string_view, std::string>, std::array<Nanos, 2>>;

// Idle time only mirrors the rest.
Nanos weight_of(const Change& change) {
  return change.kind == kIdleName ? -1 : std::abs(change.difference());
}

std::vector<Change> ordered(const Changes& changes) {
  std::vector<Change> list;
  for (const auto& [cause, ns] : changes) {
    if (ns[0] != 0 || ns[1] != 0) list.push_back({cause.first, cause.second, ns[0], ns[1]});
  }
  std::ranges::stable_sort(list, std::greater(), weight_of);
  return list;
}

std::vector<SpanComparison> compare_spans(const Explanation& before, const Explanation& after) {
  std::map<std::string, std::array<SpanBudget, 2>> pairs;
  for (const auto& [name, budget] : before.spans) pairs[name][0] = budget;
  for (const auto& [name, budget] : after.spans) pairs[name][1] = budget;
  std::vector<SpanComparison> spans;
  for (const auto& [name, pair] : pairs) {
    Changes changes;
    for (size_t side = 0; side < 2; ++side) {
      for (const auto& [cause, ns] : pair.at(side).causes)
        changes[{name_of(cause.first), cause.second}].at(side) = ns;
    }
    spans.push_back({name, pair[0], pair[1], ordered(changes)});
  }
  std::ranges::stable_sort(spans, std::greater(), [](const SpanComparison& span) {
    const bool is_in_both = span.before.count != 0 && span.after.count != 0;
    return std::pair(is_in_both, std::abs(span.after.mean - span.before.mean));
  });
  return spans;
}

std::vector<ThreadComparison> compare_threads(const Explanation& before, const Explanation& after) {
  std::map<std::string, std::pair<std::array<Nanos, 2>, Changes>> by_name;
  for (size_t side = 0; side < 2; ++side) {
    for (const ThreadBudget& thread : (side == 0 ? before : after).threads) {
      auto& [lived, changes] = by_name[thread.task.comm];
      lived.at(side) += thread.duration;
      changes[{kIdleName, ""}].at(side) += thread.idle;
      for (size_t kind = 0; kind < kCauseNames.size(); ++kind)
        changes[{kCauseNames.at(kind), ""}].at(side) += thread.kinds.at(kind);
    }
  }
  std::vector<ThreadComparison> threads;
  for (auto& [name, both] : by_name) {
    auto& [lived, changes] = both;
    for (auto& [cause, ns] : changes) {
      for (size_t side = 0; side < 2; ++side) {
        ns.at(side) = static_cast<Nanos>(static_cast<double>(ns.at(side)) * kSecond /
                                         static_cast<double>(std::max<Nanos>(lived.at(side), 1)));
      }
    }
    threads.push_back({name, lived[0], lived[1], ordered(changes)});
  }
  // The shares of a thread that lives for a moment swing widely, and matter little.
  std::ranges::stable_sort(threads, std::greater(), [](const ThreadComparison& thread) {
    return static_cast<double>(std::min(thread.lived_before, thread.lived_after)) *
           static_cast<double>(thread.changes.empty() ? 0 : weight_of(thread.changes.front()));
  });
  return threads;
}

}  // namespace

Comparison compare(const Explanation& before, const Explanation& after) {
  return {compare_spans(before, after), compare_threads(before, after)};
}

}  // namespace latescope
