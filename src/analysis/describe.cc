#include "analysis/describe.h"

#include <algorithm>

#include "analysis/excess.h"
#include "analysis/recurrence.h"
#include "analysis/significance.h"

namespace latescope {
namespace {

// A program counts as started around a stall if it was forked, or still lived, this close to it.
constexpr Nanos kAround = 50 * kMillisecond;
constexpr size_t kMostPrograms = 8;
constexpr size_t kMostTasksSearched = 256;

std::optional<TaskInfo> info_of(const Model& model, TaskId id, Nanos ts) {
  return id == TaskId{} ? std::nullopt : std::optional(info_of(model, model.task(id), ts));
}

Background background_of(const Model& model, const Part& part) {
  const Task& process = model.process_of(model.task(part.culprit));
  const TaskId parent =
      process.parent != TaskId{} ? model.task(process.parent).leader : process.parent_process;
  const auto cgroups = process.cgroups.from(part.at);
  const Dictionary& dictionary = model.dictionary();
  return {info_of(model, process.id, part.at), info_of(model, parent, part.at),
          std::string(cgroups.empty() ? "" : dictionary.text(cgroups.front().value)),
          std::string(dictionary.text(part.culprit_work))};
}

std::optional<Throttle> throttle_of(const Model& model, const Part& part) {
  if (part.limit == 0) return std::nullopt;
  const Limit& limit = model.limit(part.limit);
  return Throttle{limit.kind, std::string(model.dictionary().text(limit.cgroup)), limit.quota,
                  limit.period};
}

std::vector<std::string> programs_started(const Model& model, const Task& parent,
                                          const Occurrence& stall) {
  const auto forked_at = [&](TaskId id) { return model.task(id).forked_at; };
  std::vector<TaskId> found;
  const auto last = std::ranges::upper_bound(parent.children, stall.end + kAround, {}, forked_at);
  for (auto child = last - std::min<ptrdiff_t>(last - parent.children.begin(), kMostTasksSearched);
       child != last; ++child) {
    const Task& task = model.task(*child);
    // A child that has long been running says nothing of what its parent is doing now.
    const bool just_ended = task.exited_at >= stall.start - kAround && task.exited_at <= stall.end;
    if (task.forked_at >= stall.start - kAround || just_ended) found.push_back(*child);
  }

  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(found.size(), kMostTasksSearched); ++i) {
    const Task& task = model.task(found[i]);
    for (const NameChange& change : task.names.from(0)) {
      const std::string_view name = model.dictionary().text(change.name);
      if (change.is_exec && names.size() < kMostPrograms &&
          std::ranges::find(names, name) == names.end()) {
        names.emplace_back(name);
      }
    }
    found.insert(found.end(), task.children.begin(),
                 task.children.begin() +
                     static_cast<ptrdiff_t>(std::min(task.children.size(), kMostTasksSearched)));
  }
  return names;
}

IoFacts facts_of(const Model& model, const IoEvidence& io, Nanos ts) {
  const auto text = [&](StringId id) { return std::string(model.dictionary().text(id)); };
  const auto who = [&](TaskId id) { return info_of(model, id, ts); };
  IoFacts facts{io.wait,         text(io.file),   io.miss,  io.evicted_earlier,   io.evicted_ago,
                who(io.dropper), text(io.cgroup), io.limit, text(io.evicted_file)};
  if (const auto& request = io.request) {
    facts.request = {request->operation, text(request->device), request->bytes, request->queued,
                     request->served};
  }
  if (const auto& ahead = io.ahead)
    facts.ahead = {who(ahead->task), text(ahead->file), ahead->operation, ahead->requests,
                   ahead->bytes};
  if (io.filler)
    facts.filler = {who(io.filler->task), text(io.filler->file), io.filler->is_self,
                    io.filler->came_later};
  return facts;
}

}  // namespace

Cause cause_of(const Model& model, const RankedPart& part, const Occurrence& stall) {
  const Dictionary& dictionary = model.dictionary();
  Cause cause{.kind = part.kind,
              .circumstance = part.circumstance,
              .ns = part.ns,
              .typical_ns = part.typical_ns,
              .inferred_ns = part.inferred_ns,
              .count = part.count,
              .culprit = info_of(model, part.culprit, part.at),
              .background = background_of(model, part),
              .chain = {},
              .started = programs_started(model, model.task(part.culprit), stall),
              .mixed = part.mixed,
              .pattern = part.pattern,
              .holders = part.holders,
              .thread = info_of(model, part.thread, part.at),
              .cpu = part.cpu,
              .lock = part.lock,
              .throttle = throttle_of(model, part),
              .forker = info_of(model, part.forker, part.at),
              .source = std::string(dictionary.text(part.source)),
              .syscall = std::string(dictionary.text(part.syscall)),
              .object = part.object,
              .waker = info_of(model, part.waker, part.at),
              .stack = dictionary.frames(part.stacks),
              .user_stack_is_inferred = part.user_stack_is_inferred,
              .culprit_stack = dictionary.frames(part.culprit_stacks),
              .functions = {}};
  if (part.io) cause.io = facts_of(model, *part.io, part.at);
  for (const Link& link : part.chain) {
    cause.chain.push_back({info_of(model, model.task(link.task), part.at), link.kind, link.ns,
                           std::string(dictionary.text(link.peer)), link.is_idle});
  }
  return cause;
}

TaskInfo info_of(const Model& model, const Task& task, Nanos ts) {
  return {task.pid,         task.tid,       std::string(model.dictionary().text(task.name_at(ts))),
          task.is_recorder, task.is_kernel, task.priority};
}

Finding describe(const Model& model, const StallGroup& group, Nanos sample_period) {
  const Occurrence& worst = group.worst.occurrence;
  const Baseline& baseline = *group.worst.baseline;
  Finding finding{.kind = worst.kind,
                  .variety = worst.variety,
                  .is_open = worst.is_open,
                  .began_before = worst.kind == SubjectKind::kWait && worst.start <= model.start(),
                  .name = std::string(model.dictionary().text(worst.name)),
                  .task = info_of(model, model.task(worst.task), worst.end),
                  .start = worst.start,
                  .duration = worst.duration(),
                  .typical = baseline.typical,
                  .threshold = baseline.threshold,
                  .occurrences = group.occurrences,
                  .population = group.population,
                  .chronic = is_chronic(model, group),
                  .ailment = group.ailment,
                  .period = period_of(group.times),
                  .deadline = {},
                  .causes = {}};
  for (const RankedPart& part : group.worst.parts)
    finding.causes.push_back(cause_of(model, part, worst));
  add_sampled_evidence(model.dictionary(), group, sample_period, finding.causes.front());
  return finding;
}

}  // namespace latescope
