// Faults that take a thread's CPU, or are its own work.
#include <latescope.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "corpus/scenarios.h"

namespace latescope::corpus {
namespace {

void hog_thread(Stage& stage) {
  stage.cycles(stage.helper({"hog", stage.near, 20}, [&] { work(stage.fault); }));
}

void hog_process(Stage& stage) {
  stage.cycles(stage.helper_process({"hog", stage.near, 20}, [&] { work(stage.fault); }));
}

// At the same priority, it takes the CPU when the victim sleeps and keeps it past the timer.
void hog_at_wakeup(Stage& stage) {
  stage.cycles(
      {}, stage.helper({"hog", stage.near, Stage::kVictimPriority}, [&] { work(stage.fault); }));
}

void hog_of_ordinary_thread(Stage& stage) {
  stage.cycles(stage.helper_process({"hog", stage.near, 1}, [&] { work(stage.fault); }), {}, 0);
}

// Neither is real time, and they share the CPU fairly throughout.
void constant_rival(Stage& stage) {
  stage.helper_process({"hog", stage.near}, [] { work(kSecond); })();
  stage.bystander_process(stage.far);
  take_seat({"victim", stage.near});
  work(10 * stage.fault);
}

void fresh_memory(Stage& stage) {
  stage.cycles([&] {
    for (const Nanos end = now() + stage.fault; now() < end;) Pages(256).touch();
  });
}

// A fork leaves every page shared, and the first write to each is a fault.
void copy_on_write(Stage& stage) {
  const Pages pages(20000);
  pages.touch();
  const Channel forked = Channel::pipe();
  const Action cue = stage.helper({"forker", stage.far, 5}, [&] {
    const pid_t child = fork();
    if (child == 0) _exit(0);
    waitpid(child, nullptr, 0);
    forked.send();
  });
  stage.cycles([&] { pages.touch(); },
               [&] {
                 cue();
                 forked.receive();
               });
}

void slow_code(Stage& stage) {
  stage.cycles([&] { work(stage.fault); });
}

void slow_call(Stage& stage) {
  const Pages pages(256);
  pages.touch();
  stage.cycles([&] {
    for (const Nanos end = now() + stage.fault; now() < end;)
      require(getrandom(pages.bytes().data(), pages.bytes().size(), 0) > 0, "getrandom");
  });
}

// A server with no markers, some of whose requests include `slow`.
void serve(Stage& stage, const Action& slow) {
  const Channel link = Channel::unix_socket();
  stage.bystander_process(stage.far);
  stage.helper_process({"client", stage.far, 5}, [&] {
    for (int cycle = 1; cycle <= Stage::kCycles; ++cycle) {
      nap(kMillisecond);
      send_on(link.to);
      receive_on(link.to);
    }
  })();
  take_seat({"victim", stage.near});
  int cycle = 0;
  event_loop({link.from.get()}, [&](size_t) {
    receive_on(link.from);
    work(50 * kMicrosecond);
    if (Stage::is_planted(++cycle)) slow();
    send_on(link.from);
    return cycle < Stage::kCycles;
  });
}

void slow_handler(Stage& stage) {
  serve(stage, [&] { work(stage.fault); });
}

void sleeping_handler(Stage& stage) {
  serve(stage, [&] { nap(stage.fault); });
}

// A request passes through two threads and ends in a third. The first of them does `slow`.
void hand_on(Stage& stage, const Action& slow) {
  std::atomic<int> cycle = 0;
  const Channel done = Channel::pipe();
  const Action finish = stage.helper({"victim", stage.near, 12}, [&] {
    LATESCOPE_ASYNC_END("request", cycle);
    done.send();
  });
  const Action store = stage.helper({"store", stage.near, 11}, [&] {
    work(50 * kMicrosecond);
    finish();
  });
  const Action parse = stage.helper({"parser", stage.far, 5}, [&] {
    work(50 * kMicrosecond);
    if (Stage::is_planted(cycle)) slow();
    store();
  });
  take_seat({"listener", stage.near, 10});
  while (++cycle <= Stage::kCycles) {
    nap(kMillisecond);
    LATESCOPE_ASYNC_BEGIN("request", cycle);
    parse();
    done.receive();
  }
}

void async_hog(Stage& stage) {
  stage.bystander_process(stage.near);
  hand_on(stage, stage.helper_process({"hog", stage.far, 20}, [&] { work(stage.fault); }));
}

void async_sleep(Stage& stage) {
  stage.bystander_process(stage.far);
  hand_on(stage, [&] { nap(stage.fault); });
}

}  // namespace

std::vector<Scenario> cpu_faults() {
  constexpr Needs kAny = Needs::kNothing;
  return {{"hog_thread", "preempted", "hog", hog_thread, kMarked, kAny},
          {"hog_process", "preempted", "hog", hog_process},
          {"hog_unmarked", "preempted", "hog", hog_process, kUnmarked, kAny},
          {"hog_at_wakeup", "preempted", "hog", hog_at_wakeup, kUnmarked, kAny},
          {"hog_of_ordinary_thread", "preempted", "hog", hog_of_ordinary_thread, kUnmarked},
          {"constant_rival", "preempted", "hog", constant_rival, kUnmarked},
          {"async_hog", "preempted", "hog", async_hog},
          {"fresh_memory", "page_fault", "", fresh_memory, kMarked, kAny},
          {"copy_on_write", "page_fault", "", copy_on_write},
          {"slow_code", "running", "", slow_code, kMarked, kAny},
          {"slow_call", "running", "", slow_call},
          {"slow_handler", "running", "", slow_handler, kUnmarked},
          {"sleeping_handler", "sleep", "", sleeping_handler, kUnmarked},
          {"async_sleep", "sleep", "", async_sleep}};
}

}  // namespace latescope::corpus
