// One kind of data on its way into a trace, and the place that all kinds write to.
#pragma once

#include <algorithm>
#include <set>
#include <string>

#include "trace/writer.h"

namespace latescope {

class Sink {
 public:
  explicit Sink(TraceWriter& writer) : writer_(writer) {}

  TraceWriter& writer() { return writer_; }
  // Events outside these come from while only some probes were attached, and are left out.
  Nanos start() const { return start_; }
  Nanos end() const { return end_; }
  void start_at(Nanos start) { start_ = start; }
  void end_at(Nanos end) { end_ = end; }

  // A `count` of 0 says that how many is unknown. A `tid` limits the loss to one thread.
  void lose(LossKind kind, uint64_t count, Nanos from, Nanos to, uint16_t cpu = kNoCpu,
            uint32_t tid = 0) {
    from = std::max(from, start_);
    writer_.add(from, cpu, tid,
                ev::Loss{count, static_cast<uint64_t>(std::max<Nanos>(to - from, 0)),
                         static_cast<uint64_t>(kind)});
    if (kind != LossKind::kStacks) lost_ += count;
  }
  uint64_t lost() const { return lost_; }

  // Told to the user once, when the recording ends.
  void warn(std::string message) {
    if (warnings_.size() < 20) warnings_.insert(std::move(message));
  }
  const std::set<std::string>& warnings() const { return warnings_; }

 private:
  TraceWriter& writer_;
  Nanos start_ = 0;
  Nanos end_ = kForever;
  uint64_t lost_ = 0;
  std::set<std::string> warnings_;
};

enum class Round {
  kRoutine,
  kFlush,  // Also look for what is too costly to check every time.
  kLast,   // The probes are detached: take all that is left.
};

class Source {
 public:
  virtual ~Source() = default;

  // Moves what has arrived into the sink. Returns how full the fullest buffer was, from 0 to 1.
  virtual double drain(Sink& sink, Round round) = 0;
};

}  // namespace latescope
