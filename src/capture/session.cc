#include "capture/session.h"

namespace latescope {
namespace {

// Bounds what a killed recorder loses.
constexpr Nanos kFlushInterval = 500 * kMillisecond;
constexpr Nanos kDateStep = 100 * kMicrosecond;

}  // namespace

Session::Session(TraceWriter& writer, const RecordOptions& options)
    : sink_(writer),
      statistics_(options.kernel.detail == Detail::kStats),
      interval_(options.stats_interval) {}

void Session::begin(Nanos start) {
  sink_.start_at(start);
  statistics_.sample(sink_.writer(), now());
  note_date();
}

Nanos Session::take_round(Nanos time, Round /*round*/) {
  sink_.writer().mark_complete(time);
  return kForever;
}

void Session::run(Lifetime& lifetime, const std::function<void(const Progress&)>& on_progress) {
  Nanos next_round = sink_.start();
  Nanos next_flush = sink_.start() + kFlushInterval;
  Nanos next_sample = now() + interval_;
  const auto next = [&] { return std::min({next_round, next_flush, next_sample}); };
  while (sink_.writer().status() && lifetime.wait(next(), alarm())) {
    attend();
    const Nanos time = now();
    if (time < next()) continue;
    if (time >= next_sample) {
      // A sample that is due just before the end is left to the last one.
      if (lifetime.deadline() - time > interval_ / 10) statistics_.sample(sink_.writer(), time);
      next_sample = std::max(next_sample + interval_, time + interval_ / 2);
    }
    const bool flush = time >= next_flush;
    next_round = take_round(time, flush ? Round::kFlush : Round::kRoutine);
    if (!flush) continue;
    note_date();
    std::ignore = sink_.writer().flush();  // The loop's condition sees a failure.
    on_progress(progress(time));
    next_flush = time + kFlushInterval;
  }
}

Nanos Session::end() {
  statistics_.sample(sink_.writer(), now());
  stop();
  sink_.writer().mark_complete(sink_.end());
  if (sink_.writer().is_dictionary_full()) {
    sink_.warn("the trace reached its limit of names and stacks, so later ones are missing");
  }
  return sink_.end();
}

Progress Session::progress(Nanos time) {
  return {time - sink_.start(), sink_.writer().events(), sink_.writer().bytes(), sink_.lost()};
}

void Session::note_date() {
  const Nanos before = now();
  const ClockAnchor anchor{before, now(CLOCK_REALTIME)};
  const Nanos offset = anchor.wall - anchor.monotonic;
  const bool precise = now() - before < kDateStep / 2;
  if (date_offset_ != 0 && (!precise || std::abs(offset - date_offset_) < kDateStep)) return;
  date_offset_ = offset;
  sink_.writer().add(anchor);
}

}  // namespace latescope
