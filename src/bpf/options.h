/* What the loader sets, and ids as its PID namespace has them.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "abi/kernel_rings.h"
#include "bpf/arch_x86_64.h"

const volatile struct ls_options options SEC(".rodata.options");

static __always_inline struct upid* id_at(struct pid* pid, __u32 level) {
  return (void*)pid + bpf_core_field_offset(struct pid, numbers) +
         (__u64)level * bpf_core_type_size(struct upid);
}

/* In the task's own PID namespace. */
static __always_inline struct upid* own_id(struct pid* pid) {
  return id_at(pid, BPF_CORE_READ(pid, level));
}

/* The id that the user's own ps shows; 0 if it shows none. */
static __noinline __u32 visible_id(__u64 address) {
  struct pid* pid = (struct pid*)address;
  const __u32 deepest = BPF_CORE_READ(pid, level);
  for (__u32 level = 0; level <= deepest && level <= MAX_PID_NS_LEVEL; ++level) {
    struct upid* id = id_at(pid, level);
    if (BPF_CORE_READ(id, ns, ns.inum) == options.pid_namespace) return BPF_CORE_READ(id, nr);
  }
  return 0;
}

static __always_inline struct ls_call_shape shape_of(__u16 call) {
  const __u32 number = call & ~LS_COMPAT_SYSCALL;
  const __u32 known = number < LS_SYSCALLS ? number : LS_SYSCALLS - 1;
  __u64 index = known + (call & LS_COMPAT_SYSCALL ? LS_SYSCALLS : 0);
  barrier_var(index);
  const volatile struct ls_call_shape* shape = &options.calls[index % (2 * LS_SYSCALLS)];
  return (struct ls_call_shape){
      shape->flags, shape->descriptor, {shape->texts[0], shape->texts[1]}};
}
