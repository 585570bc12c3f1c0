// Faults that are a limit on the thread's CPU time or memory, a stop, or a disk.
#include <fcntl.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "corpus/scenarios.h"
#include "support/cgroup.h"
#include "support/process.h"

namespace latescope::corpus {
namespace {

using testing::Cgroup;

// Its ordinary cycles fit the quota, and the planted ones do not.
void overspend(Stage& stage, const Cgroup& limited, const Cgroup& own) {
  stage.bystander_process(stage.far);
  limited.limit_cpu(stage.fault / 2, 5 * stage.fault);
  own.add(getpid());
  stage.cycles([&] { work(stage.fault); }, {}, 0);
}

void over_quota(Stage& stage) {
  const Cgroup group("cpu");
  overspend(stage, group, group);
}

void over_parents_quota(Stage& stage) {
  const Cgroup parent("cpu");
  overspend(stage, parent, Cgroup("cpu", &parent));
}

// A sibling uses up the quota, in every period.
void quota_spent_by_sibling(Stage& stage) {
  const Cgroup group("cpu");
  stage.bystander_process(stage.near);
  group.limit_cpu(stage.fault / 4, stage.fault * 2);
  group.add(getpid());
  std::atomic<bool> done = false;
  const std::jthread spender([&] {
    take_seat({"spender", stage.far});
    while (!done) work(100 * kMicrosecond);
  });
  stage.cycles({}, {}, 0);
  done = true;
}

void over_deadline_budget(Stage& stage) {
  struct {
    uint32_t size = 48, policy = SCHED_DEADLINE;
    uint64_t flags = 0, nice_and_priority = 0, runtime, deadline, period;
  } attributes{
      .runtime = 2 * kMillisecond, .deadline = 20 * kMillisecond, .period = 20 * kMillisecond};
  stage.bystander_process(stage.near);
  // A deadline thread may not be pinned.
  pthread_setname_np(pthread_self(), "victim");
  require(syscall(SYS_sched_setattr, 0, &attributes, 0) == 0, "sched_setattr");
  for (int cycle = 1; cycle <= Stage::kCycles / 3; ++cycle) {
    stage.span([&] { work(Stage::is_planted(cycle) ? 10 * kMillisecond : 50 * kMicrosecond); });
    sched_yield();
  }
}

void over_real_time_limit(Stage& stage) {
  const char* setting = "/proc/sys/kernel/sched_rt_runtime_us";
  const std::string before = read_setting(setting);
  testing::write_file(setting, "300000");
  stage.bystander_process(stage.near);
  std::jthread([&] {
    take_seat({"victim", stage.near, Stage::kVictimPriority});
    for (const Nanos end = now() + 3 * kSecond; now() < end;) work(kMillisecond);
  }).join();
  testing::write_file(setting, before);
}

// Waits until the stopper has begun, so that the stop falls within the cycle.
void stopped_by(Stage& stage, const Action& stop) {
  const Channel over = Channel::pipe();
  const Action cue = stage.helper_process({"stopper", stage.far, 5}, [&] {
    stop();
    over.send();
  });
  stage.cycles([&] {
    cue();
    over.receive();
  });
}

void stop_signal(Stage& stage) {
  stopped_by(stage, [&, victim = getpid()] {
    kill(victim, SIGSTOP);
    nap(stage.fault);
    kill(victim, SIGCONT);
  });
}

void debugger(Stage& stage) {
  stopped_by(stage, [&, process = getpid()] {
    for (const auto& thread :
         std::filesystem::directory_iterator(fmt::format("/proc/{}/task", process))) {
      if (read_setting(thread.path() / "comm") != "victim") continue;
      const pid_t tid = std::stoi(thread.path().filename());
      require(ptrace(PTRACE_SEIZE, tid, 0, 0) == 0 && ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0 &&
                  waitpid(tid, nullptr, __WALL) == tid,
              "ptrace");
      nap(stage.fault);
      ptrace(PTRACE_DETACH, tid, 0, 0);
    }
  });
}

Fd nameless_file(int flags) {
  return testing::must(
      Fd::open(std::filesystem::temp_directory_path(), O_TMPFILE | O_RDWR | flags));
}

// Does `operation` on a page of a file until the fault is long enough.
void use_disk(Stage& stage, int flags, void (*operation)(int, std::span<char>)) {
  const Fd file = nameless_file(flags);
  const Pages pages(256);
  pages.touch();
  testing::must(write_all(file.get(), {pages.bytes().data(), pages.bytes().size()}));
  stage.cycles([&] {
    for (const Nanos end = now() + stage.fault; now() < end;) operation(file.get(), pages.bytes());
  });
}

void synced_writes(Stage& stage) {
  use_disk(stage, 0, [](int file, std::span<char> bytes) {
    require(pwrite(file, bytes.data(), 4096, 0) > 0 && fdatasync(file) == 0, "fdatasync");
  });
}

void direct_reads(Stage& stage) {
  use_disk(stage, O_DIRECT, [](int file, std::span<char> bytes) {
    require(pread(file, bytes.data(), bytes.size(), 0) > 0, "pread");
  });
}

// Its cgroup's memory is full of cached holes of a file, and then it lowers the limit.
void short_of_memory(Stage& stage) {
  constexpr size_t kCache = 192 << 20;
  const Cgroup group("memory");
  group.add(getpid());
  const Fd file = nameless_file(0);
  require(
      ftruncate(file.get(), kCache) == 0 && posix_fadvise(file.get(), 0, 0, POSIX_FADV_RANDOM) == 0,
      "ftruncate");
  const Action fill = [&] {
    group.limit_memory(2 * kCache);
    std::vector<char> buffer(1 << 16);
    for (size_t at = 0; at < kCache; at += buffer.size())
      require(pread(file.get(), buffer.data(), buffer.size(), static_cast<off_t>(at)) > 0, "pread");
  };
  stage.cycles_after({"filler", stage.far, 5}, fill, [&] { group.limit_memory(kCache / 8); });
}

}  // namespace

std::vector<Scenario> limit_faults() {
  using enum Needs;
  return {
      {"over_quota", "throttled", "", over_quota, kMarked, kCpuCgroup},
      {"over_parents_quota", "throttled", "", over_parents_quota, kUnmarked, kCpuCgroup},
      {"quota_spent_by_sibling", "throttled", "", quota_spent_by_sibling, kUnmarked, kCpuCgroup},
      {"over_deadline_budget", "throttled", "", over_deadline_budget},
      {"over_real_time_limit", "throttled", "", over_real_time_limit, kUnmarked, kGuest},
      {"stop_signal", "stopped", "stopper", stop_signal, kMarked, kNothing},
      {"stop_signal_unmarked", "stopped", "stopper", stop_signal, kUnmarked},
      {"debugger", "stopped", "stopper", debugger},
      {"synced_writes", "disk", "", synced_writes, kMarked, kDisk},
      {"direct_reads", "disk", "", direct_reads, kUnmarked, kDisk},
      {"short_of_memory", "reclaim", "filler", short_of_memory, kMarked, kMemoryCgroup},
      {"short_of_memory_unmarked", "reclaim", "filler", short_of_memory, kUnmarked, kMemoryCgroup}};
}

}  // namespace latescope::corpus
