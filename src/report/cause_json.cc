#include "report/cause_json.h"

#include "report/io_text.h"
#include "report/sentences.h"
#include "trace/schema.h"

namespace latescope {
namespace {

using latescope::json_of;

Json json_of(const std::optional<TaskInfo>& task) { return task ? json_of(*task) : Json(); }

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

Json json_of(const std::optional<IoFacts>& io) {
  constexpr auto kWaits = std::to_array<std::string_view>(
      {"request", "locked_page", "writeback", "dirty_limit", "journal", "full_queue", "reclaim"});
  constexpr auto kMisses = std::to_array<std::string_view>({"", "uncached", "evicted", "dropped"});
  if (!io) return {};
  Json facts{{"summary", story_of(*io)},
             {"wait", kWaits.at(static_cast<size_t>(io->wait))},
             {"file", unless_empty(io->file)},
             {"miss", unless_empty(kMisses.at(static_cast<size_t>(io->miss)))},
             {"evicted_before_recording", io->evicted_earlier},
             {"dropped_by", json_of(io->dropper)},
             {"cgroup", unless_empty(io->cgroup)},
             {"limit_bytes", io->limit == 0 ? Json() : Json(io->limit)},
             {"request", nullptr},
             {"ahead", nullptr},
             {"filler", nullptr}};
  if (const auto& request = io->request) {
    facts["request"] = {{"operation", kOperationNames.at(request->operation)},
                        {"device", request->device},
                        {"bytes", request->bytes},
                        {"queue_ns", request->queued},
                        {"device_ns", request->served}};
  }
  if (const auto& ahead = io->ahead) {
    facts["ahead"] = {{"task", json_of(ahead->task)},
                      {"operation", kOperationNames.at(ahead->operation)},
                      {"file", unless_empty(ahead->file)},
                      {"requests", ahead->requests},
                      {"bytes", ahead->bytes}};
  }
  if (const auto& filler = io->filler) {
    facts["filler"] = {{"task", json_of(filler->task)},
                       {"file", unless_empty(filler->file)},
                       {"is_self", filler->is_self},
                       {"started_later", filler->came_later},
                       {"inferred", true}};
  }
  return facts;
}

}  // namespace

Json json_of(const TaskInfo& task) {
  return {{"pid", task.pid}, {"tid", task.tid}, {"comm", task.comm}};
}

Json names_of(const std::vector<Frame>& stack) {
  Json names = Json::array();
  for (const Frame& frame : stack) names.push_back(frame.function);
  return names;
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
          {"functions", functions},
          {"io", json_of(cause.io)}};
}

}  // namespace latescope
