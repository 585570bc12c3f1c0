// Prints the nanoseconds that a Latescope mark and an LTTng-UST tracepoint each take, loop
// included.
#include <latescope.h>

#include <chrono>
#include <iostream>
#include <thread>

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_provider.h"

namespace {

// The mean over bursts that a recorder can keep up with, first touches of memory included.
template <class Emit>
double nanoseconds_each(Emit emit) {
  constexpr int64_t kBursts = 40;
  constexpr int64_t kBurst = 100000;
  std::chrono::duration<double, std::nano> total{};
  for (int64_t burst = 0; burst < kBursts; ++burst) {
    const auto start = std::chrono::steady_clock::now();
    for (int64_t i = 0; i < kBurst; ++i) emit(i);
    total += std::chrono::steady_clock::now() - start;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return total.count() / (kBursts * kBurst);
}

}  // namespace

int main() {
  std::cout << nanoseconds_each([](int64_t i) { LATESCOPE_MARK("mark", i); }) << ' '
            << nanoseconds_each([](int64_t i) { lttng_ust_tracepoint(bench, mark, i); })
            << '\n';  // NOLINT
}
