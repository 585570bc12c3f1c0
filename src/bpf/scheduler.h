/* Switches, wakings and migrations, and the stack of each long wait. These run most often.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/kernel_files.h"
#include "bpf/limits.h"
#include "bpf/locks.h"
#include "bpf/stacks.h"
#include "bpf/user_stacks.h"

/* A task's wait_stamp is when it left the CPU, in units of 1,024 ns, above one of these. */
enum { NO_WAIT, WAIT_INTERRUPTIBLE, WAIT_OTHER, WAIT_KIND_BITS = 2, WAIT_KIND_MASK = 3 };
enum { LONG_WAIT = 20 << WAIT_KIND_BITS, LATE_TIMER_NS = 20000 };

static __always_inline __u32 wait_stamp(__u64 ts) { return ts >> 10 << WAIT_KIND_BITS; }

/* What a descriptor's waits have in common. A file system can wait in many places. */
static __always_inline __u64 file_site(__u64 site, struct task_struct* task, __u32 fd) {
  const __u64 file = file_at(task, fd);
  const __u32 type = PEEK(inode, PEEK(file, file, f_inode), i_mode) & S_IFMT;
  if (file == 0 || type == S_IFREG) return UNCACHED_SITE;
  return mix(site, type == S_IFSOCK ? PEEK(socket, PEEK(file, file, private_data), ops)
                                    : PEEK(file, file, f_op));
}

/* A wait for a page that is locked or being written, or for the journal, has no request to tell. */
static __noinline void note_file_wait(struct ls_cpu* cpu, struct task_struct* task, __u16 call,
                                      __u32 fd, __u64 ts) {
  const __u64 file = is_call_on_file(call) && is_subject(task) ? file_at(task, fd) : 0;
  if (file == 0) return;
  const __u64 inode = inode_with_pages(file);
  const bool is_regular = (PEEK(inode, inode, i_mode) & S_IFMT) == S_IFREG;
  struct ls_file_wait* record = is_regular ? reserve(cpu, LS_RING_SCHED, ts) : NULL;
  if (!record) return;
  record->file = inode_at(inode);
  publish(cpu, LS_RING_SCHED, record, sizeof(*record), LS_FILE_WAIT, ts, task->pid, 0);
}

/* Names the place of an interruptible wait, for the calls that have only one. */
static __always_inline __u64 wait_site(struct task_struct* task) {
  struct pt_regs* regs = user_registers(task);
  const __u16 call = syscall_in_progress(task, regs);
  const __u64 site = mix(0, call + 1);
  switch (call) {
    case __NR_futex:
      return mix(site, second_argument(regs) & FUTEX_COMMAND_MASK);
    case __NR_clock_nanosleep:
      return mix(site, (__u32)first_argument(regs));
    case __NR_epoll_wait:
    case __NR_epoll_pwait:
    case __NR_nanosleep:
    case __NR_poll:
    case __NR_ppoll:
    case __NR_select:
    case __NR_pselect6:
    case __NR_wait4:
    case __NR_rt_sigtimedwait:
      return site;
    case __NR_read:
    case __NR_readv:
    case __NR_recvfrom:
    case __NR_recvmsg:
    case __NR_write:
    case __NR_writev:
    case __NR_accept:
    case __NR_accept4:
      return file_site(site, task, first_argument(regs));
    default:
      return UNCACHED_SITE;
  }
}

static __always_inline enum ls_state blocked_state(struct task_struct* task, __u32 state) {
  if (state & TASK_INTERRUPTIBLE) {
    return task->flags & PF_KTHREAD ? LS_STATE_IDLE : LS_STATE_SLEEPING;
  }
  if (state & TASK_DEAD) return LS_STATE_DEAD;
  if (state & TASK_STOPPED_OR_TRACED) return LS_STATE_STOPPED;
  if (state & TASK_NOLOAD) return LS_STATE_IDLE;
  return BPF_CORE_READ_BITFIELD(task, in_iowait) ? LS_STATE_IO_WAIT : LS_STATE_UNINTERRUPTIBLE;
}

/* The tracepoint's own prev_state argument is missing on old kernels, and can be stale when a
 * signal has cancelled the sleep. The task's field is right on all. */
static __always_inline enum ls_state state_on_leaving(bool preempted, struct task_struct* prev,
                                                      struct task_struct* next) {
  const __u32 state = prev->__state;
  if (preempted || state == 0 || state == TASK_WAKING) {
    /* A real-time task gives way to a lower priority only when it has used up its share. */
    const int prio = prev->prio;
    const bool throttled =
        prio < MAX_RT_PRIO ? next->prio > prio && (preempted || state == 0) : task_over_quota(prev);
    return throttled ? LS_STATE_THROTTLED : LS_STATE_RUNNABLE;
  }
  return blocked_state(prev, state);
}

