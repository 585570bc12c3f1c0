#include <gmock/gmock.h>

#include <cstring>
#include <random>

#include "support/property.h"
#include "support/story.h"
#include "trace/cursor.h"

namespace latescope::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

struct Reading {
  std::vector<Event> events;  // Without the reader's own notes of damage.
  std::vector<std::string> warnings;
};

Reading read_all_events(const TraceReader& trace) {
  Reading reading;
  EventCursor cursor(trace);
  while (const Event* event = cursor.next()) {
    if (event->type != EventType::kLoss) reading.events.push_back(*event);
  }
  must(cursor.status());
  reading.warnings = cursor.warnings();
  return reading;
}

// Batches of events of every type and with values of every size, each batch in blocks of its own.
struct Sample {
  std::string bytes;
  std::vector<std::vector<Event>> batches;
  std::vector<size_t> starts;  // Batch i is within starts[i] to starts[i + 1].

  Sample(uint64_t seed, size_t batch_count, size_t batch_size) {
    std::mt19937_64 random(seed);
    const auto value = [&] { return random() >> (random() % 64); };
    const Fd file = memory_file();
    TraceWriter writer(file.get(), {{"host", "sample"}, {"detail", "full"}, {"io", "recorded"}});
    starts.push_back(writer.bytes());
    for (size_t batch = 0; batch < batch_count; ++batch) {
      auto& events = batches.emplace_back();
      while (events.size() < batch_size) {
        const auto type = static_cast<EventType>(1 + random() % (kEventTypes - 1));
        if (type == EventType::kLoss) continue;
        Event& event = events.emplace_back(
            Event{static_cast<Nanos>(batch * kSecond + random() % (2 * kSecond) / 4096 * 4096),
                  static_cast<uint32_t>(value()), static_cast<uint16_t>(random() % 3), type});
        for (size_t i = 0; i < schema_of(type).field_count(); ++i) event.fields[i] = value();
      }
      if (seed % 2 == 0) std::ranges::sort(events, {}, &Event::ts);
      for (const Event& event : events) writer.add(event);
      must(writer.flush());
      starts.push_back(writer.bytes());
    }
    must(writer.finish());
    bytes = contents(file);
  }

  // The events of the batches that lie wholly outside the bytes from `from` to `to`.
  std::vector<Event> outside(size_t from, size_t to) const {
    std::vector<Event> events;
    for (size_t i = 0; i < batches.size(); ++i) {
      if (starts[i] < to && from < starts[i + 1]) continue;
      events.insert(events.end(), batches[i].begin(), batches[i].end());
    }
    std::ranges::stable_sort(events, {}, &Event::ts);
    return events;
  }
};

Sample any_sample() {
  return {any_between<uint64_t>(0, 1 << 30), any_between<size_t>(1, 6), any_between<size_t>(1, 80)};
}

TEST(Format, EventsComeBackExactlyAndInTimeOrder) {
  check_property(100, [] {
    const Sample sample = any_sample();
    const Reading reading = read_all_events(must(open_bytes(sample.bytes)));
    RC_ASSERT(reading.events == sample.outside(0, 0));
    RC_ASSERT(reading.warnings.empty());
  });
}

TEST(Format, ABatchMaySpanBlocks) {
  const Sample sample(1, 1, 2 * format::kBlockEvents + 1);
  EXPECT_TRUE(read_all_events(must(open_bytes(sample.bytes))).events == sample.outside(0, 0));
}

TEST(Format, ACutFileGivesEveryWholeBlockAndSaysSo) {
  check_property(200, [] {
    const Sample sample = any_sample();
    const auto size = any_between<size_t>(sample.starts[0], sample.bytes.size() - 1);
    const Reading reading = read_all_events(must(open_bytes(sample.bytes.substr(0, size))));
    RC_ASSERT(reading.events == sample.outside(size, sample.bytes.size()));
    RC_ASSERT(reading.warnings.back().find("cut short") != std::string::npos);
  });
}

TEST(Format, DamageCostsOnlyTheBlocksThatItTouches) {
  check_property(400, [] {
    Sample sample = any_sample();
    const auto at = any_between<size_t>(sample.starts[0], sample.bytes.size() - 1);
    const size_t size = std::min(any_between<size_t>(1, 40), sample.bytes.size() - at);
    if (any_between(0, 1) == 0) {
      sample.bytes.erase(at, size);
    } else {
      for (size_t i = at; i < at + size; ++i) sample.bytes[i] ^= 0x55;
    }
    const Reading reading = read_all_events(must(open_bytes(sample.bytes)));
    // The index can stand in for a damaged header, so more than this may be read, but no less.
    const std::vector<Event> all = sample.outside(0, 0);
    for (const Event& event : sample.outside(at, at + size)) {
      RC_ASSERT(std::ranges::count(reading.events, event) == 1);
    }
    for (const Event& event : reading.events) RC_ASSERT(std::ranges::count(all, event) == 1);
    RC_ASSERT(reading.events.size() == all.size() || !reading.warnings.empty());
  });
}

