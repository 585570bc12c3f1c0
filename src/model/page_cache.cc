#include "model/page_cache.h"

#include "base/text.h"
#include "model/model.h"
#include "model/shares.h"

namespace latescope {
namespace {

// Less than this fills no cache.
constexpr uint64_t kLeastFilling = 1 << 20;

Nanos period_start(Nanos ts) { return ts - ts % CachePeriod::kLength; }

}  // namespace

void PageCache::add(Nanos ts, TaskId task, const ev::Cache& sum) {
  const auto file = static_cast<StringId>(sum.file);
  const auto cgroup = static_cast<StringId>(sum.cgroup);
  const uint64_t bytes = std::min<uint64_t>(sum.bytes, uint64_t{1} << 40);
  CachedFileState& state = files_[file];
  if (sum.change == LS_CACHE_DROPPED) {
    state.dropper = task;
    state.dropped += bytes;
    return;
  }
  state.cgroup = cgroup;
  if (sum.change == LS_CACHE_EVICTED) {
    state.evicted_at = ts;
    state.short_cgroup = static_cast<StringId>(sum.short_cgroup);
  } else if (sum.change != LS_CACHE_DIRTIED) {
    if (sum.change == LS_CACHE_MISSED)
      state.miss = state.dropped != 0 ? Miss::kDropped : Miss::kUncached;
    if (sum.change == LS_CACHE_REFAULTED) state.miss = Miss::kEvicted;
    state.dropped -= std::min(state.dropped, bytes);
  }
  if (is_known_) return;

  if (periods_.empty() || periods_.back().start < period_start(ts))
    periods_.begin(period_start(ts));
  if (sum.change == LS_CACHE_EVICTED) {
    CachePeriod::Loss& loss = periods_.back().evictions[state.short_cgroup];
    loss.bytes += bytes;
    return loss.file.add(file, bytes);
  }
  CachePeriod::Fill& fill = periods_.back().fills[{cgroup, task}];
  fill.file.add(file, bytes);
  if (sum.change == LS_CACHE_DIRTIED) {
    fill.dirtied += bytes;
  } else {
    (sum.change == LS_CACHE_REFAULTED ? fill.refaulted : fill.fresh) += bytes;
  }
}

CachedFileState PageCache::state_of(StringId file) const {
  const auto found = files_.find(file);
  return found == files_.end() ? CachedFileState{} : found->second;
}

std::span<const CachePeriod> PageCache::periods(Nanos from, Nanos to) const {
  return periods_.within(period_start(from), to);
}

std::optional<StringId> PageCache::short_cgroup(const Dictionary& dictionary, StringId cgroup,
                                                Nanos from, Nanos to) const {
  std::map<StringId, uint64_t> evicted;
  for (const CachePeriod& period : periods(from, to)) {
    for (const auto& [limited, loss] : period.evictions) {
      if (is_within(dictionary.text(cgroup), dictionary.text(limited)))
        evicted[limited] += loss.bytes;
    }
  }
  if (evicted.empty()) return std::nullopt;
  return std::ranges::max_element(evicted, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

Filling PageCache::filling(const Model& model, Query query) const {
  query.from = period_start(query.from);
  query.to = period_start(query.to);
  const auto [entry, is_new] = answers_.try_emplace(query);
  // A first pass is still adding to its last period, and a filler may be yet to start.
  if (is_new || (!is_known_ && entry->second.task == TaskId{}))
    entry->second = find_filling(model, query);
  return entry->second;
}

Filling PageCache::find_filling(const Model& model, const Query& query) const {
  const Dictionary& dictionary = model.dictionary();
  Shares fills;
  Majority<StringId> lost;
  uint64_t evicted = 0;
  uint64_t refaulted = 0;
  for (const CachePeriod& period : periods(query.from, query.to)) {
    if (const auto loss = period.evictions.find(query.cgroup); loss != period.evictions.end()) {
      evicted += loss->second.bytes;
      lost.add(loss->second.file.value, loss->second.file.lead);
    }
    for (const auto& [key, fill] : period.fills) {
      if (!is_within(dictionary.text(key.first), dictionary.text(query.cgroup))) continue;
      // One that the model has yet to meet, or that the recording saw start, came too late.
      const bool was_there =
          static_cast<size_t>(key.second) < model.task_count() &&
          (!query.only_older || model.process_of(model.task(key.second)).forked_at == 0);
      refaulted += fill.refaulted;
      // Reading the same large file again and again fills a cache as surely as a new one.
      fills.add(model, was_there ? key.second : TaskId{}, fill.file.value,
                query.by_dirtying ? fill.dirtied : fill.fresh + fill.refaulted / 4);
    }
  }
  const Shares::Greatest most = fills.greatest();
  // What no filling accounts for was evicted for other memory, which the trace does not follow.
  const bool stands_out = most.weight >= kLeastFilling && 2 * most.weight > fills.total() &&
                          (query.by_dirtying || 2 * (fills.total() + refaulted) >= evicted);
  if (!stands_out) return {.evicted = evicted, .evicted_file = lost.value};
  return {most.task, most.file, most.weight, evicted, lost.value};
}

}  // namespace latescope
