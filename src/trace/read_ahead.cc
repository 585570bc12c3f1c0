#include "trace/read_ahead.h"

#include <absl/cleanup/cleanup.h>

namespace latescope {
namespace {

constexpr size_t kBatchEvents = 8192;

}  // namespace

ReadAhead::ReadAhead(const TraceReader& reader)
    : cursor_(reader), reader_(std::async(std::launch::async, &ReadAhead::read, this)) {}

void ReadAhead::read() {
  const absl::Cleanup done = [this] { stop(); };
  std::unique_lock lock(mutex_);
  for (bool is_last = false; !is_last;) {
    changed_.wait(lock, [&] { return is_over_ || filled_ + 1 < taken_ + batches_.size(); });
    if (is_over_) return;
    std::vector<Event>& batch = batches_.at(filled_ % batches_.size());
    lock.unlock();
    batch.clear();
    while (!is_last && batch.size() < kBatchEvents) {
      const Event* event = cursor_.next();
      is_last = event == nullptr;
      if (!is_last) batch.push_back(*event);
    }
    lock.lock();
    ++filled_;
    changed_.notify_all();
  }
}

std::span<const Event> ReadAhead::next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return is_over_ || taken_ < filled_; });
  if (taken_ == filled_) return {};
  changed_.notify_all();
  return batches_.at(taken_++ % batches_.size());
}

void ReadAhead::stop() {
  const std::lock_guard lock(mutex_);
  is_over_ = true;
  changed_.notify_all();
}

const EventCursor& ReadAhead::finish() {
  stop();
  reader_.get();
  return cursor_;
}

}  // namespace latescope
