// Faults that interrupt a thread while it has its CPU.
#include <linux/membarrier.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "corpus/scenarios.h"
#include "support/process.h"

namespace latescope::corpus {
namespace {

// The victim spins until a sibling has done `interrupt` many times.
void interrupted_by(Stage& stage, const Action& interrupt) {
  std::atomic<bool> busy = false;
  const Action cue = stage.helper({"sender", stage.far, 20}, [&] {
    for (const Nanos end = now() + stage.fault; now() < end;) interrupt();
    busy = false;
  });
  stage.cycles([&] {
    busy = true;
    for (cue(); busy;) __builtin_ia32_pause();
  });
}

void unmapping_sibling(Stage& stage) {
  interrupted_by(stage, [] { Pages(1).touch(); });
}

void protecting_sibling(Stage& stage) {
  const Pages page(1);
  interrupted_by(stage, [&] {
    page.touch();
    for (const int rights : {PROT_READ, PROT_READ | PROT_WRITE})
      mprotect(page.bytes().data(), page.bytes().size(), rights);
  });
}

void barriers(Stage& stage, int registration, int command) {
  require(syscall(SYS_membarrier, registration, 0, 0) == 0, "membarrier");
  interrupted_by(stage, [=] { syscall(SYS_membarrier, command, 0, 0); });
}

void membarrier_sibling(Stage& stage) {
  barriers(stage, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

void core_syncing_sibling(Stage& stage) {
  barriers(stage, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE,
           MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
}

// Thousands of timers fall due on the victim's CPU, each just as the last has been handled.
void timer_storm(Stage& stage) {
  constexpr size_t kTimers = 10000;
  constexpr Nanos kApart = 3 * kMicrosecond;
  std::vector<timer_t> timers(kTimers);
  sigset_t unheard;
  sigemptyset(&unheard);
  sigaddset(&unheard, SIGRTMIN);
  pthread_sigmask(SIG_BLOCK, &unheard, nullptr);
  sigevent expiry{.sigev_signo = SIGRTMIN, .sigev_notify = SIGEV_SIGNAL};
  for (timer_t& timer : timers)
    require(timer_create(CLOCK_MONOTONIC, &expiry, &timer) == 0, "timer_create");
  std::atomic<Nanos> due = 0;
  const Action arm = [&] {
    due = now() + 5 * stage.fault;
    for (size_t i = 0; i < kTimers; ++i) {
      const Nanos at = due + static_cast<Nanos>(i) * kApart;
      const itimerspec when{{}, {at / kSecond, at % kSecond}};
      timer_settime(timers[i], TIMER_ABSTIME, &when, nullptr);
    }
    nap(due - now() - 3 * kMillisecond);
  };
  stage.cycles_after({"armer", stage.near, 5}, arm, [&] {
    while (now() < due + static_cast<Nanos>(kTimers) * kApart) __builtin_ia32_pause();
  });
}

// In a network of its own, loopback traffic is steered to the victim's CPU, where each packet is
// compared with a long list of sockets.
void packet_storm(Stage& stage) {
  constexpr int kSockets = 900;
  require(unshare(CLONE_NEWNET | CLONE_NEWNS) == 0 &&
              mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
              mount("sysfs", "/sys", "sysfs", 0, nullptr) == 0,
          "unshare");
  ifreq loopback{{"lo"}, {.ifru_flags = IFF_UP}};
  require(ioctl(Fd(socket(AF_INET, SOCK_DGRAM, 0)).get(), SIOCSIFFLAGS, &loopback) == 0, "lo");
  std::string mask = fmt::format("{:x}", 1U << stage.near % 32);
  for (int word = 0; word < stage.near / 32; ++word) mask += ",00000000";
  testing::write_file("/sys/class/net/lo/queues/rx-0/rps_cpus", mask);

  const sockaddr_in address{AF_INET, htons(9), {htonl(INADDR_LOOPBACK)}};
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  std::vector<Fd> sockets;
  for (const int on = 1; sockets.size() < kSockets;) {
    const int bound = sockets.emplace_back(socket(AF_INET, SOCK_DGRAM, 0)).get();
    require(setsockopt(bound, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                bind(bound, generic, sizeof address) == 0,
            "bind");
  }
  const Fd out(socket(AF_INET, SOCK_DGRAM, 0));
  interrupted_by(stage, [&] {
    for (int i = 0; i < 16; ++i) sendto(out.get(), "", 1, 0, generic, sizeof address);
    work(100 * kMicrosecond);
  });
}

}  // namespace

std::vector<Scenario> interrupt_faults() {
  constexpr Needs kAny = Needs::kNothing;
  return {{"unmapping_sibling", "tlb_shootdown", "sender", unmapping_sibling, kMarked, kAny},
          {"protecting_sibling", "tlb_shootdown", "sender", protecting_sibling, kUnmarked},
          {"membarrier_sibling", "ipi", "sender", membarrier_sibling, kMarked, kAny},
          {"core_syncing_sibling", "ipi", "sender", core_syncing_sibling, kUnmarked},
          {"timer_storm", "irq", "", timer_storm},
          {"timer_storm_unmarked", "irq", "", timer_storm, kUnmarked},
          {"packet_storm", "softirq", "", packet_storm},
          {"packet_storm_unmarked", "softirq", "", packet_storm, kUnmarked}};
}

}  // namespace latescope::corpus
