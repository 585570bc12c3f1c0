// What flame and export write, as programs that we did not write read it.
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include "support/periodic.h"

namespace latescope::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kOddName = "</script><b>&\"'\x1b\xff{{data}}";

class Formats : public ::testing::Test {
 protected:
  Formats() {
    Periodic story;
    const uint32_t holder = story.start(0, "holder", {.subject = true});
    story.cycle([&] {
      for (int i = 0; i < 3; ++i) story.sample(1, "main;parse", i == 0 ? "sys_read" : "");
      story.sample(1, std::string("main;") + kOddName);
      story.add(1, ev::Counter{story.text("depth"), 42});
      story.add(1, ev::Mark{story.text("'; DROP TABLE spans; --"), ~uint64_t{4}});
      story.add(1, ev::AsyncBegin{story.text("job"), 1});
      story.block(1, "futex");
      story.pass(kMs).wake(0, story.bus);
      story.writer().add(story.time(), kNoCpu, holder, ev::AsyncEnd{story.text("job"), 1});
      story.run(1, story.bus);
      story.came_back_to(1, "main;lock_it");
      story.add(1, ev::AsyncEnd{story.text("job"), 1});
    });
    write_file(trace_, story.bytes());
  }

  std::string write(const std::string& name, const Words& arguments) const {
    output_of(Words{built("latescope")} + arguments + Words{trace_, "-o", scratch_ / name});
    return scratch_ / name;
  }

  // The page after its script has run.
  std::string browse(const std::string& path, const std::string& fragment) const {
    return output_of(Words{"chromium", "--headless", "--disable-gpu", "--no-first-run",
                           "--disable-background-networking", "--disable-component-update",
                           "--disable-sync", "--user-data-dir=" + scratch_ / "browser",
                           "--dump-dom", "file://" + path + '#' + fragment} +
                     (geteuid() == 0 ? Words{"--no-sandbox"} : Words{}));
  }

  Scratch scratch_;
  std::string trace_ = scratch_ / "trace.late";
};

TEST_F(Formats, TheTerminalListsTheTopFunctions) {
  EXPECT_THAT(output_of({built("latescope"), "flame", trace_}),
              AllOf(HasSubstr("On the CPU: 4 samples"), ContainsRegex("50.0% +75.0% +parse"),
                    HasSubstr("sys_read [kernel]"), Not(HasSubstr("\x1b"))));
}

