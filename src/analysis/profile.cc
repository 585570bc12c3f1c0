#include "analysis/profile.h"

#include <deque>

#include "model/absences.h"

namespace latescope {
namespace {

// A sample, or a wait.
struct Piece {
  Nanos from = 0;
  Nanos to = 0;
  uint64_t count = 1;
  Profile::Key key;
  bool is_inferred = false;
};

// Narrower than the model's idle waits: a graph that shows one wait too many blames no one, so it
// keeps every read, and every sleep of a thread that has not marked where its work is.
bool hides_no_work(const Vocabulary& vocabulary, const Segment& wait, bool has_spans) {
  if (wait.state != LS_STATE_SLEEPING) return wait.state == LS_STATE_IDLE;
  if (is_lock_wait(vocabulary, wait)) return false;
  using enum Call;
  const Call call = vocabulary.call(wait.syscall);
  return call == kEpoll || call == kPoll || call == kListen || call == kChild || call == kQueue ||
         (call == kSleep && has_spans) ||
         vocabulary.site(wait.stacks.user).caller != Caller::kUnknown;
}

class Profiler {
 public:
  Profiler(const TraceReader& trace, const ProfileQuestion& question, const Baselines& baselines,
           Nanos reach)
      : trace_(trace),
        question_(question),
        baselines_(baselines),
        reach_(reach),
        model_(trace.dictionary(), {}, size_t{1} << 16),
        filter_(question, model_),
        absences_(model_, [this](const Absence& absence) { add_absence(absence); }) {
    result_.off_cpu = question.off_cpu;
    model_.on_occurrence([this](const Occurrence& occurrence) { add_span(occurrence); });
  }

  Result<Profile> run() {
    LS_LET(warnings, replay(trace_, model_, [&](const Event& event) {
             if (question_.off_cpu) {
               absences_.add(event);
             } else if (event.type == EventType::kSample) {
               add_sample(event);
             }
             return true;
           }));
    absences_.finish(trace_.end());
    result_.warnings = std::move(warnings);
    result_.lost_events = model_.losses().events();
    return std::move(result_);
  }

 private:
  void add_sample(const Event& event) {
    const Task& task = model_.task_by_tid(event.tid);
    const auto fields = event.as<ev::Sample>();
    if (event.ts < question_.range.from || event.ts > question_.range.to ||
        !filter_.has_thread(task, event.ts))
      return;
    offer(task.id, {event.ts, event.ts, fields.count, {task.name_at(event.ts), fields.stacks()}});
  }

  void add_absence(const Absence& absence) {
    const Task& task = model_.task(absence.task);
    const Segment& wait = absence.wait;
    Piece piece{std::max(absence.from, question_.range.from),
                std::min(absence.to, question_.range.to),
                1,
                {task.name_at(absence.from), wait.stacks},
                wait.user_stack_is_inferred};
    const Nanos length = piece.to - piece.from;
    if (!task.is_subject || length <= 0 || !filter_.has_thread(task, absence.from)) return;
    if (model_.losses().clouds(absence.from, absence.to)) {
      result_.unseen_ns += length;
      return;
    }
    if (!question_.idle && !question_.span && !absence.is_in_span) {
      const bool is_idle = hides_no_work(model_.vocabulary(), wait, baselines_.has_spans(task.id));
      // With no stack, there is no telling whether it was idle.
      if (is_idle || (!absence.is_whole && wait.state == LS_STATE_SLEEPING)) {
        (is_idle ? result_.idle_ns : result_.unseen_ns) += length;
        return;
      }
    }
    if (wait.phase != Phase::kBlocked) {
      piece.key.note = wait.phase == Phase::kThrottled ? "[throttled]" : "[waiting for a CPU]";
    } else if (wait.stacks.user == StackId{}) {
      const std::string_view call = trace_.dictionary().text(wait.syscall);
      piece.key.note =
          call.empty() ? "[no user stack]" : fmt::format("[in {}, no user stack]", call);
    }
    offer(task.id, std::move(piece));
  }

  // Only when a span ends is it known where it began, and whether it was slow.
  void offer(TaskId task, Piece piece) {
    if (!question_.span) return count(piece);
    std::deque<Piece>& held = held_[task];
    while (!held.empty() && held.front().to < piece.to - reach_) held.pop_front();
    held.push_back(std::move(piece));
  }

  void add_span(const Occurrence& span) {
    if (!question_.span || span.is_open || !filter_.has(span) || !filter_.in_range(span)) return;
    absences_.settle(span.task);
    if ((question_.slow || question_.over) && span.duration() <= baselines_.of(span).threshold)
      return;
    ++result_.spans;
    // They are taken away, so that spans which nest or overlap count each once.
    for (std::deque<Piece>& held = held_[span.task]; !held.empty() && held.back().to >= span.start;
         held.pop_back()) {
      held.back().from = std::max(held.back().from, span.start);
      count(held.back());
    }
  }

  void count(const Piece& piece) {
    const Profile::Weight added{piece.count, static_cast<uint64_t>(piece.to - piece.from)};
    if (result_.amount(added) == 0) return;
    Profile::Weight& weight = result_.stacks[piece.key];
    weight.count += added.count;
    weight.ns += added.ns;
    result_.total += result_.amount(added);
    if (piece.is_inferred) result_.inferred += result_.amount(added);
  }

  const TraceReader& trace_;
  const ProfileQuestion& question_;
  const Baselines& baselines_;
  Nanos reach_;
  Model model_;
  Filter filter_;
  Absences absences_;
  absl::flat_hash_map<TaskId, std::deque<Piece>> held_;
  Profile result_;
};

}  // namespace

Result<Profile> profile(const TraceReader& trace, const ProfileQuestion& question) {
  if (question.off_cpu) {
    LS_TRY(require_scheduler_events(trace));
  } else if (trace.info("sample_clock").empty()) {
    return fail("{} has no CPU samples{}", trace.name(),
                trace.has_scheduler_events() ? "; --off-cpu shows its waits" : "");
  }
  Baselines baselines(question);
  const bool needs_first_pass =
      question.span || question.thread || (question.off_cpu && !question.idle);
  LS_LET(hindsight, needs_first_pass ? learn_baselines(trace, question, baselines) : Hindsight{});
  LS_LET(result, Profiler(trace, question, baselines, hindsight.reach).run());

  for (const auto& [key, weight] : result.stacks) {
    const auto is_cut = [&](StackId stack) {
      const std::vector<std::string_view> names = trace.dictionary().functions(stack);
      return !names.empty() && names.back() == kCutFrame;
    };
    if (is_cut(key.stacks.user) || is_cut(key.stacks.kernel)) result.cut += result.amount(weight);
  }
  if (const std::string cpus = trace.info("unsampled_cpus"); !cpus.empty() && !question.off_cpu) {
    result.warnings.push_back(fmt::format(
        "the isolated CPUs ({}) were not sampled; record with --frequency to sample them", cpus));
  }
  return std::move(result);
}

}  // namespace latescope
