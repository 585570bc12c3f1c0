// Faults that make a thread wait.
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <mutex>

#include "corpus/scenarios.h"

namespace latescope::corpus {
namespace {

// The victim wants a mutex while `holder` does `inside`.
void contend(Stage& stage, const Action& inside) {
  std::mutex mutex;
  const Channel held = Channel::pipe();
  const Action cue = stage.helper({"holder", stage.far, 5}, [&] {
    const std::lock_guard lock(mutex);
    held.send();
    inside();
  });
  stage.cycles([&] { const std::lock_guard lock(mutex); },
               [&] {
                 cue();
                 held.receive();
               });
}

void busy_holder(Stage& stage) {
  contend(stage, [&] { work(stage.fault); });
}

void sleeping_holder(Stage& stage) {
  contend(stage, [&] { nap(stage.fault); });
}

void preempted_holder(Stage& stage) {
  contend(stage, stage.helper_process({"hog", stage.far, 7}, [&] { work(stage.fault); }));
}

void slow_peer(Stage& stage, const Channel& reply) {
  const Action ask = stage.helper_process({"peer", stage.far, 5}, [&] {
    work(stage.fault);
    reply.send();
  });
  stage.cycles([&] {
    ask();
    reply.receive();
  });
}

void slow_pipe(Stage& stage) { slow_peer(stage, Channel::pipe()); }
void slow_unix_socket(Stage& stage) { slow_peer(stage, Channel::unix_socket()); }
void slow_tcp(Stage& stage) { slow_peer(stage, Channel::tcp()); }

void slow_child(Stage& stage) {
  stage.cycles([&] {
    const pid_t child = fork();
    if (child == 0) {
      take_seat({"child", stage.far, 5});
      work(stage.fault);
      _exit(0);
    }
    waitpid(child, nullptr, 0);
  });
}

void own_sleep(Stage& stage) {
  stage.cycles([&] { nap(stage.fault); });
}

void poll_timeout(Stage& stage) {
  stage.cycles([&] { poll(nullptr, 0, static_cast<int>(stage.fault / kMillisecond)); });
}

}  // namespace

std::vector<Scenario> wait_faults() {
  return {{"busy_holder", "lock", "holder", busy_holder},
          {"sleeping_holder", "lock", "holder", sleeping_holder},
          {"preempted_holder", "lock", "hog", preempted_holder},
          {"slow_pipe", "ipc", "peer", slow_pipe},
          {"slow_unix_socket", "ipc", "peer", slow_unix_socket},
          {"slow_tcp", "network", "peer", slow_tcp},
          {"slow_child", "ipc", "child", slow_child},
          {"own_sleep", "sleep", "", own_sleep},
          {"poll_timeout", "sleep", "", poll_timeout}};
}

}  // namespace latescope::corpus
