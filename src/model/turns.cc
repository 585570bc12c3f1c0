// Cuts a subject's time into turns and waits, for programs that have no markers.
//
// Whether a wait is idle is known for sure only once its stack has come, and by then the history
// of the turn before it may be gone. So a turn ends on a guess, and is taken up again if that was
// wrong.
#include "model/model.h"

namespace latescope {
namespace {

// A loop that has this often woken a task or sent a packet since it last blocked is taken to have
// gone round without blocking.
constexpr uint32_t kOutputsOfATurn = 32;
// A thread that waits for the same lock again within this long was only retrying.
constexpr Nanos kRetryGap = kMillisecond;

}  // namespace

void Model::end_turn(Thread& thread, Nanos ts, bool counts, bool is_open) {
  Course& course = thread.course;
  if (course.turn_start == 0) return;
  course.last_turn = {course.turn_start, course.turn_due};
  const Nanos start = std::exchange(course.turn_start, 0);
  const bool is_cut = std::exchange(course.turn_is_cut, false);
  const Nanos silence = std::max(course.silence, ts - std::max(course.last_output, start));
  course.outputs = 0;
  course.silence = 0;
  if (!counts || !course.turn_counts || thread.has_spans || ts <= start) return;
  if (!is_cut && !is_open) thread.in_turns += ts - start;
  report({.kind = SubjectKind::kTurn,
          .is_real_time = thread.is_real_time(),
          .is_open = is_open,
          .task = thread.id,
          .start = start,
          .end = ts,
          .due = std::min(course.turn_due, start),
          .silence = course.sees_calls ? ts - start : silence});
}

void Model::note_output(Thread& thread, Nanos ts) {
  Course& course = thread.course;
  const Nanos last = std::max(std::exchange(course.last_output, ts), course.turn_start);
  course.silence = std::max(course.silence, ts - last);
  if (++course.outputs < kOutputsOfATurn || course.sees_calls) return;
  settle_wait(thread);
  course.turn_is_cut = true;
  end_turn(thread, ts, course.loop.has_home());
  course.turn_start = course.turn_due = ts;
  course.turn_is_cut = true;
}

// With system calls in the trace, a turn ends even if the loop's call does not block.
void Model::on_call(Thread& thread, const Event& event) {
  Course& course = thread.course;
  const auto name = static_cast<StringId>(event.as<ev::SyscallEnter>().name);
  const Call call = vocabulary_.call(name);
  if (call != Call::kEpoll && call != Call::kPoll && call != Call::kSleep && call != Call::kListen)
    return;
  settle_wait(thread);
  if (event.type == EventType::kSyscallExit) {
    if (!std::exchange(course.is_in_loop_call, false) || course.turn_start != 0) return;
    course.turn_start = course.turn_due = event.ts;
    course.turn_counts = course.sees_calls = true;
    return;
  }
  const bool is_multiplexed = call == Call::kEpoll || call == Call::kPoll;
  const bool is_home = course.loop.has_home() ? name == course.loop.home_call() : is_multiplexed;
  const Loop::Guess guess = course.loop.guess(name);
  // A loop under load may block only now and then, and elsewhere.
  if (!guess.is_idle || !(is_home || call == Call::kEpoll)) return;
  course.is_in_loop_call = true;
  end_turn(thread, event.ts, true);
}

void Model::begin_wait(Thread& thread, const Segment& wait) {
  Course& course = thread.course;
  if (thread.exited_at != kForever) return;
  course.wait_start = wait.start;
  course.wait_end = 0;
  course.wait_is_in_span = thread.has_spans && spans_.is_open(thread.id);
  course.wait_ended_turn = false;
  if (course.wait_is_in_span || is_held_up(vocabulary_, wait)) return;
  const Loop::Guess guess = course.loop.guess(wait.syscall);
  course.wait_ended_turn = guess.is_idle;
  if (course.turn_start == 0 && !course.is_in_loop_call) course.last_turn = {};
  if (guess.is_idle) end_turn(thread, wait.start, guess.is_familiar);
}

void Model::end_wait(Thread& thread, Nanos ts) {
  Course& course = thread.course;
  if (course.wait_end != 0) return;
  course.wait_end =
      thread.phase() == Phase::kBlocked ? ts : std::max(thread.ready_since, course.wait_start);
  course.ran_at = ts;
  if (!course.wait_ended_turn) return;
  course.turn_start = ts;
  course.turn_due = course.wait_end;
}

void Model::end_retries(Thread& thread) {
  if (thread.course.retried.task != TaskId{}) report(std::exchange(thread.course.retried, {}));
}

[[gnu::noinline]] void Model::report_wait(Thread& thread, const Segment& wait, bool is_open) {
  Course& course = thread.course;
  const bool is_lock = wait.state == LS_STATE_SLEEPING;
  Occurrence occurrence{
      .kind = SubjectKind::kWait,
      .variety = is_lock || wait.state == LS_STATE_STOPPED ? Variety::kLock : Variety::kPlain,
      .is_real_time = thread.is_real_time(),
      .is_open = is_open,
      .name = wait.syscall,
      .task = thread.id,
      .start = wait.start,
      .end = course.wait_end};
  if (is_lock && course.retried.task != TaskId{} && course.retried.name == wait.syscall &&
      wait.start - course.retried.end < kRetryGap) {
    occurrence.start = std::exchange(course.retried, {}).start;
  }
  end_retries(thread);
  if (is_lock && !is_open && wait.woken && wait.waker == TaskId{}) {
    course.retried = occurrence;
  } else {
    report(occurrence);
  }
}

void Model::settle_wait(Thread& thread, bool is_open) {
  Course& course = thread.course;
  if (course.wait_start == 0 || course.wait_end == 0) return;
  const Nanos start = std::exchange(course.wait_start, 0);
  auto segments = thread.timeline.newest_first();
  const auto found = std::ranges::find_if(segments, [&](const Segment& segment) {
    return segment.start < start || (segment.start == start && segment.phase == Phase::kBlocked);
  });
  // Otherwise it was woken before it could sleep.
  if (found == segments.end() || found->start != start) return;
  Segment& wait = *found;

  const bool is_stall = is_held_up(vocabulary_, wait);
  bool counts = false;
  if (!is_stall && !course.wait_is_in_span) {
    const StringId home = course.loop.home_call();
    counts = course.loop.learn(vocabulary_, wait, course.wait_end - start);
    // What was a part of a turn has become the loop's own wait: the program is in a new phase.
    if (wait.is_home && !course.wait_ended_turn && home != wait.syscall) course.turn_counts = false;
  }
  if (wait_handler_) {
    const bool was_overdue = found - segments.begin() >= 2 && found[-1].phase == Phase::kOverdue;
    wait_handler_(thread, wait, was_overdue ? found[-2].start : course.wait_end);
  }
  if (is_stall) {
    report_wait(thread, wait, is_open);
  } else {
    end_retries(thread);
  }

  if (wait.is_idle) {
    if (!course.wait_ended_turn) {
      end_turn(thread, start, counts);
      course.turn_start = is_open ? 0 : course.ran_at;
      course.turn_due = course.wait_end;
    }
    course.turn_counts = counts;
  } else if (course.wait_ended_turn) {
    std::tie(course.turn_start, course.turn_due) = course.last_turn;
  }
}

void Model::finish_course(Thread& thread, Nanos ts) {
  Course& course = thread.course;
  const bool is_blocked = thread.phase() == Phase::kBlocked;
  if (course.wait_start != 0) end_wait(thread, ts);
  settle_wait(thread, is_blocked);
  end_retries(thread);
  // A thread that is asleep somewhere new may just be done with its loop.
  const bool is_stuck = !is_blocked || !course.wait_ended_turn;
  end_turn(thread, ts, is_stuck && course.loop.has_home(), true);
  if (const auto span = spans_.cut_short(thread, ts)) report(*span);
}

}  // namespace latescope
