#include "model/losses.h"

#include <algorithm>

#include "base/text.h"

namespace latescope {

void Losses::add(LossKind kind, uint64_t count, Nanos from, Nanos to) {
  (kind == LossKind::kStacks ? stacks_skipped_ : events_) += count;
  if (kind == LossKind::kMarkers && count == 0) ++marker_gaps_;
  using enum LossKind;
  for (const LossKind harmless : {kStacks, kMarkers, kSyscalls, kSamples, kUserStacks, kMappings,
                                  kContext, kReplies, kCallDetails}) {
    if (kind == harmless) return;
  }
  std::vector<Gap>& gaps = kind == kIo ? io_gaps_ : gaps_;
  if (!gaps.empty() && from <= gaps.back().to) {
    gaps.back().to = std::max(gaps.back().to, to);
  } else {
    gaps.push_back({from, to});
  }
}

std::vector<std::string> Losses::describe(std::vector<std::string> warnings) const {
  const auto add = [&](uint64_t count, std::string_view noun, std::string_view what) {
    if (count == 0) return;
    warnings.push_back(fmt::format("{} {}; `latescope events --type loss` says when",
                                   count_of(count, noun), what));
  };
  add(events_, "event", "lost");
  add(marker_gaps_, "moment", "when a subject's markers were not being recorded");
  add(stacks_skipped_, "stack", "left out to bound the overhead");
  return warnings;
}

bool Losses::search(const std::vector<Gap>& gaps, Nanos from, Nanos to) {
  const auto gap =
      std::partition_point(gaps.begin(), gaps.end(), [&](const Gap& g) { return g.to < from; });
  return gap != gaps.end() && gap->from <= to;
}

}  // namespace latescope
