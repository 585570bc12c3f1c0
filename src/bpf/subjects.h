/* What is recorded of subjects only: page faults and reclaim.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/kernel_files.h"
#include "bpf/tasks.h"

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 1 << 16);
} announcements SEC(".maps");

/* The fault tracepoints fire before the handler turns interrupts back on. */
static __always_inline int fault(__u64* ctx, struct task_struct* task, __u16 flags) {
  struct ls_cpu* cpu = options.faults ? this_cpu() : NULL;
  if (!cpu) return 0;
  write_value(cpu, LS_RING_SCHED, LS_FAULT, bpf_ktime_get_ns(), task->pid,
              flags | (is_write_fault(ctx[2]) ? LS_FAULT_WRITE : 0), (__s64)ctx[0]);
  return 0;
}

SEC("tp_btf/page_fault_user")
int on_user_fault(__u64* ctx) {
  struct task_struct* task = current_task();
  if (!is_subject(task)) return 0;
  struct pt_regs* regs = (void*)ctx[1];
  if (ctx[0] % LS_PAGE == LS_ANNOUNCE_OFFSET && is_announcement(regs)) {
    struct ls_announcement message = {
        .ts = bpf_ktime_get_ns(),
        .address = ctx[0] - LS_ANNOUNCE_OFFSET,
        .inode = announced_inode(regs),
        .visible_tid = visible_id((__u64)BPF_CORE_READ(task, thread_pid)),
        .tid = task->pid,
    };
    if (bpf_ringbuf_output(&announcements, &message, sizeof(message), 0) != 0) {
      __sync_fetch_and_add(&globals.announcements_lost, 1);
    }
  }
  return fault(ctx, task, 0);
}

/* Only the kernel's accesses to user memory that may be resolved. The tests also keep out a fault
 * taken by another of our programs, which would interleave with it in the ring. */
SEC("tp_btf/page_fault_kernel")
int on_kernel_fault(__u64* ctx) {
  struct task_struct* task = current_task();
  if (!is_user_address(ctx[0]) || task->pagefault_disabled || !is_subject(task)) return 0;
  return fault(ctx, task, LS_FAULT_IN_KERNEL);
}

/* The tracepoints have no exit, but the kernel counts a minor or major fault when it is done. */
SEC("perf_event")
int on_fault_end(void* ctx) {
  struct task_struct* task = current_task();
  struct ls_cpu* cpu = is_subject(task) ? this_cpu() : NULL;
  if (cpu) write_head(cpu, LS_RING_FAULT_END, LS_FAULT_END, task->pid, 0);
  return 0;
}

enum { RECLAIMERS = 1024 };

/* A cache, by thread id. A miss loses nothing but the name of that time. */
struct {
  __u64 tid;
  __u64 since;
} reclaimers[RECLAIMERS] SEC(".data.reclaimers");

static __always_inline int begin_reclaim(void) {
  struct task_struct* task = current_task();
  const __u32 tid = task->pid;
  if (is_subject(task))
    reclaimers[tid % RECLAIMERS] = (typeof(reclaimers[0])){tid, bpf_ktime_get_ns()};
  return 0;
}

static __always_inline int end_reclaim(enum ls_ring_id id, __u64 freed_pages) {
  struct task_struct* task = current_task();
  const __u32 tid = task->pid;
  typeof(&reclaimers[0]) begun = &reclaimers[tid % RECLAIMERS];
  const __u64 since = begun->since;
  struct ls_cpu* cpu = begun->tid == tid ? this_cpu() : NULL;
  if (!cpu) return 0;
  begun->tid = 0;
  struct ls_reclaim* record = reserve(cpu, id, since);
  if (!record) return 0;
  const __u64 memcg = short_of_memory(task);
  const __u64 high = HAS(mem_cgroup, memory) ? PEEK(mem_cgroup, memcg, memory.high) : 0;
  const __u64 max = HAS(mem_cgroup, memory) ? PEEK(mem_cgroup, memcg, memory.max) : 0;
  record->duration = bpf_ktime_get_ns() - since;
  record->freed_pages = freed_pages;
  record->limit_pages = high < max ? high : max;
  record->cgroup = cgroup_of_memory(memcg);
  publish(cpu, id, record, sizeof(*record), LS_RECLAIM, since, tid, 0);
  return 0;
}

#define RECLAIM(name, ring)                                                     \
  SEC("tp_btf/mm_vmscan_" #name "_reclaim_end")                                 \
  int on_reclaim_##name##_end(__u64* ctx) { return end_reclaim(ring, ctx[0]); } \
  SEC("tp_btf/mm_vmscan_" #name "_reclaim_begin")                               \
  int on_reclaim_##name##_begin(__u64* ctx) { return begin_reclaim(); }

RECLAIM(direct, LS_RING_RECLAIM)
RECLAIM(memcg, LS_RING_CGROUP_RECLAIM)