TEST(Format, NoContentBreaksAnAnalysis) {
  check_property(30, [] { analyse_everything(must(open_bytes(any_sample().bytes))); });
}

TEST(Format, SaysWhyAFileIsNoTrace) {
  const auto error_of = [](const std::string& bytes) { return open_bytes(bytes).error().message; };
  std::string bytes = Sample(1, 1, 1).bytes;
  EXPECT_THAT(error_of(""), HasSubstr("is empty"));
  EXPECT_THAT(error_of("PERFILE2 and more of it"), HasSubstr("not a Latescope trace"));
  EXPECT_THAT(error_of(bytes.substr(0, 10)), HasSubstr("cut short"));
  EXPECT_THAT(error_of(bytes.substr(0, 30)), HasSubstr("no whole block"));
  EXPECT_THAT(error_of(std::string(bytes).erase(5, 1)), HasSubstr("text mode"));
  ++bytes[offsetof(format::FileHeader, version)];
  EXPECT_THAT(error_of(bytes), HasSubstr("open it with a newer one"));
}

TEST(Format, SkipsBlocksOfUnknownTypes) {
  Sample sample(1, 3, 10);
  format::BlockHeader header{};
  std::memcpy(&header, &sample.bytes[sample.starts[1]], sizeof header);
  header.type = format::BlockType{99};
  header.header_checksum = format::checksum(header);
  sample.bytes.insert(sample.starts[1],
                      std::string(format::bytes_of(header)) + std::string(header.stored_size, 'x'));
  const Reading reading = read_all_events(must(open_bytes(sample.bytes)));
  EXPECT_TRUE(reading.events == sample.outside(0, 0));
  EXPECT_THAT(reading.warnings, ::testing::IsEmpty());
}

TEST(Format, KeepsNamesStacksFactsAndDates) {
  Story story;
  const std::string odd("a\0\xff\n", 4);
  TraceWriter& writer = story.writer();
  const PlaceId late = writer.reserve_place();
  const PlaceId never = writer.reserve_place();
  const StackId stack =
      writer.intern(std::vector{writer.intern(Origin::kKernel, odd), late, never});
  must(writer.flush());
  writer.define(late, {.symbols = {{writer.intern("inner"), writer.intern("a.c"), 7},
                                   {writer.intern("outer")}}});
  story.writer().add(ClockAnchor{Story::kStart + kSecond, 5});
  const TraceReader trace = must(open_bytes(story.bytes()));
  EXPECT_THAT(trace.dictionary().functions(stack),
              ::testing::ElementsAre(odd, "inner", "outer", "[unknown]"));
  const Frame inner = trace.dictionary().frames({stack}).at(1);
  EXPECT_EQ(std::tie(inner.file, inner.line, inner.inlined), std::tuple("a.c", 7U, true));
  EXPECT_EQ(trace.info().at("host"), "story");
  EXPECT_EQ(trace.wall_time(Story::kStart + 7), 1'800'000'000 * kSecond + 7);
  EXPECT_EQ(trace.wall_time(Story::kStart + kSecond + 7), 12);
}

// Every released version of the format has a file in tests/fixtures, which is never rewritten.
// Each is of the test programs, recorded in the guest.
TEST(Format, OpensVersion1Whole) {
  const TraceReader trace = must(open_path(FIXTURES "/v1.late"));
  const Reading reading = read_all_events(trace);
  EXPECT_THAT(reading.warnings, ::testing::IsEmpty());
  uint64_t digest = 0;
  for (const Event& event : reading.events) {
    digest = (((digest * 31 + event.ts) * 31 + event.tid) * 31 + event.cpu) * 31 +
             static_cast<uint64_t>(event.type);
    for (size_t i = 0; i < 6; ++i) digest = digest * 31 + event.fields[i];
  }
  EXPECT_EQ(reading.events.size(), 37'705U);
  EXPECT_EQ(digest, 6369204056051188924U);
  EXPECT_EQ(trace.info().at("kernel"), "6.1.0-61-amd64");
  EXPECT_THAT(trace.dictionary().strings, Contains("flush_tlb_mm_range"));
  EXPECT_THAT(flame_folded(flame_of(trace, must(profile(trace, {})))),
              HasSubstr(";main;shop::play;shop::run_jit;latest entry;shop::burn;shop::spin 4\n"));
  EXPECT_THAT(must(explain(trace, {.thread = "bystander"})).findings,
              ::testing::Not(::testing::IsEmpty()));
}

}  // namespace
}  // namespace latescope::testing
