// What is usual for each subject, learned in a first pass over the trace, and so what is slow.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include <optional>
#include <random>
#include <tuple>
#include <vector>

#include "analysis/verdict.h"
#include "base/histogram.h"

namespace latescope {

// Fewer occurrences than this are no distribution.
constexpr uint64_t kOwnDistribution = 20;

struct Baseline {
  Nanos typical = 0;
  Nanos threshold = 0;  // An occurrence is slow if it takes longer.
  // Between this and the threshold, only a task's IPIs make it a stall. They can slow a thread by
  // half at most, so on a short span they would never reach the threshold.
  Nanos slight_threshold = 0;
  uint64_t population = 0;
  bool chronic = false;  // Slow is what is usual.
  std::vector<Share> shares;
};

class Baselines {
 public:
  // `over` is the user's threshold, if any.
  explicit Baselines(std::optional<Nanos> over) : over_(over) {}

  void observe(const Model& model, const Occurrence& occurrence);
  // Between the passes.
  void settle(const Model& model, Nanos trace_end);

  // For an occurrence that was observed.
  const Baseline& of(const Occurrence& occurrence) const;
  bool is_first(const Occurrence& occurrence) const;
  bool has_spans(TaskId task) const { return with_spans_.contains(task); }

 private:
  // With no task, a span's name over all threads.
  using Key = std::tuple<SubjectKind, StringId, TaskId>;

  struct Sample {
    Nanos duration;
    std::vector<Share> shares;
  };

  struct Subject {
    Nanos first_end = 0;
    Histogram durations;
    std::vector<Sample> samples;
    Baseline baseline;
  };

  void add(Subject& subject, const Model& model, const Occurrence& occurrence);
  Baseline decide(const Subject& subject, SubjectKind kind, const Task& task, Nanos lifetime) const;

  std::optional<Nanos> over_;
  absl::node_hash_map<Key, Subject> subjects_;
  // A way into it for wakeups and interruptions, which come by the million. By TaskId.
  std::vector<std::array<Subject*, kSubjectKinds>> by_task_;
  absl::flat_hash_set<TaskId> with_spans_;
  std::minstd_rand random_;  // Unseeded: one trace, one answer.
};

}  // namespace latescope
