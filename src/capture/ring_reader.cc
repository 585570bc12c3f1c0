#include "capture/ring_reader.h"

namespace latescope {
namespace {

LossKind loss_from(ls_ring_id id) {
  switch (id) {
    case LS_RING_SCHED:
    case LS_RING_NMI:
      return LossKind::kScheduler;
    case LS_RING_SOFTIRQ:
      return LossKind::kSoftirqs;
    case LS_RING_IPI_SEND:
      return LossKind::kIpiSenders;
    case LS_RING_FAULT_END:
      return LossKind::kFaultEnds;
    case LS_RING_SYS_ENTER:
    case LS_RING_SYS_EXIT:
      return LossKind::kSyscalls;
    case LS_RING_SAMPLE:
      return LossKind::kSamples;
    case LS_RING_USER_STACK:
      return LossKind::kUserStacks;
    case LS_RING_CGROUP:
    case LS_RING_SIGNAL:
    case LS_RING_WORK:
    case LS_RING_RECLAIM:
    case LS_RING_CGROUP_RECLAIM:
      return LossKind::kContext;
    case LS_RING_CACHE_IN:
    case LS_RING_CACHE_DIRTY:
    case LS_RING_CACHE_OUT:
    case LS_RING_BLOCK:
      return LossKind::kIo;
    case LS_RING_CALL:
      return LossKind::kCallDetails;
    case LS_RING_REPLY:
      return LossKind::kReplies;
    default:
      return LossKind::kTaskLife;
  }
}

}  // namespace

RingReader::RingReader(const KernelPrograms& programs, ls_ring_id ring_id, uint16_t ring_cpu,
                       Nanos clock_offset)
    : id(ring_id),
      cpu(ring_cpu),
      shared(&programs.cpu(cpu).rings[id]),
      size(programs.options().ring_size[id]),
      data_(reinterpret_cast<const char*>(&programs.cpu(cpu)) + programs.options().ring_offset[id]),
      clock_offset_(clock_offset) {}

void RingReader::report_losses(Sink& sink, Round round) {
  if (const uint64_t lost = load_shared(shared->lost); lost != shared->lost_seen) {
    // A loss that raced with our last look has no first time of its own, and starts where that
    // ended.
    const Nanos from = std::max(
        static_cast<Nanos>(load_shared(shared->first_lost_ts)) + clock_offset_, lost_until_);
    lost_until_ = static_cast<Nanos>(load_shared(shared->last_lost_ts)) + clock_offset_;
    sink.lose(loss_from(id), lost - shared->lost_seen, from, lost_until_, cpu);
    sink.warn("a kernel buffer overflowed; record with a larger --buffer");
    __atomic_store_n(&shared->lost_seen, lost, __ATOMIC_RELEASE);
  }
  if (round == Round::kRoutine) return;
  const Nanos from = std::exchange(skips_checked_, now());
  if (const uint64_t total = load_shared(shared->stacks_skipped); total != stacks_skipped_) {
    sink.lose(LossKind::kStacks, total - std::exchange(stacks_skipped_, total), from,
              skips_checked_, cpu);
  }
}

}  // namespace latescope
