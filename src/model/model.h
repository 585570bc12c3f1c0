// Thread states, CPU lanes and spans, built one event at a time. It keeps only recent history, so
// it stays in cache and its memory does not grow with the trace.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <vector>

#include "model/cpu.h"
#include "model/losses.h"
#include "model/occurrence.h"
#include "model/spans.h"
#include "trace/dictionary.h"

namespace latescope {

class Model {
 public:
  // History goes back twice as far as any occurrence has yet needed, and at least `reach`. Past
  // `budget` entries in all, the longest lanes lose their oldest.
  explicit Model(const Dictionary& dictionary, Nanos reach = 0, size_t budget = size_t{1} << 22);

  // Called as each occurrence of a subject ends, when the model has its whole time.
  void on_occurrence(OccurrenceHandler handler) { handler_ = std::move(handler); }

  // In time order.
  void add(const Event& event);
  // Ends the wakeups and interruptions that are still going on.
  void finish(Nanos ts);

  const Dictionary& dictionary() const { return dictionary_; }
  const Task& task(TaskId id) const { return threads_[static_cast<size_t>(id)]; }
  // The latest holder of a kernel tid; the empty task if there is none.
  const Task& task_by_tid(uint32_t kernel_tid) const;
  size_t task_count() const { return threads_.size(); }
  // Complete up to `ts`, which must not be past the last event.
  const Lane<Slice>& cpu_lane(uint16_t cpu, Nanos ts) const;
  // The user stack last seen below this kernel stack, as the task sent an IPI.
  StackId sender_stack(TaskId task, StackId kernel) const;
  bool is_in_span(TaskId task) const { return spans_.is_open(task); }
  const Losses& losses() const { return losses_; }
  // A second model given this reach has the whole history of every occurrence.
  Nanos reach() const { return reach_; }
  Nanos start() const { return start_; }

 private:
  struct Thread : Task {
    Nanos ready_since = 0;  // When the wait for a CPU began.
    bool was_preempted = false;
    bool woken_while_running = false;
    uint16_t woken_from = kNoCpu;  // Until it is migrated or runs.
    Nanos burst_start = 0;
    Nanos burst_end = 0;  // 0 if no interruption is open.
    StackId last_send{};
  };

  struct Current {
    uint32_t tid = 0;
    Thread* thread = nullptr;  // Null until an event tells; the empty task when idle.
  };

  static Nanos end_of(const Event& event, uint64_t duration) {
    return event.ts + static_cast<Nanos>(std::min<uint64_t>(duration, kForever - 1 - event.ts));
  }

  Thread& thread(uint32_t kernel_tid);
  Thread& new_thread(uint32_t kernel_tid);
  Thread& running(const Event& event);
  void start_running(Thread& thread, uint16_t cpu, uint32_t tid, Nanos ts);
  static Segment& enter(Thread& thread, Nanos ts, Phase phase, uint16_t cpu = kNoCpu);

  void add_cpu_event(const Event& event);
  void on_switch(const Event& event);
  void leave_cpu(Thread& prev, const Event& event);
  void on_waking(const Event& event);
  void describe_wakeup(Segment& wait, const Event& event);
  void on_migrate(const Event& event);
  void on_irq(const Event& event);
  void on_ipi_send(const Event& event);
  void on_task(const Event& event);
  void on_sample(const Event& event);
  void on_user_stack(const Event& event);
  void on_loss(const Event& event);
  static void rename(Thread& thread, Nanos ts, StringId name, bool is_exec);

  void end_wait_for_cpu(Thread& thread, Nanos ts);
  void interrupt(Thread& thread, Nanos from, Nanos to);
  void end_burst(Thread& thread);
  void report(SubjectKind kind, const Thread& thread, Nanos start, Nanos end);
  void report(const Occurrence& occurrence);
  void trim_history();
  void enforce_budget(std::vector<size_t> sizes);
  template <class Visit>
  void for_each_lane(Visit visit);

  const Dictionary& dictionary_;
  OccurrenceHandler handler_;
  std::deque<Thread> threads_;
  absl::flat_hash_map<uint32_t, Thread*> by_tid_;
  std::array<Current, 256> recent_{};  // A cache of by_tid_.
  std::vector<Thread*> with_history_;
  mutable std::deque<Cpu> cpus_;  // Their lanes catch up when they are read.
  std::vector<Current> current_;
  absl::flat_hash_map<std::pair<TaskId, StackId>, StackId> sender_stacks_;
  Spans spans_;
  Losses losses_;
  Nanos start_ = kForever;
  Nanos now_ = 0;
  Nanos reach_;
  size_t budget_;
  size_t until_trim_ = 1;
};

}  // namespace latescope
