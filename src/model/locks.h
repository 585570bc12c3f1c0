// Who released each futex when, and who held it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "model/task.h"

namespace latescope {

struct LockChange {
  Nanos start = 0;
  TaskId releaser{};  // None if a waiter only saw who held it.
  TaskId holder{};    // From then on. After a release, the waiter that it woke.
};

class Locks {
 public:
  // `other` is its releaser or holder.
  void add(const Task& waiter, const Task& other, uint64_t address, const LockChange& change) {
    lanes_[key(waiter, other, address)].add(change);
  }

  // `other` is its releaser, or the empty task if there has been none.
  const Lane<LockChange>& of(const Task& waiter, const Task& other, uint64_t address) const {
    static const Lane<LockChange> kEmpty;
    auto found = lanes_.find(key(waiter, other.id == TaskId{} ? waiter : other, address));
    if (found == lanes_.end()) found = lanes_.find({0, address});
    return found == lanes_.end() ? kEmpty : found->second;
  }

  void forget_before(Nanos ts) {
    for (auto lane = lanes_.begin(); lane != lanes_.end();) {
      lane->second.forget_before(ts);
      // A holder that has been seen and has not let go may be in a deadlock.
      const LockChange& last = lane->second.back();
      if (last.start < ts && last.releaser != TaskId{}) {
        lanes_.erase(lane++);
      } else {
        ++lane;
      }
    }
  }
  size_t size() const { return lanes_.size(); }

 private:
  using Key = std::pair<uint32_t, uint64_t>;

  // Forked processes have locks of their own at the same addresses, and shared ones too.
  static Key key(const Task& waiter, const Task& other, uint64_t address) {
    return {waiter.kernel_pid == other.kernel_pid ? waiter.kernel_pid : 0, address};
  }

  absl::flat_hash_map<Key, Lane<LockChange>> lanes_;
};

}  // namespace latescope
