#include "analysis/chain.h"

#include <absl/container/flat_hash_map.h>

#include <numeric>

namespace latescope {
namespace {

using enum CauseKind;

constexpr size_t kLongestChain = 8;
// A share smaller than one in this many is not followed, which bounds the work for each wait.
constexpr Nanos kSharesOfAWait = 20;
constexpr Nanos kSharesOfAThread = 50;
constexpr size_t kHoldersOfAConvoy = 3;

// Where a share of a wait ends.
struct End {
  std::vector<Link> chain;
  Part last;  // What the last task that was asked met.
  Nanos ns = 0;
  TaskId culprit{};
  TaskId holder{};  // The last of those that held the lock one after another.
  Pattern pattern{};
};

// Whoever signals a condition held nothing.
bool is_for_holder(const Part& wait) {
  return wait.kind == kLock && wait.circumstance != Circumstance::kCondition &&
         wait.lock != LS_LOCK_JOIN;
}

// A chain that ends in the machine, or in the dark, ends at nobody's door.
bool is_own_doing(const Task& task, const Part& part, bool is_holder) {
  // A kernel thread waits only for the machine.
  if (task.is_kernel) return part.kind == kRunning;
  if (part.circumstance == Circumstance::kOtherWork || part.circumstance == Circumstance::kUnborn)
    return false;
  // One that only passes on a request is not to blame for an answer from someone unknown.
  const bool awaits_another =
      part.kind == kNetwork || part.kind == kIpc || part.kind == kUnexplained;
  if (awaits_another && !is_holder) return false;
  if (part.kind == kUnexplained)
    return part.circumstance == Circumstance::kBlocked || part.circumstance == Circumstance::kIdle;
  return !is_interrupt(part.kind) && !is_unseen(part.kind) && part.kind != kPreempted;
}

class Chains {
 public:
  Chains(const Model& model, const Task& subject, const Lead& wait)
      : model_(model), subject_(subject), least_(wait.part.ns / kSharesOfAWait) {
    waits_.push_back(&wait.part);
    ask(wait);
  }

  // The largest first, with the crumbs added to it.
  std::vector<End> ends() && {
    std::ranges::stable_sort(ends_, std::greater(), &End::ns);
    while (ends_.size() > 1 && ends_.back().ns <= least_) {
      ends_.front().ns += ends_.back().ns;
      ends_.pop_back();
    }
    return std::move(ends_);
  }

 private:
  bool is_waiter(TaskId task) const {
    return task == subject_.id || std::ranges::find(path_, task, &Link::task) != path_.end();
  }

  // Asks of the next task, over the same time, what was asked of this one.
  void ask(const Lead& wait) {
    const Role role = is_for_holder(wait.part) ? Role::kHolder : Role::kServer;
    const std::vector<Lead> leads =
        tally(model_, model_.task(wait.next), wait.stretches, role, &wait.part);
    ByKind<Part> crumbs{};
    for (const Lead& lead : leads) {
      if (lead.part.ns <= least_) {
        crumbs[lead.part.kind].absorb(lead.part, &Part::ns);
        continue;
      }
      const bool is_reply = lead.part.circumstance == Circumstance::kReply;
      path_.push_back({wait.next, lead.part.kind, 0, is_reply ? lead.part.source : StringId{},
                       lead.part.circumstance == Circumstance::kIdle});
      waits_.push_back(&lead.part);
      if (lead.next == TaskId{} || is_waiter(lead.next)) {
        end(lead.part, lead.next);
      } else if (path_.size() < kLongestChain) {
        ask(lead);
      } else {
        end(lead.part, lead.next, false);
      }
      waits_.pop_back();
      path_.pop_back();
    }
    for (Part& part : crumbs) {
      if (part.ns == 0) continue;
      part.culprit = {};
      part.io = {};
      path_.push_back({wait.next, part.kind});
      end(part, {}, part.kind != kLock);
      path_.pop_back();
    }
  }

