#include "model/absences.h"

namespace latescope {

Absence& Absences::of(TaskId task) {
  const auto index = static_cast<size_t>(task);
  if (index >= latest_.size()) latest_.resize(model_.task_count());
  return latest_[index];
}

void Absences::settle(TaskId task) {
  if (Absence& absence = of(task); absence.to != 0) handler_(std::exchange(absence, {}));
}

void Absences::add(const Event& event) {
  if (event.type == EventType::kWaking) {
    const Task& target = model_.task_by_tid(event.as<ev::Waking>().target);
    const Segment* wait = Task::latest_wait(target);
    Absence& absence = of(target.id);
    if (wait == nullptr || target.phase() == Phase::kRunning || absence.wait.woken) return;
    if (absence.from == 0) absence = {.task = target.id, .from = wait->start, .is_whole = false};
    absence.wait = *wait;
    absence.woken = event.ts;
  } else if (event.type == EventType::kSwitch) {
    const auto fields = event.as<ev::Switch>();
    const Task& prev = model_.task_by_tid(event.tid);
    settle(prev.id);
    of(prev.id) = {};
    if (!prev.timeline.empty() && prev.phase() != Phase::kDead) {
      of(prev.id) = {
          prev.id, event.ts, event.ts, 0, prev.timeline.back(), model_.is_in_span(prev.id)};
    }
    if (Absence& next = of(model_.task_by_tid(fields.next).id); next.from != 0 && next.to == 0) {
      next.to = event.ts;
      next.wait.stacks.kernel = static_cast<StackId>(fields.next_stack);
    }
  } else if (event.type == EventType::kUserStack) {
    const auto fields = event.as<ev::UserStack>();
    Absence& absence = of(model_.task_by_tid(event.tid).id);
    if (fields.occasion != LS_OF_WAIT || absence.to == 0) return;
    absence.wait.stacks.user = static_cast<StackId>(fields.stack);
    absence.wait.user_stack_is_inferred = fields.inferred != 0;
  }
}

void Absences::finish(Nanos ts) {
  for (Absence& absence : latest_) {
    if (absence.from != 0 && absence.to == 0) {
      absence.to = ts;
      absence.is_whole = false;
      if (absence.wait.phase == Phase::kBlocked && !absence.wait.woken) absence.woken = ts;
    }
    settle(absence.task);
  }
}

}  // namespace latescope
