#include "analysis/io_wait.h"

#include <numeric>

#include "analysis/stretch.h"
#include "analysis/wait_kind.h"
#include "model/shares.h"

namespace latescope {
namespace {

// A request's end wakes its waiter within this long, and its batch ends within this long of it.
constexpr Nanos kCompletion = 100 * kMicrosecond;
// A cache is filled over about this long.
constexpr Nanos kFillingTime = 2 * kSecond;
constexpr Nanos kEarlyTrace = 10 * kSecond;
constexpr size_t kMostRequests = 16 * kMostEntries;
constexpr uint64_t kRequestsOfAQueue = 8;

// The most that a slow disk could spend on it.
uint64_t longest_service(const BlockRequest& request) {
  constexpr uint64_t kNanosEachByte = 50;
  if (request.operation == LS_IO_FLUSH) return 100 * kMillisecond;
  if (request.operation == LS_IO_DISCARD) return 20 * kMillisecond;
  return kMillisecond + request.bytes * kNanosEachByte;
}

class DiskWait {
 public:
  DiskWait(const Model& model, const Task& task, const Segment& wait, Nanos end)
      : model_(model), task_(task), wait_(wait), end_(end) {
    const auto* file = task.files.at(wait.start);
    if (file != nullptr && file->start == wait.start) io_.file = file->value;
    io_.wait = kind_of_wait();
    requests_ = model.requests().within(wait.start, end + kCompletion);
    requests_ = requests_.last(std::min(requests_.size(), kMostRequests));
  }

  IoEvidence find() && {
    if (io_.wait == IoWait::kDirtyLimit) {
      find_dirtier();
    } else if (const BlockRequest* last = awaited_request()) {
      if (io_.wait != IoWait::kFullQueue) describe_request(*last);
      if (!model_.losses().hides_io(wait_.start, end_)) find_ahead(*last);
    }
    return io_;
  }

 private:
  IoWait kind_of_wait() const {
    switch (model_.vocabulary().place(wait_.stacks.kernel)) {
      case KernelPlace::kLockedPage:
        return IoWait::kLockedPage;
      case KernelPlace::kWriteback:
        return IoWait::kWriteback;
      case KernelPlace::kDirtyLimit:
        return IoWait::kDirtyLimit;
      case KernelPlace::kJournal:
        return IoWait::kJournal;
      case KernelPlace::kFullQueue:
        return IoWait::kFullQueue;
      default:
        // No other wait for I/O is a pause of a set length.
        return wait_.state == LS_STATE_IO_WAIT && is_ended_by_timer(model_, wait_) &&
                       model_.vocabulary().call(wait_.syscall) == Call::kWrite
                   ? IoWait::kDirtyLimit
                   : IoWait::kRequest;
    }
  }

  bool is_own(const BlockRequest& request) const {
    const bool is_of_file = io_.file != StringId{} && request.file == io_.file;
    if (io_.wait == IoWait::kWriteback && is_of_file) return request.operation == LS_IO_WRITEBACK;
    if (io_.wait == IoWait::kLockedPage && is_of_file) return request.operation == LS_IO_READ;
    // The journal's thread, for one, works on its behalf.
    if (wait_.waker != TaskId{} && request.owner == wait_.waker &&
        model_.task(wait_.waker).is_kernel)
      return true;
    // A request that a cgroup's limit has held back is passed on by a kernel thread.
    if (is_of_file && request.operation != LS_IO_WRITEBACK && model_.task(request.owner).is_kernel)
      return true;
    // What it has dirtied is written back in its own good time.
    return request.owner == task_.id &&
           (request.operation != LS_IO_WRITEBACK || is_of_file || io_.wait == IoWait::kWriteback);
  }

  // The last to end of its own; failing that, the one whose interrupt woke it.
  const BlockRequest* awaited_request() const {
    const BlockRequest* found = nullptr;
    for (const BlockRequest& request : requests_ | std::views::reverse) {
      if (request.start > end_) continue;
      if (io_.wait != IoWait::kFullQueue && is_own(request)) return &request;
      const bool woke_it = wait_.woken && wait_.waker == TaskId{} &&
                           wait_.wake_context != LS_CONTEXT_TIMER &&
                           end_ - request.start < kCompletion;
      if (found == nullptr && woke_it) found = &request;
    }
    return found;
  }

  void describe_request(const BlockRequest& request) {
    // A page fault has no descriptor, and may wait for a page that another task is reading.
    const bool is_awaited =
        is_own(request) || (io_.file == StringId{} && io_.wait == IoWait::kLockedPage);
    if (!is_awaited) return;
    io_.request = {request.operation, request.device, request.bytes,
                   request.issued - request.queued, request.start - request.issued};
    awaited_ = &request;
    if (request.file != StringId{}) io_.file = request.file;
    if (request.operation == LS_IO_READ) find_miss();
  }

  void find_miss() {
    const PageCache& cache = model_.page_cache();
    const CachedFileState file = cache.state_of(io_.file);
    io_.miss = file.miss == Miss::kNone ? Miss::kUncached : file.miss;
    if (io_.miss == Miss::kDropped) {
      io_.dropper = file.dropper;
      return;
    }
    PageCache::Query query{.from = wait_.start - kFillingTime, .to = wait_.start};
    std::optional<StringId> limited;
    if (io_.miss == Miss::kEvicted && file.first_evicted_at <= wait_.start) {
      // The state is that of the occurrence's end, by when the file may have lost more.
      const Nanos evicted_at = std::min(file.evicted_at, wait_.start);
      io_.evicted_ago = wait_.start - evicted_at;
      limited = file.short_cgroup;
      query = {.from = evicted_at - kFillingTime, .to = evicted_at};
    } else {
      io_.evicted_earlier = io_.miss == Miss::kEvicted;
      if (io_.evicted_earlier) {
        query = {
            .from = model_.start(),
            .to = std::clamp(wait_.start, model_.start() + kSecond, model_.start() + kEarlyTrace)};
      }
      limited = cache.short_cgroup(model_.dictionary(), file.cgroup, query.from, query.to);
    }
    // A cache that loses nothing says nothing of who filled it once.
    if (!limited) return;
    io_.cgroup = query.cgroup = *limited;
    const Filling filling = cache.filling(model_, query);
    io_.evicted_file = filling.evicted_file;
    if (filling.task != TaskId{})
      io_.filler = {filling.task, filling.file,
                    filling.task == task_.id || filling.file == io_.file,
                    io_.evicted_earlier && !filling.is_older};
  }

