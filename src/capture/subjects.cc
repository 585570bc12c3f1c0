#include "capture/subjects.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace latescope {
namespace {

constexpr size_t kOldThreadsPerSurvey = 32;

Result<CpuSet> affinity_of(pid_t tid) {
  cpu_set_t mask;
  if (sched_getaffinity(tid, sizeof mask, &mask) != 0) return fail_errno("sched_getaffinity");
  return std::bit_cast<CpuSet>(mask);
}

}  // namespace

Subjects::Subjects(const CpuSet& candidates)
    : candidates_(candidates), weights_(candidates.size()) {}

void Subjects::add(const ls_task& task) {
  if (task.visible_tid == 0) return;
  if (task.visible_tid == task.own_tid && own_namespace_ == 0) own_namespace_ = task.own_namespace;
  const Key key{task.own_namespace, task.own_tid};
  const auto [entry, is_new] = threads_.try_emplace(key);
  Thread& thread = entry->second;
  // Rings are not drained in time order, so this may be an earlier holder of the id.
  if (task.birth < thread.birth) return;
  thread.tid = task.head.tid;
  thread.visible_tid = task.visible_tid;
  thread.birth = task.birth;
  thread.gone = false;
  if (is_new) {
    to_survey_.push_front(key);
    ++new_threads_;
  }
}

const Subjects::Thread* Subjects::find(uint32_t pid_namespace, uint32_t own_tid) const {
  const auto entry = threads_.find({pid_namespace != 0 ? pid_namespace : own_namespace_, own_tid});
  return entry == threads_.end() ? nullptr : &entry->second;
}

void Subjects::weigh(const Thread& thread, int sign) {
  if (thread.weight == 0) return;
  for (size_t cpu = 0; cpu < weights_.size(); ++cpu) {
    if (thread.pinned_to[cpu]) weights_[cpu] += sign * thread.weight;
  }
}

void Subjects::survey() {
  // Three visits for each new thread, so that short-lived ones leave as fast as they come.
  size_t visits =
      std::min(to_survey_.size(), kOldThreadsPerSurvey + 3 * std::exchange(new_threads_, 0));
  for (; visits > 0; --visits) {
    const Key key = to_survey_.front();
    to_survey_.pop_front();
    Thread& thread = threads_[key];
    if (thread.gone) {
      threads_.erase(key);
      continue;
    }
    to_survey_.push_back(key);
    const auto tid = static_cast<pid_t>(thread.visible_tid);
    const Result<CpuSet> allowed = affinity_of(tid);
    thread.gone = !allowed;
    int64_t weight = 0;
    if (allowed && (candidates_ & ~*allowed).any()) {
      sched_param parameters{};
      const bool real_time = sched_getparam(tid, &parameters) == 0 && parameters.sched_priority > 0;
      weight = (real_time ? int64_t{1} << 30 : int64_t{1} << 16) /
               static_cast<int64_t>(allowed->count());
    }
    if (weight == thread.weight && (weight == 0 || thread.pinned_to == *allowed)) continue;
    weigh(thread, -1);
    thread.pinned_to = allowed.value_or(CpuSet());
    thread.weight = weight;
    weigh(thread, 1);
  }
}

CpuSet Subjects::best_cpus() const {
  CpuSet best;
  int64_t least = std::numeric_limits<int64_t>::max();
  for (size_t cpu = 0; cpu < weights_.size(); ++cpu) {
    if (!candidates_[cpu] || weights_[cpu] > least) continue;
    if (weights_[cpu] < least) best.reset();
    least = weights_[cpu];
    best.set(cpu);
  }
  return best;
}

CpuSet recorder_candidates() {
  const CpuSet allowed = affinity_of(0).value_or(cpus_that_are("online"));
  const CpuSet shared = allowed & ~isolated_cpus();
  return shared.any() ? shared : allowed;
}

void run_on(const CpuSet& cpus) {
  // It fails only if those CPUs have just gone offline, and then the kernel has moved us.
  const auto mask = std::bit_cast<cpu_set_t>(cpus);
  sched_setaffinity(0, sizeof mask, &mask);
}

}  // namespace latescope
