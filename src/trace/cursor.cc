#include "trace/cursor.h"

#include <algorithm>

#include "base/text.h"

namespace latescope {
namespace {

// Recorders write every CPU's events of the last few milliseconds together. 256 CPUs at a million
// events a second each overlap by about a third of this.
constexpr size_t kMaxEventsInMemory = size_t{1} << 24;

}  // namespace

EventCursor::EventCursor(const TraceReader& reader) : reader_(reader), warnings_(reader.warnings_) {
  const std::vector<Event>& losses = reader.losses_;
  if (!losses.empty()) push({losses.front().ts, 0, losses.data(), losses.data() + losses.size()});
}

void EventCursor::push(const Run& run) {
  heap_.push_back(run);
  std::push_heap(heap_.begin(), heap_.end());
}

Nanos EventCursor::next_block_ts() const {
  const auto& blocks = reader_.event_blocks_;
  return blocks_opened_ < blocks.size() ? blocks[blocks_opened_]->header.first_ts : kForever;
}

void EventCursor::open_block(const format::IndexEntry& entry) {
  const format::BlockHeader& header = entry.header;
  if (free_blocks_.empty())
    free_blocks_.push_back(blocks_.emplace_back(std::make_unique<Block>()).get());
  Block* block = free_blocks_.back();
  std::vector<Event>& events = block->decoded.events;
  events_in_memory_ -= events.capacity();
  if (!reader_.file_.read(entry, raw_) || !decode_events(header, raw_, block->decoded)) {
    warnings_.push_back(
        fmt::format("the block at byte {} is damaged: its {} are lost, and the rest was read",
                    entry.offset, count_of(header.count, "event")));
    events = {
        Event::of(header.first_ts, kNoCpu, 0,
                  ev::Loss{header.count, static_cast<uint64_t>(header.last_ts - header.first_ts),
                           static_cast<uint64_t>(LossKind::kDamage)})};
    block->decoded.run_ends = {1};
  }
  events_in_memory_ += events.capacity();
  block->open_runs = block->decoded.run_ends.size();
  if (block->open_runs > 0) free_blocks_.pop_back();

  uint64_t order =
      static_cast<uint64_t>(&entry - reader_.file_.blocks().data()) * format::kBlockEvents;
  const Event* next = events.data();
  for (const uint32_t end : block->decoded.run_ends) {
    push({next->ts, ++order, next, events.data() + end, block});
    next = events.data() + end;
  }
}

// With several busy CPUs this happens at almost every event, so it is one pass down the heap.
void EventCursor::swap_with_top() {
  const Run leaving{current_.next->ts, current_.order, current_.next, current_.end, current_.block};
  current_ = heap_.front();
  size_t hole = 0;
  for (size_t child = 1; child < heap_.size(); child = 2 * hole + 1) {
    if (child + 1 < heap_.size() && heap_[child] < heap_[child + 1]) ++child;
    if (!(leaving < heap_[child])) break;
    heap_[std::exchange(hole, child)] = heap_[child];
  }
  heap_[hole] = leaving;
}

const Event* EventCursor::change_run() {
  if (current_.next != current_.end && !heap_.empty() &&
      heap_.front().ts < std::min(current_.next->ts, next_block_ts_)) {
    swap_with_top();
    others_ts_ = std::min(next_block_ts_, heap_.front().ts);
    return current_.next++;
  }
  if (current_.next != current_.end) {
    current_.ts = current_.next->ts;
    push(current_);
  } else if (current_.block != nullptr && --current_.block->open_runs == 0) {
    free_blocks_.push_back(current_.block);
  }
  current_ = {};

  while (next_block_ts() != kForever && (heap_.empty() || next_block_ts() <= heap_.front().ts)) {
    open_block(*reader_.event_blocks_[blocks_opened_++]);
    if (events_in_memory_ > kMaxEventsInMemory) {
      status_ = fail("{} is past a limit: more than {} of its events overlap in time",
                     reader_.name(), format_count(kMaxEventsInMemory));
      blocks_opened_ = reader_.event_blocks_.size();
      heap_.clear();
    }
  }
  if (heap_.empty()) return nullptr;
  std::pop_heap(heap_.begin(), heap_.end());
  current_ = heap_.back();
  heap_.pop_back();
  next_block_ts_ = next_block_ts();
  others_ts_ = std::min(next_block_ts_, heap_.empty() ? kForever : heap_.front().ts);
  return current_.next++;
}

}  // namespace latescope
