// The model's rarer events, which say more about a wait or a task: holders, limits, senders.
#include "model/model.h"

namespace latescope {
namespace {

// A lock_wait is this close before the switch that it belongs to.
constexpr Nanos kSameMoment = 10 * kMicrosecond;

// As x86-64 and arm64 number them.
constexpr uint64_t kFirstStopSignal = 19;
constexpr uint64_t kLastStopSignal = 22;

Nanos length_of(uint64_t field, Nanos most) {
  return static_cast<Nanos>(std::min<uint64_t>(field, std::max<Nanos>(most, 0)));
}

}  // namespace

void Model::add_context(const Event& event) {
  if (event.type == EventType::kSteal) return on_steal(event);
  if (event.type == EventType::kSignal) return on_signal(event);
  if (event.type == EventType::kBlock) return on_block(event);
  if (event.tid == 0) return;
  Thread& task = thread(event.tid);
  switch (event.type) {
    case EventType::kTaskContext: {
      const auto [parent, cgroup] = event.as<ev::TaskContext>();
      // An orphan's new parent says nothing of where it came from.
      if (task.parent_process == TaskId{}) task.parent_process = thread(parent).id;
      if (task.cgroups.empty() || task.cgroups.back().value != static_cast<StringId>(cgroup))
        task.cgroups.add({event.ts, static_cast<StringId>(cgroup)});
      return;
    }
    case EventType::kLockWait:
      task.lock_wait = {event.ts, event.as<ev::LockWait>()};
      return;
    case EventType::kLockSpin:
      task.spins.add({event.ts, thread(event.as<ev::LockSpin>().holder).id});
      return;
    case EventType::kWaiting:
      return on_waiting(event);
    case EventType::kThrottle:
      return on_throttle(event);
    case EventType::kWork:
      task.work.add({event.ts, static_cast<StringId>(event.as<ev::Work>().function)});
      return;
    case EventType::kReply:
      return on_reply(event);
    case EventType::kReclaim:
      return on_reclaim(task, event);
    case EventType::kFileWait:
      task.files.add({event.ts, static_cast<StringId>(event.as<ev::FileWait>().file)});
      return;
    case EventType::kCache:
      return page_cache_.add(event.ts, task.id, event.as<ev::Cache>());
    default:
      return;
  }
}

void Model::on_reclaim(Thread& thread, const Event& event) {
  const auto fields = event.as<ev::Reclaim>();
  const Reclaim& reclaim = thread.reclaims.add({{event.ts, end_of(event, fields.duration)},
                                                fields.cgroup != 0 || fields.freed != 0,
                                                static_cast<StringId>(fields.cgroup),
                                                fields.limit});
  Totals::add(thread.totals.reclaim, reclaim.end - event.ts);
  page_cache_.add_reclaim(event.ts, reclaim.cgroup, fields.freed);
}

void Model::on_block(const Event& event) {
  const auto fields = event.as<ev::Block>();
  const Nanos issued = event.ts - length_of(fields.served, event.ts);
  requests_.add({event.ts, issued - length_of(fields.queued, issued), issued,
                 std::min<uint64_t>(fields.bytes, UINT32_MAX), thread(event.tid).id,
                 static_cast<StringId>(fields.device), static_cast<StringId>(fields.file),
                 static_cast<uint8_t>(std::min<uint64_t>(fields.operation, LS_IO_DISCARD))});
}

void Model::on_signal(const Event& event) {
  const auto [target_tid, number] = event.as<ev::Signal>();
  const TaskId sender = thread(event.tid).id;
  Thread& target = thread(target_tid);
  if (number >= kFirstStopSignal && number <= kLastStopSignal) {
    threads_[static_cast<size_t>(target.leader)].stop_senders.add({event.ts, sender});
  } else if (sender != TaskId{} && event.ts - target.woken_by(sender) < kMillisecond) {
    disown_signal(target);
  }
}

// Whoever cancels a wait, or kills the waiter, is not who it waited for.
void Model::disown_signal(Thread& target) const {
  Segment* wait = target.timeline.empty() ? nullptr : Task::latest_wait(target);
  if (wait != nullptr && vocabulary_.call(wait->waker_syscall) == Call::kKill) wait->waker = {};
}

void Model::note_holder(Thread& thread, Segment& wait) {
  if (now_ - thread.lock_wait.start > kSameMoment) return;
  const ev::LockWait fields = std::exchange(thread.lock_wait, {}).value;
  const Thread& holder = this->thread(fields.holder);
  wait.lock = static_cast<uint8_t>(fields.kind);
  locks_.add(thread, holder, wait.object, {now_, {}, holder.id});
}

void Model::note_waker(Thread& target, Segment& wait, Nanos ts) {
  if (wait.waker == TaskId{}) return;
  Thread& waker = threads_[static_cast<size_t>(wait.waker)];
  if (target.is_subject) {
    // The request may have been passed on once.
    const Nanos asked =
        std::max(waker.woken_by(target.id), task(waker.wakers.front().value).woken_by(target.id));
    wait.is_answer = asked != 0 && asked >= target.course.ran_at;
  }
  auto& wakers = target.wakers;
  if (wakers[0].value != waker.id) {
    if (wakers[1].value != waker.id) wakers[2] = wakers[1];
    wakers[1] = wakers[0];
  }
  wakers[0] = {ts, waker.id};
  if (wait.waker_syscall == wait.syscall && vocabulary_.call(wait.syscall) == Call::kFutex)
    locks_.add(target, waker, wait.object, {ts, waker.id, target.id});
  if (waker.course.turn_start != 0) note_output(waker, ts);
}

void Model::on_waiting(const Event& event) {
  const auto fields = event.as<ev::Waiting>();
  Thread& task = thread(event.tid);
  const bool is_news = task.timeline.empty();
  if (is_news) {
    Segment& wait = enter(task, std::max(start_, task.forked_at), Phase::kBlocked);
    wait.state = fields.state;
    wait.syscall = static_cast<StringId>(fields.syscall);
    wait.object = fields.object;
  }
  if (task.phase() != Phase::kBlocked) return;
  Segment& wait = task.timeline.back();
  wait.stacks = {static_cast<StackId>(fields.stack), static_cast<StackId>(fields.user_stack)};
  note_holder(task, wait);
  if (is_news && task.is_subject) begin_wait(task, wait);
}

void Model::on_throttle(const Event& event) {
  const auto fields = event.as<ev::Throttle>();
  Thread& task = thread(event.tid);
  if (task.phase() != Phase::kThrottled) return;
  const Limit limit{static_cast<uint8_t>(fields.limit), static_cast<StringId>(fields.cgroup),
                    length_of(fields.quota, kForever), length_of(fields.period, kForever)};
  const auto [entry, is_new] = limit_numbers_.try_emplace(limit, limits_.size());
  if (is_new) limits_.push_back(limit);
  Segment& segment = task.timeline.back();
  segment.object = entry->second;
  if (task.was_preempted && segment.cpu < cpus_.size())
    cpus_[segment.cpu].throttles.add({event.ts, entry->second});
}

void Model::on_steal(const Event& event) {
  if (event.cpu >= kMaxCpus) return;
  const Nanos window = length_of(event.as<ev::Steal>().window, event.ts);
  const Nanos ns = length_of(event.as<ev::Steal>().duration, window);
  if (event.cpu < current_.size()) {
    const Current& current = current_[event.cpu];
    if (current.thread != nullptr && current.since <= event.ts - window)
      Totals::add(current.thread->totals.steal, ns);
  }
  auto& steals = hindsight_.steals;
  if (event.cpu >= steals.size()) steals.resize(event.cpu + 1);
  // A second pass has them already.
  if (steals[event.cpu].empty() || steals[event.cpu].back().end < event.ts)
    steals[event.cpu].add({event.ts - window, event.ts, ns});
}

void Model::on_reply(const Event& event) {
  const auto fields = event.as<ev::Reply>();
  Thread& reader = thread(event.tid);
  if (!reader.is_subject) return;
  Reply reply{event.ts};
  reply.arrived = event.ts - length_of(fields.unread, event.ts - start_);
  reply.sent = reply.arrived - length_of(fields.waited, reply.arrived - start_);
  reply.peer = static_cast<StringId>(fields.peer);
  // Loopback traffic is received in its sender's own softirq. The time is rounded down to 1 us.
  const Slice* slice = cpu_lane(static_cast<uint16_t>(fields.from_cpu), event.ts)
                           .at(reply.arrived + kMicrosecond - 1);
  if (slice != nullptr && slice->activity == Activity::kOwnSoftirq && slice->task != reader.id &&
      vocabulary_.vector(slice->name) == Vector::kNetwork && !task(slice->task).is_kernel) {
    reply.sender = slice->task;
  }
  reader.replies.add(reply);
  report({.kind = SubjectKind::kWait,
          .variety = Variety::kReply,
          .is_real_time = reader.is_real_time(),
          .name = reply.peer,
          .task = reader.id,
          .count = static_cast<uint32_t>(std::clamp<uint64_t>(fields.count, 1, UINT16_MAX)),
          .start = reply.sent,
          .end = reply.arrived});
}

}  // namespace latescope
