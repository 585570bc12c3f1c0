/* CPU time that a task is denied: by a quota, by the real-time limit, or by the hypervisor.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/tasks.h"

enum { MAX_CGROUP_DEPTH = 16, LEAST_STEAL_NS = 30000 };

/* The task's own group, or the nearest above it, that has used up its quota. */
static __always_inline struct task_group* group_over_quota(struct task_struct* task) {
  struct sched_entity* entity = BPF_CORE_READ(task, se.parent);
  struct cfs_rq* queue = BPF_CORE_READ(task, se.cfs_rq);
  for (int level = 0; level < MAX_CGROUP_DEPTH && queue; ++level) {
    if (BPF_CORE_READ_BITFIELD_PROBED(queue, throttled)) return BPF_CORE_READ(queue, tg);
    queue = BPF_CORE_READ(entity, cfs_rq);
    entity = BPF_CORE_READ(entity, parent);
  }
  return NULL;
}

static __noinline void note_throttle(struct ls_cpu* cpu, struct task_struct* task, __u64 ts) {
  struct ls_throttle* record = reserve(cpu, LS_RING_SCHED, ts);
  if (!record) return;
  struct task_group* group = NULL;
  enum ls_limit limit = LS_LIMIT_REAL_TIME;
  record->period = 0;
  if (task->prio < 0) {
    limit = LS_LIMIT_DEADLINE;
    record->quota = task->dl.dl_runtime;
    record->period = task->dl.dl_period;
  } else if (task->prio >= MAX_RT_PRIO && bpf_core_field_exists(group->cfs_bandwidth.quota)) {
    limit = LS_LIMIT_QUOTA;
    group = group_over_quota(task);
    record->quota = BPF_CORE_READ(group, cfs_bandwidth.quota);
    record->period = BPF_CORE_READ(group, cfs_bandwidth.period);
  } else if (bpf_core_field_exists(group->rt_bandwidth)) {
    group = BPF_CORE_READ(task, sched_task_group);
    record->quota = BPF_CORE_READ(group, rt_bandwidth.rt_runtime);
    record->period = BPF_CORE_READ(group, rt_bandwidth.rt_period);
  }
  record->cgroup = (struct ls_cgroup){};
  if (bpf_core_field_exists(group->css))
    record->cgroup = cgroup_at(BPF_CORE_READ(group, css.cgroup, kn));
  publish(cpu, LS_RING_SCHED, record, sizeof(*record), LS_THROTTLE, ts, task->pid, limit);
}

/* The kernel adds up steal time whenever it updates a run queue's clock, as at each tick. */
static __always_inline void note_steal(struct ls_cpu* cpu) {
  if (!HAS_RUN_QUEUE) return;
  struct rq* rq = run_queue(current_task());
  const __u64 total = steal_time(rq);
  if (total == 0 || rq->clock == cpu->stolen_clock) return;
  const __u64 ts = bpf_ktime_get_ns();
  const __u64 duration = total - cpu->stolen;
  struct ls_steal* record =
      duration >= LEAST_STEAL_NS && cpu->stolen != 0 ? reserve(cpu, LS_RING_SCHED, ts) : NULL;
  if (record) {
    record->duration = duration;
    record->window = ts - cpu->stolen_ts;
    publish(cpu, LS_RING_SCHED, record, sizeof(*record), LS_STEAL, ts, current_task()->pid, 0);
  }
  cpu->stolen = total;
  cpu->stolen_clock = rq->clock;
  cpu->stolen_ts = ts;
}
