// The commands that read a file, run as users run them.
#include <gmock/gmock.h>

#include "report/json.h"
#include "support/periodic.h"

namespace latescope::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Cli : public ::testing::Test {
 protected:
  Cli() {
    Periodic story;
    story.cycle([&] {
      story.start(1, "=h) \"\x1b\xff<;");
      story.pass(kMs).block(1, "read", story.bus);
      story.writer().add(story.time(), kNoCpu, story.bus, ev::Mark{story.text("m"), ~uint64_t{4}});
    });
    write_file(path_, story.bytes());
  }

  static Outcome latescope(const Words& arguments) {
    return run(Words{built("latescope")} + arguments);
  }

  Scratch scratch_;
  std::string path_ = scratch_ / "a trace.late";
};

TEST_F(Cli, TextGivesTheVerdictTheBudgetAndWhatToTry) {
  const Outcome outcome = latescope({"explain", path_});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("cycle took 1.02 ms (usually 20.0 us): 1.00 ms went to waiting"),
                    HasSubstr(R"(=h) "\x1b\xff<;)"), HasSubstr("typical"), HasSubstr("Try: "),
                    HasSubstr("events '" + path_ + "' --from"), Not(HasSubstr("\x1b"))));
}

TEST_F(Cli, JsonHasTheDocumentedFieldsAndIsValidWhateverTheNames) {
  const Json document = Json::parse(latescope({"explain", "--json", path_}).out);
  EXPECT_EQ(document.at("schema"), 1);
  EXPECT_EQ(document.at("lost_events"), 0);
  const Json& finding = document.at("findings").at(0);
  EXPECT_EQ(finding.at("subject"),
            Json::parse(R"({"kind":"span","name":"cycle","pid":101,"tid":101,"comm":"bus"})"));
  EXPECT_EQ(finding.at("duration_ns"), 1'020'000);
  EXPECT_EQ(finding.at("typical_ns"), 20'000);
  EXPECT_EQ(finding.at("occurrences"), 1);
  const Json& cause = finding.at("causes").at(0);
  EXPECT_EQ(cause.at("kind"), "preempted");
  EXPECT_EQ(cause.at("culprit").at("comm"), "=h) \"\x1b\ufffd<;");
  EXPECT_TRUE(cause.at("chain").is_array() && cause.at("stack").is_array());
  EXPECT_TRUE(finding.at("causes").at(1).at("culprit").is_null());
  EXPECT_EQ(document.at("threads").at(0).at("budget").at("preempted"), 1'000'000);
}

TEST_F(Cli, FailOverHasAStatusOfItsOwnAndStillPrintsTheReport) {
  const Outcome over = latescope({"explain", path_, "--fail-over", "1ms"});
  EXPECT_EQ(over.status, 3);
  EXPECT_THAT(over.out, HasSubstr("cycle took 1.02 ms"));
  EXPECT_THAT(over.err, HasSubstr("1.02 ms is over the limit of 1.00 ms"));
  EXPECT_EQ(latescope({"explain", path_, "--fail-over", "2ms"}).status, 0);
  EXPECT_EQ(latescope({"explain", path_, "--fail-over", "soon"}).status, 2);
  // A span that is always too long is no outlier, and fails all the same.
  write_file(path_, Periodic().bytes());
  EXPECT_EQ(latescope({"explain", path_, "--fail-over", "10us", "--json"}).status, 3);
}

TEST_F(Cli, ADiffSaysWhatChangedInASpansAndAThreadsBudget) {
  const std::string earlier = scratch_ / "earlier.late";
  write_file(earlier, Periodic().bytes());
  const Json diff =
      Json::parse(latescope({"explain", path_, "--diff", earlier, "--json"}).out).at("diff");
  const Json& change = diff.at("spans").at(0).at("changes").at(0);
  EXPECT_EQ(change.at("kind"), "preempted");
  EXPECT_EQ(change.at("change_ns"), kMs / 51);
  EXPECT_EQ(diff.at("threads").at(0).at("changes").at(0).at("kind"), "preempted");
  EXPECT_THAT(latescope({"explain", earlier, "--diff", path_}).out,
              AllOf(HasSubstr("19.6 us less preempted"), Not(HasSubstr("\x1b"))));
  EXPECT_EQ(latescope({"explain", path_, "--diff", scratch_ / "none"}).status, 1);
}

TEST_F(Cli, EventsFilterByTypeAndTime) {
  const Json mark = Json::parse(latescope({"events", path_, "--json", "--type", "mark"}).out);
  EXPECT_EQ(mark.at("name"), "m");
  EXPECT_EQ(mark.at("value"), -5);
  EXPECT_EQ(mark.at("cpu"), 1);
  EXPECT_EQ(mark.at("tid"), 101);
  const auto lines = [&](const Words& range) {
    return std::ranges::count(latescope(Words{"events", path_, "--type", "span"} + range).out,
                              '\n');
  };
  EXPECT_EQ(lines({}), 102);
  EXPECT_EQ(lines({"--from", "1.5ms", "--to", "3.5ms"}), 4);
  EXPECT_EQ(lines({"--to", "2027-01-15T08:00:00.0015Z"}), 2);
}

TEST_F(Cli, BadUsageExitsWith2AndSaysWhy) {
  const std::vector<std::pair<Words, std::string>> cases{
      {{}, "give a command"},
      {{"explain"}, "give one source"},
      {{"explain", path_, "-a"}, "give one source"},
      {{"explain", path_, "--over", "50"}, "not a duration"},
      {{"explain", path_, "--top", "0"}, "above 0"},
      {{"explain", path_, "-d", "1s"}, "for a live source"},
      {{"events", path_, "--type", "swich"}, "not an event type"},
      {{"events", path_, "--from", "2s", "--to", "1s"}, "--from is after --to"},
      {{"record", "--", "true"}, "name the file"},
      {{"record", "-o", scratch_ / "x", "--detail", "all", "-a"},
       "not one of stats, samples, lean and full"},
      {{"syscalls", "--detail", "lean", "-a"}, "needs system calls"},
      {{"stats", path_, "--csv", "-", "--json"}, "an output of its own"},
      {{"stats", path_, "--csv", path_}, "would destroy the input"},
      {{"stats", "-i", "1ms"}, "shortest interval"},
      {{"cache", "-d", "1s"}, "those options are for a trace"},
      {{"flame", path_, "--slow"}, "need --span"},
      {{"flame", path_, "--idle"}, "needs --off-cpu"},
      {{"flame", path_, "-o", path_}, "would destroy the input"},
      {{"flame", "-F", "0", "-a"}, "needs CPU samples"},
      {{"export", path_, "-o", "x"}, "give a format"}};
  for (const auto& [arguments, message] : cases) {
    const Outcome outcome = latescope(arguments);
    EXPECT_EQ(outcome.status, 2) << message;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(Cli, BadFilesExitWith1AndSayWhy) {
  for (const auto& [path, message] : {std::pair(scratch_ / "absent", "No such file"),
                                      {scratch_.path(), "a directory"},
                                      {"/dev/zero", "a device"},
                                      {built("latescope"), "not a Latescope trace"}}) {
    const Outcome outcome = latescope({"explain", path});
    EXPECT_EQ(outcome.status, 1) << path;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(Cli, ACutFileIsStillExplained) {
  std::filesystem::resize_file(path_, std::filesystem::file_size(path_) - 100);
  const Outcome outcome = latescope({"explain", path_});
  EXPECT_THAT(outcome.err, HasSubstr("cut short"));
  EXPECT_THAT(outcome.out, HasSubstr("cycle took 1.02 ms"));
}

TEST_F(Cli, AnOutputThatCannotBeWrittenIsAFailure) {
  const Outcome outcome =
      run({"sh", "-c", R"(exec "$0" events "$1" > /dev/full)", built("latescope"), path_});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("No space left"));
}

}  // namespace
}  // namespace latescope::testing
