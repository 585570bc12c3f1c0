#include "analysis/budget.h"

#include <absl/container/flat_hash_map.h>

#include <tuple>

#include "analysis/wait_kind.h"

namespace latescope {
namespace {

using enum CauseKind;

constexpr size_t kLongestChain = 8;

// Adds `piece` to `total`, which keeps the evidence of the one with the greater `weight`.
void merge(Part& total, Part piece, Nanos Part::*weight) {
  const Nanos ns = total.ns + piece.ns;
  const uint64_t count = total.count + piece.count;
  const bool mixed = total.mixed || total.source != piece.source || total.syscall != piece.syscall;
  const StackId any_stack = std::max(total.stacks.kernel, piece.stacks.kernel);
  if (piece.*weight > total.*weight) total = std::move(piece);
  total.ns = ns;
  total.count = count;
  total.mixed = mixed;
  if (total.stacks.kernel == StackId{} && !mixed) total.stacks.kernel = any_stack;
}

// The part that says most about where the time went: the largest of the largest kind.
const Part& dominant(const Budget& budget) {
  std::array<Nanos, kCauseNames.size()> by_kind{};
  for (const Part& part : budget) by_kind.at(static_cast<size_t>(part.kind)) += part.ns;
  return *std::ranges::max_element(budget, {}, [&](const Part& part) {
    return std::pair(by_kind.at(static_cast<size_t>(part.kind)), part.ns);
  });
}

Part part_of_interrupt(const Model& model, const Slice& slice) {
  if (slice.activity != Activity::kIrq) return {.kind = kSoftirq, .count = 1, .source = slice.name};
  Part part{.kind = kIrq, .count = 1, .source = slice.name};
  if (slice.irq_kind == LS_IRQ_RESCHEDULE || slice.irq_kind == LS_IRQ_CALL) part.kind = kIpi;
  if (slice.irq_kind == LS_IRQ_SHOOTDOWN) part.kind = kTlbShootdown;
  part.culprit = slice.sender.task;
  part.cpu = slice.sender_cpu;
  part.syscall = slice.sender.syscall;
  part.stacks = {slice.sender.stack, model.sender_stack(part.culprit, slice.sender.stack)};
  part.culprit_stacks = part.stacks;
  return part;
}

// A task that keeps its CPU through interrupt after interrupt is really running, in the kernel with
// preemption off.
TaskId seen_running(const Lane<Slice>& lane, Nanos from, Nanos to) {
  constexpr Nanos kWorkBetween = 20 * kMicrosecond;
  constexpr int kStretches = 3;
  TaskId task{};
  int stretches = 0;
  lane.walk(from, to, [&](const Slice* slice, Nanos a, Nanos b) {
    if (slice == nullptr || slice->activity != Activity::kTask || b - a < kWorkBetween ||
        stretches == kStretches)
      return;
    stretches = std::exchange(task, slice->task) == slice->task ? stretches + 1 : 1;
  });
  return stretches == kStretches ? task : TaskId{};
}

class Splitter {
 public:
  // `waiters` are the tasks that led here, which a chain must not come back to.
  Splitter(const Model& model, TaskId task, std::vector<TaskId> waiters)
      : model_(model), task_(model.task(task)), waiters_(std::move(waiters)) {
    waiters_.push_back(task);
  }

  Budget split(Nanos from, Nanos to) {
    task_.timeline.walk(
        from, to, [&](const Segment* segment, Nanos a, Nanos b) { add_segment(segment, a, b); });
    // Pieces were kept apart by source and call until now, so that the largest share speaks.
    Budget budget;
    absl::flat_hash_map<std::pair<CauseKind, TaskId>, size_t> index;
    std::ranges::stable_sort(parts_, std::greater(), &Part::ns);
    for (Part& part : parts_) {
      const auto [entry, is_new] = index.try_emplace({part.kind, part.culprit}, budget.size());
      if (is_new) {
        budget.push_back(std::move(part));
      } else {
        merge(budget[entry->second], std::move(part), &Part::ns);
      }
    }
    return budget;
  }

 private:
  void add(Part piece, Nanos from, Nanos to) {
    piece.ns = piece.longest = to - from;
    piece.at = to;
    const auto [entry, is_new] = index_.try_emplace(
        {piece.kind, piece.circumstance, piece.culprit, piece.source, piece.syscall},
        parts_.size());
    if (is_new) {
      parts_.push_back(std::move(piece));
    } else {
      merge(parts_[entry->second], std::move(piece), &Part::longest);
    }
  }

  void add_unknown(Circumstance why, Nanos from, Nanos to) { add({kUnexplained, why}, from, to); }

  void add_segment(const Segment* segment, Nanos from, Nanos to) {
    if (segment == nullptr || segment->phase == Phase::kUnknown || segment->phase == Phase::kDead) {
      return add_unknown(Circumstance::kNoHistory, from, to);
    }
    // What should have ended this state may be among the lost. A CPU's lane vouches for running.
    if (segment->phase != Phase::kRunning && model_.losses().clouds(segment->start, to)) {
      return add_unknown(Circumstance::kLostEvents, from, to);
    }
    if (segment->phase == Phase::kBlocked) return add_wait(*segment, from, to);
    if (segment->phase == Phase::kThrottled) return add({.kind = kThrottled, .count = 1}, from, to);
    const Lane<Slice>& lane = model_.cpu_lane(segment->cpu, to);
    ran_ = segment->phase == Phase::kRunnable && task_.is_real_time() ? seen_running(lane, from, to)
                                                                      : TaskId{};
    lane.walk(from, to, [&](const Slice* slice, Nanos a, Nanos b) {
      if (slice == nullptr) return add_unknown(Circumstance::kNoHistory, a, b);
      if (model_.losses().clouds(slice->start, b))
        return add_unknown(Circumstance::kLostEvents, a, b);
      add_slice(*segment, *slice, a, b);
    });
  }

