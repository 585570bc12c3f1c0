// A timeline: entries in time order, each lasting from its `start` until the next one's.
#pragma once

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "base/duration.h"

namespace latescope {

template <class Entry>
class Lane {
 public:
  bool empty() const { return entries_.empty(); }
  size_t size() const { return entries_.size(); }
  Entry& back() { return entries_.back(); }
  const Entry& back() const { return entries_.back(); }
  auto newest_first() { return std::views::reverse(entries_); }
  auto newest_first() const { return std::views::reverse(entries_); }

  // An entry never starts before the one it follows.
  [[gnu::always_inline]] Entry& add(const Entry& entry) {
    Entry& added = begin(entry.start);
    const Nanos start = added.start;
    added = entry;
    added.start = start;
    return added;
  }

  // For the caller to fill in. That is faster than copying a struct whose small fields have just
  // been written, which stalls the processor.
  [[gnu::always_inline]] Entry& begin(Nanos ts) {
    const Nanos start = empty() ? ts : std::max(ts, back().start);
    Entry& added = entries_.emplace_back();
    added.start = start;
    return added;
  }

  void keep_last(size_t count) {
    const size_t had = size();
    if (had <= count) return;
    entries_.erase(entries_.begin(), entries_.end() - static_cast<ptrdiff_t>(count));
    if (entries_.capacity() > 4 * had) entries_.shrink_to_fit();
  }

  // Only once they are half the lane, so that moving the rest costs a constant for each entry.
  void forget_before(Nanos ts) {
    if (size() > 1 && entries_[size() / 2].start <= ts) keep_last(from(ts).size());
  }

  // The entry in force at `ts` and all after it; every entry if none had begun.
  std::span<const Entry> from(Nanos ts) const {
    const auto later = std::partition_point(entries_.begin(), entries_.end(),
                                            [&](const Entry& entry) { return entry.start <= ts; });
    return {later == entries_.begin() ? later : later - 1, entries_.end()};
  }

  // The entry in force at `ts`; null if none had begun.
  const Entry* at(Nanos ts) const {
    const auto later = from(ts);
    return later.empty() || later.front().start > ts ? nullptr : &later.front();
  }

  // Those that start in [from, to].
  std::span<const Entry> within(Nanos from_ts, Nanos to_ts) const {
    if (empty() || back().start < from_ts) return {};
    const auto first = std::ranges::lower_bound(entries_, from_ts, {}, &Entry::start);
    return {first, std::ranges::upper_bound(first, entries_.end(), to_ts, {}, &Entry::start)};
  }

  // Calls visit(entry, from, to) on pieces that tile [from, to). Before the first entry it is null.
  template <class Visit>
  void walk(Nanos from_ts, Nanos to_ts, Visit visit) const {
    const Entry* current = nullptr;
    for (const Entry& next : from(from_ts)) {
      if (next.start >= to_ts) break;
      if (next.start > from_ts) visit(current, std::exchange(from_ts, next.start), next.start);
      current = &next;
    }
    if (from_ts < to_ts) visit(current, from_ts, to_ts);
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace latescope
