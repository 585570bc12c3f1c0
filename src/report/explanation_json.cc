#include "report/json.h"
#include "report/reports.h"
#include "report/sentences.h"

namespace latescope {
namespace {

Json json_of(const TaskInfo& task) {
  return {{"pid", task.pid}, {"tid", task.tid}, {"comm", task.comm}};
}

Json json_of(const std::optional<TaskInfo>& task) { return task ? json_of(*task) : Json(); }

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
          {"started", cause.started},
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
          {"causes", causes},
          {"advice", advice_for(finding)}};
}

}  // namespace

std::string explanation_json(const Explanation& explanation) {
  Json findings = Json::array();
  for (const Finding& finding : explanation.findings) findings.push_back(json_of(finding));
  const auto [spans, wakeups, interruptions] = explanation.examined;
  const Json document = {
      {"schema", kJsonSchema},
      {"lost_events", explanation.lost_events},
      {"findings", findings},
      {"findings_omitted", explanation.findings_omitted},
      {"minor_stalls", explanation.minor_stalls},
      {"start_ns", explanation.start},
      {"duration_ns", explanation.duration},
      {"events", explanation.events},
      {"examined", {{"spans", spans}, {"wakeups", wakeups}, {"interruptions", interruptions}}},
      {"warnings", explanation.warnings}};
  return dump(document, 2) + '\n';
}

}  // namespace latescope
