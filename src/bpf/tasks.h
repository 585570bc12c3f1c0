/* Who a task is, whether it is a subject, and its fork, exec, rename, stop, work and exit.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/ring.h"

/* A cache, by thread id. A miss costs one repeated description and the stack of one wait. */
struct task_slot {
  __u32 tid;        /* Described in the trace already. */
  __u32 wait_stamp; /* See scheduler.h. */
};

enum { TASK_SLOTS = 1 << 16 };

struct task_slot slots[TASK_SLOTS] SEC(".data.slots");

/* The odd factor puts threads with neighbouring ids, which often run at once, in different lines.
 */
static __always_inline struct task_slot* slot_of(__u32 tid) {
  return &slots[(tid * 17) & (TASK_SLOTS - 1)];
}

/* An enum ls_role for each thread group. As a global it would be copied in as the programs load. */
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, LS_PID_LIMIT);
  __uint(max_entries, 1);
} roles SEC(".maps");

static __always_inline __u8* role_of(struct task_struct* task) {
  const __u32 only = 0;
  __u8* all = bpf_map_lookup_elem(&roles, &only);
  return all ? all + (task->tgid & (LS_PID_LIMIT - 1)) : &globals.no_role;
}

static __always_inline bool is_subject(struct task_struct* task) {
  return (*role_of(task) == LS_ROLE_CHOSEN) != options.all_subjects;
}

/* Where returns are hardened against speculation, a helper call costs a sixth of a whole program.
 * The registers lie at a fixed place in each kernel stack, so ask the helper only once. */
static __always_inline struct pt_regs* user_registers(struct task_struct* task) {
  if (!CAN_CAST) return (struct pt_regs*)bpf_task_pt_regs(task);
  if (__builtin_expect(globals.registers_offset == 0, 0)) {
    globals.registers_offset = (__u64)bpf_task_pt_regs(task) - (__u64)BPF_CORE_READ(task, stack);
  }
  return bpf_rdonly_cast(task->stack + globals.registers_offset, options.registers_type);
}

/* Under version 1, each controller has a tree of its own, and the CPU's says most about delays. */
static __always_inline struct ls_cgroup cgroup_of(struct task_struct* task) {
  if (!bpf_core_field_exists(task->cgroups)) return (struct ls_cgroup){};
  struct cgroup* group = BPF_CORE_READ(task, cgroups, dfl_cgrp);
  if (bpf_core_field_exists(task->sched_task_group)) {
    struct cgroup* of_cpu = BPF_CORE_READ(task, sched_task_group, css.cgroup);
    if (BPF_CORE_READ(of_cpu, level) > BPF_CORE_READ(group, level)) group = of_cpu;
  }
  return cgroup_at(BPF_CORE_READ(group, kn));
}

