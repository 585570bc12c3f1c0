#include "analysis/verdict.h"

#include <algorithm>

namespace latescope {
namespace {

using enum CauseKind;

// Tracepoints see a handler but not the way in and out of it, nor the TLB and cache misses after,
// which in a virtual machine cost several times as much. That time reads as running. Extra running
// time is moved to the extra interrupts and faults, up to these bounds for each.
constexpr Nanos kInterruptOverhead = 10 * kMicrosecond;
constexpr Nanos kFaultOverhead = 2 * kMicrosecond;
constexpr Nanos kUnmeasuredFault = 50 * kMicrosecond;
// More culprits of one kind than this are shown together.
constexpr size_t kCulpritsOfAKind = 5;

Nanos hidden_cost(const Part& part) {
  if (is_interrupt(part.kind) && part.kind != kSoftirq) return kInterruptOverhead;
  if (part.kind != kPageFault) return 0;
  return part.circumstance == Circumstance::kUnmeasured ? kUnmeasuredFault : kFaultOverhead;
}

void infer_hidden_costs(Budget& budget, const std::vector<Share>& typical) {
  const auto running = std::ranges::find(budget, kRunning, &Part::kind);
  if (running == budget.end()) return;
  ByKind<uint64_t> usual_counts{};
  Nanos excess = running->ns;
  for (const Share& share : typical) {
    usual_counts[share.kind] += share.count;
    if (share.kind == kRunning) excess -= share.ns;
  }
  std::vector<Nanos> bounds;
  Nanos total_bound = 0;
  for (const Part& part : budget) {
    const uint64_t usual = std::min(part.count, usual_counts[part.kind]);
    usual_counts[part.kind] -= usual;
    total_bound += bounds.emplace_back(static_cast<Nanos>(part.count - usual) * hidden_cost(part));
  }
  // A longer run meets more ticks and may touch more memory. If they cannot account for most of the
  // excess, they are its effect and not its cause.
  if (excess <= 0 || total_bound < excess / 2) return;
  const double scale =
      std::min(1.0, static_cast<double>(excess) / static_cast<double>(total_bound));
  for (size_t i = 0; i < budget.size(); ++i) {
    const Nanos moved =
        std::min(static_cast<Nanos>(static_cast<double>(bounds[i]) * scale), running->ns);
    budget[i].ns += moved;
    budget[i].inferred_ns += moved;
    running->ns -= moved;
  }
}

// A spin fills no more than the time beyond the thread's usual work.
void bound_spins(Budget& budget, const std::vector<Share>& typical) {
  const auto spin =
      std::ranges::find(budget, Circumstance::kSpinning, &Part::circumstance) - budget.begin();
  const auto usual = std::ranges::find(typical, kRunning, &Share::kind);
  if (spin == std::ssize(budget) || usual == typical.end()) return;
  auto running = std::ranges::find(budget, kRunning, &Part::kind);
  if (running == budget.end())
    running = budget.insert(
        running, {.kind = kRunning, .at = budget[spin].at, .thread = budget[spin].thread});
  const Nanos moved = std::clamp<Nanos>(usual->ns - running->ns, 0, budget[spin].ns);
  running->ns += moved;
  budget[spin].ns -= moved;
  for (Link& link : budget[spin].chain) link.ns = budget[spin].ns;
}

void pool_minor_culprits(std::vector<RankedPart>& ranked) {
  std::vector<RankedPart> kept;
  size_t of_kind = 0;
  for (RankedPart& part : ranked) {
    of_kind = !kept.empty() && kept.back().kind == part.kind ? of_kind + 1 : 1;
    if (of_kind <= kCulpritsOfAKind) {
      kept.push_back(std::move(part));
      continue;
    }
    if (of_kind == kCulpritsOfAKind + 1)
      kept.push_back({{.kind = part.kind, .circumstance = Circumstance::kOthers}});
    kept.back().ns += part.ns;
    kept.back().count += part.count;
    kept.back().typical_ns += part.typical_ns;
  }
  ranked = std::move(kept);
}

}  // namespace

std::vector<Share> shares_of(const Budget& budget) {
  std::vector<Share> shares;
  shares.reserve(budget.size());
  for (const Part& part : budget)
    shares.push_back({part.kind, part.culprit, part.origin(), part.ns, part.count});
  return shares;
}

std::vector<RankedPart> rank(Budget budget, const std::vector<Share>& typical) {
  bound_spins(budget, typical);
  infer_hidden_costs(budget, typical);
  std::erase_if(budget, [](const Part& part) { return part.ns == 0; });
  std::ranges::stable_sort(budget, std::greater(), &Part::ns);

  ByKind<Nanos> excess{};
  ByKind<Nanos> unmatched{};
  absl::flat_hash_map<std::tuple<CauseKind, TaskId, StringId>, Nanos> usual;
  for (const Share& share : typical) {
    excess[share.kind] -= share.ns;
    unmatched[share.kind] += share.ns;
    usual[{share.kind, share.culprit, share.origin}] = share.ns;
  }
  std::vector<RankedPart> ranked;
  for (Part& part : budget) {
    const Nanos same = usual[{part.kind, part.culprit, part.origin()}];
    excess[part.kind] += part.ns;
    unmatched[part.kind] -= same;
    ranked.push_back({std::move(part), same});
  }
  // What others typically take of a kind, such as another child each time, goes to its largest
  // part.
  for (RankedPart& part : ranked) {
    if (part.origin() == StringId{}) part.typical_ns += std::exchange(unmatched[part.kind], 0);
    part.excess_of_kind = excess[part.kind];
  }
  // By kind first: ten tasks that took a little each outweigh one interrupt that took more than
  // any.
  std::ranges::stable_sort(ranked, std::greater(), [](const RankedPart& part) {
    return std::tuple(part.excess_of_kind, part.kind, part.ns - part.typical_ns);
  });
  pool_minor_culprits(ranked);
  return ranked;
}

}  // namespace latescope
