// What each CPU was doing when, with nested interrupts flattened, and who sent each IPI.
#pragma once

#include <deque>
#include <vector>

#include "model/task.h"

namespace latescope {

enum class Activity : uint8_t {
  kTask,
  kOwnSoftirq,  // Run by the task itself, as when it sends to loopback.
  kSoftirq,     // Run on the way out of a hard interrupt.
  kIrq,
};

struct Sender {
  TaskId task{};
  StringId syscall{};
  StackId stack{};
};

struct Slice {
  Nanos start = 0;
  TaskId task{};  // Running, or interrupted.
  Activity activity = Activity::kTask;
  uint8_t irq_kind = 0;
  uint16_t sender_cpu = kNoCpu;
  StringId name{};
  Sender sender = {};
  uint8_t priority = 0;  // Of the task, in kTask.
};

class Cpu {
 public:
  struct Send {
    Nanos ts = 0;
    StringId name{};
    uint16_t cpu = kNoCpu;
    uint32_t kernel_pid = 0;
    Sender sender = {};
  };

  // The lane lags: a return from an interrupt is added only by a later call.
  void advance(Nanos ts) {
    if (next_return_ <= ts) add_returns(ts);
  }
  void run(Nanos ts, TaskId task, uint8_t priority);
  void irq(Nanos ts, Nanos end, uint8_t kind, StringId name, const Send& send);
  // Returns whether it interrupts the task, as opposed to being the task's own work.
  bool softirq(Nanos ts, Nanos end, StringId name);

  // A call to this CPU, until the interrupt that runs it takes it.
  void queue(const Send& send);
  Send take_send(Nanos ts, StringId name);

  Lane<Slice> lane;
  Lane<Since<uint32_t>> throttles;  // Each time that a Limit, by its number, took a task off it.
  // This CPU's last shootdown, on kernels that do not say where it went. Cleared by a switch.
  Send broadcast;

 private:
  void add_returns(Nanos ts);
  void add_task(Nanos ts);

  TaskId task_{};
  uint8_t priority_ = 0;
  Nanos irq_end_ = kForever;  // While inside one.
  Nanos softirq_end_ = kForever;
  Nanos next_return_ = kForever;
  Nanos interrupted_until_ = -kForever;
  Nanos last_softirq_end_ = 0;
  Slice softirq_;
  std::vector<Send> queued_;
};

// The sender of a shootdown that reached `target` while it ran a thread of `kernel_pid`, from the
// broadcasts of the other CPUs. None if it could be more than one process.
Cpu::Send find_broadcast(const std::deque<Cpu>& cpus, const Cpu& target, Nanos ts,
                         uint32_t kernel_pid);

}  // namespace latescope
