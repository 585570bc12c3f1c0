/* Hard and soft interrupts, expiring timers, and IPIs with their senders.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/limits.h"
#include "bpf/locks.h"
#include "bpf/stacks.h"
#include "bpf/user_stacks.h"

/* The recorder does not read past an open record, so the exit can still complete it. */
static __always_inline void open_interrupt(struct ls_cpu* cpu, enum ls_ring_id id, __u32 tid,
                                           __u16 small, __u64 source) {
  const bool hard = id == LS_RING_SCHED;
  const __u64 ts = bpf_ktime_get_ns();
  struct ls_interrupt* record = reserve(cpu, id, ts);
  cpu->rings[id].open = record ? cpu->rings[id].head + 1 : 0;
  if (!record) return;
  record->duration = 0;
  if (hard) record->source = source;
  publish(cpu, id, record, hard ? sizeof(*record) : offsetof(struct ls_interrupt, source),
          hard ? LS_IRQ : LS_SOFTIRQ, ts, tid, small);
}

static __always_inline struct ls_interrupt* open_record(struct ls_cpu* cpu, enum ls_ring_id id) {
  const __u64 open = cpu->rings[id].open;
  return open ? record_at(cpu, id, open - 1) : NULL;
}

static __always_inline void close_interrupt(struct ls_cpu* cpu, enum ls_ring_id id) {
  struct ls_interrupt* record = open_record(cpu, id);
  if (!record) return;
  record->duration = bpf_ktime_get_ns() - record->head.ts;
  STORE_RELEASE(cpu->rings[id].open, 0);
}

static __always_inline int irq_entry(enum ls_irq_kind kind, __u64 source) {
  struct ls_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  cpu->in_irq = 1;
  open_interrupt(cpu, LS_RING_SCHED, current_task()->pid, kind, source);
  return 0;
}

static __always_inline int irq_exit(enum ls_irq_kind kind) {
  struct ls_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  close_interrupt(cpu, LS_RING_SCHED);
  if (kind == LS_IRQ_TIMER) {
    note_steal(cpu);
    note_lock_spin(cpu);
  }
  cpu->in_irq = 0;
  return 0;
}

/* The recorder attaches programs in this order. Each exit comes before its entry, so that no entry
 * is left open. */
