// Small programs, each with one planted fault, and what `explain` should say of them.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "corpus/stage.h"

namespace latescope::corpus {

struct Scenario {
  std::string name;
  std::string kind;
  std::string culprit;  // Empty if no task is to blame.
  void (*play)(Stage&);
  bool marked = true;

  friend std::ostream& operator<<(std::ostream& out, const Scenario& scenario) {
    return out << scenario.name;
  }
};

std::vector<Scenario> cpu_faults();
std::vector<Scenario> wait_faults();
const std::vector<Scenario>& scenarios();

}  // namespace latescope::corpus