/* Fills in all but the head, and returns the LS_TASK_* flags. */
static __always_inline __u16 fill_task(struct ls_task* record, struct task_struct* task) {
  struct pid* pid = BPF_CORE_READ(task, thread_pid);
  struct upid* own = own_id(pid);
  record->birth = task->start_time;
  record->process = task->tgid;
  record->parent_process = BPF_CORE_READ(task, real_parent, tgid);
  record->visible_tid = visible_id((__u64)pid);
  record->visible_pid = visible_id((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
  record->own_tid = BPF_CORE_READ(own, nr);
  record->own_namespace = BPF_CORE_READ(own, ns, ns.inum);
  record->cpu = task_cpu(task);
  record->priority = task->prio + 1;
  record->cgroup = cgroup_of(task);
  bpf_core_read(record->name, sizeof(record->name), &task->comm);
  if (task->flags & PF_KTHREAD) return LS_TASK_KERNEL;
  return is_subject(task) ? LS_TASK_SUBJECT : 0;
}

static __always_inline bool write_task(struct ls_cpu* cpu, enum ls_ring_id id, __u64 ts,
                                       struct task_struct* task) {
  struct ls_task* record = reserve(cpu, id, ts);
  if (!record) return false;
  const __u16 flags = fill_task(record, task);
  publish(cpu, id, record, sizeof(*record), LS_TASK, ts, task->pid, flags);
  return true;
}

static __always_inline void describe(struct ls_cpu* cpu, enum ls_ring_id id, __u64 ts,
                                     struct task_struct* task) {
  struct task_slot* slot = slot_of(task->pid);
  slot->tid = write_task(cpu, id, ts, task) ? task->pid : 0;
  slot->wait_stamp = 0;
}

/* Lists the tasks of the recorder's PID namespace. Others are described when they first run. */
SEC("iter/task")
int list_tasks(struct bpf_iter__task* ctx) {
  struct task_struct* task = ctx->task;
  if (!task) return 0;
  struct ls_task record = {.head = {.ts = bpf_ktime_get_ns(), .type = LS_TASK, .tid = task->pid}};
  record.head.small = fill_task(&record, task) | (task_on_cpu(task) ? LS_TASK_RUNNING : 0);
  bpf_seq_write(ctx->meta->seq, &record, sizeof(record));
  return 0;
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64* ctx) {
  struct task_struct* parent = (void*)ctx[0];
  struct task_struct* child = (void*)ctx[1];
  if (child->tgid != parent->tgid) {
    *role_of(child) = options.all_subjects ? LS_ROLE_DEFAULT : *role_of(parent);
  }
  struct ls_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  const __u64 ts = bpf_ktime_get_ns();
  describe(cpu, LS_RING_FORK, ts, child);
  write_value(cpu, LS_RING_FORK, LS_FORK, ts, parent->pid, 0, child->pid);
  return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64* ctx) {
  struct task_struct* task = (void*)ctx[0];
  struct linux_binprm* program = (void*)ctx[2];
  if (*role_of(task) == LS_ROLE_LAUNCHED) *role_of(task) = LS_ROLE_CHOSEN;
  struct ls_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  const __u64 ts = bpf_ktime_get_ns();
  describe(cpu, LS_RING_EXEC, ts, task);
  struct ls_exec* record = reserve(cpu, LS_RING_EXEC, ts);
  if (!record) return 0;
  bpf_probe_read_kernel_str(record->path, sizeof(record->path), program->filename);
  publish(cpu, LS_RING_EXEC, record, sizeof(*record), LS_EXEC, ts, task->pid, 0);
  return 0;
}

SEC("tp_btf/task_rename")
int on_rename(__u64* ctx) {
  struct task_struct* task = (void*)ctx[0];
  struct ls_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  const __u64 ts = bpf_ktime_get_ns();
  struct ls_rename* record = reserve(cpu, LS_RING_RENAME, ts);
  if (!record) return 0;
  bpf_probe_read_kernel_str(record->name, sizeof(record->name), (const void*)ctx[1]);
  publish(cpu, LS_RING_RENAME, record, sizeof(*record), LS_RENAME, ts, task->pid, 0);
  return 0;
}

SEC("tp_btf/cgroup_attach_task")
int on_cgroup_move(__u64* ctx) {
  struct ls_cpu* cpu = this_cpu();
  if (cpu) write_task(cpu, LS_RING_CGROUP, bpf_ktime_get_ns(), (void*)ctx[2]);
  return 0;
}

SEC("tp_btf/signal_generate")
int on_signal(__u64* ctx) {
  const __u32 number = ctx[0];
  struct task_struct* target = (void*)ctx[2];
  const bool is_delivered = (__u32)ctx[4] == 0;
  const bool matters = number < 32 && ((STOP_SIGNALS | ENDING_SIGNALS) >> number & 1);
  struct ls_cpu* cpu = matters && is_delivered ? this_cpu() : NULL;
  if (!cpu) return 0;
  const __u32 tid = current_task()->pid;
  const bool by_task = !cpu->in_irq && cpu->softirq_tid != tid + 1;
  write_value(cpu, LS_RING_SIGNAL, LS_SIGNAL, bpf_ktime_get_ns(), by_task ? tid : 0, number,
              target->pid);
  return 0;
}

SEC("tp_btf/workqueue_execute_start")
int on_work(__u64* ctx) {
  struct work_struct* work = (void*)ctx[0];
  struct ls_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  write_value(cpu, LS_RING_WORK, LS_WORK, bpf_ktime_get_ns(), current_task()->pid, 0,
              (__s64)BPF_CORE_READ(work, func));
  return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(__u64* ctx) {
  struct task_struct* task = (void*)ctx[0];
  struct ls_cpu* cpu = this_cpu();
  if (cpu)
    write_value(cpu, LS_RING_EXIT, LS_EXIT, bpf_ktime_get_ns(), task->pid, 0, task->exit_code);
  return 0;
}
