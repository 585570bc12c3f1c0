// Opens a trace. A cut or damaged file gives all its whole blocks, and says what is missing.
#pragma once

#include <string>
#include <vector>

#include "trace/block_file.h"
#include "trace/dictionary.h"

namespace latescope {

class TraceReader {
 public:
  static Result<TraceReader> open(Fd fd, const std::string& name);

  const std::string& name() const { return name_; }
  const TraceInfo& info() const { return info_; }
  // Empty if the trace does not say.
  std::string info(const std::string& key) const {
    return info_.contains(key) ? info_.at(key) : "";
  }
  const Dictionary& dictionary() const { return dictionary_; }
  // The time that one CPU sample stands for; 0 if not known.
  Nanos sample_period() const;
  bool has_scheduler_events() const {
    return info("detail") != "samples" && info("detail") != "stats";
  }
  Nanos start() const { return start_; }
  Nanos end() const { return end_; }

  // Nanoseconds since the epoch; 0 if the trace has no anchor.
  Nanos wall_time(Nanos ts) const;
  // The reverse, for an instant near the trace.
  Nanos instant(Nanos wall) const;

 private:
  friend class EventCursor;

  explicit TraceReader(BlockFile file) : file_(std::move(file)) {}

  Result<> load_tables();
  void load_table(const format::BlockHeader& header, std::string_view raw);
  void note_missing_parts();

  std::string name_;
  BlockFile file_;
  TraceInfo info_;
  Dictionary dictionary_;
  std::vector<ClockAnchor> anchors_;
  std::vector<const format::IndexEntry*> event_blocks_;  // By first_ts.
  Nanos start_ = 0;
  Nanos end_ = 0;
  // Damage that shows without reading the events.
  std::vector<std::string> warnings_;
  std::vector<Event> losses_;
};

}  // namespace latescope
