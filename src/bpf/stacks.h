/* Kernel stacks. Unwinding costs a microsecond or more, so a call site whose stack cannot vary is
 * unwound once for each CPU, and the rest share a budget.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/ring.h"

enum {
  STACK_INTERVAL_NS = 250000, /* At most one stack in this time on average, */
  STACK_BURST = 400,          /* after this many at once. */
  UNCACHED_SITE = 0,
};

/* Allows one use in each `interval` on average, after `burst` at once. */
static __always_inline bool spend(__u64* spent_until, __u64 ts, __u64 interval, __u64 burst) {
  if (*spent_until > ts + burst * interval) return false;
  *spent_until = (*spent_until > ts ? *spent_until : ts) + interval;
  return true;
}

static __always_inline __u32 slot_for(__u64 site) { return (site >> 40) % LS_STACK_SLOTS; }

static __always_inline bool has_stack(struct ls_stack_cache* cache, __u64 site) {
  return site != UNCACHED_SITE && cache->sites[slot_for(site)] == site;
}

/* One more than the slot that holds the stack of `task`, or with no task of the program's own
 * context; 0 if there is none. */
static __always_inline __u32 take_stack(void* ctx, struct task_struct* task, struct ls_cpu* cpu,
                                        enum ls_ring_id id, struct ls_stack_cache* cache,
                                        __u64 site, __u64 ts) {
  const __u32 index = slot_for(site);
  if (has_stack(cache, site)) return index + 1;
  if (!spend(&cache->spent_until, ts, STACK_INTERVAL_NS, STACK_BURST)) {
    cpu->rings[id].stacks_skipped++;
    return 0;
  }

  struct ls_stack* record = reserve(cpu, id, ts);
  if (!record) return 0;
  const long size = ctx ? bpf_get_stack(ctx, record->frames, sizeof(record->frames), 0)
                        : bpf_get_task_stack(task, record->frames, sizeof(record->frames), 0);
  if (size <= 0 || size > (long)sizeof(record->frames)) return 0;
  const __u32 slot = site == UNCACHED_SITE ? LS_STACK_SLOTS : index;
  publish(cpu, id, record, sizeof(record->head) + size, LS_STACK, ts, 0, slot);
  if (site != UNCACHED_SITE) cache->sites[index] = site;
  return slot + 1;
}
