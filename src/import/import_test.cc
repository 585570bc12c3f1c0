#include "import/import.h"

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "base/lines.h"
#include "report/event_list.h"
#include "support/story.h"

namespace latescope::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Result<Imported> import_text(const std::string& text, const ImportOptions& options = {}) {
  return open_source_file(memory_file(text), "in", options);
}

std::string folded_of(const Imported& source) {
  return flame_folded(flame_of(source.trace, must(profile(source.trace, {}))));
}

std::string events_of(const Imported& source) {
  std::string text;
  must(list_events(source.trace, {}, [&](std::string_view piece) {
    text += piece;
    return Result<>();
  }));
  return text;
}

std::string fixture(const std::string& name) { return must(read_file(FIXTURES "/" + name)); }

TEST(Import, FoldedStacksAreMergedAndKeepTheirNames) {
  EXPECT_EQ(folded_of(must(import_text(fixture("stacks.folded")))),
            "main 1\nmain;parse 5\nmain;parse;operator new(unsigned long) 2\nmain;read_[k] 40\n");
}

TEST(Import, PerfScriptGivesOneEventsSamplesAndSaysWhatItLeaves) {
  const Imported source = must(import_text(fixture("perf-script.txt")));
  EXPECT_EQ(folded_of(source),
            "Web Content 2;main;[libz.so.1];crc 1\n"
            "dd;[unknown];main;shop::pay;vfs_read 2\n"
            "swapper;do_idle 1\n");
  EXPECT_THAT(source.warnings,
              ElementsAre(AllOf(HasSubstr("1 sample of page-faults"), HasSubstr("--event"))));
  EXPECT_EQ(folded_of(must(import_text(fixture("perf-script.txt"), {"page-faults"}))),
            "dd;Cart::add(Item (*)(int)) const 1\n");
  EXPECT_THAT(import_text(fixture("perf-script.txt"), {"cycles"}).error().message,
              HasSubstr("no samples of cycles"));
}

TEST(Import, PerfScriptNeedsNoTimesIndentsOrCallGraphs) {
  EXPECT_EQ(
      folded_of(must(import_text(
          "add 12 cycles:\nbeef inner (/a)\nface outer (/a)\nadd 12 cycles:\nface outer (/a)\n"))),
      "add;outer 1\nadd;outer;inner 1\n");
  EXPECT_EQ(folded_of(must(
                import_text("   a b  7 [001]  5.5:   250 cpu-clock:   4005d0 leaf+0x10 (/a)\n"))),
            "a b;leaf 1\n");
}

TEST(Import, FtraceTextIsExplained) {
  const Imported source = must(import_text(fixture("ftrace.txt")));
  EXPECT_THAT(source.warnings, ElementsAre(HasSubstr("1 event passed over")));
  const Finding finding = must(explain(source.trace, {})).findings.at(0);
  EXPECT_EQ(finding.task.comm, "web [1] x-2");
  EXPECT_EQ(finding.duration, 5 * kMillisecond);
  EXPECT_EQ(finding.causes.at(0).culprit->comm, "hog");
  EXPECT_EQ(finding.causes.at(1).source, "eth0 (irq 30)");
  const std::string events = events_of(source);
  EXPECT_THAT(events, AllOf(HasSubstr("context=irq"),
                            HasSubstr("span_end name=\"draw\" duration_ns=100000"),
                            HasSubstr("state=uninterruptible")));
  EXPECT_EQ(events.find("waking"), events.rfind("waking"));
}

TEST(Import, NoVerdictRestsOnFtracesLostEvents) {
  const std::string text =
      absl::StrReplaceAll(fixture("ftrace.txt"), {{"# lose here", "CPU:1 [LOST 23 EVENTS]"}});
  const Explanation explanation = must(explain(must(import_text(text)).trace, {}));
  EXPECT_EQ(explanation.lost_events, 23U);
  EXPECT_THAT(explanation.findings, IsEmpty());
}

TEST(Import, HowAFileWasSavedChangesNothing) {
  for (const char* name : {"stacks.folded", "perf-script.txt", "ftrace.txt"}) {
    const std::string clean = fixture(name);
    const Imported expected = must(import_text(clean));
    for (const std::string& text :
         {absl::StrReplaceAll(clean, {{"\n", "\r\n"}}), "\xef\xbb\xbf" + clean,
          absl::StrReplaceAll(clean, {{"\n", " \n\n"}}),
          absl::StrReplaceAll(clean, {{"\n\n", "\n"}}),
          absl::StrReplaceAll(clean, {{"\t", "    "}}), "# taken on day 3\n// by run 7\n\n" + clean,
          clean.substr(0, clean.size() - 1)}) {
      const Imported source = must(import_text(text));
      EXPECT_EQ(events_of(source), events_of(expected)) << text;
      EXPECT_EQ(source.warnings, expected.warnings) << text;
    }
  }
}

TEST(Import, ALineThatCannotBeReadIsReportedByNumberAndCostsNoOther) {
  for (const char* name : {"stacks.folded", "perf-script.txt", "ftrace.txt"}) {
    const Imported source = must(import_text("\nwhat is this?\n" + fixture(name)));
    EXPECT_THAT(source.warnings.at(0), AllOf(HasSubstr("line 2 "), HasSubstr("what is this?")));
    EXPECT_EQ(events_of(source), events_of(must(import_text(fixture(name)))));
  }
  EXPECT_THAT(must(import_text("a 1\nb 2\nc -1\nd 18446744073709551615\n")).warnings,
              ElementsAre(HasSubstr("line 3"), HasSubstr("too large")));
}

TEST(Import, SaysWhyAFileIsNoSource) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"PERFILE2 and more", "perf script"},
           {"\x1f\x8b\x08", "gzip"},
           {"\xff\xfe"
            "a",
            "UTF-16"},
           {"a 1\rb 2\r", "CR alone"},
           {"# nothing\n", "only comments"},
           {"Dear all,\nsee page 3\nand then\n", "not a Latescope trace"},
           {std::string(2 * kLongestLine, 'x'), "line 1 is longer"},
           {"\x17\x08\x44tracing6", "damaged"}}) {
    EXPECT_THAT(import_text(text).error().message, HasSubstr(message));
  }
  EXPECT_THAT(explain(must(import_text("a 1")).trace, {}).error().message,
              HasSubstr("only CPU samples"));
}

}  // namespace
}  // namespace latescope::testing
