// How often `explain` is right about the corpus's planted faults and healthy controls.
#include <map>
#include <set>

#include "base/text.h"
#include "benchmarks.h"
#include "corpus/scenarios.h"
#include "corpus/stories.h"
#include "figures.h"
#include "report/json.h"
#include "tracers.h"

namespace latescope::bench {
namespace {

constexpr const char* kNoFinding = "(none)";

class Scorecard {
 public:
  // A planted fault's verdict is the first on the thread that it was planted in.
  void add(const corpus::Scenario& scenario, const Json& explanation, const std::string& victim) {
    std::set<int> workload;
    for (const Json& thread : explanation.at("threads"))
      workload.insert(thread.at("pid").get<int>());
    const auto blamed = [&](const Json& cause) {
      const Json& culprit = cause.at("culprit");
      return culprit.is_object() && workload.contains(culprit.at("pid")) ? culprit.value("comm", "")
                                                                         : "";
    };
    const Json* first = nullptr;
    std::string wrongly_named;
    for (const Json& finding : explanation.at("findings")) {
      if (!scenario.is_healthy() && finding.at("subject").at("comm") != victim) continue;
      if (first == nullptr) first = &finding;
      const std::string name = blamed(finding.at("causes").at(0));
      if (!name.empty() && name != scenario.culprit) wrongly_named = finding.at("summary");
    }
    if (!wrongly_named.empty()) note(scenario, "WRONG TASK", wrongly_named);
    if (scenario.is_healthy()) {
      ++healthy_runs_;
      healthy_blamed_ += wrongly_named.empty() ? 0 : 1;
      healthy_with_findings_ += first != nullptr ? 1 : 0;
      if (first != nullptr && wrongly_named.empty())
        note(scenario, "a finding", first->at("summary"));
      return;
    }
    wrong_tasks_ += wrongly_named.empty() ? 0 : 1;
    judge(scenario, first);
  }

  void print() const {
    std::set<std::string> columns;
    for (const auto& [planted, verdicts] : table_) {
      for (const auto& [kind, count] : verdicts) columns.insert(kind);
    }
    fmt::print("\n  {:<14}", "planted \\ said");
    for (const std::string& kind : columns) fmt::print(" {:>4.4}", kind);
    for (const auto& [planted, verdicts] : table_) {
      fmt::print("\n  {:<14}", planted);
      for (const std::string& kind : columns)
        fmt::print(" {:>4}", verdicts.contains(kind) ? std::to_string(verdicts.at(kind)) : ".");
    }
    fmt::print("\n\n");
    row("kind and culprit right",
        fmt::format("{} of {} runs, {:.1f}%", right_, runs_, 100.0 * right_ / std::max(runs_, 1)),
        "at least 95%");
    row("a wrong task named", fmt::format("{} of {} runs", wrong_tasks_, runs_), "0");
    row("healthy, a task blamed", fmt::format("{} of {} runs", healthy_blamed_, healthy_runs_),
        "0");
    row("healthy, any finding",
        fmt::format("{} of {} runs", healthy_with_findings_, healthy_runs_));
  }

 private:
  static void note(const corpus::Scenario& scenario, const char* what, const std::string& summary) {
    fmt::print("  {}: {}: {}\n", scenario.name, what, printable(summary));
    (void)std::fflush(stdout);
  }

  void judge(const corpus::Scenario& scenario, const Json* finding) {
    ++runs_;
    if (finding == nullptr) {
      ++table_[scenario.kind][kNoFinding];
      return note(scenario, "missed", "no finding");
    }
    const Json& verdict = finding->at("causes").at(0);
    ++table_[scenario.kind][verdict.at("kind")];
    const Json& culprit = verdict.at("culprit");
    const Json& pattern = verdict.at("pattern");
    if (verdict.at("kind") == scenario.kind &&
        (culprit.is_null() ? "" : culprit.value("comm", "")) == scenario.culprit &&
        (pattern.is_null() ? "" : pattern.get<std::string>()) == scenario.pattern) {
      ++right_;
    } else {
      note(scenario, "missed", finding->at("summary"));
    }
  }

  std::map<std::string, std::map<std::string, int>> table_;
  int runs_ = 0;
  int right_ = 0;
  int wrong_tasks_ = 0;
  int healthy_runs_ = 0;
  int healthy_blamed_ = 0;
  int healthy_with_findings_ = 0;
};

}  // namespace

void scorecard() {
  heading("Verdicts on planted faults and healthy controls");
  const Scratch scratch;
  const std::string trace = scratch / "trace.late";
  const auto explanation = [&] {
    return Json::parse(output_of({built("latescope"), "explain", "--json", trace}));
  };
  Scorecard card;
  for (int round = 0; round < rounds(5); ++round) {
    for (const corpus::Scenario& scenario : corpus::scenarios()) {
      if (const std::string obstacle = scenario.obstacle(); !obstacle.empty()) {
        if (round == 0) fmt::print("  {}: skipped: {}\n", scenario.name, obstacle);
        continue;
      }
      output_of({built("latescope"), "record", "-o", trace, "--", built("tests/corpus/planted"),
                 scenario.name});
      card.add(scenario, explanation(), "victim");
    }
  }
  for (const corpus::Tale& tale : corpus::tales()) {
    testing::Periodic story(tale.marked);
    tale.tell(story);
    write_file(trace, story.bytes());
    card.add({tale.name, tale.kind, "", nullptr}, explanation(), "bus");
  }
  card.print();
}

}  // namespace latescope::bench