SEC("tp_btf/sched_switch")
int on_switch(__u64* ctx) {
  struct task_struct* prev = (void*)ctx[1];
  struct task_struct* next = (void*)ctx[2];
  struct ls_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  const __u64 ts = bpf_ktime_get_ns();
  const __u32 prev_tid = prev->pid;
  const __u32 next_tid = next->pid;

  enum ls_state state = LS_STATE_RUNNABLE;
  __u16 call = LS_NO_SYSCALL;
  __u64 object = 0;
  if (prev_tid != 0) {
    struct task_slot* slot = slot_of(prev_tid);
    if (__builtin_expect(slot->tid != prev_tid, 0)) describe(cpu, LS_RING_SCHED, ts, prev);
    state = state_on_leaving(ctx[0] & 1, prev, next);
    __u32 kind = NO_WAIT;
    if (state != LS_STATE_RUNNABLE && state != LS_STATE_IDLE && state != LS_STATE_DEAD) {
      struct pt_regs* regs = user_registers(prev);
      call = syscall_in_progress(prev, regs);
      object = first_argument(regs);
      if (state == LS_STATE_SLEEPING) {
        kind = WAIT_INTERRUPTIBLE;
        if (call == __NR_futex) note_lock_wait(cpu, prev, regs, ts);
      } else if (state != LS_STATE_THROTTLED) {
        kind = WAIT_OTHER;
        note_file_wait(cpu, prev, call, object, ts);
      }
    }
    slot->wait_stamp = wait_stamp(ts) | kind;
  }

  /* Only now is it known that the wait was long, and the stack is still as the wait left it. */
  __u32 stack = 0;
  if (next_tid != 0) {
    struct task_slot* slot = slot_of(next_tid);
    if (__builtin_expect(slot->tid != next_tid, 0)) {
      describe(cpu, LS_RING_SCHED, ts, next);
      /* It may have been waiting since before the recording. */
      if (is_subject(next)) slot->wait_stamp = wait_stamp(ts - 1000000000) | WAIT_OTHER;
    }
    const __u32 left = slot->wait_stamp;
    const __u32 kind = left & WAIT_KIND_MASK;
    const __u32 waited = wait_stamp(ts) + WAIT_KIND_MASK - left;
    if (kind != NO_WAIT && waited >= LONG_WAIT) {
      note_long_wait(ctx, cpu, next, ts, waited >> WAIT_KIND_BITS);
      const __u64 site = kind == WAIT_INTERRUPTIBLE ? wait_site(next) : UNCACHED_SITE;
      stack = take_stack(NULL, next, cpu, LS_RING_SCHED, &cpu->wait_stacks, site, ts);
    }
  }

  struct ls_switch* record = reserve(cpu, LS_RING_SCHED, ts);
  if (!record) return 0;
  record->next = next_tid;
  record->state = state;
  record->next_priority = next->prio + 1;
  record->next_stack = stack;
  record->object = object;
  publish(cpu, LS_RING_SCHED, record, sizeof(*record), LS_SWITCH, ts, prev_tid, call);
  if (__builtin_expect(state == LS_STATE_THROTTLED, 0)) note_throttle(cpu, prev, ts);
  return 0;
}

static __always_inline int waking(struct task_struct* target) {
  struct ls_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  const __u64 ts = bpf_ktime_get_ns();
  struct ls_waking* record = reserve(cpu, LS_RING_SCHED, ts);
  if (!record) return 0;
  struct task_struct* current = current_task();
  const __u32 tid = current->pid;
  const __u32 in_irq = cpu->in_irq & 1;
  const __u64 due = cpu->timer_due[in_irq];
  __u64 size = offsetof(struct ls_waking, timer_due);
  __u16 call = LS_NO_SYSCALL;
  if (due != 0) {
    record->context = LS_CONTEXT_TIMER;
    record->timer_due = due;
    size = sizeof(*record);
    /* Only the kernel can turn interrupts off. */
    if (ts > due + LATE_TIMER_NS) call = syscall_in_progress(current, user_registers(current));
  } else if (in_irq) {
    record->context = LS_CONTEXT_IRQ;
  } else {
    record->context = cpu->softirq_tid == tid + 1 ? LS_CONTEXT_SOFTIRQ : LS_CONTEXT_TASK;
    call = syscall_in_progress(current, user_registers(current));
  }
  record->target = target->pid;
  record->last_cpu = task_cpu(target);
  const bool throttled =
      target->prio < MAX_RT_PRIO ? task_over_real_time_limit(target) : task_over_quota(target);
  record->throttled = throttled;
  publish(cpu, LS_RING_SCHED, record, size, LS_WAKING, ts, tid, call);
  if (__builtin_expect(throttled, 0)) note_throttle(cpu, target, ts);
  return 0;
}

SEC("tp_btf/sched_waking")
int on_waking(__u64* ctx) { return waking((void*)ctx[0]); }

SEC("tp_btf/sched_wakeup_new")
int on_wakeup_new(__u64* ctx) { return waking((void*)ctx[0]); }

SEC("tp_btf/sched_migrate_task")
int on_migrate(__u64* ctx) {
  struct task_struct* task = (void*)ctx[0];
  struct ls_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  write_value(cpu, LS_RING_SCHED, LS_MIGRATE, bpf_ktime_get_ns(), current_task()->pid, ctx[1],
              task->pid);
  return 0;
}
