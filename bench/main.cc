// Runs the benchmarks named, or all of them.
#include <algorithm>
#include <array>

#include "benchmarks.h"
#include "tracers.h"

int main(int argc, char** argv) try {
  using namespace latescope::bench;
  const auto benchmarks =
      std::to_array<std::pair<std::string, void (*)()>>({{"kernel", kernel_paths},
                                                         {"redis", redis},
                                                         {"nginx", nginx},
                                                         {"cyclictest", cyclictest},
                                                         {"markers", markers},
                                                         {"size", file_size},
                                                         {"loss", loss},
                                                         {"explain", explain_speed},
                                                         {"start", start_time},
                                                         {"stacks", stacks},
                                                         {"memory", stack_memory},
                                                         {"formats", formats},
                                                         {"chains", chains},
                                                         {"scorecard", scorecard},
                                                         {"syscalls", syscalls},
                                                         {"io", io_paths},
                                                         {"cache", cache},
                                                         {"tasks", tasks},
                                                         {"agreement", agreement}});
  const Words wanted(argv + 1, argv + argc);
  for (const std::string& name : wanted) {
    if (std::ranges::count(benchmarks, name, [](const auto& entry) { return entry.first; }) != 0)
      continue;
    fmt::print(stderr, "no benchmark '{}'; there are:", name);
    for (const auto& entry : benchmarks) fmt::print(stderr, " {}", entry.first);
    fmt::print(stderr, "\n");
    return 2;
  }
  if (usable_cpus().size() < 2) throw std::runtime_error("the benchmarks need two CPUs");
  enter_private_mounts();
  for (const auto& [name, run] : benchmarks) {
    if (wanted.empty() || std::ranges::count(wanted, name) != 0) run();
  }
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "bench: %s\n", error.what());
  return 1;
}
