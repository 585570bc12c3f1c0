// Latescope and its peers, each taking the same events for as long as the object lives.
#pragma once

#include <memory>

#include "support/recorder.h"

namespace latescope::bench {

using namespace testing;

// kEmpty is BPF programs that return at once: the least that any BPF tracer can cost.
// kSamples is Latescope taking only CPU samples, at 99 Hz.
enum class Tool { kNone, kLatescope, kFtrace, kPerf, kEmpty, kSamples };

class Tracer {
 public:
  // `full` adds system calls. Latescope's subject is `subject`.
  Tracer(Tool tool, bool full, pid_t subject, const Words& extra = {});
  ~Tracer();

  Nanos cpu_time() const { return process_ ? process_->cpu_time() : 0; }
  // What the tool printed as it ended.
  std::string stop();
  std::string file() const { return scratch_ / "trace"; }

 private:
  void start_ftrace(bool full);
  void start_empty(bool full);
  void start_perf(bool full, const Words& extra);

  Scratch scratch_;
  std::shared_ptr<Process> process_;
  std::string instance_;
  std::vector<Fd> links_;
};

// Mounts tracefs where only this process and its children see it.
void enter_private_mounts();

struct Totals {
  uint64_t events;
  uint64_t lost;
};
// From the last line that `latescope record` prints.
Totals totals_in(const std::string& messages);

}  // namespace latescope::bench
