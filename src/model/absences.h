// Each thread's times off the CPU as a stream, for those who want them all and not just the slow.
#pragma once

#include <functional>
#include <vector>

#include "model/model.h"

namespace latescope {

struct Absence {
  TaskId task{};
  Nanos from = 0;
  Nanos woken = 0;  // `from` if it never slept.
  Nanos to = 0;
  Segment wait = {};  // Its state is LS_STATE_RUNNABLE if it was preempted.
  bool is_in_span = false;
  bool is_whole = true;  // Otherwise the recording began or ended within it, and it has no stack.
};

class Absences {
 public:
  using Handler = std::function<void(const Absence&)>;

  Absences(const Model& model, Handler handler) : model_(model), handler_(std::move(handler)) {}

  // After the model has taken the event.
  void add(const Event& event);
  // A user stack follows its wait, so the handler hears of it only later, or when this is called.
  void settle(TaskId task);
  void finish(Nanos ts);

 private:
  Absence& of(TaskId task);

  const Model& model_;
  Handler handler_;
  std::vector<Absence> latest_;  // By TaskId. It has no `from` while there is none.
};

}  // namespace latescope