TEST_F(Formats, SvgIsWellFormedAndNamesStayText) {
  const std::string svg = write("graph.svg", {"flame"});
  const auto query = [&](const std::string& path) {
    return output_of({"xmllint", "--xpath", path, svg});
  };
  EXPECT_THAT(query("string(//*[starts-with(text(), '</script>')])"),
              HasSubstr(R"(</script><b>&"'\x1b\xff{{data}} (1 sample, 25.00%))"));
  EXPECT_EQ(std::stod(query("string(//*[*[text() = 'parse (3 samples, 75.00%)']]/@width)")),
            1180 * 0.75 - 0.5);
}

TEST_F(Formats, ThePageSearchesZoomsAndInverts) {
  if (run({"sh", "-c", "command -v chromium"}).status != 0) GTEST_SKIP() << "there is no chromium";
  const std::string page = write("graph.html", {"flame"});
  EXPECT_THAT(must(read_file(page)),
              AllOf(Not(HasSubstr("<b>")), Not(HasSubstr("http:")), Not(HasSubstr("https:"))));
  // Functions are numbered as they are met: bus, main, parse.
  EXPECT_THAT(
      browse(page, "search=script|sys_&zoom=0.1.2"),
      AllOf(HasSubstr("Matched: 2 samples, 50.00%"), HasSubstr(">parse: 3 samples, 75.00%<")));
  EXPECT_THAT(browse(page, "inverted=1&zoom=2"), HasSubstr(">parse: 2 samples, 50.00%<"));
}

TEST_F(Formats, ADiffComparesSharesAndKeepsWhatIsGone) {
  write_file(scratch_ / "before", "main;sign 60\nmain;send 20\n");
  const Words diff{"sh", "-c", R"(printf 'main;send 5\n' | "$0" flame - --diff "$@")",
                   built("latescope"), scratch_ / "before"};
  const Outcome folded = run(diff + Words{"--format", "folded"});
  EXPECT_EQ(folded.out, "main;send 20 5\nmain;sign 60 0\n");
  EXPECT_THAT(folded.err, ContainsRegex("75.0% +0.0% +-75.0 .*sign"));
  EXPECT_THAT(output_of(diff + Words{"--format", "svg"}),
              HasSubstr("sign (75.00% before, 0.00% now)"));
}

TEST_F(Formats, PprofReadsTheSamplesTheirLinesAndTheWaits) {
  const auto top = [&](const Words& options) {
    return output_of({"env", "HOME=" + scratch_.path(), "go", "tool", "pprof", "-top", "-lines",
                      write("profile.pb.gz", Words{"export", "--format", "pprof"} + options)});
  };
  EXPECT_THAT(top({}), AllOf(HasSubstr("of 4ms total"),
                             ContainsRegex("2ms +50.00% .* 3ms +75.00% +parse /src/app.c:5")));
  EXPECT_THAT(top({"--off-cpu"}), ContainsRegex("1ms +100% .*lock_it"));
}

TEST_F(Formats, SqliteAnswersTheDocumentedQueries) {
  const std::string database = write("trace.db", {"export", "--format", "sqlite"});
  const auto query = [&](const std::string& sql) {
    return output_of({"sqlite3", "-bail", database, sql});
  };
  EXPECT_EQ(query("PRAGMA integrity_check"), "ok\n");
  EXPECT_EQ(query("SELECT name, count(*), max(duration_ns) FROM spans GROUP BY name"),
            "cycle|51|1020000\njob|1|1000000\n");
  EXPECT_EQ(query("SELECT name, value FROM mark_events"), "'; DROP TABLE spans; --|-5\n");
  EXPECT_EQ(
      query("SELECT sum(duration_ns) FROM runs JOIN threads ON id = thread WHERE name = 'bus'"),
      "1020000\n");
  EXPECT_EQ(query("SELECT name, function, duration_ns FROM waits JOIN threads ON id = waker JOIN "
                  "frames ON frames.stack = user_stack AND depth = 0"),
            "holder|lock_it|1000000\n");
  const std::vector<std::string> pieces =
      absl::StrSplit(must(read_file(FIXTURES "/../../docs/export.md")), "```sql");
  EXPECT_GT(pieces.size(), 3U);
  for (size_t i = 1; i < pieces.size(); ++i)
    EXPECT_NE(query(pieces[i].substr(0, pieces[i].find("```"))), "") << pieces[i];
}

// The numbers are those of Perfetto's published .proto files.
TEST_F(Formats, PerfettoHasCpusThreadsSpansCountersAndFlows) {
  const std::string fields =
      output_of({"sh", "-c", R"(protoc --decode_raw < "$0" | tr -s ' \n' ' ')",
                 write("trace.pftrace", {"export", "--format", "perfetto"})});
  for (
      const char* expected :
      {R"(1 \{ 1 \{ 1: 1 2 \{ 1: 1000000000000 2: 0 4 \{ 1: "swapper" 2: 0 3: 120 4: 0 5: "bus" 6: 101 7: 49 \})",  // sched_switch
       R"(2: 102 20 \{ 1: "bus" 2: 101 3: 49 4: 1 5: 1 \})",                 // sched_waking
       R"(36 \{ 1: 0 2: "timer" \})",                                        // irq_handler_entry
       R"(2 \{ 1 \{ 1: 101 3: "bus" \} 2 \{ 1: 101 3: 101 2: "bus" \} \})",  // process_tree
       R"(60 \{ 1: 1 4 \{ 1: 101 2: 101 5: "bus" \} \})",                    // A thread's track.
       R"(8: 1000001003000 10: 1 11 \{ 9: 1 11: 1 23: "cycle" \} \} 1 \{ 8: 1000001023000 10: 1 11 \{ 9: 2 11: 1 \})",
       R"(2: "depth" 8: "" \} \} 1 \{ 8: [0-9]+ 10: 1 11 \{ 9: 4 11: [0-9]+ 30: 42 \})",
       R"(9: 1 11: [0-9]+ 23: "job")", R"(23: "wakes" 47: 0x0*5 .* 23: "woken" 48: 0x0*5 )"}) {
    EXPECT_THAT(fields, ContainsRegex(expected));
  }
}

TEST_F(Formats, AFailureLeavesTheEarlierOutput) {
  write_file(scratch_ / "kept", "earlier");
  EXPECT_EQ(run({built("latescope"), "flame", trace_, "--span", "absent", "-o", scratch_ / "kept"})
                .status,
            1);
  EXPECT_EQ(must(read_file(scratch_ / "kept")), "earlier");
  for (const char* format : {"perfetto", "pprof", "sqlite"}) {
    EXPECT_THAT(
        run({built("latescope"), "export", trace_, "--format", format, "-o", "/dev/full"}).err,
        HasSubstr("No space left"));
  }
}

}  // namespace
}  // namespace latescope::testing
