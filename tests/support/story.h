// Small synthetic traces, told as what each CPU did next. They need no kernel.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/explain.h"
#include "report/flame.h"
#include "support/process.h"
#include "trace/writer.h"

namespace latescope::testing {

Result<TraceReader> open_bytes(std::string_view bytes);
Result<TraceReader> open_path(const std::string& path);
Flame flame_of(const TraceReader& trace, const Profile& profile);
// Runs every analysis and report on a trace of any content. Throws if one breaks its promises.
void analyse_everything(const TraceReader& trace);

struct Role {
  uint32_t process = 0;  // 0: a process of its own.
  bool subject = false;
  bool real_time = false;
  bool kernel = false;
  uint8_t priority = 0;  // As a trace stores it; 0 goes by `real_time`.
};

class Story {
 public:
  static constexpr Nanos kStart = 1000 * kSecond;
  static constexpr uint32_t kIdle = 0;

  explicit Story(const std::string& detail = "lean");

  // Each of the other calls happens at the time reached.
  Story& pass(Nanos duration);
  Nanos time() const { return time_; }

  // A new task; with `tid`, a new holder of that id.
  uint32_t task(std::string_view name, Role role = {}, uint32_t tid = 0);
  uint32_t fork(uint16_t cpu, std::string_view name, Role role = {});
  void exec(uint16_t cpu, std::string_view name);

  // Whoever was on the CPU stays runnable.
  void run(uint16_t cpu, uint32_t next);
  void block(uint16_t cpu, std::string_view call, uint32_t next = kIdle, uint64_t object = 0,
             ls_state state = LS_STATE_SLEEPING);
  // On the futex of a mutex that says who holds it.
  void wait_for_lock(uint16_t cpu, uint64_t address, uint32_t holder);
  void exit(uint16_t cpu, uint32_t next = kIdle);

  void wake(uint16_t cpu, uint32_t target, std::string_view call = "futex");
  // These take 1 us, in an interrupt. `call` is that of the task under it.
  void wake_by_timer(uint16_t cpu, uint32_t target, Nanos late = 0, std::string_view call = "");
  void wake_by_softirq(uint16_t cpu, uint32_t target, std::string_view vector);

  // These take `duration`.
  void irq(uint16_t cpu, Nanos duration, ls_irq_kind kind, std::string_view name = "");
  void shootdown(uint16_t from, uint16_t to, Nanos duration);
  void fault(uint16_t cpu, Nanos duration);

  // Stacks are written as folded ones are. A user function's line is the length of its name.
  uint64_t stack(const std::string& names, Origin origin = Origin::kUser);
  // Each stands for a millisecond.
  void sample(uint16_t cpu, const std::string& user, const std::string& kernel = "");
  // The user stack of the wait that has just ended.
  void came_back_to(uint16_t cpu, const std::string& user);

  void begin(uint32_t tid, std::string_view name);
  void end(uint32_t tid);
  void lose(LossKind kind, uint64_t count, Nanos duration);

  // Any event, by the task on that CPU.
  template <class Fields>
  void add(uint16_t cpu, const Fields& fields) {
    writer_.add(time_, cpu, current_[cpu], fields);
  }
  uint64_t text(std::string_view name) { return static_cast<uint64_t>(writer_.intern(name)); }
  TraceWriter& writer() { return writer_; }

  // Ends the story.
  std::string bytes();
  Explanation explain(const Question& options = {});

 private:
  struct Actor {
    Role role;
    uint64_t birth = 0;
    uint16_t cpu = 0;
  };

  void describe(uint16_t cpu, uint32_t tid, std::string_view name);
  void add_waking(uint16_t cpu, uint32_t target, ls_context context, std::string_view call,
                  Nanos late);

  Fd file_;
  TraceWriter writer_;
  Nanos time_ = kStart;
  bool finished_ = false;
  uint32_t last_tid_ = 100;
  std::map<uint16_t, uint32_t> current_;
  std::map<uint32_t, Actor> actors_;
};

}  // namespace latescope::testing
