#include "analysis/call_tracker.h"

#include "analysis/describe.h"

namespace latescope {

EventTypeSet CallTracker::types() {
  using enum EventType;
  return set_of({kSyscallEnter, kSyscallExit, kCallArguments, kCall, kExec, kExit, kFork, kLoss}) |
         naming_types();
}

CallTracker::Thread& CallTracker::thread(uint32_t tid) {
  const TaskId task = model_.task_by_tid(tid).id;
  if (static_cast<size_t>(task) >= threads_.size()) threads_.resize(model_.task_count());
  Thread& found = threads_[static_cast<size_t>(task)];
  found.call.task = task;
  return found;
}

const TrackedCall* CallTracker::on_exit(Thread& thread, const Event& event) {
  const auto [name, result] = event.as<ev::SyscallExit>();
  TrackedCall& call = thread.call;
  const bool was_entered = std::exchange(thread.is_in_call, false) && call.start > lost_until_ &&
                           (name == 0 || static_cast<StringId>(name) == call.name);
  const bool is_first = !std::exchange(thread.has_past, true);
  call.has_details = call.has_details && call.end == event.ts - 1;
  call.end = event.ts;
  call.result = static_cast<int64_t>(result);
  call.began_before = call.is_open = false;
  if (was_entered) return &call;

  call.name = static_cast<StringId>(name);
  // A child's return from a fork is no call of its own.
  if (name == 0 || (result == 0 && model_.vocabulary().call(call.name) == Call::kFork))
    return nullptr;
  call.start = 0;
  if (call.has_details && call.details.duration != 0) {
    call.start =
        event.ts - static_cast<Nanos>(std::min<uint64_t>(call.details.duration, event.ts - 1));
  } else if (is_first && lost_until_ == 0) {
    call.start = model_.start();
    call.began_before = true;
  }
  return &call;
}

const TrackedCall* CallTracker::add(const Event& event) {
  switch (event.type) {
    case EventType::kSyscallEnter: {
      Thread& entering = thread(event.tid);
      entering.is_in_call = entering.has_past = true;
      entering.call.name = static_cast<StringId>(event.as<ev::SyscallEnter>().name);
      entering.call.start = event.ts;
      entering.call.has_details = false;
      return nullptr;
    }
    case EventType::kSyscallExit:
      return on_exit(thread(event.tid), event);
    case EventType::kCallArguments:
      thread(event.tid).call.arguments = event.as<ev::CallArguments>();
      return nullptr;
    case EventType::kCall: {
      TrackedCall& call = thread(event.tid).call;
      call.details = event.as<ev::Call>();
      call.has_details = true;
      call.end = event.ts;
      return nullptr;
    }
    case EventType::kFork:
      thread(event.as<ev::Fork>().child).has_past = true;
      return nullptr;
    case EventType::kExec:
      thread(event.tid).has_past = true;
      return nullptr;
    case EventType::kExit: {
      Thread& dying = thread(event.tid);
      if (!std::exchange(dying.is_in_call, false) || dying.call.start <= lost_until_ ||
          model_.dictionary().text(dying.call.name).starts_with("exit"))
        return nullptr;
      dying.call.end = event.ts;
      dying.call.is_open = true;
      dying.call.began_before = false;
      return &dying.call;
    }
    case EventType::kLoss:
      if (const auto loss = event.as<ev::Loss>();
          loss.kind == static_cast<uint64_t>(LossKind::kSyscalls) ||
          loss.kind == static_cast<uint64_t>(LossKind::kDamage)) {
        lost_until_ =
            std::max(lost_until_,
                     event.ts + static_cast<Nanos>(std::min<uint64_t>(loss.duration, kForever)));
      }
      return nullptr;
    default:
      return nullptr;
  }
}

std::vector<TrackedCall> CallTracker::finish(Nanos ts) const {
  std::vector<TrackedCall> open;
  for (const Thread& thread : threads_) {
    if (!thread.is_in_call || thread.call.start <= lost_until_) continue;
    open.push_back({.task = thread.call.task,
                    .name = thread.call.name,
                    .start = thread.call.start,
                    .end = std::max(ts, thread.call.start),
                    .is_open = true});
  }
  return open;
}

DescribedCall describe(const Model& model, const TrackedCall& call) {
  const auto text = [&](auto id) {
    return std::string(model.dictionary().text(static_cast<StringId>(id)));
  };
  DescribedCall described{.task = info_of(model, model.task(call.task), call.end),
                          .name = text(call.name),
                          .start = call.start != 0 ? call.start : call.end,
                          .result = call.result,
                          .began_before = call.began_before,
                          .is_open = call.is_open};
  if (call.start != 0) described.duration = call.duration();
  if (call.has_details) {
    described.details = {call.arguments.values, text(call.details.file), text(call.details.path),
                         text(call.details.other)};
  }
  return described;
}

}  // namespace latescope
