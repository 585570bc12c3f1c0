#include "analysis/cpu_time.h"

#include "analysis/io_wait.h"
#include "base/text.h"

namespace latescope {
namespace {

using enum CauseKind;

// A timer that is later than this was kept from firing.
constexpr Nanos kLateTimer = 20 * kMicrosecond;
constexpr Nanos kLeastSteal = 30 * kMicrosecond;

Part part_of_interrupt(const Model& model, const Slice& slice) {
  if (slice.activity != Activity::kIrq) {
    return {.kind = kSoftirq,
            .count = slice.activity == Activity::kSoftirq ? 1U : 0U,
            .source = slice.name};
  }
  const Stacks stacks{slice.sender.stack,
                      model.sender_stack(slice.sender.task, slice.sender.stack)};
  return {.kind = kind_of_irq(slice.irq_kind),
          .culprit = slice.sender.task,
          .count = 1,
          .cpu = slice.sender_cpu,
          .source = slice.name,
          .syscall = slice.sender.syscall,
          .stacks = stacks,
          .culprit_stacks = stacks};
}

// A task that keeps its CPU through interrupt after interrupt is really running, in the kernel with
// preemption off.
TaskId seen_running(const Lane<Slice>& lane, Nanos from, Nanos to) {
  constexpr Nanos kWorkBetween = 20 * kMicrosecond;
  constexpr int kStretches = 3;
  TaskId task{};
  int stretches = 0;
  const auto slices = lane.from(from);
  for (size_t i = 0; i < std::min(slices.size(), kMostEntries) && slices[i].start < to; ++i) {
    const Nanos end = i + 1 < slices.size() ? std::min(slices[i + 1].start, to) : to;
    if (slices[i].activity != Activity::kTask ||
        end - std::max(slices[i].start, from) < kWorkBetween)
      continue;
    stretches = std::exchange(task, slices[i].task) == slices[i].task ? stretches + 1 : 1;
    if (stretches == kStretches) return task;
  }
  return {};
}

// A spin is seen only at an interrupt, and is taken to fill the silence on each side.
Part part_of_own_code(const Task& task, const Stretch& piece, uint16_t cpu) {
  constexpr Nanos kAnInterrupt = 100 * kMicrosecond;
  const auto spins = task.spins.within(piece.from - kAnInterrupt, piece.to + kAnInterrupt);
  if (spins.empty() || piece.ns() < kAnInterrupt) return {.kind = kRunning, .cpu = cpu};
  Part part{.kind = kLock,
            .circumstance = Circumstance::kSpinning,
            .culprit = std::ranges::max(spins, {}, &Since<TaskId>::value).value,
            .cpu = cpu};
  if (part.culprit == task.id) part.culprit = {};
  return part;
}

}  // namespace

CauseKind kind_of_irq(uint8_t irq_kind) {
  if (irq_kind == LS_IRQ_RESCHEDULE || irq_kind == LS_IRQ_CALL) return kIpi;
  if (irq_kind == LS_IRQ_SHOOTDOWN) return kTlbShootdown;
  return irq_kind == LS_IRQ_NMI ? kNmi : kIrq;
}

void CpuTime::add(const Segment& segment, Stretch piece) {
  if (segment.phase == Phase::kThrottled) {
    return handler_(
        {.kind = kThrottled, .count = 1, .limit = static_cast<uint32_t>(segment.object)}, piece);
  }
  if (segment.phase == Phase::kRunnable) piece = less_throttling(segment, piece);
  const Lane<Slice>& lane = model_.cpu_lane(segment.cpu, piece.to);
  ran_ = segment.phase == Phase::kRunnable && task_.is_real_time()
             ? seen_running(lane, segment.start,
                            &segment == &task_.timeline.back() ? piece.to : (&segment)[1].start)
             : TaskId{};
  const auto walk = [&](const Stretch& stretch) {
    lane.walk(stretch.from, stretch.to, [&](const Slice* slice, Nanos a, Nanos b) {
      if (slice == nullptr)
        return handler_({kUnexplained, Circumstance::kNoHistory}, stretch.piece(a, b));
      if (model_.losses().clouds(slice->start, b) ||
          (segment.phase == Phase::kRunning && slice->task != task_.id))
        return handler_({kUnexplained, Circumstance::kLostEvents}, stretch.piece(a, b));
      const Stretch rest = less_steal(segment, *slice, stretch.piece(a, b));
      if (rest.from < rest.to) add_slice(segment, *slice, rest);
    });
  };
  if (segment.phase == Phase::kRunning || lane.within(piece.from, piece.to).size() <= kMostEntries)
    return walk(piece);
  for (const Stretch& instant : instants_of({&piece, 1})) walk(instant);
}

// A quota that takes one task off a CPU also holds back those of its cgroup that are queued there.
Stretch CpuTime::less_throttling(const Segment& segment, const Stretch& piece) {
  const auto* cgroup = model_.process_of(task_).cgroups.at(piece.to);
  if (cgroup == nullptr || task_.is_real_time()) return piece;
  const Dictionary& dictionary = model_.dictionary();
  for (const auto& [start, number] :
       model_.throttles(segment.cpu).within(segment.start, piece.to - 1) |
           std::views::take(kMostEntries)) {
    const Limit& limit = model_.limit(number);
    if (limit.kind != LS_LIMIT_QUOTA || dictionary.text(limit.cgroup).size() <= 1 ||
        !is_within(dictionary.text(cgroup->value), dictionary.text(limit.cgroup)))
      continue;
    const Nanos from = std::max(start, piece.from);
    handler_({.kind = kThrottled, .count = 1, .limit = number}, piece.piece(from, piece.to));
    return piece.piece(piece.from, from);
  }
  return piece;
}

// The kernel tells how much of a few milliseconds was stolen, but not which. It is put down to a
// silent piece that it fits, and otherwise only as far as it cannot lie elsewhere.
Stretch CpuTime::less_steal(const Segment& segment, const Slice& slice, const Stretch& piece) {
  if (piece.to - piece.from < kLeastSteal) return piece;
  const Steal* steal = model_.steals(segment.cpu).at(piece.from + (piece.to - piece.from) / 2);
  if (steal == nullptr || steal == last_steal_) return piece;
  const Nanos window = steal->end - steal->start;
  const Nanos shared = std::min(piece.to, steal->end) - std::max(piece.from, steal->start);
  // A wait may begin in the middle of a pause.
  const bool may_be_a_tail = segment.phase != Phase::kRunning && slice.start < piece.from;
  const bool fits = (may_be_a_tail || 5 * shared >= 4 * steal->ns) &&
                    (2 * steal->ns >= shared || 2 * shared >= window);
  const Nanos stolen = std::min(shared, fits ? steal->ns : steal->ns - (window - shared));
  if (stolen <= 0) return piece;
  last_steal_ = steal;
  handler_({.kind = kSteal, .count = 1, .cpu = segment.cpu},
           piece.piece(piece.to - stolen, piece.to));
  return piece.piece(piece.from, piece.to - stolen);
}

void CpuTime::add_slice(const Segment& segment, const Slice& slice, const Stretch& piece) {
  const bool is_own = slice.task == task_.id;
  // A program's own softirq work is a part of its turn on the CPU.
  const bool rival_work = slice.activity == Activity::kOwnSoftirq && !is_own &&
                          slice.task != TaskId{} && !model_.task(slice.task).is_kernel;
  if (slice.activity != Activity::kTask && !rival_work)
    return handler_(part_of_interrupt(model_, slice), piece);
  if (is_own) return add_running(segment.cpu, piece);
  if (segment.phase == Phase::kOverdue) return add_overdue(segment, slice, piece);
  if (slice.task == TaskId{}) return handler_({.kind = kIdleExit, .cpu = segment.cpu}, piece);
  // It should have given way at once, and the hypervisor or firmware may have had the CPU.
  const bool was_woken = segment.state != LS_STATE_RUNNABLE;
  if (was_woken && task_.is_real_time() && slice.priority > task_.priority && slice.task != ran_) {
    return handler_(
        {.kind = kUnexplained, .circumstance = Circumstance::kLateSwitch, .cpu = segment.cpu},
        piece);
  }
  handler_({.kind = kPreempted, .culprit = slice.task, .cpu = segment.cpu}, piece);
}

// Only the kernel can turn interrupts off. Even then the task is no culprit: a hypervisor or
// firmware can pause a CPU without a word.
void CpuTime::add_overdue(const Segment& segment, const Slice& slice, const Stretch& piece) {
  Part part{.kind = kUnexplained, .circumstance = Circumstance::kLateTimer, .cpu = segment.cpu};
  const bool in_kernel = segment.syscall != StringId{} ||
                         (model_.task(slice.task).is_kernel && piece.ns() >= kLateTimer);
  if (slice.task == TaskId{}) {
    part.kind = kIdleExit;
  } else if (in_kernel) {
    part.kind = kIrqsOff;
    part.syscall = segment.syscall;
  }
  handler_(std::move(part), piece);
}

void CpuTime::add_running(uint16_t cpu, const Stretch& piece) {
  Nanos from = piece.from;
  for (const Interval& reclaim : task_.reclaims.from(from)) {
    if (reclaim.start >= piece.to) break;
    if (reclaim.end <= from) continue;
    if (from < reclaim.start) add_faults(cpu, piece.piece(from, reclaim.start));
    const Stretch inside =
        piece.piece(std::max(from, reclaim.start), std::min(reclaim.end, piece.to));
    Part part{.kind = kReclaim, .count = reclaim.start >= from ? 1U : 0U};
    explain_reclaim(model_, task_, reclaim.start, part);
    handler_(std::move(part), inside);
    from = inside.to;
  }
  if (from < piece.to) add_faults(cpu, piece.piece(from, piece.to));
}

void CpuTime::add_faults(uint16_t cpu, const Stretch& piece) {
  Nanos from = piece.from;
  const auto add_own_code = [&](Nanos until) {
    if (from >= until) return;
    const Stretch own = piece.piece(std::exchange(from, until), until);
    handler_(part_of_own_code(task_, own, cpu), own);
  };
  for (const Interval& fault : task_.faults.from(from)) {
    if (fault.start >= piece.to) break;
    const bool begins = fault.start >= from;
    if (!begins && fault.end <= from) continue;
    add_own_code(fault.start);
    const Nanos end = std::clamp(fault.end, from, piece.to);
    handler_({.kind = kPageFault,
              .circumstance = fault.end == 0 ? Circumstance::kUnmeasured : Circumstance::kNone,
              .count = begins ? 1U : 0U},
             piece.piece(from, end));
    from = end;
  }
  add_own_code(piece.to);
}

}  // namespace latescope
