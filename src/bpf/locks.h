/* Tells a futex that is a lock from one that is a condition, and reads who holds it. A lock that is
 * never released has no waker to name.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/tasks.h"

/* The start of glibc's pthread_mutex_t. */
struct libc_mutex {
  __u32 word, count, owner, users, kind;
};

enum { CONTENDED = 2, CONTENDED_BY_WRITER = 3, RWLOCK_WRITER_AFTER_FUTEX = 16 };

/* With `other`, the program may sleep and the memory is that task's. Zeroes it on failure. */
static __always_inline void read_user(void* to, __u32 size, __u64 address,
                                      struct task_struct* other) {
  if (other) {
    bpf_copy_from_user_task(to, size, (void*)address, other, 0);
  } else {
    bpf_probe_read_user(to, size, (void*)address);
  }
}

/* From the call's arguments alone. A condition or a semaphore waits for the value 0, mostly. */
static __always_inline enum ls_lock lock_kind(struct pt_regs* regs) {
  const __u32 operation = second_argument(regs);
  const __u32 command = operation & FUTEX_COMMAND_MASK;
  const __u32 value = third_argument(regs);
  if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2) return LS_LOCK_PI_MUTEX;
  if (value < CONTENDED || (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET))
    return LS_LOCK_NONE;
  if (value == CONTENDED || (__s32)value < 0) return LS_LOCK_MUTEX; /* The latter is robust. */
  if (command == FUTEX_WAIT) return LS_LOCK_NONE;
  if (value == CONTENDED_BY_WRITER) return LS_LOCK_RWLOCK;
  return operation & FUTEX_PRIVATE ? LS_LOCK_NONE : LS_LOCK_JOIN;
}

/* 0 unless the memory is laid out as that kind of lock is. */
static __always_inline __u32 lock_holder(enum ls_lock kind, struct pt_regs* regs,
                                         struct task_struct* other) {
  const __u64 address = first_argument(regs);
  if (kind == LS_LOCK_JOIN) return third_argument(regs);
  if (kind == LS_LOCK_MUTEX) {
    struct libc_mutex mutex;
    read_user(&mutex, sizeof(mutex), address, other);
    return mutex.users != 0 && (mutex.count | mutex.users | mutex.kind) < 1024 ? mutex.owner : 0;
  }
  /* A read-write lock has two futexes, in one aligned pair. */
  __u32 word = 0;
  read_user(&word, sizeof(word),
            kind == LS_LOCK_RWLOCK ? (address & ~7ULL) + RWLOCK_WRITER_AFTER_FUTEX : address,
            other);
  return word & FUTEX_TID_MASK;
}

static __always_inline __u32 own_namespace(struct task_struct* task) {
  struct upid* own = own_id(BPF_CORE_READ(task, thread_pid));
  return BPF_CORE_READ(own, ns, ns.inum);
}

/* For the running task, as it blocks. */
static __always_inline void note_lock_wait(struct ls_cpu* cpu, struct task_struct* task,
                                           struct pt_regs* regs, __u64 ts) {
  const enum ls_lock kind = lock_kind(regs);
  if (kind == LS_LOCK_NONE || !is_subject(task)) return;
  const __u32 holder = lock_holder(kind, regs, NULL);
  struct ls_lock_wait* record = holder != 0 ? reserve(cpu, LS_RING_SCHED, ts) : NULL;
  if (!record) return;
  record->holder = holder;
  record->own_namespace = own_namespace(task);
  publish(cpu, LS_RING_SCHED, record, sizeof(*record), LS_LOCK_WAIT, ts, task->pid, kind);
}

/* A thread that wants the mmap lock for writing spins for as long as its holder runs, and so seems
 * to be at work. The lock's own tracepoints would tax every process, so each tick looks instead. */
static __always_inline void note_lock_spin(struct ls_cpu* cpu) {
  struct task_struct* task = current_task();
  if (!bpf_core_field_exists(struct rw_semaphore, osq) ||
      task->mm->mmap_lock.osq.tail.counter != (int)task_cpu(task) + 1 || !is_subject(task))
    return;
  const __u64 owner = task->mm->mmap_lock.owner.counter;
  struct task_struct* holder = (void*)(owner & ~(__u64)RWSEM_OWNER_FLAGS);
  write_value(cpu, LS_RING_SCHED, LS_LOCK_SPIN, bpf_ktime_get_ns(), task->pid, 0,
              owner & RWSEM_READER_OWNED ? 0 : BPF_CORE_READ(holder, pid));
}
