// Tells a thread that waits for its next piece of work from one that is held up in it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "model/model.h"

namespace latescope {

class IdleRule {
 public:
  explicit IdleRule(const Dictionary& dictionary) : dictionary_(dictionary) {}

  // For a wait outside any span. A thread that `has_spans` has said where its work is.
  bool is_idle(const Segment& wait, bool has_spans);

 private:
  bool is_in_idle_function(StackId user);

  const Dictionary& dictionary_;
  absl::flat_hash_map<StackId, bool> by_stack_;
};

}  // namespace latescope
