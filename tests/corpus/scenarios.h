// Small programs, each with one planted fault or none, and what `explain` should say of them.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "corpus/stage.h"

namespace latescope::corpus {

// What a scenario asks of the machine.
enum class Needs {
  kNothing,
  kRealTimes,  // Which the guest lacks.
  kCpuCgroup,
  kMemoryCgroup,  // And a disk.
  kDisk,
  kGuest,  // It changes the whole machine.
};

enum Marking { kMarked, kUnmarked };

struct Scenario {
  std::string name;
  std::string kind;     // Of the verdict on `victim`; empty for a healthy control.
  std::string culprit;  // Empty if no task is to blame.
  void (*play)(Stage&);
  Marking marking = kMarked;
  Needs needs = Needs::kRealTimes;
  std::string pattern = {};

  bool is_healthy() const { return kind.empty(); }
  // Why it cannot be played here; empty if it can.
  std::string obstacle() const;

  friend std::ostream& operator<<(std::ostream& out, const Scenario& scenario) {
    return out << scenario.name;
  }
};

std::vector<Scenario> cpu_faults();
std::vector<Scenario> interrupt_faults();
std::vector<Scenario> limit_faults();
std::vector<Scenario> lock_faults();
std::vector<Scenario> message_faults();
std::vector<Scenario> healthy_controls();
const std::vector<Scenario>& scenarios();

// The longest that a healthy control is idle, now and then.
constexpr Nanos kLull = 150 * kMillisecond;

}  // namespace latescope::corpus
