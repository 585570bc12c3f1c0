// Waits for disks and memory, in synthetic traces: who is named, and above all who is not.
#include <gmock/gmock.h>

#include "report/sentences.h"
#include "support/periodic.h"

namespace latescope::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr uint64_t kMb = 1 << 20;

class Disk : public Periodic, public ::testing::Test {
 protected:
  void change(uint32_t tid, ls_cache_change kind, std::string_view file, uint64_t bytes,
              std::string_view cgroup = "/app", std::string_view limited = "") {
    writer().add(time(), 0, tid, ev::Cache{kind, text(file), bytes, text(cgroup), text(limited)});
  }

  // It ends now.
  void request(uint32_t tid, ls_operation operation, std::string_view file, uint64_t bytes,
               Nanos served, std::string_view device = "vda") {
    writer().add(
        time(), 1, tid,
        ev::Block{operation, text(device), bytes, text(file), 0, static_cast<uint64_t>(served)});
  }

  // `filler` pushes `victim` out of the cache of `limited`.
  void evict(std::string_view victim, std::string_view cgroup = "/app",
             std::string_view limited = "/app") {
    change(batch_, LS_CACHE_WRITTEN, "/out", 64 * kMb, cgroup);
    change(batch_, LS_CACHE_EVICTED, victim, 64 * kMb, cgroup, limited);
  }

  // `bus` reads a page for 20 ms, and `others` end just before that does.
  Finding read_page(
      ls_cache_change miss, const std::function<void()>& others = [] {}) {
    change(bus, miss, "/index", 4096);
    return wait_in(
        "pread64",
        [&] {
          pass(20 * kMs);
          others();
          request(bus, LS_IO_READ, "/index", 4096, 20 * kMs);
          wake_by_softirq(1, bus, "BLOCK");
        },
        LS_STATE_IO_WAIT);
  }

  void write_back(std::string_view device = "vda") {
    for (int i = 0; i < 4; ++i) request(batch_, LS_IO_WRITEBACK, "/out", 4 * kMb, 25 * kMs, device);
  }

  const uint32_t batch_ = task("batch");
};

TEST_F(Disk, AMissHasItsFileItsEvictorAndWhatWasAhead) {
  evict("/index");
  const Finding finding = read_page(LS_CACHE_REFAULTED, [&] { write_back(); });
  EXPECT_EQ(verdict_of(finding), "disk by batch");
  EXPECT_THAT(
      summary_of(finding),
      HasSubstr("in pread64 for the disk: /index missed the page cache, having been evicted as "
                "batch was filling that cache with /out (inferred), and it waited behind "
                "batch's writeback of /out"));
  EXPECT_THAT(detail_of(finding.causes[0]),
              HasSubstr("vda took 20.0 ms; 4 requests (16.8 MB) ahead"));
}

TEST_F(Disk, AnEvictionBeforeTheRecordingIsLaidToWhoIsStillFilling) {
  evict("/out");
  const Finding finding = read_page(LS_CACHE_REFAULTED);
  EXPECT_EQ(verdict_of(finding), "disk by batch");
  EXPECT_TRUE(finding.causes[0].is_inferred());
  EXPECT_THAT(summary_of(finding), HasSubstr("evicted before the recording as batch was filling"));
}

TEST_F(Disk, ButNotToOneThatStartedSince) {
  start(0, "shell");
  const uint32_t late = fork(0, "late");
  change(late, LS_CACHE_WRITTEN, "/out", 64 * kMb);
  change(late, LS_CACHE_EVICTED, "/out", 64 * kMb, "/app", "/app");
  const Finding finding = read_page(LS_CACHE_REFAULTED);
  EXPECT_EQ(verdict_of(finding), "disk");
  EXPECT_THAT(summary_of(finding), HasSubstr("before the recording; since then late was filling"));
}

