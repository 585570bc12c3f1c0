#include "analysis/tally.h"

#include <absl/container/flat_hash_map.h>

#include "analysis/cpu_time.h"
#include "analysis/io_wait.h"
#include "analysis/wait_kind.h"

namespace latescope {
namespace {

using enum CauseKind;

// A thread that waits in the same place again within this long was only retrying.
constexpr Nanos kSoonAgain = kMillisecond;
constexpr size_t kMostRetrySegments = 8 * kMostEntries;
// A stop signal is acted on within this long.
constexpr Nanos kOldestStop = kSecond;

class Tally {
 public:
  Tally(const Model& model, const Task& task, Role role, const Part* asker)
      : model_(model),
        task_(task),
        role_(role),
        asker_(asker),
        cpu_time_(model, task,
                  [this](Part part, const Stretch& piece) { add(std::move(part), piece); }) {}

  std::vector<Lead> run(std::span<const Stretch> stretches) {
    std::vector<Stretch> rest;
    for (const Stretch& stretch : stretches) set_reply_aside(stretch, rest);
    if (role_ != Role::kSubject && is_too_much(rest)) rest = instants_of(rest);
    for (const Stretch& stretch : rest) {
      task_.timeline.walk(stretch.from, stretch.to, [&](const Segment* segment, Nanos a, Nanos b) {
        add_segment(segment, stretch.piece(a, b));
      });
    }
    return std::move(leads_);
  }

 private:
  void add(Part part, const Stretch& piece, TaskId next = {}) {
    part.ns = part.longest = piece.ns();
    part.at = piece.to;
    part.thread = task_.id;
    const auto [entry, is_new] = index_.try_emplace(
        {part.kind, part.circumstance, part.culprit, part.source, part.syscall, next},
        leads_.size());
    if (is_new) {
      leads_.push_back({std::move(part), next});
    } else {
      Lead& lead = leads_[entry->second];
      lead.has_one_object &= lead.part.object == part.object;
      lead.part.absorb(std::move(part), &Part::longest);
    }
    if (next != TaskId{}) leads_[entry->second].stretches.push_back(piece);
  }

  // An event loop that answers just after it has read a long-awaited reply was waiting for that.
  void set_reply_aside(const Stretch& stretch, std::vector<Stretch>& rest) {
    const Reply* reply = role_ == Role::kServer ? task_.replies.at(stretch.until) : nullptr;
    const bool is_awaited = reply != nullptr && stretch.until - reply->start < kSoonAgain &&
                            reply->sent >= stretch.since &&
                            2 * (reply->arrived - reply->sent) > stretch.until - stretch.since;
    const Nanos from = is_awaited ? std::clamp(reply->sent, stretch.from, stretch.to) : stretch.to;
    const Nanos to = is_awaited ? std::clamp(reply->arrived, from, stretch.to) : stretch.to;
    if (stretch.from < from) rest.push_back(stretch.piece(stretch.from, from));
    if (from < to) {
      const Lead lead = lead_of_reply(*reply, stretch.piece(from, to));
      add(lead.part, lead.stretches.front(), lead.next);
    }
    if (to < stretch.to) rest.push_back(stretch.piece(to, stretch.to));
  }

  bool is_too_much(std::span<const Stretch> stretches) const {
    size_t entries = 0;
    for (const Stretch& stretch : stretches) {
      entries += 1 + task_.timeline.within(stretch.from, stretch.to).size() +
                 task_.faults.within(stretch.from, stretch.to).size();
      if (entries > kMostEntries) return true;
      task_.timeline.walk(stretch.from, stretch.to, [&](const Segment* segment, Nanos a, Nanos b) {
        if (segment != nullptr && segment->phase != Phase::kBlocked)
          entries += model_.cpu_lane(segment->cpu, b).within(a, b).size();
      });
    }
    return entries > kMostEntries;
  }

  void add_segment(const Segment* segment, const Stretch& piece) {
    if (segment == nullptr && piece.from < task_.forked_at) {
      // Its maker was late to start it. No one holds a lock before being born, though.
      const Nanos born = std::min(piece.to, task_.forked_at);
      add({kIpc, Circumstance::kUnborn}, piece.piece(piece.from, born),
          role_ == Role::kServer ? task_.parent : TaskId{});
      if (born < piece.to) add({.kind = kRunning}, piece.piece(born, piece.to));
      return;
    }
    if (segment == nullptr || segment->phase == Phase::kUnknown || segment->phase == Phase::kDead)
      return add({kUnexplained, Circumstance::kNoHistory}, piece);
    // What should have ended this state may be among the lost. A CPU's lane vouches for running.
    if (segment->phase != Phase::kRunning && model_.losses().clouds(segment->start, piece.to))
      return add({kUnexplained, Circumstance::kLostEvents}, piece);
    if (segment->phase == Phase::kBlocked) return add_wait(*segment, piece);
    cpu_time_.add(*segment, piece);
  }