  // `next` is a task that it leads back to.
  void end(const Part& last, TaskId next, bool is_whole = true) {
    End& end = ends_.emplace_back(End{path_, last, last.ns});
    if (last.culprit != TaskId{}) end.chain.push_back({last.culprit, kRunning});
    for (Link& link : end.chain) link.ns = last.ns;
    if (is_whole &&
        (last.culprit != TaskId{} ? !is_waiter(last.culprit)
                                  : is_own_doing(model_.task(path_.back().task), last,
                                                 is_for_holder(*waits_[path_.size() - 1]))))
      end.culprit = end.chain.back().task;

    size_t locks = 0;
    while (locks < path_.size() && is_for_holder(*waits_[locks])) ++locks;
    if (locks != 0) end.holder = path_[locks - 1].task;
    const auto is_lock = [](const Part* wait) { return wait->kind == kLock; };
    if (is_whole && next != TaskId{} && last.circumstance == Circumstance::kUnreleased &&
        std::ranges::all_of(waits_, is_lock)) {
      end.pattern = Pattern::kDeadlock;
    } else if (locks != 0 && last.kind == kPreempted && end.culprit != TaskId{} &&
               model_.task(path_.back().task).priority > subject_.priority &&
               model_.task(end.culprit).priority >= subject_.priority) {
      end.pattern = Pattern::kPriorityInversion;
    }
  }

  const Model& model_;
  const Task& subject_;
  Nanos least_;
  std::vector<Link> path_;
  std::vector<const Part*> waits_;  // The subject's, and then that of each link.
  std::vector<End> ends_;
};

Part share_of(const Part& wait, End end) {
  Part part = wait;
  part.ns = end.ns;
  part.culprit = end.culprit;
  part.pattern = end.pattern;
  part.limit = end.last.limit;
  part.io = end.last.io;
  if (end.last.circumstance == Circumstance::kLeader) part.circumstance = Circumstance::kLeader;
  part.chain = std::move(end.chain);
  if (end.culprit != TaskId{})
    part.culprit_stacks = end.last.culprit != TaskId{} ? end.last.culprit_stacks : end.last.stacks;
  return part;
}

// Several threads took one lock in turn, and none kept it for most of the wait.
class Convoy {
 public:
  void add(const Lead& wait, TaskId holder, Nanos ns) {
    if (!is_for_holder(wait.part) || holder == TaskId{}) return;
    is_one_lock_ &= wait.has_one_object && (held_.empty() || wait.part.object == object_);
    object_ = wait.part.object;
    held_[holder] += ns;
  }

  void mark(Budget& budget) const {
    Nanos total = 0;
    Nanos most = 0;
    for (const auto& [holder, ns] : held_) {
      total += ns;
      most = std::max(most, ns);
    }
    if (!is_one_lock_ || held_.size() < kHoldersOfAConvoy || 2 * most > total) return;
    for (Part& part : budget) {
      if (!is_for_holder(part) || part.pattern != Pattern::kNone) continue;
      part.pattern = Pattern::kConvoy;
      part.holders = held_.size();
    }
  }

 private:
  bool is_one_lock_ = true;
  uint64_t object_ = 0;
  absl::flat_hash_map<TaskId, Nanos> held_;
};

}  // namespace

Budget follow_leads(const Model& model, const Task& task, std::vector<Lead> leads) {
  Nanos total = 0;
  for (const Lead& lead : leads) total += lead.part.ns;
  Budget budget;
  Convoy convoy;
  for (Lead& lead : leads) {
    if (lead.next == task.id && lead.part.circumstance == Circumstance::kUnreleased)
      lead.part.pattern = Pattern::kDeadlock;
    if (lead.next == TaskId{} || lead.next == task.id || lead.part.ns < total / kSharesOfAThread) {
      convoy.add(lead, lead.next, lead.part.ns);
      if (lead.part.kind == kLock && lead.part.culprit != TaskId{})
        lead.part.chain = {{lead.part.culprit, kRunning, lead.part.ns}};
      budget.push_back(std::move(lead.part));
      continue;
    }
    const auto first = static_cast<ptrdiff_t>(budget.size());
    for (End& end : Chains(model, task, lead).ends()) {
      convoy.add(lead, end.holder, end.ns);
      const auto same =
          std::ranges::find(budget.begin() + first, budget.end(), end.culprit, &Part::culprit);
      if (same != budget.end()) {
        same->ns += end.ns;
      } else {
        budget.push_back(share_of(lead.part, std::move(end)));
      }
    }
  }
  convoy.mark(budget);
  return budget;
}

}  // namespace latescope
