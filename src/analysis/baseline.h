// What is usual for each subject, learned in a first pass over the trace, and so what is slow.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <random>
#include <tuple>
#include <vector>

#include "analysis/question.h"
#include "analysis/verdict.h"
#include "base/histogram.h"

namespace latescope {

// Fewer occurrences than this are no distribution.
constexpr uint64_t kOwnDistribution = 20;

struct Baseline {
  Nanos typical = 0;
  Nanos p99 = 0;
  Nanos threshold = kForever;  // An occurrence is slow if it takes longer.
  // Between this and the threshold, only a task's IPIs or a chronic fault make it a stall. IPIs can
  // slow a thread by half at most, so on a short span they would never reach the threshold.
  Nanos slight_threshold = kForever;
  // A turn or a wait counts without a threshold from the user only with this much excess. Those of
  // a busy program have a long tail.
  Nanos notable = 0;
  uint64_t population = 0;
  size_t number = 0;     // Tells it from the others, and is small.
  bool chronic = false;  // Slow is what is usual.
  std::vector<Share> shares = {};
};

// The share of a thread's life that each fault takes which is always there; otherwise 0.
struct Ailments {
  double starved = 0;
  double throttled = 0;
  double interrupted = 0;
  double locked_out = 0;

  double of(CauseKind kind) const;
};

class Baselines {
 public:
  explicit Baselines(const Question& question) : question_(question) {}

  void observe(const Model& model, const Occurrence& occurrence);
  // Between the passes.
  void settle(const Model& model);

  // Nothing is slow by that of a subject which was never seen whole.
  const Baseline& of(const Occurrence& occurrence) const;
  const Ailments& ailments(TaskId task) const { return thread(task).ailments; }
  bool is_first(const Occurrence& occurrence) const;
  bool has_spans(TaskId task) const { return thread(task).has_spans; }
  bool has_turns(TaskId task) const;
  // Whether an async span may yet claim what any thread met.
  bool has_async_spans() const { return has_async_spans_; }

 private:
  // With no task, a name over all threads. Turns go by their thread's name.
  using Key = std::tuple<SubjectKind, StringId, TaskId>;

  struct Sample {
    Nanos duration;
    std::vector<Share> shares;
  };

  struct Subject {
    Subject* pool = nullptr;  // Stands in for it if it has few occurrences.
    Variety variety{};
    Nanos first_end = 0;
    uint64_t seen = 0;
    Histogram durations;
    std::vector<Sample> samples;
    Baseline baseline;
  };

  struct Thread {
    // A way into `subjects_` for the kinds that have no name, which come by the million.
    std::array<Subject*, kSubjectKinds> subjects{};
    bool has_spans = false;
    Nanos lock_waits = 0;
    Ailments ailments;
  };

  const Thread& thread(TaskId task) const;
  const Subject* find(const Occurrence& occurrence) const;
  void add(Subject& subject, const Model& model, const Occurrence& occurrence);
  Baseline decide(const Subject& subject, SubjectKind kind, const Task& task) const;

  Question question_;
  absl::node_hash_map<Key, Subject> subjects_;
  std::vector<Thread> threads_;  // By TaskId.
  bool has_async_spans_ = false;
  std::minstd_rand random_;  // Unseeded: one trace, one answer.
};

// The first pass. Fails if the question names a span or a thread that the trace lacks.
Result<Hindsight> learn_baselines(const TraceReader& trace, const Question& options,
                                  Baselines& baselines);

}  // namespace latescope
