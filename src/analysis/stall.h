// A slow occurrence with its causes, and the group of those that have one subject and one verdict.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <map>
#include <vector>

#include "analysis/baseline.h"

namespace latescope {

// Threads that share CPUs get in each other's way this long as a matter of course.
constexpr Nanos kOrdinaryTurn = kMillisecond;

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
  uint64_t count = 1;                   // Of the stalls that it stands for.
  bool is_among_peers = false;          // It comes to a CPU taken by a task that works with it.
  Nanos notable = 0;                    // As in Baseline, for a stall with this verdict.

  const RankedPart& verdict() const { return parts.front(); }
  // A wait is lost in full when that is what is usual.
  Nanos excess() const {
    const bool is_all_lost = baseline->typical > baseline->slight_threshold &&
                             occurrence.kind != SubjectKind::kSpan &&
                             occurrence.kind != SubjectKind::kTurn;
    return occurrence.duration() - (is_all_lost ? 0 : baseline->typical);
  }
};

struct StallGroup {
  Stall worst;
  uint64_t occurrences = 0;
  uint64_t first_occurrences = 0;  // Those that were their thread's first of the subject.
  uint64_t population = 0;         // Of all the baselines that its stalls were judged by.
  double lost = 0;                 // The excess of them all,
  double lost_in_slices = 0;       // and of those that are as long as the scheduler's.
  double ailment = 0;              // As in Ailments, if it is one of those.
  std::vector<std::pair<Nanos, Nanos>> times;  // Of the first few thousand.
  absl::flat_hash_set<const Baseline*> baselines;
  SampleCounts samples;
  SampleCounts typical_samples;
};

}  // namespace latescope
