// What the names in a trace mean for a wait: its call, its stacks and the softirq that ended it.
// Each name and stack is looked at once.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "trace/dictionary.h"

namespace latescope {

enum class Call : uint8_t {
  kNone,
  kOther,
  kSleep,
  kYield,
  kEpoll,
  kPoll,    // Or select.
  kListen,  // For a connection or a signal.
  kQueue,   // For a message.
  kRead,
  kWrite,
  kAsyncIo,
  kSync,
  kFutex,
  kSemaphore,
  kFileLock,
  kChild,
  kFork,
  kKill,
  kExitGroup,
  kPtrace,
};

enum class Vector : uint8_t { kOther, kTimer, kNetwork, kBlock };

// Locks and idle pools both wait on futexes, and PostgreSQL waits for both its locks and its
// clients in epoll. Only the caller tells them apart.
enum class Caller : uint8_t {
  kUnknown,
  kLock,
  kCondition,  // Or a semaphore, a barrier or a channel.
  kResult,     // A join or a future.
  kScheduler,  // A runtime that has no job for this thread.
};

enum class KernelPlace : uint8_t {
  kUnknown,
  kFreezer,
  kReclaim,
  kLockedPage,
  kWriteback,
  kDirtyLimit,
  kJournal,
  kFullQueue,
  kNetwork,
  kSpin,  // On a lock that it would sleep for, if the holder did.
  kMmapLock,
};

constexpr bool is_for_disk(KernelPlace place) {
  return place >= KernelPlace::kLockedPage && place <= KernelPlace::kFullQueue;
}

class Vocabulary {
 public:
  struct UserSite {
    Caller caller = Caller::kUnknown;
    uint16_t depth = 0;   // In frames, less the system libraries'.
    size_t function = 0;  // A hash of the innermost of those; 0 if there is none.
  };

  explicit Vocabulary(const Dictionary& dictionary) : dictionary_(dictionary) {}

  Call call(StringId name) const { return word(name).call; }
  Vector vector(StringId name) const { return word(name).vector; }
  UserSite site(StackId user) const { return user == StackId{} ? UserSite{} : find_site(user); }
  KernelPlace place(StackId kernel) const {
    return kernel == StackId{} ? KernelPlace::kUnknown : find_place(kernel);
  }

 private:
  struct Word {
    bool is_known = false;
    Call call = Call::kNone;
    Vector vector = Vector::kOther;
  };

  Word word(StringId name) const {
    const auto index = static_cast<size_t>(name);
    return index < words_.size() && words_[index].is_known ? words_[index] : learn(name);
  }
  [[gnu::noinline]] Word learn(StringId name) const;
  [[gnu::noinline]] UserSite find_site(StackId user) const;
  [[gnu::noinline]] KernelPlace find_place(StackId kernel) const;

  const Dictionary& dictionary_;
  mutable std::vector<Word> words_;
  mutable absl::flat_hash_map<StackId, UserSite> sites_;
  mutable absl::flat_hash_map<StackId, KernelPlace> places_;
};

}  // namespace latescope
