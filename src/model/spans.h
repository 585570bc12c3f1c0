// Pairs the beginnings and ends of spans.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <tuple>
#include <vector>

#include "model/occurrence.h"

namespace latescope {

class Spans {
 public:
  // Takes any marker event, and returns the span that it ends, if any.
  std::optional<Occurrence> add(const Event& event, const Task& task);

  bool is_open(TaskId task) const {
    const auto nest = nests_.find(task);
    return nest != nests_.end() && !nest->second.empty();
  }

  // The innermost, as if it ended at `ts`. None if it looks left open by mistake.
  std::optional<Occurrence> cut_short(const Task& task, Nanos ts) const;

  // After an exec, an exit or lost markers, an end would be paired with the wrong beginning.
  void forget(const Task& task);
  // For all threads, and also those spans that begin before `ts`.
  void forget_until(Nanos ts);
  // An async span's end and the next beginning with its id may be among lost markers.
  void forget_async() { async_.clear(); }

 private:
  struct Open {
    StringId name;
    Nanos start;
    bool is_leaked = false;  // Another of its name has begun inside it.
  };

  absl::flat_hash_map<TaskId, std::vector<Open>> nests_;
  absl::flat_hash_map<std::tuple<uint32_t, StringId, uint64_t>, Nanos> async_;
  Nanos blind_until_ = 0;
};

}  // namespace latescope
