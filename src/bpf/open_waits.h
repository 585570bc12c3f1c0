/* Lists the threads that are blocked now, whose switches the recording may not have.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/scheduler.h"

/* Too large for a program's stack. The recorder lists one task at a time. */
struct ls_waiting waiting SEC(".data.waiting");

static __always_inline void fill_subject(struct task_struct* task, struct pt_regs* regs) {
  struct pid* process = BPF_CORE_READ(task, group_leader, thread_pid);
  struct upid* own = own_id(process);
  const struct stack_bounds bounds = bounds_of_stack(task, regs);
  waiting.visible_pid = visible_id((__u64)process);
  waiting.visible_tid = visible_id((__u64)BPF_CORE_READ(task, thread_pid));
  waiting.own_pid = BPF_CORE_READ(own, nr);
  waiting.from = bounds.start;
  waiting.to = bounds.end;
  waiting.top = task->mm->start_stack;
  copy_registers(waiting.registers, regs);
  const long size =
      bpf_get_task_stack(task, waiting.kernel_frames, sizeof(waiting.kernel_frames), 0);
  waiting.kernel_depth = size > 0 ? size / 8 : 0;

  const enum ls_lock kind = waiting.head.small == __NR_futex ? lock_kind(regs) : LS_LOCK_NONE;
  if (kind == LS_LOCK_NONE) return;
  waiting.lock.head.small = kind;
  waiting.lock.holder = lock_holder(kind, regs, task);
  waiting.lock.own_namespace = own_namespace(task);
}

SEC("iter.s/task")
int list_waits(struct bpf_iter__task* ctx) {
  struct task_struct* task = ctx->task;
  if (!task || !has_user_stack(task)) return 0;
  /* First, so that a waking which this misses is later in the trace. */
  const __u64 ts = bpf_ktime_get_ns();
  const __u32 state = task->__state;
  if (state == 0 || state == TASK_WAKING || task_on_cpu(task)) return 0;
  struct pt_regs* regs = (struct pt_regs*)bpf_task_pt_regs(task);
  waiting.head = waiting.lock.head = (struct ls_record){.ts = ts, .tid = task->pid};
  waiting.head.small = syscall_in_progress(task, regs);
  waiting.object = first_argument(regs);
  waiting.state = blocked_state(task, state);
  waiting.is_subject = is_subject(task);
  if (waiting.is_subject) fill_subject(task, regs);
  bpf_seq_write(ctx->meta->seq, &waiting, sizeof(waiting));
  return 0;
}
