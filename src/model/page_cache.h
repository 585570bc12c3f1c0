// Who filled the page cache when, and why each file last missed it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>

#include "base/majority.h"
#include "model/task.h"
#include "trace/dictionary.h"

namespace latescope {

enum class Miss : uint8_t {
  kNone,
  kUncached,  // With no sign that it ever was.
  kEvicted,
  kDropped,
};

struct CachedFileState {
  Miss miss = Miss::kNone;
  StringId cgroup{};
  Nanos first_evicted_at = kForever;
  Nanos evicted_at = 0;
  StringId short_cgroup{};
  TaskId dropper{};
  uint64_t dropped = 0;  // Bytes, that have not come back since.
};

// What went into and out of the cache in a quarter of a second.
struct CachePeriod {
  struct Fill {
    uint64_t fresh = 0;
    uint64_t refaulted = 0;
    uint64_t dirtied = 0;
    Majority<StringId> file;
  };
  struct Loss {
    uint64_t bytes = 0;
    uint64_t freed = 0;  // By the subjects' own reclaim, of memory of any kind.
    Majority<StringId> file;
  };

  static constexpr Nanos kLength = 250 * kMillisecond;

  Nanos start = 0;
  uint64_t lost_events = 0;
  absl::flat_hash_map<std::pair<StringId, TaskId>, Fill> fills;  // By cgroup and thread.
  absl::flat_hash_map<StringId, Loss> evictions;                 // By the cgroup that was short.
};

// Whoever has filled, or dirtied, the most of one cache over some time.
struct Filling {
  TaskId task{};  // None unless it stands out.
  StringId file{};
  bool is_older = false;  // A program of its name was running when the recording began.
  StringId evicted_file{};
};

class Model;

class PageCache {
 public:
  // `periods` are those of the whole trace, if a first pass has found them.
  explicit PageCache(Lane<CachePeriod>& periods) : periods_(periods), is_known_(!periods.empty()) {}

  void add(Nanos ts, TaskId task, const ev::Cache& sum);
  void add_reclaim(Nanos ts, StringId cgroup, uint64_t freed);
  void add_loss(Nanos ts, uint64_t events);
  CachedFileState state_of(StringId file) const;

  // The cgroup, at or above this one, whose limit evicted the most then; empty for the machine.
  // Nothing if that cache lost no page.
  std::optional<StringId> short_cgroup(const Dictionary& dictionary, StringId cgroup, Nanos from,
                                       Nanos to) const;

  struct Query {
    StringId cgroup{};  // With all below it; empty for the machine.
    Nanos from = 0;
    Nanos to = 0;
    bool by_dirtying = false;

    auto operator<=>(const Query&) const = default;
  };
  Filling filling(const Model& model, Query query) const;

 private:
  CachePeriod& period_at(Nanos ts);
  std::span<const CachePeriod> periods(Nanos from, Nanos to) const;
  Filling find_filling(const Model& model, const Query& query) const;

  Lane<CachePeriod>& periods_;
  bool is_known_;
  absl::flat_hash_map<StringId, CachedFileState> files_;
  mutable std::map<Query, Filling> answers_;
  mutable std::map<Query, std::optional<StringId>> short_cgroups_;
};

}  // namespace latescope
