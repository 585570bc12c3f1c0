#include "analysis/calls.h"

#include <bit>
#include <queue>

#include "analysis/describe.h"
#include "base/text.h"

namespace latescope {
namespace {

// A call's user stack comes within this long of its exit.
constexpr Nanos kCallStackDelay = kMillisecond;

bool is_idle_call(const Model& model, const TrackedCall& call) {
  const Call kind = model.vocabulary().call(call.name);
  const Task& task = model.task(call.task);
  const Segment* wait = task.timeline.empty() ? nullptr : Task::latest_wait(task);
  if (wait == nullptr || wait->start < call.start || is_held_up(model.vocabulary(), *wait))
    return false;
  return wait->is_home || kind == Call::kEpoll || kind == Call::kListen;
}

// The slow calls that are to be listed. Waits for work give way to the others.
class Shortlist {
 public:
  struct Entry {
    bool is_busy;
    Nanos duration;
    uint64_t number;  // Among the slow calls, in the trace's order.

    auto operator<=>(const Entry&) const = default;
  };

  explicit Shortlist(size_t room) : room_(room) {}

  void add(Nanos duration, bool is_idle) {
    entries_.push({!is_idle, duration, count_++});
    if (entries_.size() > room_) entries_.pop();
  }
  uint64_t count() const { return count_; }

  std::map<uint64_t, Entry> take() {
    std::map<uint64_t, Entry> listed;
    for (; !entries_.empty(); entries_.pop()) listed.emplace(entries_.top().number, entries_.top());
    return listed;
  }

