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

  // Of one subject, so far.
  struct Record {
    SampleCounts typical_samples;
    Nanos longest = 0;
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
  void claim(const Occurrence& occurrence, const std::vector<Leg>& legs, Nanos excess);
  bool is_stall(const Stall& stall, Nanos unclaimed);
  void judge(const Occurrence& occurrence, const Baseline& baseline, uint32_t weight);
  uint32_t weight_of(const Occurrence& occurrence, const Baseline& baseline);
  Record& record_of(const Baseline& baseline);
  void release(Thread& thread, size_t keep = 0);
  Key key_of(const Stall& stall) const;
  void commit(Stall stall);
  Thread& thread(TaskId task);

  const Model& model_;
  const Baselines& baselines_;
  const Question& question_;
  std::vector<std::unique_ptr<Thread>> threads_;  // By TaskId.
  std::vector<Record> records_;                   // By the baseline's number.
  std::minstd_rand random_;                       // Unseeded: one trace, one answer.
  absl::flat_hash_map<Key, StallGroup> groups_;
  uint64_t usual_stalls_ = 0;
  uint64_t minor_ = 0;
};

}  // namespace latescope
