// The model's dispatch, its tasks' identities and its memory. scheduling.cc has the state machine.
#include "model/model.h"

#include <algorithm>

namespace latescope {
namespace {

constexpr size_t kMaxCpus = 8192;  // The kernel's own limit.
constexpr size_t kShortestLane = 64;
// No event adds more lane entries than this, taken over many.
constexpr size_t kEntriesPerEvent = 3;

}  // namespace

Model::Model(const Dictionary& dictionary, size_t history)
    : dictionary_(dictionary), history_(history), until_trim_(history / kEntriesPerEvent) {
  by_tid_[0] = &threads_.emplace_back();
}

const Task& Model::task_by_tid(uint32_t kernel_tid) const {
  const auto found = by_tid_.find(kernel_tid);
  return found == by_tid_.end() ? threads_.front() : *found->second;
}

const Lane<Slice>& Model::cpu_lane(uint16_t cpu, Nanos ts) const {
  static const Lane<Slice> kEmpty;
  if (cpu >= cpus_.size()) return kEmpty;
  cpus_[cpu].advance(ts);
  return cpus_[cpu].lane;
}

Model::Thread& Model::thread(uint32_t kernel_tid) {
  const auto found = by_tid_.find(kernel_tid);
  return found == by_tid_.end() ? new_thread(kernel_tid) : *found->second;
}

Model::Thread& Model::new_thread(uint32_t kernel_tid) {
  Thread& added = threads_.emplace_back();
  added.id = static_cast<TaskId>(threads_.size() - 1);
  by_tid_[kernel_tid] = &added;
  with_history_.push_back(&added);
  return added;
}

void Model::add(const Event& event) {
  start_ = std::min(start_, event.ts);
  if (--until_trim_ == 0) trim_history(event.ts);
  switch (event.type) {
    case EventType::kSpanBegin:
    case EventType::kSpanEnd:
    case EventType::kAsyncBegin:
    case EventType::kAsyncEnd:
      if (const auto span = spans_.add(event, thread(event.tid))) report(*span);
      return;
    case EventType::kMark:
    case EventType::kCounter:
      return;
    case EventType::kLoss:
      return on_loss(event);
    case EventType::kRename:
      return rename(thread(event.tid), event.ts, static_cast<StringId>(event.as<ev::Rename>().name), false);
    default:
      if (event.cpu >= cpus_.size()) [[unlikely]] {
        if (event.cpu >= kMaxCpus) return;
        cpus_.resize(event.cpu + 1);
        current_.resize(cpus_.size());
      }
      add_cpu_event(event);
  }
}

void Model::add_cpu_event(const Event& event) {
  switch (event.type) {
    case EventType::kSwitch:
      return on_switch(event);
    case EventType::kWaking:
      return on_waking(event);
    case EventType::kMigrate:
      return on_migrate(event);
    case EventType::kIrq:
    case EventType::kSoftirq:
      return on_irq(event);
    case EventType::kIpiSend:
      return on_ipi_send(event);
    case EventType::kTask:
      return on_task(event);
    default:
      break;
  }
  Thread& current = running(event);
  if (current.id == TaskId{}) return;
  if (event.type == EventType::kFault) {
    current.faults.add({event.ts});
  } else if (event.type == EventType::kFaultEnd) {
    if (!current.faults.empty() && current.faults.back().end == 0) current.faults.back().end = event.ts;
  } else if (event.type == EventType::kFork) {
    Thread& child = thread(event.as<ev::Fork>().child);
    if (child.id == TaskId{} || &child == &current || child.forked_at != 0) return;
    child.parent = current.id;
    child.forked_at = event.ts;
    if (child.kernel_pid != current.kernel_pid) current.children.push_back(child.id);
  } else if (event.type == EventType::kExec) {
    rename(current, event.ts, current.name_at(event.ts), true);
    current.exited_at = kForever;  // A thread that execs takes over the main thread's identity.
    spans_.forget(current);
  } else if (event.type == EventType::kExit) {
    current.exited_at = event.ts;
    spans_.forget(current);
  }
}

void Model::rename(Thread& thread, Nanos ts, StringId name, bool is_exec) {
  if (thread.id == TaskId{}) return;
  if (is_exec || thread.names.empty() || thread.names.back().name != name) thread.names.add({ts, name, is_exec});
}

void Model::on_task(const Event& event) {
  if (event.tid == 0) return;
  const auto fields = event.as<ev::Task>();
  Thread* described = &thread(event.tid);
  if (described->birth != 0 && described->birth != fields.birth) described = &new_thread(event.tid);
  Thread& task = *described;
  task.birth = fields.birth;
  task.kernel_pid = fields.process;
  // The kernel takes a dead task's ids away before its last switch.
  if (fields.visible_tid() != 0) {
    task.pid = fields.visible_pid();
    task.tid = fields.visible_tid();
  }
  task.is_subject = (fields.flags & LS_TASK_SUBJECT) != 0;
  task.is_kernel = (fields.flags & LS_TASK_KERNEL) != 0;
  task.is_recorder = (fields.flags & kTaskIsRecorder) != 0;
  task.is_real_time = is_real_time(fields.priority);
  rename(task, event.ts, static_cast<StringId>(fields.name), false);
  // A thread that spins on a quiet CPU may never show up in a switch.
  if ((fields.flags & LS_TASK_RUNNING) != 0 && current_[event.cpu].thread == nullptr && task.timeline.empty()) {
    start_running(task, event.cpu, event.tid, event.ts);
  }
}

void Model::on_loss(const Event& event) {
  const auto loss = event.as<ev::Loss>();
  const auto kind = static_cast<LossKind>(loss.kind);
  const Nanos end = end_of(event, loss.duration);
  losses_.add(kind, loss.count, event.ts, end);
  if (kind == LossKind::kMarkers && event.tid != 0) {
    spans_.forget(thread(event.tid));
    if (loss.count != 0) spans_.forget_async();
  } else if (kind == LossKind::kMarkers || kind == LossKind::kDamage) {
    spans_.forget_until(end);
  }
}

void Model::report(Occurrence occurrence) {
  const Task& subject = task(occurrence.task);
  occurrence.is_real_time = subject.is_real_time;
  if (handler_ && subject.is_subject) handler_(occurrence);
}

void Model::trim_history(Nanos ts) {
  // A task that had died by the last trim is older than any lane that could lead to it.
  std::erase_if(with_history_, [&](Thread* thread) {
    if (thread->phase() != Phase::kDead || thread->timeline.back().start >= trimmed_at_) return false;
    thread->timeline.keep_last(1);
    thread->faults.keep_last(0);
    return true;
  });
  trimmed_at_ = ts;

  std::vector<size_t> sizes;
  for (const Cpu& cpu : cpus_) sizes.push_back(cpu.lane.size());
  for (const Thread* thread : with_history_) {
    sizes.insert(sizes.end(), {thread->timeline.size(), thread->faults.size()});
  }
  // Short lanes stay whole, and the long ones share what is left of the budget equally.
  std::sort(sizes.begin(), sizes.end());
  size_t left = history_;
  size_t keep = history_;
  for (size_t i = 0; i < sizes.size(); left -= sizes[i++]) {
    if (const size_t share = left / (sizes.size() - i); sizes[i] > share) {
      keep = std::max(share, kShortestLane);
      break;
    }
  }
  for (Cpu& cpu : cpus_) cpu.lane.keep_last(keep);
  for (Thread* thread : with_history_) {
    thread->timeline.keep_last(keep);
    thread->faults.keep_last(keep);
  }
  until_trim_ = std::max(history_ / kEntriesPerEvent, sizes.size());
}

}  // namespace latescope
