#include "model/loop.h"

namespace latescope {
namespace {

constexpr size_t kMostSites = 16;
constexpr uint64_t kVisitsOfAHome = 5;
// A condition variable has two futexes, and its timed and untimed waits are two sites.
constexpr uint64_t kConditionBytes = 8;

}  // namespace

bool is_lock_wait(const Vocabulary& vocabulary, const Segment& wait) {
  const Caller caller = vocabulary.site(wait.stacks.user).caller;
  if (caller != Caller::kUnknown) return caller == Caller::kLock;
  return (wait.lock != LS_LOCK_NONE && wait.lock != LS_LOCK_JOIN) ||
         vocabulary.call(wait.syscall) == Call::kFileLock;
}

bool is_held_up(const Vocabulary& vocabulary, const Segment& wait) {
  if (wait.state == LS_STATE_SLEEPING) return is_lock_wait(vocabulary, wait);
  return wait.state != LS_STATE_IDLE && wait.state != LS_STATE_THROTTLED;
}

uint8_t Loop::likeliest(StringId syscall) const {
  const uint8_t successor = last_ != kNone ? sites_[last_].next : kNone;
  for (const uint8_t index : {successor, home_}) {
    if (index != kNone && sites_[index].syscall == syscall) return index;
  }
  const auto found = std::ranges::find(sites_, syscall, &Site::syscall);
  return found == sites_.end() ? kNone : found - sites_.begin();
}

Loop::Guess Loop::guess(StringId syscall) const {
  const uint8_t index = likeliest(syscall);
  return index == kNone ? Guess{} : Guess{sites_[index].was_idle, true};
}

uint8_t Loop::find(const Vocabulary& vocabulary, const Segment& wait) {
  const StackId stack = wait.stacks.user;
  uint8_t index = likeliest(wait.syscall);
  // Short waits have no stack.
  if (index != kNone && (stack == StackId{} || stack == sites_[index].stack)) return index;
  const auto same = std::ranges::find_if(sites_, [&](const Site& site) {
    return site.syscall == wait.syscall && (site.stack == stack || site.stack == StackId{});
  });
  if (same != sites_.end()) {
    index = same - sites_.begin();
  } else if (sites_.size() < kMostSites) {
    index = sites_.size();
    sites_.push_back({wait.syscall});
  } else {
    index = std::ranges::min_element(sites_, {}, &Site::visits) - sites_.begin();
    sites_[index] = {wait.syscall};
  }
  sites_[index].stack = stack;
  sites_[index].user = vocabulary.site(stack);
  return index;
}

// Of the sites that it comes to often, the one where it usually spends the most time.
void Loop::choose_home() {
  const uint64_t most = std::ranges::max_element(sites_, {}, &Site::visits)->visits;
  const auto best = std::ranges::max_element(sites_, {}, [&](const Site& site) {
    const bool is_frequent = site.visits >= std::max(kVisitsOfAHome, most / 4);
    return is_frequent ? static_cast<double>(site.visits) * static_cast<double>(site.typical) : -1;
  });
  // A site that has just come to be frequent may have a rival that is one visit behind.
  home_ = most > kVisitsOfAHome ? best - sites_.begin() : kNone;
}

bool Loop::is_work(const Vocabulary& vocabulary, const Site& site, const Segment& wait) const {
  const Site& home = sites_[home_];
  if (site.user.caller == Caller::kScheduler || home.user.caller == Caller::kScheduler)
    return false;
  const Call call = vocabulary.call(site.syscall);
  const uint64_t grain = call == Call::kFutex ? kConditionBytes : 1;
  const bool has_object = call == Call::kFutex || call == Call::kRead || call == Call::kWrite;
  if (has_object && site.syscall == home.syscall && site.object / grain == home.object / grain)
    return false;
  const bool is_mostly_answered = 2 * site.answers > site.visits;
  switch (call) {
    case Call::kSleep:
      return vocabulary.call(home.syscall) != Call::kSleep || site.user.depth > home.user.depth;
    case Call::kWrite:
      return true;
    case Call::kFutex:
      return site.user.caller == Caller::kResult || is_mostly_answered;
    case Call::kChild:
    case Call::kRead:
    case Call::kPoll:
    case Call::kQueue:
    case Call::kSemaphore:
      return wait.is_answer || is_mostly_answered;
    default:
      return false;
  }
}

bool Loop::learn(const Vocabulary& vocabulary, Segment& wait, Nanos length) {
  const uint8_t index = find(vocabulary, wait);
  Site& site = sites_[index];
  if (last_ != kNone) sites_[last_].next = index;
  last_ = index;
  site.object = wait.object;
  site.answers += wait.is_answer ? 1 : 0;
  // Small steps toward each wait keep it near the median, at first by halves.
  const Nanos step = site.typical / (site.visits < kVisitsOfAHome ? 2 : 16) + 1;
  site.typical =
      site.visits++ == 0 ? length : std::clamp(length, site.typical - step, site.typical + step);
  if (index != home_ || site.visits % 16 == 0) choose_home();

  wait.is_home = index == home_;
  wait.is_idle = site.was_idle = !has_home() || wait.is_home || !is_work(vocabulary, site, wait);
  return site.visits > 1 && site.user.caller != Caller::kScheduler;
}

}  // namespace latescope
