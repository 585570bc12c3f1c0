#include "import/kernel_events.h"

#include <absl/strings/str_split.h>

#include "base/text.h"
#include "trace/schema.h"

namespace latescope {
namespace {

constexpr size_t kTypesNamed = 8;

Result<uint32_t> id_in(const KernelEvent& event, std::string_view field) {
  const auto value = event.number(field);
  if (!value || *value < 0 || *value > LS_PID_LIMIT)
    return fail("its {} has no {}", event.name, field);
  return static_cast<uint32_t>(*value);
}

// The low bits have kept their meaning. The bit that says "preempted" has moved, but is above them.
ls_state state_of(int64_t bits) {
  constexpr int64_t kIdle = 0x80;
  constexpr int64_t kParked = 0x200;
  constexpr int64_t kNoLoad = 0x402;
  if (bits == kIdle || bits == kParked || bits == kNoLoad) return LS_STATE_IDLE;
  if ((bits & 0x1) != 0) return LS_STATE_SLEEPING;
  if ((bits & 0x2) != 0) return LS_STATE_UNINTERRUPTIBLE;
  if ((bits & 0xc) != 0) return LS_STATE_STOPPED;
  return (bits & 0x70) != 0 ? LS_STATE_DEAD : LS_STATE_RUNNABLE;
}

// ftrace does not say, but the names of most have a CPU's number or a known start.
bool is_kernel_thread(std::string_view name) {
  return starts_with_one_of(
      name, {"kworker/", "ksoftirqd/", "migration/", "cpuhp/", "watchdog/", "rcu_", "rcuc/", "rcuo",
             "kthreadd", "kswapd", "kcompactd", "khugepaged", "jbd2/"});
}

}  // namespace

KernelEvents::Thread& KernelEvents::meet(const KernelEvent& event, uint32_t tid,
                                         std::string_view comm, bool is_newborn) {
  Thread& thread = threads_[tid];
  const StringId name = comm.empty() ? thread.name : writer_.intern(comm);
  if (tid == 0 || (thread.birth != 0 && name == thread.name && !is_newborn)) return thread;
  if (is_newborn || thread.birth == 0) thread = {.birth = thread.birth + 1};
  thread.name = name;
  writer_.add(
      event.ts, event.cpu, tid,
      ev::Task{static_cast<uint64_t>(name), tid, ev::Task::pack_ids(tid, tid),
               is_kernel_thread(comm) ? uint64_t{LS_TASK_KERNEL} : uint64_t{LS_TASK_SUBJECT},
               thread.birth, 121});
  return thread;
}

Result<> KernelEvents::add_switch(const KernelEvent& event) {
  LS_LET(prev, id_in(event, "prev_pid"));
  LS_LET(next, id_in(event, "next_pid"));
  const auto state = event.number("prev_state");
  if (!state) return fail("its sched_switch has no prev_state");
  meet(event, prev, event.text("prev_comm"));
  meet(event, next, event.text("next_comm")).is_woken = false;
  const int64_t priority =
      std::clamp<int64_t>(event.number("next_prio").value_or(120), -1, 139) + 1;
  writer_.add(event.ts, event.cpu, prev,
              ev::Switch{next, state_of(*state), 0, 0, 0, static_cast<uint64_t>(priority)});
  ++switches_;
  return {};
}

Result<> KernelEvents::add_waking(const KernelEvent& event) {
  LS_LET(target, id_in(event, "pid"));
  Thread& thread = meet(event, target, event.text("comm"));
  // A trace may have both sched_waking and sched_wakeup for one wakeup.
  if (std::exchange(thread.is_woken, event.name == "sched_waking") && event.name == "sched_wakeup")
    return {};
  // Unless something shows that no interrupt was under way, the running task must not be blamed.
  const ls_context context = event.context.value_or(
      cpus_[event.cpu].softirq && !cpus_[event.cpu].irq ? LS_CONTEXT_SOFTIRQ : LS_CONTEXT_IRQ);
  write(event,
        ev::Waking{target, context,
                   static_cast<uint16_t>(event.number("target_cpu").value_or(event.cpu)), 0, 0, 0});
  return {};
}

Result<> KernelEvents::add_task_life(const KernelEvent& event) {
  if (event.name == "sched_process_fork") {
    LS_LET(child, id_in(event, "child_pid"));
    meet(event, child, event.text("child_comm"), true);
    write(event, ev::Fork{child});
  } else if (event.name == "sched_process_exec") {
    meet(event, event.tid, file_name_of(event.text("filename")).substr(0, LS_NAME_SIZE - 1));
    write(event, ev::Exec{intern(event.text("filename"))});
  } else {
    write(event, ev::Exit{0});
  }
  return {};
}

bool KernelEvents::add_interrupt(const KernelEvent& event) {
  static const std::map<std::string_view, ls_irq_kind> kKinds{
      {"irq_handler", LS_IRQ_DEVICE},        {"local_timer", LS_IRQ_TIMER},
      {"reschedule", LS_IRQ_RESCHEDULE},     {"call_function", LS_IRQ_CALL},
      {"call_function_single", LS_IRQ_CALL}, {"irq_work", LS_IRQ_WORK},
      {"x86_platform_ipi", LS_IRQ_PLATFORM}};
  const bool is_entry = event.name.ends_with("_entry");
  const std::string_view family = event.name.substr(0, event.name.rfind('_'));
  const bool is_soft = family == "softirq";
  if ((!is_entry && !event.name.ends_with("_exit")) || (!is_soft && !kKinds.contains(family)))
    return false;
  std::optional<Event>& open = is_soft ? cpus_[event.cpu].softirq : cpus_[event.cpu].irq;
  if (!is_entry) {
    if (open && open->ts <= event.ts) {
      open->fields[0] = event.ts - open->ts;
      writer_.add(*open);
    }
    open.reset();
  } else if (is_soft) {
    const size_t vector =
        std::min<size_t>(event.number("vec").value_or(-1), kSoftirqNames.size() - 1);
    open =
        Event::of(event.ts, event.cpu, event.tid, ev::Softirq{0, intern(kSoftirqNames.at(vector))});
  } else {
    const ls_irq_kind kind = kKinds.at(family);
    const std::string device =
        kind == LS_IRQ_DEVICE
            ? fmt::format("{} (irq {})", event.text("name"), event.number("irq").value_or(0))
            : "";
    open = Event::of(event.ts, event.cpu, event.tid, ev::Irq{0, kind, intern(device)});
  }
  return true;
}

// Text written to trace_marker. Android's forms are "B|pid|name", "E" and "C|pid|name|value".
void KernelEvents::add_marker(const KernelEvent& event) {
  std::string text(event.text("buf"));
  text.erase(text.find_last_not_of('\n') + 1);
  const std::vector<std::string> parts = absl::StrSplit(text, '|');
  if (parts[0] == "B" && parts.size() >= 3) return write(event, ev::SpanBegin{intern(parts[2]), 0});
  if (parts[0] == "E") return write(event, ev::SpanEnd{});
  const auto value =
      parts[0] == "C" && parts.size() >= 4 ? whole_number<int64_t>(parts[3]) : std::nullopt;
  if (value) return write(event, ev::Counter{intern(parts[2]), static_cast<uint64_t>(*value)});
  write(event, ev::Mark{intern(text), 0});
}

void KernelEvents::lose(uint16_t cpu, uint64_t count) {
  Cpu& own = cpus_[cpu];
  own = {.irq = {}, .softirq = {}, .lost = own.lost.value_or(0) + count, .last_ts = own.last_ts};
}

Result<> KernelEvents::add(const KernelEvent& event) {
  if (!start_) start_ = event.ts;
  Cpu& cpu = cpus_[event.cpu];
  if (const auto lost = std::exchange(cpu.lost, std::nullopt)) {
    const Nanos from = std::min(cpu.last_ts.value_or(*start_), event.ts);
    writer_.add(from, event.cpu, 0,
                ev::Loss{*lost, static_cast<uint64_t>(event.ts - from),
                         static_cast<uint64_t>(LossKind::kScheduler)});
  }
  cpu.last_ts = event.ts;
  // This name is the last that the thread ever had, so the fields' own are better.
  if (!threads_.contains(event.tid)) meet(event, event.tid, event.comm);

  if (event.name == "sched_switch") return add_switch(event);
  if (is_one_of(event.name, {"sched_waking", "sched_wakeup", "sched_wakeup_new"}))
    return add_waking(event);
  if (is_one_of(event.name, {"sched_process_fork", "sched_process_exec", "sched_process_exit"}))
    return add_task_life(event);
  if (event.name == "sched_migrate_task") {
    LS_LET(target, id_in(event, "pid"));
    LS_LET(to, id_in(event, "dest_cpu"));
    meet(event, target, event.text("comm"));
    write(event, ev::Migrate{target, to});
  } else if (is_one_of(event.name, {"print", "tracing_mark_write"})) {
    add_marker(event);
  } else if (!add_interrupt(event)) {
    const auto known = unused_.find(event.name);
    ++(known != unused_.end() ? known->second : unused_[std::string(event.name)]);
  }
  return {};
}

std::vector<std::string> KernelEvents::finish() {
  std::vector<std::string> notes;
  if (switches_ == 0)
    notes.emplace_back("it has no sched_switch events, so no stall can be explained");
  uint64_t total = 0;
  std::vector<std::string> names;
  for (const auto& [name, count] : unused_) {
    total += count;
    if (names.size() <= kTypesNamed) names.push_back(names.size() == kTypesNamed ? "others" : name);
  }
  if (total != 0)
    notes.push_back(fmt::format("{} passed over, of types that Latescope does not use: {}",
                                count_of(total, "event"), format_list(names)));
  return notes;
}

}  // namespace latescope
