// Synthetic traces for the causes that no program can plant.
#pragma once

#include "support/periodic.h"

namespace latescope::corpus {

struct Tale {
  std::string name;
  std::string kind;  // None has a culprit.
  bool marked;
  void (*tell)(testing::Periodic&);
};

const std::vector<Tale>& tales();

}  // namespace latescope::corpus
