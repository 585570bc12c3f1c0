// Tells what a blocked thread was waiting for, and whether a task is answerable for it.
#pragma once

#include "analysis/cause.h"
#include "model/model.h"

namespace latescope {

struct WaitKind {
  CauseKind kind;
  Circumstance circumstance = Circumstance::kBlocked;
  bool follow_waker = false;
};

WaitKind classify_wait(const Model& model, const Task& task, const Segment& wait);

bool is_ended_by_timer(const Model& model, const Segment& wait);

}  // namespace latescope
