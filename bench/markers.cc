// What a marker costs the program that holds it.
#include <sys/mount.h>

#include <sstream>

#include "benchmarks.h"
#include "figures.h"
#include "tracers.h"

namespace latescope::bench {

void markers() {
  // The session daemon keeps its sockets in these; ours must not meet one that is already running.
  for (const char* folder : {"/var/run", "/dev/shm"}) mount("tmpfs", folder, "tmpfs", 0, nullptr);
  const Scratch scratch;
  const Words lttng{"env", "LTTNG_HOME=" + scratch.path(), "lttng", "--no-sessiond"};
  Process daemon({"env", "LTTNG_HOME=" + scratch.path(), "lttng-sessiond", "--no-kernel"});
  await("lttng-sessiond", [&] { return run(lttng + Words{"list"}).status == 0; });
  // A snapshot session writes nothing out, which is LTTng at its cheapest.
  output_of(lttng + Words{"create", "bench", "--snapshot", "--no-output"});
  output_of(lttng + Words{"enable-event", "--userspace", "bench:mark"});

  const Words loop{"taskset", "-c", std::to_string(usable_cpus().back()),
                   built("bench/marker_loop")};
  const auto add = [](const std::string& output, Series& ours, Series& theirs) {
    std::istringstream words(output);
    for (Series* series : {&ours, &theirs}) {
      double value = 0;
      if (!(words >> value)) throw std::runtime_error("marker_loop failed");
      series->add(value);
    }
  };
  Series idle;
  Series lttng_idle;
  Series recorded;
  Series lttng_recorded;
  uint64_t lost = 0;
  for (int round = 0; round < rounds(15); ++round) {
    add(output_of(loop), idle, lttng_idle);
    output_of(lttng + Words{"start"});
    const Outcome outcome = Recorder(scratch / "trace", Words{"--"} + loop).wait();
    add(outcome.out, recorded, lttng_recorded);
    lost += totals_in(outcome.err).lost;
    output_of(lttng + Words{"stop"});
  }
  daemon.signal(SIGTERM);
  daemon.wait();

  heading("A marker");
  row("recorded: latescope", recorded.describe(1, " ns") + fmt::format(", {} lost", lost));
  row("recorded: LTTng-UST", lttng_recorded.describe(1, " ns"));
  row("recorded: latescope / LTTng-UST", (recorded / lttng_recorded).describe(2), "at most 0.2");
  row("idle: latescope", idle.describe(2, " ns"), "under 1 ns");
  row("idle: LTTng-UST", lttng_idle.describe(2, " ns"));
}

}  // namespace latescope::bench
