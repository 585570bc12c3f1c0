// What the planted programs share: a victim's loop, helpers that act on cue, and a bystander.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <semaphore>
#include <thread>

#include "base/duration.h"
#include "base/fd.h"

namespace latescope::corpus {

using Action = std::function<void()>;

struct Seat {
  const char* name;
  int cpu;
  int priority = 0;  // Above 0 is real time.
};

void take_seat(const Seat& seat);
// Uses this much of the calling thread's CPU time.
void work(Nanos duration);
void nap(Nanos duration);

// Both ends of a pipe or a connection, which carry single bytes.
struct Channel {
  static Channel pipe();
  static Channel unix_socket();
  static Channel tcp();

  void send() const;
  void receive() const;

  Fd from;
  Fd to;
};

class Stage {
 public:
  static constexpr int kVictimPriority = 10;

  // Without `marked`, the victim has no spans.
  explicit Stage(bool marked);
  ~Stage();

  // The victim's CPU, and another.
  const int near;
  const int far;
  // How long a planted fault lasts: well above the machine's own hiccups.
  const Nanos fault;

  // A thread that does `action` once for each call of the function returned.
  Action helper(const Seat& seat, Action action);
  // The same in a process of its own. Make these before any thread.
  Action helper_process(const Seat& seat, const Action& action);

  // The victim's loop, on `near`, beside a bystander that takes the CPU whenever it is free. A few
  // cycles are preceded by `before` and include `during`.
  void cycles(const Action& during, const Action& before = {}, int priority = kVictimPriority);

 private:
  bool marked_;
  std::atomic<bool> over_ = false;
  std::list<std::counting_semaphore<>> cues_;
  std::list<std::jthread> threads_;
  std::list<Channel> process_cues_;
};

}  // namespace latescope::corpus