  void add_slice(const Segment& segment, const Slice& slice, Nanos from, Nanos to) {
    const bool is_own = slice.task == task_.id;
    if (segment.phase == Phase::kRunning && !is_own)
      return add_unknown(Circumstance::kLostEvents, from, to);
    // A program's own softirq work is a part of its turn on the CPU.
    const bool rival_work = slice.activity == Activity::kOwnSoftirq && !is_own &&
                            slice.task != TaskId{} && !model_.task(slice.task).is_kernel;
    if (slice.activity != Activity::kTask && !rival_work) {
      Part part = part_of_interrupt(model_, slice);
      if (slice.activity == Activity::kOwnSoftirq) part.count = 0;
      return add(std::move(part), from, to);
    }
    if (is_own) return add_running(segment.cpu, from, to);
    const Circumstance why =
        segment.phase == Phase::kOverdue ? Circumstance::kLateTimer : Circumstance::kNone;
    if (slice.task == TaskId{})
      return add({.kind = kIdleExit, .circumstance = why, .cpu = segment.cpu}, from, to);
    // The task under a late timer may have had interrupts off, or the hypervisor may have had the
    // CPU.
    if (segment.phase == Phase::kOverdue)
      return add({.kind = kUnexplained, .circumstance = why, .cpu = segment.cpu}, from, to);
    // It should have given way at once, and the hypervisor or firmware may have had the CPU.
    const bool was_woken = segment.state != LS_STATE_RUNNABLE;
    if (was_woken && task_.is_real_time() && slice.priority > task_.priority &&
        slice.task != ran_) {
      return add(
          {.kind = kUnexplained, .circumstance = Circumstance::kLateSwitch, .cpu = segment.cpu},
          from, to);
    }
    add({.kind = kPreempted, .culprit = slice.task, .cpu = segment.cpu}, from, to);
  }

  void add_running(uint16_t cpu, Nanos from, Nanos to) {
    const auto add_own_code = [&](Nanos until) {
      if (from < until) add({.kind = kRunning, .cpu = cpu}, std::exchange(from, until), until);
    };
    for (const FaultInterval& fault : task_.faults.from(from)) {
      if (fault.start >= to) break;
      const bool begins = fault.start >= from;
      if (!begins && fault.end <= from) continue;
      add_own_code(fault.start);
      const Nanos end = std::clamp(fault.end, from, to);
      add({.kind = kPageFault,
           .circumstance = fault.end == 0 ? Circumstance::kUnmeasured : Circumstance::kNone,
           .count = begins ? 1U : 0U},
          from, end);
      from = end;
    }
    add_own_code(to);
  }

  void add_wait(const Segment& wait, Nanos from, Nanos to) {
    const WaitKind kind = classify_wait(model_, task_, wait);
    Part part{.kind = kind.kind,
              .circumstance = kind.circumstance,
              .count = kind.kind == kPageFault ? 0U : 1U,
              .source = wait.wake_source,
              .syscall = wait.syscall,
              .object = wait.object,
              .stacks = wait.stacks,
              .user_stack_is_inferred = wait.user_stack_is_inferred,
              .waker = wait.waker};
    if (kind.follow_waker && !is_waiter(wait.waker)) follow(part, from, to);
    add(std::move(part), from, to);
  }

  bool is_waiter(TaskId task) const { return std::ranges::find(waiters_, task) != waiters_.end(); }

  // Asks of the waker, over the same time, what we asked of this task.
  void follow(Part& part, Nanos from, Nanos to) const {
    if (waiters_.size() > kLongestChain) return;
    const Nanos born = model_.task(part.waker).forked_at;
    // One that was not yet born for most of the wait can answer for it only if this task made it.
    if (born >= to || (born - from > to - born && model_.task(part.waker).parent != task_.id))
      return;
    const Budget budget = Splitter(model_, part.waker, waiters_).split(std::max(from, born), to);
    const Part& cause = dominant(budget);
    part.chain = {{part.waker, cause.kind, cause.ns}};
    part.chain.insert(part.chain.end(), cause.chain.begin(), cause.chain.end());
    if (cause.chain.empty() && cause.culprit != TaskId{})
      part.chain.push_back({cause.culprit, kRunning, cause.ns});

    // A chain that ends in the machine, or in the dark, ends at nobody's door.
    const Link& last = part.chain.back();
    const bool is_answerable = last.kind != kIrq && last.kind != kSoftirq && last.kind != kIpi &&
                               last.kind != kTlbShootdown && last.kind != kIdleExit &&
                               last.kind != kUnexplained;
    if (!is_answerable || is_waiter(last.task)) return;
    part.culprit = last.task;
    part.culprit_stacks = last.task == part.waker ? cause.stacks : cause.culprit_stacks;
  }

  const Model& model_;
  const Task& task_;
  std::vector<TaskId> waiters_;
  TaskId ran_{};  // seen_running() in the segment at hand.
  std::vector<Part> parts_;
  absl::flat_hash_map<std::tuple<CauseKind, Circumstance, TaskId, StringId, StringId>, size_t>
      index_;
};

}  // namespace

Budget split_time(const Model& model, TaskId task, Nanos from, Nanos to) {
  if (model.losses().clouds(from, to)) {
    return {{.kind = kUnexplained,
             .circumstance = Circumstance::kLostEvents,
             .ns = to - from,
             .at = to}};
  }
  return Splitter(model, task, {}).split(from, to);
}

}  // namespace latescope