  void find_dirtier() {
    const PageCache& cache = model_.page_cache();
    const Filling most = cache.filling(
        model_, {.from = wait_.start - kFillingTime, .to = wait_.start, .by_dirtying = true});
    // Whose limit it was is not known. It is theirs too if they share a cgroup, or both wait.
    const Segment* other = model_.task(most.task).timeline.at(std::midpoint(wait_.start, end_));
    const bool is_throttled = other != nullptr && other->phase == Phase::kBlocked &&
                              other->state == LS_STATE_IO_WAIT &&
                              model_.vocabulary().call(other->syscall) == Call::kWrite;
    if (most.task != TaskId{} &&
        (is_throttled || cache.state_of(io_.file).cgroup == cache.state_of(most.file).cgroup))
      io_.filler = {most.task, most.file, most.task == task_.id};
  }

  // A disk that serves many at once may be slow for a reason of its own. So requests count only if
  // they came first, lasted for most of the wait, and are enough to account for it.
  void find_ahead(const BlockRequest& last) {
    const auto is_ahead = [&](const BlockRequest& request) {
      // A device that takes requests in batches ends them together, in any order.
      return request.device == last.device && &request != awaited_ && !is_own(request) &&
             request.queued <= last.issued + kCompletion + (end_ - wait_.start) / 20;
    };
    Shares others;
    uint64_t own = 0;
    for (const BlockRequest& request : requests_) {
      if (is_ahead(request)) {
        others.add(model_, request.owner, request.file, longest_service(request));
      } else if (request.device == last.device && is_own(request)) {
        own += longest_service(request);
      }
    }
    const Shares::Greatest most = others.greatest();
    IoEvidence::Ahead ahead{most.task, most.file};
    Majority<uint8_t> operation;
    Nanos until = wait_.start;
    for (const BlockRequest& request : requests_) {
      if (!is_ahead(request) ||
          Shares::program_of(model_, request.owner) != Shares::program_of(model_, most.task))
        continue;
      ++ahead.requests;
      if (request.operation != LS_IO_DISCARD) ahead.bytes += request.bytes;
      operation.add(request.operation, longest_service(request));
      until = request.start;
    }
    ahead.operation = operation.value;
    const auto length = static_cast<uint64_t>(end_ - wait_.start);
    if (2 * most.weight > others.total() + own && 2 * (until - wait_.start) >= end_ - wait_.start &&
        (2 * most.weight >= length || ahead.requests >= kRequestsOfAQueue))
      io_.ahead = ahead;
    if (io_.ahead && ahead.operation == LS_IO_FLUSH) io_.ahead->file = last_written_back(most.task);
  }

  StringId last_written_back(TaskId owner) const {
    const auto earlier = model_.requests().within(wait_.start - kSecond, end_);
    for (const BlockRequest& request :
         earlier | std::views::reverse | std::views::take(kMostEntries)) {
      if (request.owner == owner && request.operation == LS_IO_WRITEBACK) return request.file;
    }
    return {};
  }

  const Model& model_;
  const Task& task_;
  const Segment& wait_;
  Nanos end_;
  std::span<const BlockRequest> requests_;
  const BlockRequest* awaited_ = nullptr;
  IoEvidence io_;
};

}  // namespace

void explain_disk_wait(const Model& model, const Task& task, const Segment& wait, Nanos end,
                       Part& part) {
  const IoEvidence io = DiskWait(model, task, wait, end).find();
  if (io.wait == IoWait::kRequest && io.file == StringId{} && !io.request && !io.ahead) return;
  // What was seen comes before what is inferred.
  // A kernel thread's requests are those of tasks that are not known.
  if (io.ahead && io.ahead->task != TaskId{} && !model.task(io.ahead->task).is_kernel) {
    part.culprit = io.ahead->task;
  } else if (io.miss == Miss::kDropped) {
    part.culprit = io.dropper;
  } else if (io.filler && !io.filler->is_self && !io.filler->came_later &&
             io.miss != Miss::kUncached) {
    part.culprit = io.filler->task;
  }
  if (part.culprit == task.id) part.culprit = {};
  part.io = std::make_shared<const IoEvidence>(io);
}

void explain_reclaim(const Model& model, const Task& task, Nanos ts, Part& part) {
  const Reclaim* reclaim = task.reclaims.at(ts);
  if (reclaim == nullptr || reclaim->end < ts || !reclaim->is_described) return;
  const Filling filling = model.page_cache().filling(
      model, {.cgroup = reclaim->cgroup, .from = ts - kFillingTime, .to = ts});
  IoEvidence io{.wait = IoWait::kReclaim,
                .cgroup = reclaim->cgroup,
                .limit = reclaim->limit,
                .evicted_file = filling.evicted_file};
  if (filling.task != TaskId{}) {
    io.filler = {filling.task, filling.file, filling.task == task.id};
    if (!io.filler->is_self) part.culprit = filling.task;
  }
  part.io = std::make_shared<const IoEvidence>(io);
}

}  // namespace latescope
