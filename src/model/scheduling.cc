// The model's state machine: switches, wakings, migrations and interrupts.
#include "model/model.h"

namespace latescope {
namespace {

// Interrupts closer together than this are one interruption: little work gets done between them.
constexpr Nanos kBurstGap = 20 * kMicrosecond;
// A waker chooses the task's CPU within this long of the waking.
constexpr Nanos kPlacement = 50 * kMicrosecond;

bool wants_cpu(Phase phase) { return phase == Phase::kRunnable || phase == Phase::kThrottled; }

}  // namespace

Segment& Model::enter(Thread& thread, Nanos ts, Phase phase, uint16_t cpu) {
  const Phase left = thread.phase();
  if (left == Phase::kRunning) thread.totals.running += ts - thread.timeline.back().start;
  if (left == Phase::kRunnable) thread.totals.runnable += ts - thread.timeline.back().start;
  if (left == Phase::kThrottled) thread.totals.throttled += ts - thread.timeline.back().start;
  Segment& segment = thread.timeline.begin(ts);
  segment.phase = phase;
  segment.cpu = cpu;
  return segment;
}

void Model::start_running(Thread& thread, uint16_t cpu, uint32_t tid, Nanos ts) {
  current_[cpu] = {tid, &thread, ts};
  cpus_[cpu].run(ts, thread.id, thread.priority);
  if (thread.id == TaskId{}) return;
  if (thread.course.wait_start != 0) end_wait(thread, ts);
  enter(thread, ts, Phase::kRunning, cpu);
}

// The thread on the event's CPU. If the event disagrees with us, we have missed a switch.
Model::Thread& Model::running(const Event& event) {
  Current& current = current_[event.cpu];
  if (current.thread != nullptr && current.tid == event.tid) [[likely]]
    return *current.thread;
  if (current.thread != nullptr && current.thread->phase() == Phase::kRunning &&
      current.thread->timeline.back().cpu == event.cpu) {
    enter(*current.thread, event.ts, Phase::kUnknown);
  }
  start_running(thread(event.tid), event.cpu, event.tid, event.ts);
  return *current.thread;
}

void Model::leave_cpu(Thread& prev, const Event& event) {
  const auto fields = event.as<ev::Switch>();
  if (fields.state != LS_STATE_RUNNABLE) settle_wait(prev);
  Segment& segment = enter(prev, event.ts, Phase::kBlocked, event.cpu);
  segment.state = fields.state;
  segment.syscall = static_cast<StringId>(fields.syscall);
  segment.object = fields.object;
  if (fields.state == LS_STATE_RUNNABLE) segment.phase = Phase::kRunnable;
  if (fields.state == LS_STATE_DEAD) segment.phase = Phase::kDead;
  prev.died_at = fields.state == LS_STATE_DEAD ? event.ts : kForever;
  // A deadline task yields to wait for its next period, which the kernel counts as throttling.
  if (fields.state == LS_STATE_THROTTLED && vocabulary_.call(segment.syscall) != Call::kYield) {
    segment.phase = Phase::kThrottled;
    segment.object = 0;
  }
  prev.ready_since = event.ts;
  prev.was_preempted = wants_cpu(segment.phase);
  prev.woken_from = kNoCpu;
  if (!prev.was_preempted) end_burst(prev);
  if (segment.phase != Phase::kBlocked || !prev.is_subject) return;
  note_holder(prev, segment);
  begin_wait(prev, segment);
}

[[gnu::flatten]] void Model::on_switch(const Event& event) {
  const auto fields = event.as<ev::Switch>();
  Thread& prev = running(event);
  if (prev.id != TaskId{}) leave_cpu(prev, event);

  const auto tid = static_cast<uint32_t>(fields.next);
  Thread& next = thread(tid);
  bool waited_for_cpu = false;
  if (!next.timeline.empty()) {
    Segment& last = next.timeline.back();
    // The waking came just before the switch that blocked it, so it was never really asleep.
    if (last.phase == Phase::kBlocked && next.woken_while_running) last.phase = Phase::kRunnable;
    waited_for_cpu = wants_cpu(last.phase);
    if (waited_for_cpu) last.cpu = event.cpu;
    if (last.phase == Phase::kRunnable && prev.id == TaskId{})
      next.totals.idle_exit += event.ts - std::max(last.start, current_[event.cpu].since);
    if (Segment* wait = fields.next_stack != 0 ? Task::latest_wait(next) : nullptr) {
      wait->stacks.kernel = static_cast<StackId>(fields.next_stack);
    }
  }
  next.woken_while_running = false;
  next.priority = fields.next_priority;
  start_running(next, event.cpu, tid, event.ts);
  if (waited_for_cpu) end_wait_for_cpu(next, event.ts);
}

void Model::end_wait_for_cpu(Thread& thread, Nanos ts) {
  if (thread.was_preempted) {
    // The interrupt that led to the preemption is a part of it.
    interrupt(thread, thread.ready_since, ts);
    end_burst(thread);
  } else {
    report(SubjectKind::kWakeup, thread, thread.ready_since, ts);
  }
}

void Model::describe_wakeup(Segment& wait, const Event& event) {
  const auto fields = event.as<ev::Waking>();
  wait.woken = true;
  wait.wake_context = fields.context;
  wait.waker_syscall = static_cast<StringId>(fields.syscall);
  Cpu& cpu = cpus_[event.cpu];
  cpu.advance(event.ts);
  static constexpr Slice kNone;
  const Slice& slice = cpu.lane.empty() ? kNone : cpu.lane.back();
  if (fields.context != LS_CONTEXT_TASK) wait.wake_source = slice.name;
  // What a softirq delivers while a task is in a call is that task's own loopback traffic.
  const bool own_softirq = fields.context == LS_CONTEXT_SOFTIRQ &&
                           slice.activity == Activity::kOwnSoftirq && fields.syscall != 0;
  if (fields.context == LS_CONTEXT_TASK || own_softirq) {
    const Current& current = current_[event.cpu];
    wait.waker = current.thread != nullptr && current.tid == event.tid ? current.thread->id
                                                                       : thread(event.tid).id;
  }
}

[[gnu::flatten]] void Model::on_waking(const Event& event) {
  const auto fields = event.as<ev::Waking>();
  Thread& target = thread(fields.target);
  const Phase phase = target.phase();
  if (phase == Phase::kRunning) target.woken_while_running = true;
  if (target.id == TaskId{} || phase == Phase::kRunning || wants_cpu(phase)) return;

  // It has been asleep since before the recording.
  if (target.timeline.empty() && target.forked_at == 0) {
    const Segment& wait = enter(target, start_, Phase::kBlocked);
    if (target.is_subject) begin_wait(target, wait);
  }
  target.ready_since = event.ts;
  if (target.phase() == Phase::kBlocked) {
    describe_wakeup(target.timeline.back(), event);
    note_waker(target, target.timeline.back(), event.ts);
    if (fields.timer_late != 0) {
      // A timer set for the past is not late by more than the thread has slept.
      const Nanos due =
          event.ts - static_cast<Nanos>(std::min<uint64_t>(fields.timer_late, event.ts));
      Segment& overdue = enter(target, due, Phase::kOverdue, event.cpu);
      overdue.syscall = static_cast<StringId>(fields.syscall);
      target.ready_since = overdue.start;
    }
  }
  enter(target, event.ts, fields.throttled != 0 ? Phase::kThrottled : Phase::kRunnable,
        static_cast<uint16_t>(fields.last_cpu));
  target.was_preempted = target.woken_while_running = false;
  target.woken_from = event.cpu;
}

void Model::on_migrate(const Event& event) {
  const auto fields = event.as<ev::Migrate>();
  Thread& target = thread(fields.target);
  if (!wants_cpu(target.phase())) return;
  Segment& last = target.timeline.back();
  const auto to_cpu = static_cast<uint16_t>(fields.to_cpu);
  // A waking names the CPU that the task last ran on, where it has not been queued at all.
  if (std::exchange(target.woken_from, kNoCpu) == event.cpu && event.ts - last.start < kPlacement) {
    last.cpu = to_cpu;
  } else {
    const uint64_t limit = last.object;
    enter(target, event.ts, last.phase, to_cpu).object = limit;
  }
}

void Model::on_irq(const Event& event) {
  Thread& current = running(event);
  Cpu& cpu = cpus_[event.cpu];
  const auto fields = event.as<ev::Irq>();
  const Nanos end = end_of(event, fields.duration);
  if (event.type == EventType::kSoftirq) {
    const auto name = static_cast<StringId>(event.as<ev::Softirq>().name);
    Totals::add(current.totals.softirqs, end - event.ts);
    if (!cpu.softirq(event.ts, end, name)) {
      Totals::add(current.totals.own_softirqs, end - event.ts);
      if (current.course.turn_start != 0 && vocabulary_.vector(name) == Vector::kNetwork)
        note_output(current, event.ts);
      return;
    }
  } else {
    Totals::add(current.totals.irqs.at(fields.kind <= LS_IRQ_NMI ? fields.kind : 0),
                end - event.ts);
    const auto name = static_cast<StringId>(fields.name);
    Cpu::Send send;
    if (fields.kind == LS_IRQ_CALL || fields.kind == LS_IRQ_SHOOTDOWN)
      send = cpu.take_send(event.ts, name);
    if (fields.kind == LS_IRQ_SHOOTDOWN && name == StringId{}) {
      send = find_broadcast(cpus_, cpu, event.ts, current.kernel_pid);
    }
    cpu.irq(event.ts, end, fields.kind, name, send);
  }
  interrupt(current, event.ts, end);
}

void Model::on_ipi_send(const Event& event) {
  const auto fields = event.as<ev::IpiSend>();
  Thread& sender = thread(event.tid);
  sender.last_send = static_cast<StackId>(fields.stack);
  const Cpu::Send send{
      event.ts,
      static_cast<StringId>(fields.name),
      event.cpu,
      sender.kernel_pid,
      {sender.id, static_cast<StringId>(fields.syscall), static_cast<StackId>(fields.stack)}};
  if (fields.to_cpu == kNoCpu) {
    cpus_[event.cpu].broadcast = send;
  } else if (fields.to_cpu < cpus_.size()) {
    cpus_[fields.to_cpu].queue(send);
  }
}

void Model::interrupt(Thread& thread, Nanos from, Nanos to) {
  if (!thread.is_subject) return;
  if (from - thread.burst_end >= kBurstGap) end_burst(thread);
  if (thread.burst_end == 0) thread.burst_start = from;
  thread.burst_end = std::max(thread.burst_end, to);
}

void Model::end_burst(Thread& thread) {
  if (thread.burst_end == 0) return;
  report(SubjectKind::kInterruption, thread, thread.burst_start,
         std::exchange(thread.burst_end, 0));
}

void Model::finish(Nanos ts) {
  now_ = std::max(now_, ts);
  for (Thread* thread : with_history_) {
    const Phase phase = thread->phase();
    if (phase == Phase::kRunning || wants_cpu(phase)) enter(*thread, ts, Phase::kUnknown);
    if (wants_cpu(phase)) end_wait_for_cpu(*thread, ts);
    end_burst(*thread);
    if (thread->is_subject) finish_course(*thread, ts);
  }
}

}  // namespace latescope
