#include "model/cpu.h"

namespace latescope {
namespace {

// The kernel runs pending softirqs straight after a hard interrupt's handler.
constexpr Nanos kInterruptTail = 20 * kMicrosecond;
// It goes round again sooner still. Later than this, the task has sent another packet of its own.
constexpr Nanos kSoftirqRepeat = 3 * kMicrosecond;
// A send this old was served without an interrupt, by a CPU that was polling in idle.
constexpr Nanos kOldestSend = 100 * kMillisecond;
constexpr size_t kMaxQueued = 8;
// Broadcasts this close to the latest may each be the one that arrived.
constexpr Nanos kRivalBroadcast = 200 * kMicrosecond;

}  // namespace

void Cpu::add_task(Nanos ts) {
  Slice& slice = lane.begin(ts);
  slice.task = task_;
  slice.priority = priority_;
}

void Cpu::add_returns(Nanos ts) {
  if (irq_end_ <= ts) {
    const bool into_softirq = softirq_end_ != kForever && softirq_end_ > irq_end_;
    if (!into_softirq) softirq_end_ = kForever;
    softirq_.start = irq_end_;
    if (into_softirq) {
      lane.add(softirq_);
    } else {
      add_task(irq_end_);
    }
    irq_end_ = kForever;
  }
  if (irq_end_ == kForever && softirq_end_ <= ts) add_task(std::exchange(softirq_end_, kForever));
  next_return_ = irq_end_ != kForever ? irq_end_ : softirq_end_;
}

void Cpu::run(Nanos ts, TaskId task, uint8_t priority) {
  advance(ts);
  irq_end_ = softirq_end_ = next_return_ = kForever;
  interrupted_until_ = -kForever;
  broadcast.sender.task = {};
  task_ = task;
  priority_ = priority;
  add_task(ts);
}

void Cpu::irq(Nanos ts, Nanos end, uint8_t kind, StringId name, const Send& send) {
  advance(ts);
  // Only an NMI comes inside another interrupt, and a slight one is left as a part of that.
  const bool is_nested = kind == LS_IRQ_NMI && irq_end_ != kForever;
  if (is_nested && 2 * (end - ts) < irq_end_ - ts) return;
  irq_end_ = next_return_ = end;
  // These raise no softirq. One of them follows a long wait at once, to copy the thread's stack.
  if (kind != LS_IRQ_WORK && kind != LS_IRQ_SHOOTDOWN && kind != LS_IRQ_RESCHEDULE &&
      kind != LS_IRQ_NMI)
    interrupted_until_ = end;
  lane.add({ts, task_, Activity::kIrq, kind, send.cpu, name, send.sender});
}

bool Cpu::softirq(Nanos ts, Nanos end, StringId name) {
  advance(ts);
  const bool is_repeat = softirq_.name == name && last_softirq_end_ == interrupted_until_;
  const bool interrupts = ts - interrupted_until_ < (is_repeat ? kSoftirqRepeat : kInterruptTail);
  last_softirq_end_ = end;
  if (interrupts) interrupted_until_ = end;
  irq_end_ = kForever;
  softirq_end_ = next_return_ = end;
  softirq_ = lane.add(
      {ts, task_, interrupts ? Activity::kSoftirq : Activity::kOwnSoftirq, 0, kNoCpu, name});
  return interrupts;
}

void Cpu::queue(const Send& send) {
  std::erase_if(queued_, [&](const Send& earlier) { return earlier.name == send.name; });
  if (queued_.size() == kMaxQueued) queued_.erase(queued_.begin());
  queued_.push_back(send);
}

Cpu::Send Cpu::take_send(Nanos ts, StringId name) {
  Send found;
  for (const Send& send : queued_) {
    if (send.name == name && ts - send.ts < kOldestSend) found = send;
  }
  std::erase_if(queued_, [&](const Send& send) { return send.name == name; });
  return found;
}

Cpu::Send find_broadcast(const std::deque<Cpu>& cpus, const Cpu& target, Nanos ts,
                         uint32_t kernel_pid) {
  const auto is_live = [&](const Cpu& cpu) {
    return &cpu != &target && cpu.broadcast.sender.task != TaskId{} &&
           ts - cpu.broadcast.ts < kOldestSend;
  };
  Nanos latest = -kForever;
  for (const Cpu& cpu : cpus) {
    if (is_live(cpu)) latest = std::max(latest, cpu.broadcast.ts);
  }
  Cpu::Send sibling;
  Cpu::Send stranger;
  int strangers = 0;
  for (const Cpu& cpu : cpus) {
    if (!is_live(cpu) || latest - cpu.broadcast.ts > kRivalBroadcast) continue;
    if (cpu.broadcast.kernel_pid != kernel_pid) {
      stranger = cpu.broadcast;
      ++strangers;
    } else if (cpu.broadcast.ts >= sibling.ts) {
      sibling = cpu.broadcast;
    }
  }
  return sibling.sender.task == TaskId{} && strangers == 1 ? stranger : sibling;
}

}  // namespace latescope
