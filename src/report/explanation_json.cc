#include "report/json.h"
#include "report/reports.h"
#include "report/sentences.h"
#include "trace/schema.h"

namespace latescope {
namespace {

Json json_of(const TaskInfo& task) {
  return {{"pid", task.pid}, {"tid", task.tid}, {"comm", task.comm}};
}

Json json_of(const std::optional<TaskInfo>& task) { return task ? json_of(*task) : Json(); }

Json unless_empty(std::string_view text) { return text.empty() ? Json() : Json(text); }
Json unless_zero(Nanos ns) { return ns == 0 ? Json() : Json(ns); }

Json context_of(const Cause& cause) {
  if (!cause.culprit) return {};
  return {{"process", json_of(cause.background.process)},
          {"parent", json_of(cause.background.parent)},
          {"cgroup", unless_empty(cause.background.cgroup)},
          {"work", unless_empty(cause.background.work)},
          {"is_kernel", cause.culprit->is_kernel},
          {"is_latescope", cause.culprit->is_recorder}};
}

Json json_of(const std::optional<Throttle>& throttle) {
  if (!throttle) return {};
  return {{"kind", kLimitNames.at(throttle->kind % kLimitNames.size())},
          {"cgroup", unless_empty(throttle->cgroup)},
          {"quota_ns", unless_zero(throttle->quota)},
          {"period_ns", unless_zero(throttle->period)}};
}

Json names_of(const std::vector<Frame>& stack) {
  Json names = Json::array();
  for (const Frame& frame : stack) names.push_back(frame.function);
  return names;
}

Json json_of(const Frame& frame) {
  return {{"function", frame.function},
          {"file", frame.file},
          {"line", frame.line},
          {"module", frame.module},
          {"origin", name_of(frame.origin)},
          {"inlined", frame.inlined}};
}

Json json_of(const std::vector<Frame>& stack) {
  Json frames = Json::array();
  for (const Frame& frame : stack) frames.push_back(json_of(frame));
  return frames;
}

Json json_of(const Cause& cause) {
  const Frame* site = own_code_in(cause.stack);
  Json functions = Json::array();
  for (const ExcessFunction& function : cause.functions) {
    functions.push_back(
        {{"name", function.name}, {"excess_ns", function.ns}, {"samples", function.samples}});
  }
  Json chain = Json::array();
  for (const Hop& hop : cause.chain) {
    chain.push_back({{"task", json_of(hop.task)}, {"kind", name_of(hop.kind)}, {"ns", hop.ns}});
  }
  return {{"kind", name_of(cause.kind)},
          {"ns", cause.ns},
          {"typical_ns", cause.typical_ns},
          {"inferred", cause.is_inferred()},
          {"count", cause.count},
          {"culprit", json_of(cause.culprit)},
          {"culprit_context", context_of(cause)},
          {"started", cause.started},
          {"pattern", unless_empty(name_of(cause.pattern))},
          {"source", unless_empty(cause.source)},
          {"limit", json_of(cause.throttle)},
          {"thread", json_of(cause.thread)},
          {"waker", json_of(cause.waker)},
          {"chain", chain},
          {"detail", detail_of(cause)},
          {"stack", names_of(cause.stack)},
          {"frames", json_of(cause.stack)},
          {"site", site != nullptr ? json_of(*site) : Json()},
          {"stack_inferred", cause.user_stack_is_inferred},
          {"culprit_stack", names_of(cause.culprit_stack)},
          {"culprit_frames", json_of(cause.culprit_stack)},
          {"functions", functions}};
}

Json json_of(const Finding& finding) {
  Json subject = {{"kind", name_of(finding.kind)},
                  {"name", finding.kind == SubjectKind::kSpan ? finding.name : finding.task.comm}};
  subject.update(json_of(finding.task));
  Json causes = Json::array();
  for (const Cause& cause : finding.causes) causes.push_back(json_of(cause));
  return {{"summary", summary_of(finding)},
          {"subject", subject},
          {"start_ns", finding.start},
          {"wall_start_ns", finding.wall_start},
          {"duration_ns", finding.duration},
          {"typical_ns", finding.typical},
          {"threshold_ns", finding.threshold},
          {"occurrences", finding.occurrences},
          {"out_of", finding.population},
          {"chronic", finding.chronic},
          {"period_ns", unless_zero(finding.period)},
          {"open", finding.is_open},
          {"began_before", finding.began_before},
          {"causes", causes},
          {"advice", advice_for(finding)}};
}

Json json_of(const ThreadBudget& thread) {
  Json budget = Json::object();
  for (size_t kind = 0; kind < kCauseNames.size(); ++kind) {
    if (thread.kinds.at(kind) != 0)
      budget[std::string(kCauseNames.at(kind))] = thread.kinds.at(kind);
  }
  budget[std::string(kIdleName)] = thread.idle;
  Json entry = json_of(thread.task);
  entry.update({{"duration_ns", thread.duration},
                {"budget", budget},
                {"needs_full_detail", thread.hides_turns}});
  return entry;
}

Json json_of(const std::optional<DeadlineRecord>& record) {
  if (!record) return {};
  return {{"ns", record->deadline},
          {"met", record->met},
          {"missed", record->missed},
          {"worst_ns", record->worst}};
}

Json json_of(const SpanBudget& span) {
  return {{"count", span.count},
          {"median_ns", span.median},
          {"p99_ns", span.p99},
          {"mean_ns", span.mean}};
}

Json json_of(const std::vector<Change>& changes) {
  Json list = Json::array();
  for (const Change& change : changes) {
    list.push_back({{"kind", change.kind},
                    {"culprit", unless_empty(change.culprit)},
                    {"before_ns", change.before},
                    {"after_ns", change.after},
                    {"change_ns", change.difference()}});
  }
  return list;
}

Json json_of(const Comparison& comparison) {
  Json spans = Json::array();
  for (const SpanComparison& span : comparison.spans) {
    spans.push_back({{"summary", summary_of(span)},
                     {"name", span.name},
                     {"before", json_of(span.before)},
                     {"after", json_of(span.after)},
                     {"changes", json_of(span.changes)}});
  }
  Json threads = Json::array();
  for (const ThreadComparison& thread : comparison.threads) {
    threads.push_back({{"summary", summary_of(thread)},
                       {"comm", thread.name},
                       {"before", {{"duration_ns", thread.lived_before}}},
                       {"after", {{"duration_ns", thread.lived_after}}},
                       {"changes", json_of(thread.changes)}});
  }
  return {{"spans", spans}, {"threads", threads}};
}

}  // namespace

std::string explanation_json(const Explanation& explanation, const Comparison* comparison) {
  Json findings = Json::array();
  for (const Finding& finding : explanation.findings) findings.push_back(json_of(finding));
  Json threads = Json::array();
  for (const ThreadBudget& thread : explanation.threads) threads.push_back(json_of(thread));
  Json examined;
  for (size_t kind = 0; kind < kSubjectKinds; ++kind)
    examined[std::string(kSubjectNames.at(kind)) + 's'] = explanation.examined.at(kind);
  Json document = {{"schema", kJsonSchema},
                   {"lost_events", explanation.lost_events},
                   {"findings", findings},
                   {"findings_omitted", explanation.findings_omitted},
                   {"minor_stalls", explanation.minor_stalls},
                   {"start_ns", explanation.start},
                   {"duration_ns", explanation.duration},
                   {"events", explanation.events},
                   {"examined", examined},
                   {"threads", threads},
                   {"deadline", json_of(explanation.deadline)},
                   {"notes", notes_on(explanation)},
                   {"warnings", explanation.warnings}};
  if (comparison != nullptr) document["diff"] = json_of(*comparison);
  return dump(document, 2) + '\n';
}

}  // namespace latescope
