#include "corpus/stories.h"

namespace latescope::corpus {
namespace {

using testing::Periodic;

constexpr Nanos kPause = 8 * kMillisecond;

// The kernel tells of steal time only at a later tick.
void tell_of_steal(Periodic& story, Nanos since) {
  story.pass(kMillisecond).irq(1, kMicrosecond, LS_IRQ_TIMER);
  story.add(1, ev::Steal{kPause, static_cast<uint64_t>(story.time() - since)});
}

void stolen_while_running(Periodic& story) {
  const Nanos since = story.time();
  story.cycle([&] { story.pass(kPause); });
  tell_of_steal(story, since);
}

// The bystander has the CPU when the timer is due, in a system call or not.
void late_timer(Periodic& story, std::string_view call) {
  story.start(1, "bystander");
  story.pass(kMillisecond + kPause).wake_by_timer(1, story.bus, kPause, call);
  story.run(1, story.bus);
}

void stolen_under_bystander(Periodic& story) {
  const Nanos since = story.time();
  late_timer(story, "write");
  story.pass(kMicrosecond).block(1, "clock_nanosleep");
  tell_of_steal(story, since);
}

void long_nmi(Periodic& story) {
  story.cycle([&] { story.irq(1, 300 * kMicrosecond, LS_IRQ_NMI, "ghes_notify_nmi"); });
}

void slow_idle_exit(Periodic& story) {
  story.start(0, "bystander");
  story.pass(kMillisecond).wake(0, story.bus);
  story.pass(kPause).run(1, story.bus);
}

void late_timer_in_idle(Periodic& story) {
  story.pass(kMillisecond + kPause).wake_by_timer(1, story.bus, kPause);
  story.run(1, story.bus);
}

void late_timer_in_call(Periodic& story) { late_timer(story, "ioctl"); }
void late_timer_in_user_code(Periodic& story) { late_timer(story, ""); }

void late_timer_in_kernel_thread(Periodic& story) {
  story.start(1, "kworker/1:0", {.kernel = true});
  story.pass(kMillisecond + kPause).wake_by_timer(1, story.bus, kPause);
  story.run(1, story.bus);
}

void lost_events(Periodic& story) {
  story.cycle([&] {
    story.lose(LossKind::kScheduler, 7, kPause / 2);
    story.start(1, "bystander");
    story.pass(kPause).block(1, "read", story.bus);
  });
}

}  // namespace

const std::vector<Tale>& tales() {
  static const std::vector<Tale> all{
      {"stolen_while_running", "steal", true, stolen_while_running},
      {"stolen_under_bystander", "steal", false, stolen_under_bystander},
      {"long_nmi", "nmi", true, long_nmi},
      {"long_nmi_unmarked", "nmi", false, long_nmi},
      {"slow_idle_exit", "idle_exit", false, slow_idle_exit},
      {"late_timer_in_idle", "idle_exit", false, late_timer_in_idle},
      {"late_timer_in_call", "irqs_off", false, late_timer_in_call},
      {"late_timer_in_kernel_thread", "irqs_off", false, late_timer_in_kernel_thread},
      {"late_timer_in_user_code", "unexplained", false, late_timer_in_user_code},
      {"lost_events", "unexplained", true, lost_events}};
  return all;
}

}  // namespace latescope::corpus
