// What the planted programs share: a victim's loop, helpers that act on cue, and a bystander.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <semaphore>
#include <span>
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

// Throws, with errno, unless it worked.
void require(bool worked, const char* what);
void take_seat(const Seat& seat);
// Uses this much of the calling thread's CPU time.
void work(Nanos duration);
void nap(Nanos duration);

void send_on(const Fd& end);
void receive_on(const Fd& end);

// Both ends of a pipe or a connection, which carry small messages.
struct Channel {
  static Channel pipe();
  static Channel unix_socket();
  static Channel tcp();
  static Channel udp();
  static Channel event();

  void send() const { send_on(to); }
  void receive() const { receive_on(from); }

  Fd from;
  Fd to;
};

// Calls `serve` with the index of each descriptor that is ready, until that returns false.
void event_loop(const std::vector<int>& descriptors, const std::function<bool(size_t)>& serve);

// Anonymous memory, in small pages.
class Pages {
 public:
  explicit Pages(size_t count);

  void touch() const;
  std::span<char> bytes() const { return {mapping_.get(), size_}; }

 private:
  size_t size_;
  std::unique_ptr<char, std::function<void(char*)>> mapping_;
};

class Stage {
 public:
  static constexpr int kVictimPriority = 10;
  static constexpr int kCycles = 120;
  static bool is_planted(int cycle) { return cycle % 30 == 15; }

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

  // A busy task on this CPU until the end, in a process of its own.
  void bystander_process(int cpu);
  // Marks it, if the victim has spans.
  void span(const Action& action) const;

  // The victim's loop, on `near`, beside a bystander that takes the CPU whenever it is free. A few
  // cycles are preceded by `before` and include `during`.
  void cycles(const Action& during, const Action& before = {}, int priority = kVictimPriority);
  // The same loop, for a fault that takes long to set up. A few times over, a helper does `set_up`
  // while the victim goes on, and then one cycle includes `during`.
  void cycles_after(const Seat& seat, const Action& set_up, const Action& during);

 private:
  // `cycle` returns whether to go on.
  void as_victim(int priority, const std::function<bool(int)>& cycle) const;
  void one_cycle(const Action& during) const;

  bool marked_;
  bool has_bystander_ = false;
  std::atomic<bool> over_ = false;
  std::list<std::counting_semaphore<>> cues_;
  std::list<std::jthread> threads_;
  std::list<Channel> process_cues_;
};

}  // namespace latescope::corpus
