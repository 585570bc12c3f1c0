// Explains each slow occurrence, counts each stall once, and groups them by subject and verdict.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <memory>
#include <tuple>
#include <vector>

#include "analysis/stall.h"

namespace latescope {

class Stalls {
 public:
  Stalls(const Model& model, const Baselines& baselines, const Question& question)
      : model_(model), baselines_(baselines), question_(question) {}

  void observe(const Occurrence& occurrence);
  // Worst first.
  std::vector<StallGroup> finish();
  // Those that were dropped as too slight even to group.
  uint64_t minor() const { return minor_; }

 private:
  // A stall that has been, or will be, reported.
  struct Claim {
    Nanos start;
    Nanos end;
    Nanos excess;
    int rank;
  };

  struct Thread {
    std::deque<Claim> claims;
    // These end before a span or a turn around them does, which may yet claim them.
    std::deque<Stall> held;
  };

  // The subject (its kind, name, and thread or thread's name), then the verdict's kind, pattern,
  // culprit or source, and whether it forked.
  using Key =
      std::tuple<SubjectKind, StringId, TaskId, StringId, CauseKind, Pattern, StringId, bool>;

  int rank_of(const Occurrence& occurrence) const;
  Nanos already_claimed(const Occurrence& occurrence, const std::vector<Leg>& legs);
  void claim(const Stall& stall, const std::vector<Leg>& legs, Nanos excess);
  bool is_stall(const Stall& stall, Nanos unclaimed);
  void judge(const Occurrence& occurrence, const Baseline& baseline);
  void release(Thread& thread, size_t keep = 0);
  void commit(Stall stall);
  Thread& thread(TaskId task);

  const Model& model_;
  const Baselines& baselines_;
  const Question& question_;
  std::vector<std::unique_ptr<Thread>> threads_;  // By TaskId.
  absl::flat_hash_map<const Baseline*, SampleCounts> typical_samples_;
  absl::flat_hash_map<Key, StallGroup> groups_;
  uint64_t minor_ = 0;
};

}  // namespace latescope
