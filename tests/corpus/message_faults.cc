// Faults that make a thread wait for a message, a child or a timer.
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "corpus/scenarios.h"

namespace latescope::corpus {
namespace {

void await_reply(Stage& stage, const Channel& reply, const Action& ask) {
  stage.cycles([&] {
    ask();
    reply.receive();
  });
}

void slow_peer(Stage& stage, const Channel& reply) {
  await_reply(stage, reply, stage.helper_process({"peer", stage.far, 5}, [&] {
    work(stage.fault);
    reply.send();
  }));
}

void slow_pipe(Stage& stage) { slow_peer(stage, Channel::pipe()); }
void slow_unix_socket(Stage& stage) { slow_peer(stage, Channel::unix_socket()); }
void slow_eventfd(Stage& stage) { slow_peer(stage, Channel::event()); }
void slow_tcp(Stage& stage) { slow_peer(stage, Channel::tcp()); }
void slow_udp(Stage& stage) { slow_peer(stage, Channel::udp()); }

// The request goes through a relay to a backend, which a hog keeps from its CPU.
void relayed(Stage& stage) {
  const Channel reply = Channel::pipe();
  const Channel inner = Channel::tcp();
  const Action hog = stage.helper_process({"hog", stage.far, 20}, [&] { work(stage.fault); });
  const Action backend = stage.helper_process({"backend", stage.far, 5}, [&] {
    hog();
    inner.send();
  });
  await_reply(stage, reply, stage.helper_process({"relay", stage.near, 5}, [&] {
    backend();
    inner.receive();
    reply.send();
  }));
}

void full_pipe(Stage& stage) {
  const Channel log = Channel::pipe();
  const auto room = static_cast<size_t>(fcntl(log.to.get(), F_GETPIPE_SZ));
  const Action cue = stage.helper_process({"reader", stage.far, 5}, [&] {
    nap(stage.fault);
    std::string lines(room + 1, '\0');
    for (size_t left = lines.size(); left != 0;) left -= read(log.from.get(), lines.data(), left);
  });
  const std::string lines(room + 1, 'x');
  stage.cycles([&] {
    cue();
    require(write_all(log.to.get(), lines).has_value(), "write");
  });
}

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

// Moving pages has each CPU's kernel worker put away those that it holds, and a hog starves one.
void starved_work_queue(Stage& stage) {
  const Channel begun = Channel::pipe();
  const Action hog = stage.helper_process({"hog", stage.far, 20}, [&] {
    const Pages held(3);
    held.touch();
    begun.send();
    work(3 * stage.fault);
  });
  const Pages page(1);
  stage.cycles(
      [&] {
        syscall(SYS_mbind, page.bytes().data(), page.bytes().size(), MPOL_LOCAL, nullptr, 0,
                MPOL_MF_MOVE);
      },
      [&] {
        hog();
        begun.receive();
      });
}

// `upstream` answers over TCP, now and then late. The proxy is an event loop that is never held
// up itself, and serves a chatty neighbour meanwhile.
void through_proxy(Stage& stage, const char* proxy, const char* client) {
  const auto priority_of = [](std::string_view name) { return name == "victim" ? 6 : 5; };
  const Channel front = Channel::unix_socket();
  const Channel back = Channel::tcp();
  const Channel chat = Channel::pipe();
  stage.helper_process({"upstream", stage.far, 5}, [&] {
    for (int cycle = 1;; ++cycle) {
      receive_on(back.from);
      if (Stage::is_planted(cycle)) nap(2 * stage.fault);
      send_on(back.from);
    }
  })();
  stage.helper_process({"neighbour", stage.far, 5}, [&] {
    for (;; chat.send()) nap(kMillisecond);
  })();
  stage.helper_process({proxy, stage.near, priority_of(proxy)}, [&] {
    const std::array<const Fd*, 3> ends{&front.from, &back.to, &chat.from};
    event_loop({ends[0]->get(), ends[1]->get(), ends[2]->get()}, [&](size_t ready) {
      receive_on(*ends.at(ready));
      if (ready < 2) send_on(*ends.at(1 - ready));
      return true;
    });
  })();
  stage.bystander_process(stage.far);
  take_seat({client, stage.near, priority_of(client)});
  for (int cycle = 1; cycle <= Stage::kCycles; ++cycle) {
    nap(kMillisecond);
    stage.span([&] {
      send_on(front.to);
      receive_on(front.to);
    });
  }
}

void slow_upstream(Stage& stage) { through_proxy(stage, "victim", "client"); }
void behind_proxy(Stage& stage) { through_proxy(stage, "proxy", "victim"); }

void own_sleep(Stage& stage) {
  stage.cycles([&] { nap(stage.fault); });
}

void poll_timeout(Stage& stage) {
  stage.cycles([&] { poll(nullptr, 0, static_cast<int>(stage.fault / kMillisecond)); });
}

}  // namespace

std::vector<Scenario> message_faults() {
  constexpr Needs kAny = Needs::kNothing;
  return {{"slow_pipe", "ipc", "peer", slow_pipe, kMarked, kAny},
          {"slow_pipe_unmarked", "ipc", "peer", slow_pipe, kUnmarked},
          {"slow_unix_socket", "ipc", "peer", slow_unix_socket},
          {"slow_eventfd", "ipc", "peer", slow_eventfd},
          {"relayed", "ipc", "hog", relayed},
          {"full_pipe", "ipc", "reader", full_pipe, kUnmarked},
          {"slow_child", "ipc", "child", slow_child, kMarked, kAny},
          {"slow_child_unmarked", "ipc", "child", slow_child, kUnmarked},
          {"starved_work_queue", "ipc", "hog", starved_work_queue},
          {"behind_proxy", "ipc", "upstream", behind_proxy},
          {"slow_tcp", "network", "peer", slow_tcp, kMarked, kAny},
          {"slow_udp", "network", "peer", slow_udp, kUnmarked},
          {"slow_upstream", "network", "upstream", slow_upstream, kUnmarked, kAny},
          {"own_sleep", "sleep", "", own_sleep, kMarked, kAny},
          {"poll_timeout", "sleep", "", poll_timeout}};
}

}  // namespace latescope::corpus
