/* Copies of subjects' user stacks, for the recorder to unwind: at samples, long waits and IPIs.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/stacks.h"
#include "bpf/tasks.h"

enum {
  UNBOUNDED_STACK_BYTES = 1 << 15, /* Copied of a stack whose top is not known. */
  FIRST_COPIES = 4,                /* Of each site. */
  COPY_BURST = 150,
  LONG_US = 1280,
  VERY_LONG_US = 5120,
};

/* For each CPU, an event whose every record makes the kernel interrupt that CPU. */
struct {
  __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(__u32));
} bells SEC(".maps");

/* An exec replaces the memory before the registers. */
static __always_inline bool has_user_stack(struct task_struct* task) {
  return !(task->flags & (PF_KTHREAD | PF_EXITING | PF_IO_WORKER)) &&
         !BPF_CORE_READ_BITFIELD(task, in_execve);
}

struct stack_bounds {
  __u64 start;
  __u64 end;
  bool is_top; /* Otherwise `end` is a guess. */
};

static __always_inline struct stack_bounds bounds_of_stack(struct task_struct* task,
                                                           struct pt_regs* regs) {
  /* Unwind tables go on naming the slot of a register that has been popped. */
  const __u64 start = stack_pointer(regs) - RED_ZONE;
  /* The first thread's stack ends below its arguments. libc keeps any other's own data on top. */
  const __u64 first_top = task->mm->start_stack;
  const __u64 top = first_top - start <= LS_USER_STACK_BYTES ? first_top : thread_pointer(task);
  const bool is_top = top - start <= LS_USER_STACK_BYTES;
  return (struct stack_bounds){start, is_top ? top : start + UNBOUNDED_STACK_BYTES, is_top};
}

struct stack_copy {
  struct ls_snapshot* snapshot;
  struct stack_bounds bounds;
};

/* By pages, since those of a large local array may never have been touched. Returns 1 to stop. */
static long copy_stack_page(__u32 page, struct stack_copy* copy) {
  const __u64 start = copy->bounds.start;
  const __u64 page_start = (start & ~(LS_PAGE - 1ULL)) + (__u64)page * LS_PAGE;
  const __u64 from = page == 0 ? start : page_start;
  const __u64 to =
      page_start + LS_PAGE < copy->bounds.end ? page_start + LS_PAGE : copy->bounds.end;
  if (from >= to) return 1;
  __u64 size = to - from - 1;
  barrier_var(size);
  char* bytes = (char*)(copy->snapshot + 1) + ((from - start) & (LS_USER_STACK_BYTES - 1));
  if (bpf_probe_read_user(bytes, (size & (LS_PAGE - 1)) + 1, (void*)from) != 0)
    return !copy->bounds.is_top && page != 0;
  copy->snapshot->bytes = to - start;
  return 0;
}

/* Fills in the user side of a snapshot of the running thread, and returns the record's size. */
static __always_inline __u64 fill_snapshot(struct ls_snapshot* snapshot, struct task_struct* task) {
  snapshot->visible_pid = 0;
  if (!has_user_stack(task)) return snapshot->record.size = sizeof(*snapshot);
  struct pid* process = BPF_CORE_READ(task, group_leader, thread_pid);
  snapshot->visible_pid = visible_id((__u64)process);
  snapshot->visible_tid = visible_id((__u64)BPF_CORE_READ(task, thread_pid));
  struct upid* own = own_id(process);
  snapshot->own_pid = BPF_CORE_READ(own, nr);
  struct pt_regs* regs = user_registers(task);
  copy_registers(snapshot->registers, regs);

  struct stack_copy copy = {snapshot, bounds_of_stack(task, regs)};
  snapshot->address = copy.bounds.start;
  snapshot->top = task->mm->start_stack;
  snapshot->bytes = 0;
  /* The verifier of 6.12 gives up on a plain loop here. */
  bpf_loop(LS_USER_STACK_BYTES / LS_PAGE + 1, copy_stack_page, &copy, 0);
  return snapshot->record.size = sizeof(*snapshot) + ((snapshot->bytes + 7) & ~7ULL);
}

SEC("perf_event")
int on_sample(void* ctx) {
  struct task_struct* task = current_task();
  struct ls_cpu* cpu = task->pid != 0 && is_subject(task) ? this_cpu() : NULL;
  if (!cpu) return 0;
  const __u64 ts = bpf_ktime_get_ns();
  struct ls_snapshot* snapshot = reserve(cpu, LS_RING_SAMPLE, ts);
  if (!snapshot) return 0;
  const long size = bpf_get_stack(ctx, snapshot->kernel_frames, sizeof(snapshot->kernel_frames), 0);
  snapshot->kernel_depth = size > 0 ? size / 8 : 0;
  publish(cpu, LS_RING_SAMPLE, snapshot, fill_snapshot(snapshot, task), LS_SAMPLE, ts, task->pid,
          0);
  return 0;
}

