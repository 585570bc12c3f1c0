// Groups the threads that make up the load average by where they are, over one census or many.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "trace/census.h"

namespace latescope {

struct LoadGroup {
  struct Member {
    BusyTask task;  // As it was last seen.
    uint64_t samples = 0;
  };

  std::deque<Member> members;  // The most often seen first, once arranged.
  uint64_t samples = 0;

  const BusyTask& example() const { return members.front().task; }
};

class Load {
 public:
  // Takes the census's tasks.
  void add(TaskCensus& census);
  // The greatest first.
  std::vector<LoadGroup> arrange() &&;

  uint64_t censuses() const { return censuses_; }

 private:
  uint64_t censuses_ = 0;
  std::vector<LoadGroup> groups_;
  absl::flat_hash_map<std::tuple<bool, bool, uint32_t, std::string>, size_t> by_place_;
  absl::flat_hash_map<std::pair<size_t, uint32_t>, size_t> by_thread_;
};

}  // namespace latescope
