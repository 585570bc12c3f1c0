#include "capture/kernel_source.h"

#include <unistd.h>

#include <cstring>

#include "base/text.h"
#include "capture/call_details.h"

namespace latescope {
namespace {

constexpr uint64_t kPrefetchBytes = 1024;
constexpr uint64_t kPageMask = ~uint64_t{4095};

template <class Id>
uint64_t field(Id id) {
  return static_cast<uint64_t>(id);
}

template <class Record>
const Record& as(const ls_record& head) {
  return *reinterpret_cast<const Record*>(&head);
}

template <size_t Size>
std::string_view text_of(const char (&text)[Size]) {
  return {text, strnlen(text, Size)};
}

// -1, for no limit, reads as the longest time.
Nanos scheduler_setting(std::string_view name) {
  const auto us =
      whole_number<uint32_t>(read_setting(fmt::format("/proc/sys/kernel/sched_{}_us", name)));
  return us ? *us * kMicrosecond : kForever;
}

Nanos kernel_tick() {
  timespec resolution{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
  return resolution.tv_nsec;
}

}  // namespace

KernelSource::KernelSource(KernelPrograms& programs, Subjects& subjects, KernelNames& names,
                           Nanos clock_offset)
    : programs_(programs),
      subjects_(subjects),
      names_(names),
      clock_offset_(clock_offset),
      own_pid_(getpid()),
      tick_(kernel_tick()),
      real_time_runtime_(scheduler_setting("rt_runtime")),
      real_time_period_(scheduler_setting("rt_period")) {
  for (size_t cpu = 0; cpu < programs.cpu_count(); ++cpu) {
    for (int id = 0; id < LS_RING_CACHE_IN; ++id) {
      rings_.push_back({RingReader(programs, static_cast<ls_ring_id>(id), cpu, clock_offset)});
    }
  }
}

[[gnu::noinline]] void KernelSource::add_task(TraceWriter& writer, const ls_task& task, Nanos ts,
                                              uint16_t cpu) {
  uint64_t flags = task.head.small;
  if (task.visible_pid == own_pid_) flags = (flags & ~LS_TASK_SUBJECT) | kTaskIsRecorder;
  writer.add(ts, cpu, task.head.tid,
             ev::Task{field(writer.intern(text_of(task.name))), task.process,
                      ev::Task::pack_ids(task.visible_pid, task.visible_tid), flags, task.birth,
                      task.priority});
  if (task.head.tid == task.process) {
    writer.add(ts, cpu, task.head.tid,
               ev::TaskContext{task.parent_process, field(names_.cgroup(task.cgroup))});
  }
  if ((flags & LS_TASK_SUBJECT) != 0) subjects_.add(task);
}

void KernelSource::add_listed_tasks(TraceWriter& writer, const std::vector<ls_task>& tasks) {
  for (const ls_task& task : tasks) {
    const bool is_wanted = programs_.detail() != Detail::kSamples ||
                           programs_.options().all_subjects != 0 ||
                           programs_.roles()[task.process] != LS_ROLE_DEFAULT;
    if (!is_wanted) continue;
    add_task(writer, task, static_cast<Nanos>(task.head.ts) + clock_offset_, task.cpu);
  }
}

// What was read from the lock is stored only if it is the id of a subject's thread.
void KernelSource::add_lock_wait(TraceWriter& writer, const ls_lock_wait& wait, uint16_t cpu) {
  const Subjects::Thread* holder = subjects_.find(wait.own_namespace, wait.holder);
  if (holder == nullptr) return;
  writer.add(static_cast<Nanos>(wait.head.ts) + clock_offset_ - 1, cpu, wait.head.tid,
             ev::LockWait{wait.head.small, holder->tid});
}

void KernelSource::add_open_wait(TraceWriter& writer, const ls_waiting& wait, Stacks stacks) {
  if (wait.lock.head.small != LS_LOCK_NONE) add_lock_wait(writer, wait.lock, kNoCpu);
  const KernelNames::Syscall call = names_.syscall(wait.head.small);
  writer.add(static_cast<Nanos>(wait.head.ts) + clock_offset_, kNoCpu, wait.head.tid,
             ev::Waiting{wait.state, field(call.name), call.names_object ? wait.object : 0,
                         field(stacks.kernel), field(stacks.user)});
}

void KernelSource::add_reply(Sink& sink, const ls_reply& reply, Nanos ts, uint16_t cpu) const {
  const Nanos sent = static_cast<Nanos>(reply.sent) + clock_offset_;
  const Nanos last_packet = static_cast<Nanos>(reply.last_packet) + clock_offset_;
  // An older request may have had its reply, and data from before the last request is none.
  if (sent < sink.start() || last_packet < sent || last_packet > ts ||
      static_cast<int32_t>(reply.ticks) < 0)
    return;
  // The last packet may be a later one than the reply, such as our own delayed acknowledgement.
  const bool is_exact = last_packet - sent <= (reply.ticks + 2) * tick_;
  const Nanos waited = is_exact ? last_packet - sent : reply.ticks * tick_;
  sink.writer().add(
      ts, cpu, reply.head.tid,
      ev::Reply{field(sink.writer().intern(endpoint_text(reply.address, reply.head.small))),
                field(waited), field(ts - sent - waited), is_exact ? reply.cpu : kNoCpu,
                reply.count});
}

[[gnu::noinline]] void KernelSource::translate_rare(Sink& sink, const ls_record& record, Nanos ts,
                                                    uint16_t cpu) {
  const auto add = [&](const auto& fields) { sink.writer().add(ts, cpu, record.tid, fields); };
  switch (record.type) {
    case LS_LOCK_WAIT:
      lock_waits_.emplace_back(as<ls_lock_wait>(record), cpu);
      return;
    case LS_THROTTLE: {
      ls_throttle raw = as<ls_throttle>(record);
      if (record.small == LS_LIMIT_REAL_TIME && raw.period == 0) {
        raw.quota = real_time_runtime_;
        raw.period = real_time_period_;
      }
      // A real-time limit that is off, or a deadline server's, is not what the group says.
      const bool is_known = record.small != LS_LIMIT_REAL_TIME || raw.quota < raw.period;
      return add(ev::Throttle{record.small, field(names_.cgroup(raw.cgroup)),
                              is_known ? raw.quota : 0, is_known ? raw.period : 0});
    }
    case LS_STEAL:
      return add(ev::Steal{as<ls_steal>(record).duration, as<ls_steal>(record).window});
    case LS_SIGNAL:
      return add(ev::Signal{field(as<ls_value>(record).value), record.small});
    case LS_WORK:
      return add(ev::Work{field(names_.function(as<ls_value>(record).value))});
    case LS_RECLAIM: {
      const auto& raw = as<ls_reclaim>(record);
      const bool has_limit = raw.limit_pages < kForever / kPage;
      return add(ev::Reclaim{raw.duration, raw.freed_pages * kPage,
                             field(names_.cgroup(raw.cgroup)),
                             has_limit ? raw.limit_pages * kPage : 0});
    }
    case LS_FILE_WAIT:
      return add(ev::FileWait{field(names_.file(as<ls_file_wait>(record).file))});
    case LS_LOCK_SPIN:
      return add(ev::LockSpin{field(as<ls_value>(record).value)});
    case LS_REPLY:
      return add_reply(sink, as<ls_reply>(record), ts, cpu);
    default:
      return;
  }
}

inline void KernelSource::translate(Sink& sink, Ring& ring, const ls_record& record, Nanos ts) {
  TraceWriter& writer = sink.writer();
  const auto add = [&](const auto& fields) { writer.add(ts, ring.cpu, record.tid, fields); };
  const auto syscall = [&] { return field(names_.syscall(record.small).name); };
  const auto value = [&] { return field(as<ls_value>(record).value); };
  switch (record.type) {
    case LS_SWITCH: {
      const auto& raw = as<ls_switch>(record);
      const KernelNames::Syscall call = names_.syscall(record.small);
      return add(ev::Switch{raw.next, raw.state, field(call.name),
                            call.names_object ? raw.object : 0,
                            field(ring.stacks.at(raw.next_stack)), raw.next_priority});
    }
    case LS_WAKING: {
      const auto& raw = as<ls_waking>(record);
      const bool late = raw.context == LS_CONTEXT_TIMER && raw.timer_due < record.ts;
      return add(ev::Waking{raw.target, raw.context, raw.last_cpu, syscall(),
                            late ? record.ts - raw.timer_due : 0, raw.throttled});
    }
    case LS_MIGRATE:
      return add(ev::Migrate{value(), record.small});
    case LS_IRQ: {
      const auto& raw = as<ls_interrupt>(record);
      const auto [name, kind] =
          names_.interrupt(static_cast<ls_irq_kind>(record.small), raw.source);
      return add(ev::Irq{raw.duration, kind, field(name)});
    }
    case LS_SOFTIRQ:
      return add(
          ev::Softirq{as<ls_interrupt>(record).duration, field(names_.softirq(record.small))});
    case LS_IPI_SEND: {
      const auto& raw = as<ls_ipi_send>(record);
      return add(ev::IpiSend{raw.target_cpu,
                             field(names_.interrupt(LS_IRQ_CALL, raw.function).name), syscall(),
                             field(ring.stacks.at(raw.stack))});
    }
    case LS_FAULT:
      return add(ev::Fault{value() & kPageMask, field((record.small & LS_FAULT_WRITE) != 0),
                           field((record.small & LS_FAULT_IN_KERNEL) != 0)});
    case LS_FAULT_END:
      return add(ev::FaultEnd{});
    case LS_SYS_ENTER:
      return add(ev::SyscallEnter{syscall()});
    case LS_SYS_EXIT:
      return add(ev::SyscallExit{syscall(), value()});
    case LS_TASK:
      return add_task(writer, as<ls_task>(record), ts, ring.cpu);
    case LS_FORK:
      return add(ev::Fork{value()});
    case LS_EXEC:
      return add(ev::Exec{field(writer.intern(text_of(as<ls_exec>(record).path)))});
    case LS_EXIT:
      return add(ev::Exit{value()});
    case LS_RENAME:
      return add(ev::Rename{field(writer.intern(text_of(as<ls_rename>(record).name)))});
    case LS_STACK:
      ring.stacks.at(record.small + 1) =
          names_.stack({as<ls_stack>(record).frames, record.words - sizeof record / 8});
      return;
    default:
      return translate_rare(sink, record, ts, ring.cpu);
  }
}

// Returns how many bytes were waiting.
[[gnu::flatten]] uint64_t KernelSource::drain_ring(Sink& sink, Ring& ring, Round round) {
  ls_ring& shared = *ring.shared;
  // In this order: an interrupt is marked open before the head moves past it.
  const uint64_t head = load_shared(shared.head);
  const uint64_t open = load_shared(shared.open);
  const uint64_t end = open != 0 && round != Round::kLast ? std::min(head, open - 1) : head;
  const uint64_t first = shared.tail;
  for (uint64_t position = first; position < end;) {
    // Give room back as it frees: a writer may be close behind.
    for (const uint64_t stop = std::min(end, position + ring.size / 8); position < stop;) {
      const ls_record& record = ring.at(position);
      // Another CPU wrote these lines, and the hardware's own prefetching stops at each page.
      __builtin_prefetch(&ring.at(position + kPrefetchBytes));
      position += uint64_t{record.words} * 8;
      const Nanos ts = static_cast<Nanos>(record.ts) + clock_offset_;
      if (ts > sink.end()) continue;
      // Stacks and descriptions are sent once, so they are needed from before the start too.
      if (ts >= sink.start() || record.type == LS_STACK || record.type == LS_TASK) [[likely]] {
        translate(sink, ring, record, std::max(ts, sink.start()));
      }
    }
    ring.release(position);
  }

  return head - first;
}

// These have counts but no times, so each is laid over all the time since the last check.
void KernelSource::check_rare_losses(Sink& sink) {
  const Nanos from = std::exchange(checked_until_, now());
  for (const auto& [kind, count] : programs_.take_skipped_runs()) {
    sink.lose(kind, count, from, checked_until_);
  }
  if (const uint64_t total = load_shared(programs_.globals().ringless); total != ringless_) {
    sink.lose(LossKind::kScheduler, total - std::exchange(ringless_, total), from, checked_until_);
    sink.warn("a CPU was added during the recording and has no buffer; record again");
  }
}

double KernelSource::drain(Sink& sink, Round round) {
  double fullest = 0;
  for (Ring& ring : rings_) {
    const uint64_t waiting = drain_ring(sink, ring, round);
    ring.report_losses(sink, round);
    fullest = std::max(fullest, static_cast<double>(waiting) / static_cast<double>(ring.size));
  }
  for (const auto& [wait, cpu] : lock_waits_) add_lock_wait(sink.writer(), wait, cpu);
  lock_waits_.clear();
  if (round != Round::kRoutine) check_rare_losses(sink);
  return fullest;
}

}  // namespace latescope
