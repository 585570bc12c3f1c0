/* The kernel's types, cut down to the fields we read, and every difference between kernels.
 * libbpf relocates each access against the running kernel's BTF.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

// clang-format off
#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
// clang-format on

enum {
  TASK_INTERRUPTIBLE = 0x1,
  TASK_UNINTERRUPTIBLE = 0x2,
  TASK_STOPPED_OR_TRACED = 0x4 | 0x8,
  TASK_DEAD = 0x80,
  TASK_WAKING = 0x200,
  TASK_NOLOAD = 0x400,
  PF_EXITING = 0x4,
  PF_IO_WORKER = 0x10,
  PF_KTHREAD = 0x00200000,
  MAX_RT_PRIO = 100,
  MAX_PID_NS_LEVEL = 32,
  TLB_REMOTE_SHOOTDOWN = 1,
  TLB_REMOTE_SEND_IPI = 4,
  CSD_FLAG_TYPE_MASK = 0xf0,
  CSD_TYPE_TTWU = 0x30,
  ENOSYS = 38,
  S_IFMT = 0170000,
  S_IFSOCK = 0140000,
  S_IFREG = 0100000,
  FUTEX_COMMAND_MASK = 0x7f,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
  unsigned int inum;
};
struct pid_namespace {
  struct ns_common ns;
};
struct upid {
  int nr;
  struct pid_namespace* ns;
};
struct pid {
  unsigned int level;
  struct upid numbers[1];
};
struct inode {
  unsigned short i_mode;
};
struct file {
  const void* f_op;
  struct inode* f_inode;
  void* private_data;
};
struct socket {
  const void* ops;
};
struct fdtable {
  unsigned int max_fds;
  struct file** fd;
};
struct files_struct {
  struct fdtable* fdt;
};
struct cfs_rq {
  int throttle_count;
};
struct sched_entity {
  struct cfs_rq* cfs_rq;
};
struct thread_info {
  __u32 status;
  __u32 cpu;
};
struct mm_struct {
  unsigned long start_stack;
};
struct thread_struct {
  unsigned long fsbase;
};
struct task_struct {
  struct thread_info thread_info;
  unsigned int __state;
  void* stack;
  unsigned int flags;
  int on_cpu;
  unsigned int cpu;
  int prio;
  struct sched_entity se;
  struct mm_struct* mm;
  unsigned int in_execve : 1;
  unsigned int in_iowait : 1;
  int exit_code;
  int pid;
  int tgid;
  int pagefault_disabled;
  __u64 start_time;
  struct task_struct* real_parent;
  struct task_struct* group_leader;
  struct pid* thread_pid;
  struct files_struct* files;
  char comm[16];
  struct thread_struct thread;
};
struct linux_binprm {
  const char* filename;
};
struct __call_single_node {
  unsigned int u_flags;
};
struct __call_single_data {
  struct __call_single_node node;
};
struct timerqueue_node {
  __s64 expires;
};
struct hrtimer_clock_base {
  __s64 offset;
};
struct hrtimer {
  struct timerqueue_node node;
  struct hrtimer_clock_base* base;
};
struct bpf_iter_meta {
  struct seq_file* seq;
};
struct bpf_iter__task {
  struct bpf_iter_meta* meta;
  struct task_struct* task;
};

#pragma clang attribute pop

/* From 6.2. The verifier turns it into a move. */
extern void* bpf_rdonly_cast(const void* address, __u32 type) __ksym;

static __always_inline struct task_struct* current_task(void) { return bpf_get_current_task_btf(); }

/* The field moved into thread_info in 5.16. */
static __always_inline __u32 task_cpu(struct task_struct* task) {
  return bpf_core_field_exists(task->thread_info.cpu) ? task->thread_info.cpu : task->cpu;
}

/* An int on old kernels and a byte on new ones; a bitfield read adapts to either. */
static __always_inline bool task_on_cpu(struct task_struct* task) {
  return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) != 0;
}

/* Absent without CONFIG_CFS_BANDWIDTH. */
static __always_inline bool task_over_quota(struct task_struct* task) {
  if (!bpf_core_field_exists(task->se.cfs_rq) ||
      !bpf_core_field_exists(struct cfs_rq, throttle_count)) {
    return false;
  }
  return task->se.cfs_rq->throttle_count != 0 && task->prio >= MAX_RT_PRIO;
}
