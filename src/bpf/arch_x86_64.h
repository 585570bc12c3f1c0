/* Saved registers, system call numbers and memory ordering on x86-64.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include <asm/unistd_64.h>

#include "abi/kernel_rings.h"
#include "abi/marker_region.h"
#include "bpf/kernel.h"

struct pt_regs {
  unsigned long ax, dx, cx, bx, si, di, bp, sp, r8, r9, r10, r11, r12, r13, r14, r15, ip, orig_ax;
} __attribute__((preserve_access_index));

enum { TS_COMPAT = 0x2, X86_PF_WRITE = 0x2, RED_ZONE = 128 };

/* x86 keeps stores in order, so only the compiler needs telling. */
#define STORE_RELEASE(word, value)       \
  do {                                   \
    asm volatile("" ::: "memory");       \
    *(volatile __u64*)&(word) = (value); \
  } while (0)

static __always_inline __u16 syscall_code(struct task_struct* task, __u64 number) {
  if (number >= LS_COMPAT_SYSCALL - 1) return LS_NO_SYSCALL;
  return task->thread_info.status & TS_COMPAT ? number | LS_COMPAT_SYSCALL : number;
}

static __always_inline __u64 syscall_number(struct pt_regs* regs) { return regs->orig_ax; }

/* Entry code sets ax to -ENOSYS, and the call's result replaces it. So a task that is handling a
 * signal on its way out of a call is in none; nor is a kernel thread, whose registers are zero. */
static __always_inline __u16 syscall_in_progress(struct task_struct* task, struct pt_regs* regs) {
  return regs->ax == (__u64)-ENOSYS ? syscall_code(task, regs->orig_ax) : LS_NO_SYSCALL;
}

static __always_inline __u64 first_argument(struct pt_regs* regs) { return regs->di; }
static __always_inline __u64 second_argument(struct pt_regs* regs) { return regs->si; }
static __always_inline __u64 third_argument(struct pt_regs* regs) { return regs->dx; }

static __always_inline void copy_arguments(__u64* to, struct pt_regs* regs, __u16 call) {
  const bool is_32_bit = call & LS_COMPAT_SYSCALL;
  const __u64 narrow[] = {regs->bx, regs->cx, regs->dx, regs->si, regs->di, regs->bp};
  const __u64 wide[] = {narrow[4], narrow[3], narrow[2], regs->r10, regs->r8, regs->r9};
  if (is_32_bit) {
    for (int i = 0; i < 6; ++i) to[i] = (__u32)narrow[i];
  } else {
    __builtin_memcpy(to, wide, sizeof(wide));
  }
}

/* Whether the call's first argument is a file that it may wait for. */
static __always_inline bool is_call_on_file(__u16 call) {
  switch (call) {
    case __NR_read:
    case __NR_write:
    case __NR_pread64:
    case __NR_pwrite64:
    case __NR_readv:
    case __NR_writev:
    case __NR_preadv:
    case __NR_pwritev:
    case __NR_preadv2:
    case __NR_pwritev2:
    case __NR_fsync:
    case __NR_fdatasync:
    case __NR_sync_file_range:
    case __NR_ftruncate:
    case __NR_fallocate:
    case __NR_getdents64:
      return true;
    default:
      return false;
  }
}

static __always_inline __u64 stack_pointer(struct pt_regs* regs) { return regs->sp; }
static __always_inline __u64 instruction_pointer(struct pt_regs* regs) { return regs->ip; }
static __always_inline __u64 thread_pointer(struct task_struct* task) {
  return task->thread.fsbase;
}

static __always_inline void copy_registers(__u64* to, struct pt_regs* regs) {
  const __u64 values[LS_REGISTERS] = {regs->ax,  regs->dx,  regs->cx,  regs->bx,  regs->si,
                                      regs->di,  regs->bp,  regs->sp,  regs->r8,  regs->r9,
                                      regs->r10, regs->r11, regs->r12, regs->r13, regs->r14,
                                      regs->r15, regs->ip};
  __builtin_memcpy(to, values, sizeof(values));
}

static __always_inline bool is_user_address(__u64 address) { return (__s64)address >= 0; }
static __always_inline bool is_write_fault(__u64 error_code) { return error_code & X86_PF_WRITE; }

static __always_inline bool is_announcement(struct pt_regs* regs) {
  return regs->ax == LS_REGION_MAGIC;
}
static __always_inline __u64 announced_inode(struct pt_regs* regs) { return regs->dx; }
