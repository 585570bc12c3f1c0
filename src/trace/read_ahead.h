// A cursor that runs in a thread of its own, since decoding and merging cost as much as the model.
#pragma once

#include <array>
#include <condition_variable>
#include <future>
#include <mutex>
#include <span>
#include <vector>

#include "trace/cursor.h"

namespace latescope {

class ReadAhead {
 public:
  explicit ReadAhead(const TraceReader& reader);
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead() { stop(); }

  // Valid until the next call; empty at the end.
  std::span<const Event> next();
  // Ends the reading, and gives the cursor for its status and warnings.
  const EventCursor& finish();

 private:
  void read();
  void stop();

  EventCursor cursor_;
  std::array<std::vector<Event>, 8> batches_;
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t filled_ = 0;
  size_t taken_ = 0;  // The last of these is still in use.
  bool is_over_ = false;
  std::future<void> reader_;
};

}  // namespace latescope
