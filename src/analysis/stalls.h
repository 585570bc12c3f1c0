// Explains each slow occurrence, counts each stall once, and groups them by subject and verdict.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>
#include <tuple>
#include <vector>

#include "analysis/baseline.h"

namespace latescope {

// How often each stack was sampled, over some occurrences.
struct SampleCounts {
  std::map<Stacks, uint64_t> stacks;
  uint64_t occurrences = 0;

  void add(std::span<const CpuSample> samples) {
    for (const CpuSample& sample : samples) ++stacks[sample.stacks];
    ++occurrences;
  }
};

struct Stall {
  Occurrence occurrence;
  const Baseline* baseline = nullptr;
  std::vector<RankedPart> parts;
  std::vector<CpuSample> samples = {};  // Of the culprit; for running, of the subject.

  // A wait for a CPU is lost in full when that is what is usual.
  Nanos excess() const {
    return occurrence.duration() -
           (baseline->typical > baseline->threshold && occurrence.kind != SubjectKind::kSpan
                ? 0
                : baseline->typical);
  }
};

struct StallGroup {
  Stall worst;
  uint64_t occurrences = 0;
  uint64_t first_occurrences = 0;  // Those that were their thread's first of the span.
  uint64_t population = 0;         // Of all the baselines that its stalls were judged by.
  absl::flat_hash_set<const Baseline*> baselines;
  SampleCounts samples;
  SampleCounts typical_samples;
};

class Stalls {
 public:
  Stalls(const Model& model, const Baselines& baselines) : model_(model), baselines_(baselines) {}

  void observe(const Occurrence& occurrence);
  // Worst first.
  std::vector<StallGroup> finish();

 private:
  struct Covered {
    Nanos start;
    Nanos end;
    Nanos excess;
  };

  struct Thread {
    std::deque<Covered> reported;  // Its latest slow spans.
    // Wakeups and interruptions end before a span around them does, which may yet claim them.
    std::deque<Stall> held;
  };

  static Nanos already_reported(const Thread& thread, const Occurrence& occurrence);
  void commit(Stall stall);

  const Model& model_;
  const Baselines& baselines_;
  absl::flat_hash_map<TaskId, Thread> threads_;
  absl::flat_hash_map<StringId, SampleCounts> typical_samples_;  // By span.
  // The subject (its kind, name, and thread or thread's name), then the verdict's kind and culprit.
  absl::flat_hash_map<std::tuple<SubjectKind, StringId, TaskId, StringId, CauseKind, StringId>,
                      StallGroup>
      groups_;
};

}  // namespace latescope