  // A wait that timed out and was tried again ends as its last try does.
  const Segment& last_try(const Segment& wait, Nanos until) {
    if (last_try_ != nullptr && first_try_ <= &wait && &wait <= last_try_) return *last_try_;
    const Call call = model_.vocabulary().call(wait.syscall);
    if (call == Call::kSleep || call == Call::kNone || !is_ended_by_timer(model_, wait))
      return wait;
    const Segment* last = &wait;
    Nanos worked = 0;
    for (const Segment* next = &wait + 1;
         next < &task_.timeline.back() + 1 && next->start < until && retry_segments_-- > 0;
         ++next) {
      if (next[-1].phase == Phase::kRunning) worked += next->start - next[-1].start;
      if (next->phase != Phase::kBlocked) continue;
      const bool is_elsewhere = next->stacks.user != wait.stacks.user &&
                                next->stacks.user != StackId{} && wait.stacks.user != StackId{};
      if (std::exchange(worked, 0) > kSoonAgain || next->syscall != wait.syscall ||
          next->object != wait.object || is_elsewhere)
        break;
      last = next;
      if (!is_ended_by_timer(model_, *next)) break;
    }
    first_try_ = &wait;
    return *(last_try_ = last);
  }

  TaskId stop_sender(const Segment& wait) const {
    if (model_.vocabulary().call(wait.waker_syscall) == Call::kPtrace) return wait.waker;
    const auto* stop = model_.process_of(task_).stop_senders.at(wait.start);
    const bool is_recent = stop != nullptr && wait.start - stop->start < kOldestStop;
    return is_recent && wait.state == LS_STATE_STOPPED && stop->value != task_.id ? stop->value
                                                                                  : TaskId{};
  }

  // For any task, though only a subject's habits are known.
  bool seems_idle(const Segment& wait, Call call) const {
    return !is_held_up(model_.vocabulary(), wait) &&
           (call == Call::kEpoll || wait.is_home || wait.state == LS_STATE_IDLE ||
            ((call == Call::kPoll || call == Call::kListen) && !wait.is_answer));
  }

  // In some pools one thread waits for work with a lock held, and the others queue for that lock
  // in the same function.
  bool is_leader(const Segment& wait, Call call) const {
    const Vocabulary& vocabulary = model_.vocabulary();
    // A program that builds its own locks on its event loop waits for everything in one function.
    if (vocabulary.call(asker_->syscall) != Call::kFutex) return false;
    const size_t function = vocabulary.site(wait.stacks.user).function;
    return (call == Call::kFutex || call == Call::kListen || call == Call::kQueue ||
            call == Call::kEpoll) &&
           !wait.is_answer && wait.lock == LS_LOCK_NONE && !is_held_up(vocabulary, wait) &&
           function != 0 && function == vocabulary.site(asker_->stacks.user).function;
  }

  // One wait may be asked about at many instants.
  void add_io(const Segment& wait, Nanos until, Part& part) {
    if (std::exchange(last_disk_wait_, &wait) != &wait) {
      last_io_ = {};
      explain_disk_wait(model_, task_, wait,
                        &wait == &task_.timeline.back() ? until : (&wait)[1].start, last_io_);
    }
    part.culprit = last_io_.culprit;
    part.io = last_io_.io;
  }

