// The part of a recording during which events flow. By itself it takes only statistics.
#pragma once

#include "capture/lifetime.h"
#include "capture/recorder.h"
#include "capture/statistics.h"

namespace latescope {

class Session {
 public:
  Session(TraceWriter& writer, const RecordOptions& options);
  virtual ~Session() = default;

  void begin(Nanos start);
  void run(Lifetime& lifetime, const std::function<void(const Progress&)>& on_progress);
  // Returns when it ended.
  Nanos end();

  Sink& sink() { return sink_; }
  Progress progress(Nanos time);

 protected:
  // A descriptor that calls for attend() between rounds.
  virtual int alarm() const { return -1; }
  virtual void attend() {}
  // Returns when the next round is due.
  virtual Nanos take_round(Nanos time, Round round);
  // Sets the sink's end, and takes what is left.
  virtual void stop() { sink_.end_at(now()); }

 private:
  void note_date();

  Sink sink_;
  StatisticsSource statistics_;
  Nanos interval_;
  Nanos date_offset_ = 0;
};

}  // namespace latescope
