#include "analysis/excess.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace latescope {
namespace {

constexpr size_t kFunctionsNamed = 5;

struct FunctionCount {
  double slow = 0;
  double expected = 0;  // Had the slow occurrences been typical.
  size_t depth = 0;

  double excess() const { return slow - expected; }
};

// Samples of one function differ in their innermost address, so they are counted by names.
Stacks commonest(const Dictionary& dictionary, const SampleCounts& counts,
                 std::string_view through = "") {
  struct Path {
    uint64_t count = 0;
    std::map<StackId, uint64_t> by_kernel_stack;
    std::pair<uint64_t, Stacks> best;
  };
  std::map<std::vector<std::string_view>, Path> paths;
  std::pair<uint64_t, Stacks> best;
  for (const auto& [stacks, count] : counts.stacks) {
    const std::vector<std::string_view> names = dictionary.functions(stacks.user);
    if (!through.empty() && std::ranges::find(names, through) == names.end()) continue;
    Path& path = paths[names];
    path.best = std::max(path.best, {path.by_kernel_stack[stacks.kernel] += count, stacks});
    best = std::max(best, {path.count += count, path.best.second});
  }
  return best.second;
}

std::vector<ExcessFunction> excess_functions(const Dictionary& dictionary, const StallGroup& group,
                                             Nanos period) {
  std::map<std::string_view, FunctionCount> tallies;
  const auto tally = [&](const SampleCounts& counts, double FunctionCount::*total) {
    for (const auto& [stacks, count] : counts.stacks) {
      const std::vector<std::string_view> names = dictionary.functions(stacks.user);
      std::set<std::string_view> seen{kCutFrame, kUnknownFrame};
      for (size_t i = 0; i < names.size(); ++i) {
        if (!seen.insert(names[i]).second) continue;
        FunctionCount& own = tallies[names[i]];
        own.*total += static_cast<double>(count * group.occurrences) /
                      static_cast<double>(counts.occurrences);
        own.depth = std::max(own.depth, names.size() - i);
      }
    }
  };
  tally(group.samples, &FunctionCount::slow);
  tally(group.typical_samples, &FunctionCount::expected);

  // One sample is chance, unless the stall was so long that it had to draw one.
  const double least = group.worst.excess() >= period ? 0.5 : 1.5;
  std::vector<std::pair<std::string_view, FunctionCount>> ranked(tallies.begin(), tallies.end());
  std::erase_if(ranked, [&](const auto& entry) {
    return entry.second.excess() < std::max(least, std::sqrt(entry.second.expected));
  });
  double most = 0;
  for (const auto& [name, own] : ranked) most = std::max(most, own.excess());
  // The whole path to the extra work shares its excess. Most telling is where that path leaves the
  // typical ones, and after that its inner end.
  std::ranges::stable_sort(ranked, std::greater(), [&](const auto& entry) {
    const FunctionCount& own = entry.second;
    const bool is_major = own.excess() >= most / 2;
    const bool is_new = is_major && own.expected == 0 && !group.typical_samples.stacks.empty();
    const auto depth = static_cast<double>(own.depth);
    return std::tuple(is_new, is_major, is_new ? -depth : is_major ? depth : own.excess());
  });
  std::vector<ExcessFunction> functions;
  for (const auto& [name, own] : ranked | std::views::take(kFunctionsNamed)) {
    const auto each = static_cast<Nanos>(own.excess() * static_cast<double>(period) /
                                         static_cast<double>(group.occurrences));
    functions.push_back({std::string(name), std::min(each, group.worst.excess()),
                         static_cast<uint64_t>(std::lround(own.slow))});
  }
  return functions;
}

}  // namespace

void add_sampled_evidence(const Dictionary& dictionary, const StallGroup& group,
                          Nanos sample_period, Cause& verdict) {
  if (verdict.kind != CauseKind::kRunning) {
    SampleCounts own;
    own.add(group.worst.samples);
    if (verdict.culprit_stack.empty()) {
      verdict.culprit_stack =
          dictionary.frames(commonest(dictionary, own.stacks.empty() ? group.samples : own));
    }
    return;
  }
  // If most of its samples never came, its CPU was not really running, and no code is to blame.
  if (sample_period == 0 ||
      verdict.ns / sample_period / 3 > static_cast<Nanos>(group.worst.samples.size()))
    return;
  verdict.functions = excess_functions(dictionary, group, sample_period);
  if (!verdict.functions.empty()) {
    verdict.stack =
        dictionary.frames(commonest(dictionary, group.samples, verdict.functions.front().name));
  }
}

}  // namespace latescope
