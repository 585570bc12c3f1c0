#include "model/page_cache.h"

#include "base/text.h"
#include "model/model.h"
#include "model/shares.h"

namespace latescope {
namespace {

// Less than this fills no cache.
constexpr uint64_t kLeastFilling = 1 << 20;

// What was lost may have been anyone's filling.
constexpr uint64_t kBytesOfALostEvent = 1 << 16;
constexpr uint64_t kMostBytes = uint64_t{1} << 40;

Nanos period_start(Nanos ts) { return ts - ts % CachePeriod::kLength; }

}  // namespace

void PageCache::add(Nanos ts, TaskId task, const ev::Cache& sum) {
  const auto file = static_cast<StringId>(sum.file);
  const auto cgroup = static_cast<StringId>(sum.cgroup);
  const uint64_t bytes = std::min<uint64_t>(sum.bytes, kMostBytes);
  CachedFileState& state = files_[file];
  if (sum.change == LS_CACHE_DROPPED) {
    state.dropper = task;
    state.dropped += bytes;
    return;
  }
  state.cgroup = cgroup;
  if (sum.change == LS_CACHE_EVICTED) {
    state.first_evicted_at = std::min(state.first_evicted_at, ts);
    state.evicted_at = ts;
    state.short_cgroup = static_cast<StringId>(sum.short_cgroup);
  } else if (sum.change != LS_CACHE_DIRTIED) {
    if (sum.change == LS_CACHE_MISSED)
      state.miss = state.dropped != 0 ? Miss::kDropped : Miss::kUncached;
    if (sum.change == LS_CACHE_REFAULTED) state.miss = Miss::kEvicted;
    state.dropped -= std::min(state.dropped, bytes);
  }
  if (is_known_) return;

  if (sum.change == LS_CACHE_EVICTED) {
    CachePeriod::Loss& loss = period_at(ts).evictions[state.short_cgroup];
    loss.bytes += bytes;
    return loss.file.add(file, bytes);
  }
  CachePeriod::Fill& fill = period_at(ts).fills[{cgroup, task}];
  fill.file.add(file, bytes);
  if (sum.change == LS_CACHE_DIRTIED) {
    fill.dirtied += bytes;
  } else {
    (sum.change == LS_CACHE_REFAULTED ? fill.refaulted : fill.fresh) += bytes;
  }
}

void PageCache::add_reclaim(Nanos ts, StringId cgroup, uint64_t freed) {
  if (!is_known_) period_at(ts).evictions[cgroup].freed += std::min(freed, kMostBytes);
}

void PageCache::add_loss(Nanos ts, uint64_t events) {
  if (!is_known_) period_at(ts).lost_events += std::min(events, kMostBytes / kBytesOfALostEvent);
}

CachePeriod& PageCache::period_at(Nanos ts) {
  const bool is_open = !periods_.empty() && periods_.back().start >= period_start(ts);
  return is_open ? periods_.back() : periods_.begin(period_start(ts));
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
  const auto [entry, is_new] =
      short_cgroups_.try_emplace({cgroup, period_start(from), period_start(to)});
  if (!is_new) return entry->second;
  std::map<StringId, uint64_t> evicted;
  uint64_t most = 0;
  for (const CachePeriod& period : periods(from, to)) {
    for (const auto& [limited, loss] : period.evictions) {
      if (!is_within(dictionary.text(cgroup), dictionary.text(limited))) continue;
      evicted[limited] += loss.bytes;
      if (evicted[limited] <= most) continue;
      most = evicted[limited];
      entry->second = limited;
    }
  }
  return entry->second;
}

Filling PageCache::filling(const Model& model, Query query) const {
  query.from = period_start(query.from);
  query.to = period_start(query.to);
  const auto [entry, is_new] = answers_.try_emplace(query);
  if (is_new) entry->second = find_filling(model, query);
  return entry->second;
}

Filling PageCache::find_filling(const Model& model, const Query& query) const {
  const Dictionary& dictionary = model.dictionary();
  Shares fills;
  Majority<StringId> lost;
  uint64_t evicted = 0;
  uint64_t freed = 0;
  uint64_t refaulted = 0;
  for (const CachePeriod& period : periods(query.from, query.to)) {
    if (const auto loss = period.evictions.find(query.cgroup); loss != period.evictions.end()) {
      evicted += loss->second.bytes;
      freed += loss->second.freed;
      lost.add(loss->second.file.value, loss->second.file.lead);
    }
    fills.add(model, {}, {}, period.lost_events * kBytesOfALostEvent);
    for (const auto& [key, fill] : period.fills) {
      if (!is_within(dictionary.text(key.first), dictionary.text(query.cgroup))) continue;
      const bool is_met = static_cast<size_t>(key.second) < model.task_count();
      refaulted += fill.refaulted;
      // Reading the same large file again and again fills a cache as surely as a new one.
      fills.add(model, is_met ? key.second : TaskId{}, fill.file.value,
                query.by_dirtying ? fill.dirtied : fill.fresh + fill.refaulted / 4);
    }
  }
  const Shares::Greatest most = fills.greatest();
  // What no filling accounts for was evicted for other memory, which the trace does not follow.
  const bool stands_out =
      most.weight >= kLeastFilling && 2 * most.weight > fills.total() &&
      (query.by_dirtying || 2 * (fills.total() + refaulted) >= std::max(evicted, freed));
  if (!stands_out) return {.evicted_file = lost.value};
  bool is_older = false;
  for (size_t id = 1; id < model.task_count() && !is_older; ++id) {
    const Task& task = model.task(static_cast<TaskId>(id));
    if (task.forked_at != 0) break;
    is_older = Shares::program_of(model, task.id) == Shares::program_of(model, most.task);
  }
  return {most.task, most.file, is_older || model.process_of(model.task(most.task)).forked_at == 0,
          lost.value};
}

}  // namespace latescope
