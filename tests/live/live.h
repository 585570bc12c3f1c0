// What the tests on a real kernel share. They assert only on processes that they started.
#pragma once

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <grp.h>
#include <unistd.h>

#include "base/text.h"
#include "report/json.h"
#include "support/recorder.h"

namespace latescope::testing {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr uid_t kNobody = 65534;

inline Outcome latescope(const Words& arguments, const std::function<void()>& prepare = {}) {
  return run(Words{built("latescope")} + arguments, prepare);
}

inline void become_nobody() {
  if (setgroups(0, nullptr) != 0 || setgid(kNobody) != 0 || setuid(kNobody) != 0) _exit(99);
}

inline std::string caller() { return built("tests/corpus/caller"); }
inline std::string puppet() { return built("tests/programs/puppet"); }

class Puppet : public Process {
 public:
  explicit Puppet(Words command = {puppet()}, const std::function<void()>& prepare = {})
      : Process(std::move(command), prepare) {
    await_text("ready");
  }

  // Returns once it is done. No order may be given twice.
  void order(const std::string& text) const {
    write(text + "\n");
    await_text("done " + text + "\n");
  }
};

class Live : public ::testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "recording needs root";
    if (usable_cpus().size() < 2) GTEST_SKIP() << "these tests need two CPUs";
  }

  // Records a command that must succeed.
  Outcome record(const Words& arguments) const {
    Outcome outcome = latescope(Words{"record", "-o", trace_} + arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome;
  }

  // The events of these types; with `comm`, only of threads of that name.
  std::vector<Json> events(const std::string& types, const std::string& comm = "") const {
    const std::string lines =
        output_of({built("latescope"), "events", trace_, "--json", "--type", types});
    const std::string wanted = comm.empty() ? "" : "\"comm\":" + dump(comm) + ",\"type\"";
    std::vector<Json> list;
    for (const absl::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
      if (line.find(wanted) != absl::string_view::npos) list.push_back(Json::parse(line));
    }
    return list;
  }

  // The values of all marks, in order.
  std::vector<int64_t> marks() const {
    std::vector<int64_t> values;
    for (const Json& event : events("mark")) values.push_back(event.at("value"));
    return values;
  }

  // How many events of this type hold this text, without the cost of parsing them.
  size_t count(const std::string& type, const std::string& text = "") const {
    return std::stoull(run({"sh", "-c", R"("$0" events "$1" --type "$2" | grep -cF -- "$3")",
                            built("latescope"), trace_, type, text})
                           .out);
  }

  uint64_t lost(const std::string& kind) const {
    uint64_t total = 0;
    for (const Json& loss : events("loss")) {
      if (loss.at("kind") == kind) total += loss.at("count").get<uint64_t>();
    }
    return total;
  }

  Json explain(const Words& options = {}) const {
    return Json::parse(output_of(Words{built("latescope"), "explain", "--json", trace_} + options));
  }

  Scratch scratch_;
  std::string trace_ = scratch_ / "trace.late";
};

class OnDisk : public Live {
 protected:
  void SetUp() override {
    Live::SetUp();
    if (!is_on_disk(kDiskFolder)) GTEST_SKIP() << kDiskFolder << " is not on a disk";
  }

  Scratch disk_{kDiskFolder};
};

// For what changes or watches the whole machine.
class InGuest : public Live {
 protected:
  void SetUp() override {
    if (!in_guest()) GTEST_SKIP() << "it concerns the whole machine, so it runs in the guest";
  }
};

// The verdict of each finding for threads of this name, as "lock by hog", or "sleep" if it has no
// culprit. In the guest, where the order of causes is noise, all of them.
inline std::vector<std::string> verdicts(const Json& explanation, const std::string& comm) {
  std::vector<std::string> list;
  for (const Json& finding : explanation.at("findings")) {
    if (finding.at("subject").at("comm") != comm) continue;
    for (const Json& cause : finding.at("causes")) {
      list.push_back(cause.at("kind"));
      if (!cause.at("culprit").is_null())
        list.back() += " by " + cause["culprit"].value("comm", "");
      if (!in_guest()) break;
    }
  }
  return list;
}

// The findings whose verdict is a wait of at least this long, which no hiccup of the machine makes.
inline std::vector<std::string> waits_longer_than(const Json& explanation, Nanos least) {
  std::vector<std::string> summaries;
  for (const Json& finding : explanation.at("findings")) {
    const Json& verdict = finding.at("causes").at(0);
    if (verdict.at("ns") >= least &&
        is_one_of(verdict.value("kind", ""), {"lock", "ipc", "network", "sleep"}))
      summaries.push_back(finding.at("summary"));
  }
  return summaries;
}

}  // namespace latescope::testing
