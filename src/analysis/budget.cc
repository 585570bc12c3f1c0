#include "analysis/budget.h"

#include <absl/container/flat_hash_map.h>

#include "analysis/chain.h"

namespace latescope {
namespace {

constexpr size_t kMostLegs = 64;
// Pages go on being copied for this long after a fork.
constexpr Nanos kAfterAFork = 100 * kMillisecond;

// The thread's last wait in the leg that a sibling ended by handing it work.
const Segment* hand_over(const Model& model, const Leg& leg) {
  const Task& task = model.task(leg.task);
  const auto segments = task.timeline.from(leg.from);
  const auto end = std::ranges::lower_bound(segments, leg.to, {}, &Segment::start);
  for (const Segment& wait :
       std::span(segments.begin(), end) | std::views::reverse | std::views::take(kMostEntries)) {
    if (wait.phase == Phase::kBlocked && wait.waker != TaskId{} && &wait != &segments.back() &&
        model.task(wait.waker).kernel_pid == task.kernel_pid &&
        !is_held_up(model.vocabulary(), wait))
      return &wait;
  }
  return nullptr;
}

// Pieces are kept apart by source and call until now, so that the largest share speaks.
Budget merged(Budget parts) {
  Budget budget;
  absl::flat_hash_map<std::tuple<CauseKind, TaskId, StringId>, size_t> index;
  std::ranges::stable_sort(parts, std::greater(), &Part::ns);
  for (Part& part : parts) {
    const auto [entry, is_new] =
        index.try_emplace({part.kind, part.culprit, part.origin()}, budget.size());
    if (is_new) {
      budget.push_back(std::move(part));
    } else {
      budget[entry->second].absorb(std::move(part), &Part::ns);
    }
  }
  return budget;
}

// The model will have forgotten this by the time that findings are described.
void add_context(const Model& model, const Occurrence& occurrence, Part& part) {
  if (const auto* work = model.task(part.culprit).work.at(part.at - part.longest / 2 - 1))
    part.culprit_work = work->value;
  const auto* fork = model.process_of(model.task(part.thread)).forks.at(occurrence.end);
  if (fork == nullptr) return;
  const bool is_own = fork->value == part.thread && fork->start >= occurrence.start;
  if (part.kind == CauseKind::kRunning
          ? is_own
          : part.kind == CauseKind::kPageFault && fork->start >= occurrence.start - kAfterAFork)
    part.forker = fork->value;
}

}  // namespace

std::vector<Leg> legs_of(const Model& model, const Occurrence& occurrence) {
  std::vector<Leg> legs{{occurrence.task, occurrence.start, occurrence.end}};
  while (occurrence.is_async() && legs.size() < kMostLegs) {
    Leg& leg = legs.back();
    const Task& task = model.task(leg.task);
    const Segment* wait = hand_over(model, leg);
    const TaskId before = wait != nullptr ? wait->waker : task.parent;
    const Nanos at = wait != nullptr ? wait[1].start : task.forked_at;
    if (at <= leg.from || at > leg.to || model.task(before).kernel_pid != task.kernel_pid) break;
    leg.from = at;
    legs.push_back({before, occurrence.start, at});
  }
  return legs;
}

Budget split_time(const Model& model, const Occurrence& occurrence) {
  if (model.losses().clouds(occurrence.start, occurrence.end)) {
    return {{.kind = CauseKind::kUnexplained,
             .circumstance = Circumstance::kLostEvents,
             .ns = occurrence.duration(),
             .at = occurrence.end}};
  }
  Budget parts;
  for (const Leg& leg : legs_of(model, occurrence)) {
    const Task& task = model.task(leg.task);
    const Stretch whole{leg.from, leg.to};
    std::vector<Lead> leads;
    if (occurrence.variety == Variety::kReply) {
      leads = {lead_of_reply(task.replies.back(), whole)};
      leads.front().part.thread = task.id;
    } else {
      leads =
          tally(model, task, {&whole, 1}, occurrence.is_async() ? Role::kServer : Role::kSubject);
    }
    std::ranges::move(follow_leads(model, task, std::move(leads)), std::back_inserter(parts));
  }
  Budget budget = merged(std::move(parts));
  for (Part& part : budget) add_context(model, occurrence, part);
  return budget;
}

}  // namespace latescope
