/* Lists the threads that count toward the load average. It reads no task's own memory.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "abi/kernel_census.h"
#include "bpf/arguments.h"

/* Too large for a program's stack. One task is listed at a time. */
struct {
  struct ls_busy_task task;
  char text[LS_CALL_TEXT + LS_LONGEST_PATH];
} busy SEC(".data.busy");

static __always_inline void copy_call(struct task_struct* task, struct pt_regs* regs, __u16 call) {
  const struct ls_call_shape shape = shape_of(call);
  struct ls_call_arguments* arguments = &busy.task.arguments;
  struct open_file file = {};
  copy_arguments(arguments->values, regs, call);
  if (call != LS_NO_SYSCALL) find_file(&file, task, shape, arguments->values);
  copy_file(arguments, busy.text, task, &file);
  /* The kernel has its own copy of a path while it looks that up. */
  const __u64 lookup = (__u64)BPF_CORE_READ(task, nameidata);
  if (call == LS_NO_SYSCALL || !(shape.flags & LS_CALL_HAS_PATH) || shape.texts[1] != 0 ||
      lookup == 0)
    return;
  const long size =
      bpf_probe_read_kernel_str(busy.text + text_size(arguments), LS_LONGEST_PATH,
                                (void*)PEEK(filename, PEEK(nameidata, lookup, name), name));
  arguments->sizes[0] = size > 0 ? size : 0;
}

SEC("iter/task")
int list_busy_tasks(struct bpf_iter__task* ctx) {
  struct task_struct* task = ctx->task;
  if (!task) return 0;
  const __u32 state = task->__state;
  const bool is_blocked = (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
  if (!is_blocked && state != 0 && state != TASK_WAKING) return 0;

  struct ls_busy_task* record = &busy.task;
  record->visible_tid = visible_id((__u64)BPF_CORE_READ(task, thread_pid));
  record->visible_pid = visible_id((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
  record->cpu = task_cpu(task);
  record->is_blocked = is_blocked;
  record->is_on_cpu = task_on_cpu(task);
  record->is_kernel = (task->flags & PF_KTHREAD) != 0;
  bpf_core_read(record->name, sizeof(record->name), &task->comm);
  struct pt_regs* regs = (struct pt_regs*)bpf_task_pt_regs(task);
  record->call = syscall_in_progress(task, regs);
  copy_call(task, regs, record->call);
  /* The stack of a task that is on a CPU changes as it is read. */
  long stack =
      record->is_on_cpu ? 0 : bpf_get_task_stack(task, record->frames, sizeof(record->frames), 0);
  if (stack < 0 || stack > (long)sizeof(record->frames)) stack = 0;
  record->depth = stack >> 3;

  const __u32 head = offsetof(struct ls_busy_task, frames) + stack;
  const __u32 text = (text_size(&record->arguments) + 7) & ~7U;
  record->size = head + text;
  bpf_seq_write(ctx->meta->seq, record, head);
  bpf_seq_write(ctx->meta->seq, busy.text, text);
  return 0;
}
