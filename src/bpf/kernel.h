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

#include "abi/kernel_rings.h"

enum {
  TASK_INTERRUPTIBLE = 0x1,
  TASK_UNINTERRUPTIBLE = 0x2,
  TASK_STOPPED_OR_TRACED = 0x4 | 0x8,
  TASK_DEAD = 0x80,
  TASK_WAKING = 0x200,
  TASK_NOLOAD = 0x400,
  PF_EXITING = 0x4,
  PF_IO_WORKER = 0x10,
  PF_MEMALLOC = 0x800,
  PF_KTHREAD = 0x00200000,
  MAX_RT_PRIO = 100,
  MAX_PID_NS_LEVEL = 32,
  TLB_REMOTE_SHOOTDOWN = 1,
  TLB_REMOTE_SEND_IPI = 4,
  CSD_FLAG_TYPE_MASK = 0xf0,
  CSD_TYPE_TTWU = 0x30,
  ENOSYS = 38,
  FUTEX_COMMAND_MASK = 0x7f,
  FUTEX_WAIT = 0,
  FUTEX_LOCK_PI = 6,
  FUTEX_WAIT_BITSET = 9,
  FUTEX_LOCK_PI2 = 13,
  FUTEX_PRIVATE = 0x80,
  FUTEX_TID_MASK = 0x3fffffff,
  STOP_SIGNALS = 1 << 19 | 1 << 20 | 1 << 21 | 1 << 22,         /* STOP, TSTP, TTIN and TTOU. */
  ENDING_SIGNALS = 1 << 1 | 1 << 2 | 1 << 3 | 1 << 9 | 1 << 15, /* HUP, INT, QUIT, KILL and TERM. */
  AF_UNIX = 1,
  AF_INET = 2,
  AF_INET6 = 10,
  RWSEM_READER_OWNED = 1,
  RWSEM_OWNER_FLAGS = 7,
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
struct kernfs_node {
  struct kernfs_node* parent;
  struct kernfs_node* __parent;
  const char* name;
  __u64 id;
};
struct cgroup {
  int level;
  struct kernfs_node* kn;
};
struct cgroup_subsys_state {
  struct cgroup* cgroup;
};
struct css_set {
  struct cgroup* dfl_cgrp;
};
struct cfs_bandwidth {
  __s64 period;
  __u64 quota;
};
struct rt_bandwidth {
  __s64 rt_period;
  __u64 rt_runtime;
};
struct task_group {
  struct cgroup_subsys_state css;
  struct cfs_bandwidth cfs_bandwidth;
  struct rt_bandwidth rt_bandwidth;
};
struct rt_rq {
  int rt_throttled;
};
struct dl_rq {
  unsigned int dl_nr_running;
};
struct rq {
  struct rt_rq rt;
  struct dl_rq dl;
  struct task_struct* curr;
  __u64 clock;
  __u64 prev_steal_time;
  __u64 prev_steal_time_rq;
};
struct cfs_rq {
  struct rq* rq;
  struct task_group* tg;
  int throttled;
  int throttle_count;
};
struct sched_entity {
  struct sched_entity* parent;
  struct cfs_rq* cfs_rq;
};
struct sched_rt_entity {
  struct rt_rq* rt_rq;
};
struct sched_dl_entity {
  __u64 dl_runtime;
  __u64 dl_period;
  unsigned int dl_throttled : 1;
};
struct work_struct {
  void* func;
};
struct in6_addr {
  __u32 words[4];
};
struct sock_common {
  __u32 skc_daddr;
  __u32 skc_rcv_saddr;
  __u16 skc_dport;
  __u16 skc_num;
  unsigned short skc_family;
  struct in6_addr skc_v6_daddr;
  struct in6_addr skc_v6_rcv_saddr;
  int skc_incoming_cpu;
};
struct sock {
  struct sock_common __sk_common;
  __u32 sk_max_ack_backlog;
  __u16 sk_protocol;
  struct pid* sk_peer_pid;
};
struct inet_connection_sock {
  struct {
    __u32 lrcvtime;
  } icsk_ack;
};
struct tcp_sock {
  __u32 lsndtime;
  __u32 data_segs_out;
  __u32 snd_nxt;
  __u32 snd_una;
  __u64 bytes_sent;
  __u64 bytes_retrans;
  __u64 bytes_acked;
  __u64 tcp_mstamp;
  __u64 first_tx_mstamp;
};
struct thread_info {
  __u32 status;
  __u32 cpu;
};
struct optimistic_spin_queue {
  struct {
    int counter;
  } tail;
};
struct rw_semaphore {
  struct {
    long counter;
  } owner;
  struct optimistic_spin_queue osq;
};
struct mm_struct {
  struct rw_semaphore mmap_lock;
  unsigned long start_stack;
  struct file* exe_file;
};
struct sigpending {
  struct {
    unsigned long sig[1];
  } signal;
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
  struct sched_rt_entity rt;
  struct sched_dl_entity dl;
  struct task_group* sched_task_group;
  struct css_set* cgroups;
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
  struct fs_struct* fs;
  struct nameidata* nameidata;
  struct reclaim_state* reclaim_state;
  struct sigpending pending;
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

/* As a plain number. The verifier of 6.12 lets no program load an argument that points to a
 * function, and older ones allow no arithmetic on any pointer. */
static __always_inline __u64 address_argument(__u64* ctx, int index) {
  __u64 arguments[3] = {};
  bpf_probe_read_kernel(arguments, (index + 1) * sizeof(__u64), ctx);
  return arguments[index];
}

static __always_inline __u64 mix(__u64 hash, __u64 value) {
  return (hash ^ value ^ (value >> 32)) * 0x9e3779b97f4a7c15ULL + 1;
}

static __always_inline struct ls_cgroup cgroup_at(struct kernfs_node* node) {
  return (struct ls_cgroup){(__u64)node, BPF_CORE_READ(node, id)};
}

/* The field moved into thread_info in 5.16. */
static __always_inline __u32 task_cpu(struct task_struct* task) {
  return bpf_core_field_exists(task->thread_info.cpu) ? task->thread_info.cpu : task->cpu;
}

/* An int on old kernels and a byte on new ones; a bitfield read adapts to either. */
static __always_inline bool task_on_cpu(struct task_struct* task) {
  return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) != 0;
}

/* Renamed in 6.15. */
static __always_inline struct kernfs_node* parent_node(struct kernfs_node* node) {
  return bpf_core_field_exists(node->parent) ? BPF_CORE_READ(node, parent)
                                             : BPF_CORE_READ(node, __parent);
}

/* No symbol leads to the run queues. This way is absent without CONFIG_FAIR_GROUP_SCHED. */
#define HAS_RUN_QUEUE bpf_core_field_exists(struct cfs_rq, rq)
static __always_inline struct rq* run_queue(struct task_struct* task) {
  return task->se.cfs_rq->rq;
}

/* Without CONFIG_PARAVIRT_TIME_ACCOUNTING it moves in whole ticks. */
static __always_inline __u64 steal_time(struct rq* rq) {
  if (bpf_core_field_exists(rq->prev_steal_time_rq)) return rq->prev_steal_time_rq;
  return bpf_core_field_exists(rq->prev_steal_time) ? rq->prev_steal_time : 0;
}

/* Absent without CONFIG_CFS_BANDWIDTH. */
static __always_inline bool task_over_quota(struct task_struct* task) {
  if (!bpf_core_field_exists(task->se.cfs_rq) ||
      !bpf_core_field_exists(struct cfs_rq, throttle_count)) {
    return false;
  }
  return task->se.cfs_rq->throttle_count != 0 && task->prio >= MAX_RT_PRIO;
}

/* For a task that is waking. From 6.12 the real-time limit is a deadline server that runs ordinary
 * tasks, and the flag is left only to real-time cgroups. */
static __always_inline bool task_over_real_time_limit(struct task_struct* task) {
  if (task->prio < 0) return BPF_CORE_READ_BITFIELD_PROBED(&task->dl, dl_throttled);
  if (bpf_core_field_exists(task->rt.rt_rq) && task->rt.rt_rq->rt_throttled) return true;
  if (!HAS_RUN_QUEUE) return false;
  struct rq* rq = run_queue(task);
  if (bpf_core_field_exists(struct rt_rq, rt_throttled) && rq->rt.rt_throttled) return true;
  return rq->dl.dl_nr_running != 0 && BPF_CORE_READ(rq, curr, prio) >= MAX_RT_PRIO;
}
