// Thread states, CPU lanes and spans, built one event at a time. It keeps only recent history, so
// it stays in cache and its memory does not grow with the trace.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>
#include <vector>

#include "model/cpu.h"
#include "model/locks.h"
#include "model/loop.h"
#include "model/losses.h"
#include "model/occurrence.h"
#include "model/page_cache.h"
#include "model/spans.h"
#include "trace/dictionary.h"

namespace latescope {

// The hypervisor had a CPU for `ns` of this time. The kernel tells only afterwards.
struct Steal {
  Nanos start = 0;
  Nanos end = 0;
  Nanos ns = 0;
};

// What a first pass over a trace can tell a second.
struct Hindsight {
  Nanos reach = 0;                       // How far back any occurrence needs history.
  std::vector<Lane<Steal>> steals = {};  // By CPU.
  Lane<CachePeriod> cache = {};
};

// A model that is given only these knows who each task is.
constexpr EventTypeSet naming_types() { return set_of({EventType::kTask, EventType::kRename}); }

class Model {
 public:
  // A subject's wait, and when it was woken or the recording ended.
  using WaitHandler = std::function<void(const Task&, const Segment&, Nanos)>;

  // History goes back twice as far as any occurrence has yet needed. Past `budget` entries in all,
  // the longest lanes lose their oldest.
  explicit Model(const Dictionary& dictionary, Hindsight hindsight = {},
                 size_t budget = size_t{1} << 22);

  // Called as each occurrence of a subject ends, when the model has its whole time.
  void on_occurrence(OccurrenceHandler handler) { handler_ = std::move(handler); }
  void on_wait(WaitHandler handler) { wait_handler_ = std::move(handler); }

  // In time order.
  void add(const Event& event);
  // Ends the occurrences that are still going on.
  void finish(Nanos ts);

  const Dictionary& dictionary() const { return dictionary_; }
  const Vocabulary& vocabulary() const { return vocabulary_; }
  const Task& task(TaskId id) const { return threads_[static_cast<size_t>(id)]; }
  // The latest holder of a kernel tid; the empty task if there is none.
  const Task& task_by_tid(uint32_t kernel_tid) const;
  size_t task_count() const { return threads_.size(); }
  // Complete up to `ts`, which must not be past the last event.
  const Lane<Slice>& cpu_lane(uint16_t cpu, Nanos ts) const;
  const Lane<Since<uint32_t>>& throttles(uint16_t cpu) const;
  const Lane<Steal>& steals(uint16_t cpu) const;
  // By its number; 0 is one that is not known.
  const Limit& limit(uint64_t number) const { return limits_.at(number); }
  // Those that have ended, of all disks.
  const Lane<BlockRequest>& requests() const { return requests_; }
  const PageCache& page_cache() const { return page_cache_; }
  const Locks& locks() const { return locks_; }
  const Task& process_of(const Task& thread) const { return task(thread.leader); }
  // The user stack last seen below this kernel stack, as the task sent an IPI.
  StackId sender_stack(TaskId task, StackId kernel) const;
  bool is_in_span(TaskId task) const { return spans_.is_open(task); }
  const Losses& losses() const { return losses_; }
  const Hindsight& hindsight() const { return hindsight_; }
  Nanos start() const { return start_; }
  // Within the trace so far.
  Nanos lifetime(const Task& task) const {
    return std::min(task.exited_at, now_) - std::max(task.forked_at, start_);
  }

 private:
  // A subject's way from wait to wait. turns.cc has the rules.
  struct Course {
    Loop loop;
    Nanos turn_start = 0;  // 0 if no turn is open.
    Nanos turn_due = 0;
    std::pair<Nanos, Nanos> last_turn;  // The same two, should it prove not to have ended.
    bool turn_counts = false;           // It began at a place that the thread comes back to.
    bool turn_is_cut = false;           // At an end, since the loop did not block.
    bool sees_calls = false;
    uint32_t outputs = 0;
    Nanos last_output = 0;
    Nanos silence = 0;

    Nanos wait_start = 0;  // 0 once the last wait has been settled.
    Nanos wait_end = 0;    // 0 while it lasts.
    Nanos ran_at = 0;
    bool wait_ended_turn = false;
    bool wait_is_in_span = false;
    bool is_in_loop_call = false;
    Occurrence retried;  // A wait for a lock that timed out, and may go on; else it has no task.
  };

  struct Thread : Task {
    Nanos ready_since = 0;  // When the wait for a CPU began.
    bool was_preempted = false;
    bool woken_while_running = false;
    uint16_t woken_from = kNoCpu;  // Until it is migrated or runs.
    Nanos burst_start = 0;
    Nanos burst_end = 0;  // 0 if no interruption is open.
    StackId last_send{};
    Since<ev::LockWait> lock_wait;
    Course course;
  };

  static constexpr size_t kMaxCpus = 8192;  // The kernel's own limit.

  struct Current {
    uint32_t tid = 0;
    Thread* thread = nullptr;  // Null until an event tells; the empty task when idle.
    Nanos since = 0;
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
  void on_fork(Thread& parent, const Event& event);
  void on_exit(Thread& thread, const Event& event);

  // context.cc
  void add_context(const Event& event);
  void on_waiting(const Event& event);
  void on_throttle(const Event& event);
  void on_signal(const Event& event);
  void disown_signal(Thread& target) const;
  void on_steal(const Event& event);
  void on_reclaim(Thread& thread, const Event& event);
  void on_block(const Event& event);
  void on_reply(const Event& event);
  void note_holder(Thread& thread, Segment& wait);
  void note_waker(Thread& target, Segment& wait, Nanos ts);

  // turns.cc
  void begin_wait(Thread& thread, const Segment& wait);
  static void end_wait(Thread& thread, Nanos ts);
  void settle_wait(Thread& thread, bool is_open = false);
  void report_wait(Thread& thread, const Segment& wait, bool is_open);
  void end_retries(Thread& thread);
  void end_turn(Thread& thread, Nanos ts, bool counts, bool is_open = false);
  void note_output(Thread& thread, Nanos ts);
  void on_call(Thread& thread, const Event& event);
  void finish_course(Thread& thread, Nanos ts);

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
  Vocabulary vocabulary_;
  OccurrenceHandler handler_;
  WaitHandler wait_handler_;
  std::deque<Thread> threads_;
  absl::flat_hash_map<uint32_t, Thread*> by_tid_;
  std::array<Current, 256> recent_{};  // A cache of by_tid_.
  std::vector<Thread*> with_history_;
  mutable std::deque<Cpu> cpus_;  // Their lanes catch up when they are read.
  std::vector<Current> current_;
  absl::flat_hash_map<std::pair<TaskId, StackId>, StackId> sender_stacks_;
  Spans spans_;
  Locks locks_;
  std::vector<Limit> limits_{1};
  std::map<Limit, uint32_t> limit_numbers_;
  Losses losses_;
  Nanos start_ = kForever;
  Nanos now_ = 0;
  Hindsight hindsight_;
  Lane<BlockRequest> requests_;
  PageCache page_cache_{hindsight_.cache};
  size_t budget_;
  size_t until_trim_ = 1;
};

}  // namespace latescope
