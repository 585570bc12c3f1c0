// What is known of a wait for a disk or for memory. It has ids while a trace is being read, and
// names once it is in a finding.
#pragma once

#include <optional>

#include "model/page_cache.h"

namespace latescope {

// What the thread waited for.
enum class IoWait : uint8_t {
  kRequest,  // Its own, or one that nothing more is known of.
  kLockedPage,
  kWriteback,
  kDirtyLimit,
  kJournal,
  kFullQueue,
  kReclaim,
};

template <class Who, class Text>
struct BasicIoEvidence {
  // The request that ended the wait.
  struct Request {
    uint8_t operation = 0;
    Text device{};
    uint64_t bytes = 0;
    Nanos queued = 0;
    Nanos served = 0;
  };
  // The most of the requests that the disk served first.
  struct Ahead {
    Who task{};
    Text file{};
    uint8_t operation = 0;
    uint64_t requests = 0;
    uint64_t bytes = 0;
  };
  // Who was filling the cache, or for kDirtyLimit dirtying it. That it did the harm is inferred.
  struct Filler {
    Who task{};
    Text file{};
    bool is_self = false;
    bool came_later = false;  // Than the eviction, unless an earlier run of it did that.
  };

  IoWait wait = IoWait::kRequest;
  Text file{};
  Miss miss = Miss::kNone;
  bool evicted_earlier = false;  // Than the recording.
  Nanos evicted_ago = 0;         // 0 if it is not known.
  Who dropper{};
  Text cgroup{};  // Whose cache it is; empty for the machine's.
  uint64_t limit = 0;
  Text evicted_file{};  // That lost the most in that cache.
  std::optional<Request> request = {};
  std::optional<Ahead> ahead = {};
  std::optional<Filler> filler = {};
};

using IoEvidence = BasicIoEvidence<TaskId, StringId>;

}  // namespace latescope
