#include "corpus/scenarios.h"

namespace latescope::corpus {

const std::vector<Scenario>& scenarios() {
  static const std::vector<Scenario> all = [] {
    std::vector<Scenario> list;
    for (const auto& family : {cpu_faults(), wait_faults()}) {
      list.insert(list.end(), family.begin(), family.end());
    }
    return list;
  }();
  return all;
}

}  // namespace latescope::corpus