  void add_wait(const Segment& first, const Stretch& piece) {
    const Segment& wait = last_try(first, piece.until);
    const WaitKind kind = classify_wait(model_, task_, wait);
    Part part{.kind = kind.kind,
              .circumstance = kind.circumstance,
              .count = kind.kind == kPageFault ? 0U : 1U,
              .lock = wait.lock,
              .source = wait.wake_source,
              .syscall = wait.syscall,
              .object = wait.object,
              .stacks = wait.stacks.user != StackId{} ? wait.stacks : first.stacks,
              .user_stack_is_inferred = wait.user_stack_is_inferred,
              .waker = wait.waker};
    const Call call = model_.vocabulary().call(wait.syscall);
    // Whoever is asked next is asked about this one wait.
    const Stretch own{
        piece.from, piece.to,
        std::max(&wait == last_try_ ? first_try_->start : wait.start, piece.since),
        &wait == &task_.timeline.back() ? piece.until : std::min((&wait)[1].start, piece.until),
        piece.weight};
    if (kind.kind == kReclaim) explain_reclaim(model_, task_, wait.start, part);
    if (kind.kind == kDisk || kind.circumstance == Circumstance::kOnDisk)
      add_io(wait, own.until, part);
    if (kind.kind == kStopped) part.culprit = stop_sender(wait);
    const bool leads_pool = role_ == Role::kHolder && kind.kind != kSleep && is_leader(wait, call);
    const bool is_for_work = leads_pool || (kind.kind != kSleep && seems_idle(wait, call));
    if (!is_for_work && kind.kind == kLock && call == Call::kFutex &&
        wait.state == LS_STATE_SLEEPING &&
        (kind.circumstance == Circumstance::kUnreleased ||
         (kind.follow_waker && kind.circumstance != Circumstance::kCondition))) {
      return add_holders(part, kind.follow_waker ? wait.waker : TaskId{}, own);
    }
    bool follows = kind.follow_waker;
    if (is_for_work && role_ == Role::kHolder) {
      // It went back to its loop with the lock held, and whoever has no work for it is not to
      // blame.
      follows = false;
      part.circumstance = leads_pool ? Circumstance::kLeader : Circumstance::kIdle;
    } else if (is_for_work && role_ == Role::kServer) {
      const bool is_main_wait = 2 * (own.until - own.since) > piece.until - piece.since;
      const bool by_asker =
          wait.waker != TaskId{} && asker_ != nullptr &&
          model_.task(wait.waker).kernel_pid == model_.task(asker_->thread).kernel_pid;
      follows &= is_main_wait;
      if (!follows && !by_asker) part.circumstance = Circumstance::kOtherWork;
    }
    add(std::move(part), own, follows ? wait.waker : TaskId{});
  }

  // The waker released the lock, but each release meanwhile ended someone else's hold.
  void add_holders(Part part, TaskId waker, const Stretch& piece) {
    const Lane<LockChange>& changes = model_.locks().of(task_, model_.task(waker), part.object);
    if (changes.within(piece.from, piece.to).size() > kMostEntries && piece.to - piece.from > 1) {
      for (const Stretch& instant : instants_of({&piece, 1})) {
        add_holders(part, waker, instant);
        part.count = 0;
      }
      return;
    }
    Nanos from = piece.from;
    const auto later = changes.within(from + 1, piece.until);
    for (const LockChange& change : later | std::views::take(2 * kMostEntries)) {
      if (change.releaser == TaskId{} || change.releaser == task_.id || change.start <= from)
        continue;
      const Nanos to = std::min(change.start, piece.to);
      add(part, {from, to, piece.since, change.start, piece.weight}, change.releaser);
      part.count = 0;
      if (to == piece.to) return;
      from = to;
    }
    // A lock that does not say who holds it may have changed hands with no waiter to wake.
    const LockChange* last = part.lock != LS_LOCK_NONE ? changes.at(piece.to) : nullptr;
    const bool is_seen =
        last != nullptr && (last->holder != task_.id || last->releaser == TaskId{});
    add(part, piece.piece(from, piece.to), waker != TaskId{} || !is_seen ? waker : last->holder);
  }

  const Model& model_;
  const Task& task_;
  Role role_;
  const Part* asker_;
  CpuTime cpu_time_;
  const Segment* first_try_ = nullptr;
  const Segment* last_try_ = nullptr;
  const Segment* last_disk_wait_ = nullptr;
  Part last_io_;
  ptrdiff_t retry_segments_ = role_ == Role::kSubject ? PTRDIFF_MAX : kMostRetrySegments;
  std::vector<Lead> leads_;
  absl::flat_hash_map<std::tuple<CauseKind, Circumstance, TaskId, StringId, StringId, TaskId>,
                      size_t>
      index_;
};

}  // namespace

Lead lead_of_reply(const Reply& reply, const Stretch& stretch) {
  return {{.kind = kNetwork,
           .circumstance = Circumstance::kReply,
           .ns = stretch.ns(),
           .count = 1,
           .longest = stretch.ns(),
           .at = stretch.to,
           .source = reply.peer},
          reply.sender,
          {{stretch.from, stretch.to, reply.sent, reply.arrived, stretch.weight}}};
}

std::vector<Lead> tally(const Model& model, const Task& task, std::span<const Stretch> stretches,
                        Role role, const Part* asker) {
  return Tally(model, task, role, asker).run(stretches);
}

}  // namespace latescope