static __always_inline __u64 user_place(struct task_struct* task) {
  struct pt_regs* regs = user_registers(task);
  return mix(mix(mix(0, task->pid), stack_pointer(regs)), instruction_pointer(regs)) | 1;
}

/* At a switch, the memory of the thread that comes in cannot yet be read. A hook just after every
 * switch would tax them all, so for the few stacks wanted the CPU is made to interrupt itself. */
static __always_inline bool want_stack(void* ctx, struct ls_cpu* cpu, __u64 ts, __u64 place,
                                       __u64 site, enum ls_occasion occasion, __u64 burst) {
  if (!spend(&cpu->wanted.spent_until, ts, options.dense_waits ? 250000 : 2000000, burst)) {
    return false;
  }
  cpu->wanted.site = site;
  cpu->wanted.occasion = occasion;
  STORE_RELEASE(cpu->wanted.place, place);
  if (options.user_stacks == LS_USER_STACKS_BY_IPI) {
    bpf_perf_event_output(ctx, &bells, BPF_F_CURRENT_CPU, &burst, sizeof(burst));
  }
  return true;
}

static __always_inline int copy_wanted_stack(void) {
  struct ls_cpu* cpu = this_cpu();
  if (!cpu || cpu->wanted.place == 0) return 0;
  struct task_struct* task = current_task();
  const bool is_still_there = cpu->wanted.place == user_place(task);
  cpu->wanted.place = 0;
  if (!is_still_there) {
    cpu->rings[LS_RING_USER_STACK].stacks_skipped++;
    return 0;
  }
  const __u64 ts = bpf_ktime_get_ns();
  struct ls_snapshot* snapshot = reserve(cpu, LS_RING_USER_STACK, ts);
  if (!snapshot) return 0;
  snapshot->record.site = cpu->wanted.site;
  publish(cpu, LS_RING_USER_STACK, snapshot, fill_snapshot(snapshot, task), LS_USER_STACK, ts,
          task->pid, cpu->wanted.occasion);
  return 0;
}

/* A real-time kernel leaves the work of such interrupts to a thread. */
SEC("tp_btf/sched_exit_tp")
int copy_by_hook(__u64* ctx) { return copy_wanted_stack(); }

/* Copies the stack of a site's first waits, of any that is very long or well longer than those, and
 * of one in each so much time waited. The others are taken to have the stack last copied there. */
static __always_inline void note_long_wait(void* ctx, struct ls_cpu* cpu, struct task_struct* task,
                                           __u64 ts, __u32 us) {
  if (!options.user_stacks || !is_subject(task) || !has_user_stack(task)) return;
  const __u64 place = user_place(task);
  const __u64 site = mix(place, us < 320            ? (us < 80 ? 1 : 2)
                                : us < LONG_US      ? 3
                                : us < VERY_LONG_US ? 4
                                                    : 5);
  struct ls_user_site* known = &cpu->user_sites[(site >> 40) % LS_USER_SITES];
  if (known->site != site) *known = (struct ls_user_site){.site = site};

  /* A copy delays the thread, so a real-time one gets few. The clock's low bits vary the quantum,
   * lest it keep in step with a pattern of waits. */
  const bool sparing = task->prio < MAX_RT_PRIO;
  const __u32 quantum = options.dense_waits ? 128 : sparing ? 32768 : 2048;
  const __u32 waited = known->waited_16us + us / 16;
  const bool is_news =
      known->copies < (sparing ? 1 : FIRST_COPIES) || us - us / 4 > known->longest_us;
  const bool is_due = is_news || (us >= VERY_LONG_US && !sparing) ||
                      waited >= quantum / 2 + ((ts >> 4) & (quantum - 1));
  /* What matters more can draw deeper on the budget, so routine waits never crowd it out. */
  const __u32 burst = COPY_BURST * (1 + is_news + (us >= LONG_US));
  if (is_due && want_stack(ctx, cpu, ts, place, site, LS_OF_WAIT, burst)) {
    if (known->copies < FIRST_COPIES) known->copies++;
    if (us > known->longest_us) known->longest_us = us;
    known->waited_16us = 0;
    return;
  }
  if (known->copies == 0) {
    cpu->rings[LS_RING_USER_STACK].stacks_skipped++;
    return;
  }
  if (!is_due) known->waited_16us = waited;
  struct ls_user_record* record = reserve(cpu, LS_RING_USER_STACK, ts);
  if (!record) return;
  record->site = site;
  record->size = sizeof(*record);
  /* One later, so that it follows its switch. */
  publish(cpu, LS_RING_USER_STACK, record, sizeof(*record), LS_SAME_USER_STACK, ts + 1, task->pid,
          LS_OF_WAIT);
}

static __always_inline void note_send(void* ctx, struct ls_cpu* cpu, struct task_struct* task,
                                      __u64 ts) {
  if (options.user_stacks == LS_USER_STACKS_BY_IPI && is_subject(task) && has_user_stack(task)) {
    want_stack(ctx, cpu, ts, user_place(task), 0, LS_OF_IPI_SEND, COPY_BURST);
  }
}
