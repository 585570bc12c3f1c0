#include "report/cause_json.h"
#include "report/reports.h"
#include "report/sentences.h"

namespace latescope {
namespace {

using latescope::json_of;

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
