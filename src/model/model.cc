// The model's dispatch, its tasks' identities and its memory. scheduling.cc has the state machine.
#include "model/model.h"

#include <algorithm>
#include <numeric>

namespace latescope {
namespace {

constexpr size_t kShortestLane = 64;
constexpr Nanos kShortestReach = 5 * kMillisecond;
constexpr size_t kEventsPerTrim = 8192;
// The user stack of a wait has come by this long after it.
constexpr Nanos kStackDelay = kMillisecond;

}  // namespace

Model::Model(const Dictionary& dictionary, Hindsight hindsight, size_t budget)
    : dictionary_(dictionary),
      vocabulary_(dictionary),
      hindsight_(std::move(hindsight)),
      budget_(budget) {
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

const Lane<Since<uint32_t>>& Model::throttles(uint16_t cpu) const {
  static const Lane<Since<uint32_t>> kEmpty;
  return cpu < cpus_.size() ? cpus_[cpu].throttles : kEmpty;
}

const Lane<Steal>& Model::steals(uint16_t cpu) const {
  static const Lane<Steal> kEmpty;
  return cpu < hindsight_.steals.size() ? hindsight_.steals[cpu] : kEmpty;
}

Model::Thread& Model::thread(uint32_t kernel_tid) {
  Current& recent = recent_[kernel_tid % recent_.size()];
  if (recent.tid != kernel_tid || recent.thread == nullptr) [[unlikely]] {
    const auto found = by_tid_.find(kernel_tid);
    recent = {kernel_tid, found == by_tid_.end() ? &new_thread(kernel_tid) : found->second};
  }
  return *recent.thread;
}

[[gnu::noinline]] Model::Thread& Model::new_thread(uint32_t kernel_tid) {
  Thread& added = threads_.emplace_back();
  added.id = added.leader = static_cast<TaskId>(threads_.size() - 1);
  by_tid_[kernel_tid] = &added;
  recent_[kernel_tid % recent_.size()] = {};
  with_history_.push_back(&added);
  return added;
}

void Model::add(const Event& event) {
  start_ = std::min(start_, event.ts);
  now_ = event.ts;
  if (--until_trim_ == 0) trim_history();
  switch (event.type) {
    case EventType::kSpanBegin:
    case EventType::kSpanEnd:
    case EventType::kAsyncBegin:
    case EventType::kAsyncEnd: {
      Thread& marked = thread(event.tid);
      if (event.type == EventType::kSpanBegin) marked.has_spans = true;
      if (const auto span = spans_.add(event, marked); span && marked.is_subject) report(*span);
      return;
    }
    case EventType::kMark:
    case EventType::kCounter:
      return;
    case EventType::kSample:
      return on_sample(event);
    case EventType::kUserStack:
      return on_user_stack(event);
    case EventType::kLoss:
      return on_loss(event);
    case EventType::kRename:
      return rename(thread(event.tid), event.ts, static_cast<StringId>(event.as<ev::Rename>().name),
                    false);
    default:
      if (event.type > EventType::kUserStack) [[unlikely]]
        return add_context(event);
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
    if (current.faults.empty() || current.faults.back().end != 0 || current.timeline.empty())
      return;
    current.faults.back().end = event.ts;
    const Nanos reclaimed = current.reclaims.empty() ? 0 : current.reclaims.back().end;
    current.totals.faults += std::max<Nanos>(
        event.ts -
            std::max({current.faults.back().start, current.timeline.back().start, reclaimed}),
        0);
  } else if (event.type == EventType::kSyscallEnter || event.type == EventType::kSyscallExit) {
    if (current.is_subject) on_call(current, event);
  } else if (event.type == EventType::kFork) {
    on_fork(current, event);
  } else if (event.type == EventType::kExec) {
    rename(current, event.ts, current.name_at(event.ts), true);
    current.exited_at = kForever;  // A thread that execs takes over the main thread's identity.
    spans_.forget(current);
    settle_wait(current);
    end_retries(current);
    current.course = {};
    current.has_spans = false;
  } else if (event.type == EventType::kExit) {
    on_exit(current, event);
  }
}

void Model::on_fork(Thread& parent, const Event& event) {
  Thread& child = thread(event.as<ev::Fork>().child);
  if (child.id == TaskId{} || &child == &parent || child.forked_at != 0) return;
  child.parent = parent.id;
  child.forked_at = event.ts;
  child.wakers.front() = {event.ts, parent.id};
  if (child.kernel_pid == parent.kernel_pid) return;
  parent.children.push_back(child.id);
  threads_[static_cast<size_t>(parent.leader)].forks.add({event.ts, parent.id});
}

// It may have hung in a span or a turn until it was killed. What follows that wait is only its
// death.
void Model::on_exit(Thread& thread, const Event& event) {
  constexpr uint64_t kSignalBits = 0x7f;
  const Course& course = thread.course;
  const Nanos woken = course.wait_is_in_span ? course.wait_end : 0;
  const bool is_killed = (event.as<ev::Exit>().status & kSignalBits) != 0;
  if (is_killed) disown_signal(thread);
  settle_wait(thread);
  end_retries(thread);
  if (is_killed && !course.wait_ended_turn)
    end_turn(thread, course.wait_end, course.loop.has_home(), true);
  if (const auto span = spans_.cut_short(thread, woken); span && span->duration() > 0)
    report(*span);
  thread.course = {};
  thread.exited_at = event.ts;
  spans_.forget(thread);
}

void Model::rename(Thread& thread, Nanos ts, StringId name, bool is_exec) {
  if (thread.id == TaskId{}) return;
  if (is_exec || thread.names.empty() || thread.names.back().name != name)
    thread.names.add({ts, name, is_exec});
}

void Model::on_task(const Event& event) {
  if (event.tid == 0) return;
  const auto fields = event.as<ev::Task>();
  Thread* described = &thread(event.tid);
  if (described->birth != 0 && described->birth != fields.birth) described = &new_thread(event.tid);
  Thread& task = *described;
  task.birth = fields.birth;
  task.kernel_pid = fields.process;
  if (task.kernel_pid != 0) task.leader = thread(task.kernel_pid).id;
  // The kernel takes a dead task's ids away before its last switch.
  if (fields.visible_tid() != 0) {
    task.pid = fields.visible_pid();
    task.tid = fields.visible_tid();
  }
  task.is_subject = (fields.flags & LS_TASK_SUBJECT) != 0;
  task.is_kernel = (fields.flags & LS_TASK_KERNEL) != 0;
  task.is_recorder = (fields.flags & kTaskIsRecorder) != 0;
  task.priority = fields.priority;
  rename(task, event.ts, static_cast<StringId>(fields.name), false);
  // A thread that spins on a quiet CPU may never show up in a switch.
  if ((fields.flags & LS_TASK_RUNNING) != 0 && current_[event.cpu].thread == nullptr &&
      task.timeline.empty()) {
    start_running(task, event.cpu, event.tid, event.ts);
  }
}

void Model::on_sample(const Event& event) {
  if (event.tid == 0) return;
  Thread& task = thread(event.tid);
  const CpuSample& sample = task.samples.add({event.ts, event.as<ev::Sample>().stacks()});
  if (handler_ && vocabulary_.place(sample.stacks.kernel) == KernelPlace::kSpin)
    task.spins.add({event.ts});
}

void Model::on_user_stack(const Event& event) {
  const auto fields = event.as<ev::UserStack>();
  const auto stack = static_cast<StackId>(fields.stack);
  Thread& task = thread(event.tid);
  if (fields.occasion == LS_OF_IPI_SEND) {
    sender_stacks_[{task.id, task.last_send}] = stack;
  } else if (Segment* wait = fields.occasion == LS_OF_WAIT ? Task::latest_wait(task) : nullptr;
             wait != nullptr && task.phase() != Phase::kBlocked) {
    wait->stacks.user = stack;
    wait->user_stack_is_inferred = fields.inferred != 0;
    settle_wait(task);
  }
}

StackId Model::sender_stack(TaskId task, StackId kernel) const {
  const auto found = sender_stacks_.find({task, kernel});
  return found == sender_stacks_.end() ? StackId{} : found->second;
}

void Model::on_loss(const Event& event) {
  const auto loss = event.as<ev::Loss>();
  const auto kind = static_cast<LossKind>(loss.kind);
  const Nanos end = end_of(event, loss.duration);
  losses_.add(kind, loss.count, event.ts, end);
  if (kind == LossKind::kIo) page_cache_.add_loss(event.ts, loss.count);
  if (kind == LossKind::kMarkers && event.tid != 0) {
    spans_.forget(thread(event.tid));
    if (loss.count != 0) spans_.forget_async();
  } else if (kind == LossKind::kMarkers || kind == LossKind::kDamage) {
    spans_.forget_until(end);
  }
}

void Model::report(SubjectKind kind, const Thread& thread, Nanos start, Nanos end) {
  if (thread.is_subject)
    report({.kind = kind,
            .is_real_time = thread.is_real_time(),
            .task = thread.id,
            .start = start,
            .end = end});
}

void Model::report(const Occurrence& occurrence) {
  if (!handler_) return;
  const Nanos start = occurrence.kind == SubjectKind::kTurn ? occurrence.due : occurrence.start;
  hindsight_.reach = std::max(hindsight_.reach, now_ - start);
  handler_(occurrence);
}

template <class Visit>
void Model::for_each_lane(Visit visit) {
  for (Cpu& cpu : cpus_) {
    visit(cpu.lane);
    visit(cpu.throttles);
  }
  visit(requests_);
  for (Thread* thread : with_history_) {
    visit(thread->timeline, thread->course.wait_start);
    visit(thread->faults);
    visit(thread->samples);
    // Few threads have these, and an empty one would only take a share of the budget.
    if (!thread->reclaims.empty()) visit(thread->reclaims);
    if (!thread->files.empty()) visit(thread->files);
    if (!thread->spins.empty()) visit(thread->spins);
    if (!thread->replies.empty()) visit(thread->replies);
    if (!thread->work.empty()) visit(thread->work);
    if (!thread->forks.empty()) visit(thread->forks);
    if (!thread->stop_senders.empty()) visit(thread->stop_senders);
  }
}

void Model::trim_history() {
  for (Thread* thread : with_history_) {
    if (thread->phase() == Phase::kBlocked || thread->course.ran_at > now_ - kStackDelay) continue;
    settle_wait(*thread);
    end_retries(*thread);
  }
  const Nanos oldest = now_ - 2 * std::max(hindsight_.reach, kShortestReach);
  locks_.forget_before(oldest);
  // No wait that is still of interest can lead to a task that died before the oldest time.
  std::erase_if(with_history_, [&](Thread* thread) {
    // In a trace of samples alone, there is no last switch.
    const bool is_gone = thread->phase() == Phase::kDead
                             ? thread->timeline.back().start < oldest
                             : thread->exited_at < oldest - 60 * kSecond;
    if (!is_gone) return false;
    thread->timeline = {};
    thread->faults = {};
    thread->samples = {};
    thread->replies = {};
    thread->files = {};
    thread->reclaims = {};
    thread->course = {};
    return true;
  });
  std::vector<size_t> sizes;
  // A wait has to be there when it is settled, however long its thread then waits for a CPU.
  for_each_lane([&](auto& lane, Nanos needed = 0) {
    lane.forget_before(needed == 0 ? oldest : std::min(oldest, needed - 1));
    sizes.push_back(lane.size());
  });
  until_trim_ = std::max(std::min(kEventsPerTrim, budget_), 4 * (sizes.size() + locks_.size()));
  if (std::reduce(sizes.begin(), sizes.end()) > budget_ + budget_ / 2)
    enforce_budget(std::move(sizes));
}

// Short lanes stay whole, and the long ones share what is left of the budget equally.
void Model::enforce_budget(std::vector<size_t> sizes) {
  std::ranges::sort(sizes);
  size_t left = budget_;
  size_t whole = 0;
  while (sizes[whole] <= left / (sizes.size() - whole)) left -= sizes[whole++];
  const size_t share = std::max(left / (sizes.size() - whole), kShortestLane);
  for_each_lane([&](auto& lane, Nanos /*needed*/ = 0) { lane.keep_last(share); });
}

}  // namespace latescope
