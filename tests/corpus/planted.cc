// Plays the scenario named, or lists them.
#include "corpus/scenarios.h"

int main(int argc, char** argv) {
  for (const auto& scenario : latescope::corpus::scenarios()) {
    if (argc == 1) fmt::print("{}\n", scenario.name);
    if (argc == 1 || scenario.name != argv[1]) continue;
    latescope::corpus::Stage stage(scenario.marking == latescope::corpus::kMarked);
    scenario.play(stage);
    return 0;
  }
  return argc == 1 ? 0 : 2;
}
