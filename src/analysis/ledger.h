// Adds up all the time of each subject thread, and of each span, slow or not.
#pragma once

#include <absl/container/node_hash_map.h>

#include "analysis/baseline.h"
#include "analysis/finding.h"

namespace latescope {

class ThreadLedger {
 public:
  ThreadLedger(const Model& model, TimeRange range) : model_(model), range_(range) {}

  // Before the model takes an event of this time.
  void advance(Nanos ts) {
    if (ts > next_mark_) [[unlikely]]
      mark(ts);
  }
  void add_wait(const Task& task, const Segment& wait, Nanos end);
  // After the model has finished.
  std::vector<ThreadBudget> finish(const Filter& filter, Nanos trace_end, bool has_calls);

 private:
  void mark(Nanos ts);
  void add_totals(Nanos ts, Nanos sign);

  const Model& model_;
  TimeRange range_;
  bool has_begun_ = false;
  Nanos next_mark_ = range_.from;
  std::vector<ThreadBudget> budgets_;  // By TaskId.
};

class SpanLedger {
 public:
  explicit SpanLedger(const Model& model) : model_(model) {}

  void add(const Occurrence& span, const Baseline& baseline);
  std::map<std::string, SpanBudget> finish() const;

 private:
  using Causes = std::map<std::pair<CauseKind, StringId>, double>;

  // Slow occurrences are rare and weigh much, so they are sampled apart from the others.
  struct Stratum {
    uint64_t count = 0;
    double ns = 0;
    double split_ns = 0;
    Causes causes;
  };

  struct Account {
    Histogram durations;
    std::array<Stratum, 2> strata;
  };

  const Model& model_;
  absl::node_hash_map<StringId, Account> accounts_;
};

}  // namespace latescope