#define INTERRUPT(name, kind, source)                         \
  SEC("tp_btf/" #name "_exit")                                \
  int on_##name##_exit(__u64* ctx) { return irq_exit(kind); } \
  SEC("tp_btf/" #name "_entry")                               \
  int on_##name##_entry(__u64* ctx) { return irq_entry(kind, source); }

INTERRUPT(irq_handler, LS_IRQ_DEVICE, (__u32)ctx[0])
INTERRUPT(local_timer, LS_IRQ_TIMER, 0)
INTERRUPT(reschedule, LS_IRQ_RESCHEDULE, 0)
INTERRUPT(call_function, LS_IRQ_CALL, 0)
INTERRUPT(call_function_single, LS_IRQ_CALL, 0)
INTERRUPT(irq_work, LS_IRQ_WORK, 0)
INTERRUPT(x86_platform_ipi, LS_IRQ_PLATFORM, 0)

SEC("tp_btf/irq_work_entry")
int copy_by_ipi(__u64* ctx) { return copy_wanted_stack(); }

/* It fires after each handler, with the time that the handler took. */
SEC("tp_btf/nmi_handler")
int on_nmi(__u64* ctx) {
  struct ls_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  const __u64 ts = bpf_ktime_get_ns() - ctx[1];
  struct ls_interrupt* record = reserve(cpu, LS_RING_NMI, ts);
  if (!record) return 0;
  record->duration = ctx[1];
  record->source = ctx[0];
  publish(cpu, LS_RING_NMI, record, sizeof(*record), LS_IRQ, ts, current_task()->pid, LS_IRQ_NMI);
  return 0;
}

SEC("tp_btf/softirq_exit")
int on_softirq_exit(__u64* ctx) {
  struct ls_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  close_interrupt(cpu, LS_RING_SOFTIRQ);
  cpu->softirq_tid = 0;
  return 0;
}

SEC("tp_btf/softirq_entry")
int on_softirq_entry(__u64* ctx) {
  struct ls_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  const __u32 tid = current_task()->pid;
  cpu->softirq_tid = tid + 1;
  open_interrupt(cpu, LS_RING_SOFTIRQ, tid, ctx[0], 0);
  return 0;
}

SEC("tp_btf/hrtimer_expire_exit")
int on_timer_exit(__u64* ctx) {
  struct ls_cpu* cpu = this_cpu();
  if (cpu) cpu->timer_due[cpu->in_irq & 1] = 0;
  return 0;
}

/* A timer is due at the end of its slack, which the task has agreed to. */
SEC("tp_btf/hrtimer_expire_entry")
int on_timer_entry(__u64* ctx) {
  struct hrtimer* timer = (void*)ctx[0];
  struct ls_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  const __s64 due = timer->node.expires - timer->base->offset;
  cpu->timer_due[cpu->in_irq & 1] = due > 0 ? due : 1;
  return 0;
}

/* An IPI that an interrupt sends has no task to blame, so only tasks' are recorded. They are sent
 * with preemption off; a run of these programs that the kernel skips was nested in an interrupt,
 * and is no loss. */
static __always_inline int ipi_send(void* ctx, __u32 target_cpu, __u64 function) {
  struct ls_cpu* cpu = this_cpu();
  struct task_struct* task = current_task();
  const __u32 tid = task->pid;
  if (!cpu || cpu->in_irq || cpu->softirq_tid == tid + 1) return 0;
  const __u64 ts = bpf_ktime_get_ns();
  const __u16 call = syscall_in_progress(task, user_registers(task));
  /* One call can send from several places, so a burst shares a stack for 17 ms at most. */
  const __u64 site = mix(mix(mix(call, tid), function), ts >> 24);
  const bool is_new = !has_stack(&cpu->send_stacks, site);
  const __u32 stack = take_stack(ctx, NULL, cpu, LS_RING_IPI_SEND, &cpu->send_stacks, site, ts);
  struct ls_ipi_send* record = reserve(cpu, LS_RING_IPI_SEND, ts);
  if (!record) return 0;
  record->function = function;
  record->target_cpu = target_cpu;
  record->stack = stack;
  publish(cpu, LS_RING_IPI_SEND, record, sizeof(*record), LS_IPI_SEND, ts, tid, call);
  if (is_new && stack != 0) note_send(ctx, cpu, task, ts);
  return 0;
}

/* A remote wakeup travels as a cross-CPU call too, but its waking record says all about it. */
static __always_inline bool is_wakeup_call(struct __call_single_data* call) {
  return (call->node.u_flags & CSD_FLAG_TYPE_MASK) == CSD_TYPE_TTWU;
}

SEC("tp_btf/csd_queue_cpu")
int send_call(__u64* ctx) {
  return is_wakeup_call((void*)ctx[3]) ? 0 : ipi_send(ctx, ctx[0], address_argument(ctx, 2));
}

/* The kernel runs the calls that a sender waits for first, so the first one names the IPI. */
SEC("tp_btf/csd_function_entry")
int on_call(__u64* ctx) {
  struct ls_cpu* cpu = this_cpu();
  struct ls_interrupt* record = cpu ? open_record(cpu, LS_RING_SCHED) : NULL;
  if (record && record->head.small == LS_IRQ_CALL && record->source == 0)
    record->source = address_argument(ctx, 0);
  return 0;
}

/* These two stand in for the two above on kernels without the csd tracepoints. */
SEC("tp_btf/tlb_flush")
int send_shootdown(__u64* ctx) {
  return (int)ctx[0] == TLB_REMOTE_SEND_IPI ? ipi_send(ctx, LS_ANY_CPU, 0) : 0;
}

SEC("tp_btf/tlb_flush")
int on_shootdown(__u64* ctx) {
  if ((int)ctx[0] != TLB_REMOTE_SHOOTDOWN) return 0;
  struct ls_cpu* cpu = this_cpu();
  struct ls_interrupt* record = cpu ? open_record(cpu, LS_RING_SCHED) : NULL;
  if (record && record->head.small == LS_IRQ_CALL) record->head.small = LS_IRQ_SHOOTDOWN;
  return 0;
}
