#include "capture/stack_source.h"

#include <algorithm>

namespace latescope {
namespace {

// A record is in its buffer within this long of its time, and so can be put in order with others.
constexpr Nanos kSettled = 500 * kMicrosecond;
constexpr size_t kMostSites = 1 << 18;

}  // namespace

StackSource::StackSource(KernelPrograms& programs, KernelNames& kernel_names, Sink& sink,
                         Nanos clock_offset)
    : programs_(programs),
      kernel_names_(kernel_names),
      clock_offset_(clock_offset),
      processes_(programs.options().all_subjects != 0),
      names_(sink) {
  for (size_t cpu = 0; cpu < programs.cpu_count(); ++cpu) {
    for (const ls_ring_id id : {LS_RING_SAMPLE, LS_RING_USER_STACK}) {
      rings_.emplace_back(programs, id, cpu, clock_offset);
    }
  }
}

Result<> StackSource::watch_cpus() {
  if (!feed_.buffers().empty()) {
    feed_.read(changes_, clock_offset_);
    changes_.push_back({now() - clock_offset_, ProcessChange::kLost});
  }
  feed_ = {};
  LS_LET(feed, MappingFeed::open());
  feed_ = std::move(feed);
  for (const MappingFeed::Buffer& buffer : feed_.buffers())
    programs_.set_bell(buffer.cpu, buffer.event);
  return {};
}

template <class Record>
StackId StackSource::unwind_copy(Sink& sink, const Record& thread, uint64_t address,
                                 std::string_view bytes) {
  if (thread.visible_pid == 0) return {};
  const Processes::Process& process = processes_.follow(thread.visible_pid, thread.visible_tid);
  if (process.is_hidden) {
    sink.warn(
        "some subjects' user stacks are cut, since reading their mappings needs CAP_SYS_PTRACE");
  }
  StackCopy copy{{}, address, bytes, thread.top};
  std::ranges::copy(thread.registers, copy.registers.begin());
  frames_.clear();
  // Without the feed, what we know of a process's mappings may be of an earlier program.
  const bool is_whole = !feed_.buffers().empty() && unwind(process.space, copy, frames_);
  places_.clear();
  for (const CodeAddress& code : frames_) {
    places_.push_back(
        names_.place_of(code, {process.image, thread.visible_tid, process.parent, thread.own_pid}));
  }
  if (!is_whole) places_.push_back(sink.writer().intern(Origin::kNote, kCutFrame));
  return sink.writer().intern(places_);
}

StackId StackSource::unwind_blocked(Sink& sink, const ls_waiting& wait, std::string_view bytes) {
  return unwind_copy(sink, wait, wait.from, bytes);
}

void StackSource::add(Sink& sink, const Item& item) {
  const ls_record& head = item.record->head;
  const Nanos ts = static_cast<Nanos>(head.ts) + clock_offset_;
  if (ts < sink.start() || ts > sink.end()) return;
  const auto write = [&](const auto& fields) { sink.writer().add(ts, item.cpu, head.tid, fields); };
  if (head.type == LS_SAME_USER_STACK) {
    if (const auto known = by_site_.find(item.record->site); known != by_site_.end()) {
      write(ev::UserStack{static_cast<uint64_t>(known->second), head.small, 1});
    }
    return;
  }
  const auto& snapshot = *reinterpret_cast<const ls_snapshot*>(item.record);
  const StackId user = unwind_copy(sink, snapshot, snapshot.address,
                                   {reinterpret_cast<const char*>(&snapshot + 1), snapshot.bytes});
  if (head.type == LS_SAMPLE) {
    const StackId kernel =
        kernel_names_.sampled_stack({snapshot.kernel_frames, snapshot.kernel_depth});
    return write(ev::Sample{static_cast<uint64_t>(kernel), static_cast<uint64_t>(user), 1});
  }
  if (by_site_.size() == kMostSites) by_site_.clear();
  by_site_[item.record->site] = user;
  write(ev::UserStack{static_cast<uint64_t>(user), head.small, 0});
}

// A stack must be unwound with the mappings of its own time, so all CPUs are merged in time order.
double StackSource::drain(Sink& sink, Round round) {
  const Nanos horizon = round == Round::kLast ? kForever : now() - clock_offset_ - kSettled;
  double fullest = feed_.read(changes_, clock_offset_);
  std::vector<uint64_t> tails;
  items_.clear();
  for (const RingReader& ring : rings_) {
    const uint64_t head = load_shared(ring.shared->head);
    uint64_t position = ring.shared->tail;
    fullest = std::max(fullest, ring.fill(head));
    while (position < head && static_cast<Nanos>(ring.at(position).ts) <= horizon) {
      items_.push_back({reinterpret_cast<const ls_user_record*>(&ring.at(position)), ring.cpu});
      position += items_.back().record->size;
    }
    tails.push_back(position);
  }
  const auto time_of = [](const Item& item) { return static_cast<Nanos>(item.record->head.ts); };
  if (!std::ranges::is_sorted(items_, {}, time_of)) std::ranges::stable_sort(items_, {}, time_of);
  std::ranges::stable_sort(changes_, {}, &ProcessChange::ts);

  auto change = changes_.begin();
  const auto apply_until = [&](Nanos ts) {
    for (; change != changes_.end() && change->ts <= ts; ++change) {
      processes_.apply(*change);
      const Nanos at = change->ts + clock_offset_;
      if (change->lost != 0) sink.lose(LossKind::kMappings, change->lost, at, at);
    }
  };
  for (const Item& item : items_) {
    apply_until(time_of(item));
    add(sink, item);
  }
  apply_until(horizon);
  changes_.erase(changes_.begin(), change);

  for (size_t i = 0; i < rings_.size(); ++i) {
    rings_[i].release(tails[i]);
    rings_[i].report_losses(sink, round);
  }
  names_.resolve(round, round == Round::kFlush ? processes_.tidy() : std::vector<uint64_t>());
  return fullest;
}

}  // namespace latescope