TEST_F(Disk, NorWhenMuchOfTheFillingWasLost) {
  evict("/index");
  lose(LossKind::kIo, 100'000, 0);
  EXPECT_EQ(verdict_of(read_page(LS_CACHE_REFAULTED)), "disk");
}

TEST_F(Disk, ACacheIsThatOfTheCgroupWhoseLimitEvicted) {
  evict("/out", "/sibling", "");
  EXPECT_EQ(verdict_of(read_page(LS_CACHE_REFAULTED)), "disk by batch");
}

TEST_F(Disk, AWriterUnderALimitOfItsOwnEvictsNobodyElse) {
  evict("/out", "/application", "/application");
  const Finding finding = read_page(LS_CACHE_REFAULTED);
  EXPECT_EQ(verdict_of(finding), "disk");
  EXPECT_THAT(summary_of(finding), Not(HasSubstr("batch")));
}

TEST_F(Disk, AFirstReadIsNobodysDoing) {
  evict("/out");
  EXPECT_EQ(verdict_of(read_page(LS_CACHE_MISSED)), "disk");
}

TEST_F(Disk, EvictionsThatNoFillingAccountsForBlameNoFiller) {
  change(batch_, LS_CACHE_WRITTEN, "/out", 4 * kMb);
  change(task("heap hog"), LS_CACHE_EVICTED, "/index", 64 * kMb, "/app", "/app");
  EXPECT_EQ(verdict_of(read_page(LS_CACHE_REFAULTED)), "disk");
}

TEST_F(Disk, WhoeverDroppedThePagesIsNamed) {
  change(batch_, LS_CACHE_DROPPED, "/index", kMb);
  const Finding finding = read_page(LS_CACHE_MISSED);
  EXPECT_EQ(verdict_of(finding), "disk by batch");
  EXPECT_FALSE(finding.causes[0].is_inferred());
}

TEST_F(Disk, RequestsAheadAreACauseWithoutAnyEviction) {
  EXPECT_EQ(verdict_of(read_page(LS_CACHE_MISSED, [&] { write_back(); })), "disk by batch");
}

TEST_F(Disk, ButNotOnAnotherDisk) {
  EXPECT_EQ(verdict_of(read_page(LS_CACHE_MISSED, [&] { write_back("vdb"); })), "disk");
}

TEST_F(Disk, NorOneSmallWriteThatMetTheSamePause) {
  const auto log = [&] { request(batch_, LS_IO_DIRECT_WRITE, "/log", 4096, 21 * kMs); };
  EXPECT_EQ(verdict_of(read_page(LS_CACHE_MISSED, log)), "disk");
}

TEST_F(Disk, NorThoseThatCameLaterAndOvertook) {
  const auto quick = [&] {
    for (int i = 0; i < 100; ++i) request(batch_, LS_IO_DIRECT_READ, "/other", kMb, kMs);
  };
  EXPECT_EQ(verdict_of(read_page(LS_CACHE_MISSED, quick)), "disk");
}

TEST_F(Disk, NorWhenRequestsWereLost) {
  const auto some = [&] {
    lose(LossKind::kIo, 50, 0);
    write_back();
  };
  EXPECT_EQ(verdict_of(read_page(LS_CACHE_MISSED, some)), "disk");
}

TEST_F(Disk, ALocksHolderLeadsOnToWhoWasAheadOfIt) {
  const uint32_t holder = start(0, "holder", sibling());
  const Finding finding = wait_in("futex", [&] {
    block(0, "pread64", kIdle, 3, LS_STATE_IO_WAIT);
    pass(20 * kMs);
    write_back();
    request(holder, LS_IO_DIRECT_READ, "/index", 4096, 20 * kMs);
    wake_by_softirq(0, holder, "BLOCK");
    run(0, holder);
    wake(0, bus);
  });
  EXPECT_EQ(verdict_of(finding), "lock by batch");
  EXPECT_THAT(
      summary_of(finding),
      HasSubstr(
          "holder, which was waiting for the disk because of batch: it was direct I/O on /index"));
}

TEST_F(Disk, DirtyThrottlingIsLaidToTheGreatestDirtierOfItsCgroup) {
  change(batch_, LS_CACHE_DIRTIED, "/out", 64 * kMb);
  change(bus, LS_CACHE_DIRTIED, "/log", 4096);
  cycle([&] {
    add(1, ev::FileWait{text("/log")});
    block(1, "write", kIdle, 3, LS_STATE_IO_WAIT);
    pass(20 * kMs).wake_by_timer(1, bus);
    run(1, bus);
  });
  EXPECT_THAT(
      summary_of(only_finding()),
      HasSubstr("writing to /log was throttled, for too many dirty pages, most of them batch's"));
}

TEST_F(Disk, ReclaimOfOtherMemoryIsNotLaidToASmallWriter) {
  change(batch_, LS_CACHE_WRITTEN, "/log", 2 * kMb);
  cycle([&] {
    add(1, ev::Reclaim{3 * kMs, 500 * kMb, text("/app"), 0});
    pass(3 * kMs);
  });
  EXPECT_EQ(verdict_of(only_finding()), "reclaim");
}

TEST_F(Disk, AKernelThreadsRequestsMakeNoCulprit) {
  const uint32_t helper = task("dmcrypt_write", {.kernel = true});
  const auto encrypted = [&] { request(helper, LS_IO_OTHER_WRITE, "", 4 * kMb, 25 * kMs); };
  EXPECT_EQ(verdict_of(read_page(LS_CACHE_MISSED, encrypted)), "disk");
}

TEST_F(Disk, ReclaimHasItsLimitAndWhoWasFilling) {
  evict("/out");
  cycle([&] {
    add(1, ev::Reclaim{3 * kMs, kMb, text("/app"), 100'000'000});
    pass(3 * kMs);
  });
  const Finding finding = only_finding();
  EXPECT_EQ(verdict_of(finding), "reclaim by batch");
  EXPECT_THAT(summary_of(finding),
              HasSubstr("cgroup /app was at its limit of 100.0 MB, and batch was filling"));
}

}  // namespace
}  // namespace latescope::testing
