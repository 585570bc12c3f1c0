// Learns where a thread waits for its next piece of work, and so which of its other waits are a
// part of that work. docs/subjects.md states the rule.
#pragma once

#include <vector>

#include "model/task.h"
#include "model/vocabulary.h"

namespace latescope {

// Whether it waits for a lock of the program's or a file's, as opposed to a condition.
bool is_lock_wait(const Vocabulary& vocabulary, const Segment& wait);
// Whether it cannot be a wait for work, whatever the thread's habits.
bool is_held_up(const Vocabulary& vocabulary, const Segment& wait);

class Loop {
 public:
  struct Guess {
    bool is_idle = true;
    bool is_familiar = false;  // The thread has waited in this call before.
  };

  // These two are for waits that are not held up. A wait's stack comes only as it ends, so until
  // then there is just a guess.
  Guess guess(StringId syscall) const;
  // Sets `is_idle` and `is_home`, and returns whether a turn that begins here is one of a loop.
  bool learn(const Vocabulary& vocabulary, Segment& wait, Nanos length);

  bool has_home() const { return home_ != kNone; }
  // The call that it waits for work in; none until that is known.
  StringId home_call() const { return has_home() ? sites_[home_].syscall : StringId{}; }

 private:
  static constexpr uint8_t kNone = UINT8_MAX;

  struct Site {
    StringId syscall{};
    StackId stack{};
    Vocabulary::UserSite user = {};
    uint8_t next = kNone;  // The site that came after it last time.
    bool was_idle = true;
    uint64_t object = 0;
    uint64_t visits = 0;
    uint64_t answers = 0;
    Nanos typical = 0;
  };

  uint8_t likeliest(StringId syscall) const;
  uint8_t find(const Vocabulary& vocabulary, const Segment& wait);
  void choose_home();
  bool is_work(const Vocabulary& vocabulary, const Site& site, const Segment& wait) const;

  std::vector<Site> sites_;
  uint8_t last_ = kNone;
  uint8_t home_ = kNone;
};

}  // namespace latescope
