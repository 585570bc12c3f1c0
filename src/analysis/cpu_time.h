// What a thread met while it had a CPU, or wanted one.
#pragma once

#include <functional>

#include "analysis/part.h"
#include "analysis/stretch.h"
#include "model/model.h"

namespace latescope {

CauseKind kind_of_irq(uint8_t irq_kind);

class CpuTime {
 public:
  using Handler = std::function<void(Part, const Stretch&)>;

  CpuTime(const Model& model, const Task& task, Handler handler)
      : model_(model), task_(task), handler_(std::move(handler)) {}

  // Calls the handler with pieces that tile `piece`, which lies within the segment.
  void add(const Segment& segment, Stretch piece);

 private:
  Stretch less_throttling(const Segment& segment, const Stretch& piece);
  Stretch less_steal(const Segment& segment, const Slice& slice, const Stretch& piece);
  void add_slice(const Segment& segment, const Slice& slice, const Stretch& piece);
  void add_overdue(const Segment& segment, const Slice& slice, const Stretch& piece);
  void add_running(uint16_t cpu, const Stretch& piece);
  void add_faults(uint16_t cpu, const Stretch& piece);

  const Model& model_;
  const Task& task_;
  Handler handler_;
  TaskId ran_{};  // The rival that is seen to run in the segment at hand.
  const Steal* last_steal_ = nullptr;
};

}  // namespace latescope