 private:
  size_t room_;
  uint64_t count_ = 0;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> entries_;
};

void count(CallTotals& totals, const TrackedCall& call) {
  ++totals.count;
  if (is_error(call.result)) {
    ++totals.errors;
    ++totals.by_error[static_cast<int>(-call.result)];
  }
  if (call.start == 0 || call.began_before) return;
  Totals::add(totals.total, call.duration());
  totals.durations.add(call.duration());
  ++totals.by_magnitude.at(std::bit_width(static_cast<uint64_t>(call.duration())));
}

// Calls on_call for each call that the question is about, and on_event for each event.
template <class OnCall, class OnEvent>
Result<std::vector<std::string>> replay_calls(const TraceReader& trace, Model& model,
                                              const CallQuestion& question, OnCall on_call,
                                              OnEvent on_event) {
  CallTracker tracker(model);
  CallChoice choice(trace.dictionary(), question);
  LS_LET(warnings, replay(trace, model, [&](const Event& event) {
           if (const TrackedCall* call = tracker.add(event); call != nullptr && choice.has(*call))
             on_call(*call);
           return on_event(event);
         }));
  for (const TrackedCall& call : tracker.finish(trace.end())) {
    if (choice.has(call)) on_call(call);
  }
  return warnings;
}

struct Explained {
  TrackedCall call;
  bool is_idle = false;
  std::vector<RankedPart> parts;
  StackId stack{};
};

Occurrence occurrence_of(const TrackedCall& call) {
  return {.kind = SubjectKind::kWait, .task = call.task, .start = call.start, .end = call.end};
}

SlowCall describe_slow(const Model& model, const Explained& found) {
  SlowCall slow{describe(model, found.call), found.is_idle};
  Stacks stacks{{}, found.stack};
  for (const RankedPart& part : found.parts) {
    slow.causes.push_back(cause_of(model, part, occurrence_of(found.call)));
    if (stacks != Stacks{} || is_interrupt(part.kind)) continue;
    stacks = part.stacks;
    slow.stack_is_inferred = part.user_stack_is_inferred;
  }
  slow.stack = model.dictionary().frames(stacks);
  return slow;
}

// The second pass, which knows how far back it must remember.
Result<std::vector<SlowCall>> explain_slow(const TraceReader& trace, const CallQuestion& question,
                                           Hindsight hindsight,
                                           const std::map<uint64_t, Shortlist::Entry>& listed) {
  for (const auto& [number, entry] : listed)
    hindsight.reach = std::max(hindsight.reach, entry.duration);
  Model model(trace.dictionary(), std::move(hindsight));
  std::vector<Explained> found;
  absl::flat_hash_map<TaskId, size_t> latest;
  uint64_t number = 0;
  const auto on_call = [&](const TrackedCall& call) {
    const auto entry = call.duration() >= question.over ? listed.find(number++) : listed.end();
    if (entry == listed.end()) return;
    latest[call.task] = found.size();
    found.push_back(
        {call, !entry->second.is_busy, rank(split_time(model, occurrence_of(call)), {})});
  };
  LS_TRY(replay_calls(trace, model, question, on_call, [&](const Event& event) {
    if (event.type == EventType::kUserStack && event.as<ev::UserStack>().occasion == LS_OF_CALL) {
      const auto call = latest.find(model.task_by_tid(event.tid).id);
      if (call != latest.end() && found[call->second].stack == StackId{} &&
          event.ts - found[call->second].call.end < kCallStackDelay)
        found[call->second].stack = static_cast<StackId>(event.as<ev::UserStack>().stack);
    }
    return true;
  }));
  std::vector<SlowCall> slow;
  for (const Explained& one : found) {
    slow.push_back(describe_slow(model, one));
    slow.back().wall_start = trace.wall_time(slow.back().start);
  }
  std::ranges::stable_sort(slow, std::greater(), &SlowCall::duration);
  return slow;
}

}  // namespace

bool CallChoice::has(const TrackedCall& call) {
  if (call.end < question_.range.from || call.end - call.duration() > question_.range.to ||
      (question_.filter.only_failed && (call.is_open || !is_error(call.result))))
    return false;
  if (!question_.filter.has_names()) return true;
  const auto [entry, is_new] = by_name_.try_emplace(call.name);
  if (is_new) entry->second = question_.filter.has(dictionary_.text(call.name));
  return entry->second;
}

Result<std::vector<std::string>> check_calls(const TraceReader& trace,
                                             const CallQuestion& question) {
  if (trace.info("detail") != "full")
    return fail("{} has no system calls: record with --detail full", trace.name());
  std::vector<std::string> notes;
  const std::string kept = trace.info("calls");
  if (!kept.empty() && kept != question.filter.describe())
    notes.push_back("the trace has only " + kept);
  const auto detailed = whole_number<Nanos>(trace.info("slow_call_ns"));
  if (!detailed) {
    notes.emplace_back("the trace has no arguments of calls");
  } else if (*detailed > question.over && !kept.starts_with("failed")) {
    notes.push_back("the trace has the arguments only of calls over " + format_duration(*detailed));
  }
  return notes;
}

Result<CallReport> report_calls(const TraceReader& trace, const CallQuestion& question) {
  LS_LET(notes, check_calls(trace, question));
  Model model(trace.dictionary(), {}, size_t{1} << 16);
  absl::node_hash_map<StringId, CallTotals> totals;
  Shortlist shortlist(question.top);
  const auto on_call = [&](const TrackedCall& call) {
    if (!call.is_open) count(totals[call.name], call);
    if (call.duration() >= question.over) shortlist.add(call.duration(), is_idle_call(model, call));
  };
  LS_LET(warnings,
         replay_calls(trace, model, question, on_call, [](const Event&) { return true; }));

  CallReport report{.over = question.over,
                    .start = trace.start(),
                    .duration = trace.end() - trace.start(),
                    .lost_events = model.losses().events(),
                    .warnings = std::move(notes)};
  std::ranges::move(warnings, std::back_inserter(report.warnings));
  for (auto& [name, own] : totals) {
    own.name = trace.dictionary().text(name);
    report.calls.push_back(std::move(own));
  }
  std::ranges::sort(report.calls, {}, [](const CallTotals& call) {
    return std::pair(-call.total, std::string_view(call.name));
  });
  if (const auto listed = shortlist.take(); !listed.empty()) {
    LS_LET(slow, explain_slow(trace, question, model.hindsight(), listed));
    report.slow = std::move(slow);
  }
  report.slow_omitted = shortlist.count() - report.slow.size();
  return report;
}

}  // namespace latescope
