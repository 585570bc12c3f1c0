/* The subjects' system calls, and in detail those that are slow or that failed.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/arguments.h"
#include "bpf/scheduler.h"

enum { MAX_ERRNO = 4095, SIGKILL = 9, CALL_WITH_A_STACK_NS = 20000 };

/* A cache, by thread id. After a miss, a call is recorded in detail whatever its length. */
struct open_call {
  __u64 since;
  __u32 tid;
  __u16 call;
  struct open_file closing;
} __attribute__((aligned(64)));

/* The recorder sets the number of entries. */
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(struct open_call));
  __uint(max_entries, 1);
} open_calls SEC(".maps");

static __always_inline struct open_call* open_call_of(__u32 tid) {
  const __u32 index = tid % LS_OPEN_CALLS;
  return bpf_map_lookup_elem(&open_calls, &index);
}

/* Only as many bytes as its family has. */
static __always_inline __u16 copy_address(char* text, __u64 address) {
  __u16 family = 0;
  if (bpf_probe_read_user(&family, sizeof(family), (void*)address) != 0) return 0;
  *(__u16*)text = family;
  if (family == AF_INET) return bpf_probe_read_user(text, 8, (void*)address) == 0 ? 8 : 0;
  if (family == AF_INET6) return bpf_probe_read_user(text, 24, (void*)address) == 0 ? 24 : 0;
  if (family != AF_UNIX || bpf_probe_read_user(text, 3, (void*)address) != 0) return 2;
  /* An abstract name begins with a 0. The descriptor has it whole. */
  if (text[2] == 0) return 0;
  const long size = bpf_probe_read_user_str(text + 2, LS_ADDRESS_SIZE - 3, (void*)address + 2);
  return size > 0 ? size + 1 : 0;
}

/* The call has read them, so their pages are in memory. */
static __always_inline void copy_strings(struct ls_call_arguments* to, char* text,
                                         struct ls_call_shape shape) {
  for (int i = 0; i < 2; ++i) {
    const __u64 address = argument_at(to->values, shape.texts[i]);
    char* end = text + text_size(to);
    if (address == 0) continue;
    if (shape.flags & LS_CALL_HAS_PATH) {
      const long size = bpf_probe_read_user_str(end, LS_LONGEST_PATH, (void*)address);
      to->sizes[i] = size > 0 ? size : 0;
    } else if (shape.flags & LS_CALL_HAS_ADDRESS) {
      to->sizes[i] = copy_address(end, address);
    } else if (bpf_probe_read_user(end, 16, (void*)address) == 0) {
      to->sizes[i] = 16;
    }
  }
}

static __always_inline void write_call(struct ls_cpu* cpu, struct task_struct* task,
                                       struct pt_regs* regs, __u64 ts, __u16 call, __s64 result,
                                       const struct open_call* open, bool was_seen) {
  struct ls_call* record = reserve(cpu, LS_RING_CALL, ts);
  if (!record) return;
  const struct ls_call_shape shape = shape_of(call);
  struct ls_call_arguments* arguments = &record->arguments;
  char* text = (char*)(record + 1);
  record->result = result;
  record->duration = was_seen ? ts - open->since : 0;
  copy_arguments(arguments->values, regs, call);

  struct open_file file = {};
  const bool has_new_program = (shape.flags & LS_CALL_EXECS) && result == 0;
  if (has_new_program) {
    note_file(&file, (__u64)BPF_CORE_READ(task, mm, exe_file));
    __builtin_memset(arguments->values, 0, sizeof(arguments->values));
  } else if (shape.flags & LS_CALL_CLOSES) {
    if (was_seen) file = open->closing;
  } else if ((shape.flags & LS_CALL_ACCEPTS) && result >= 0) {
    note_file(&file, file_at(task, result));
  } else {
    find_file(&file, task, shape, arguments->values);
  }
  copy_file(arguments, text, task, &file);
  /* A call that fails has written no address. */
  if (!has_new_program && (result >= 0 || !(shape.flags & LS_CALL_GIVES_ADDRESS)))
    copy_strings(arguments, text, shape);
  record->record.size = sizeof(*record) + ((text_size(arguments) + 7) & ~7U);
  /* One earlier, so that it precedes its exit. */
  publish(cpu, LS_RING_CALL, record, record->record.size, LS_CALL, ts - 1, task->pid, call);
}

/* A call that has waited long has had its stack taken by the scheduler's program. */
static __always_inline void want_call_stack(void* ctx, struct ls_cpu* cpu, struct task_struct* task,
                                            __u64 ts, __u64 since) {
  const __u32 left = slot_of(task->pid)->wait_stamp;
  const bool has_waited = (left & WAIT_KIND_MASK) != NO_WAIT &&
                          (__s32)(left - wait_stamp(since)) >= 0 &&
                          wait_stamp(ts) + WAIT_KIND_MASK - left >= 2 * LONG_WAIT;
  if (options.user_stacks == LS_USER_STACKS_BY_IPI && options.call_stacks && !has_waited &&
      ts - since >= CALL_WITH_A_STACK_NS &&
      !want_stack(ctx, cpu, ts, user_place(task), 0, LS_OF_CALL, 2 * COPY_BURST)) {
    cpu->rings[LS_RING_CALL].stacks_skipped++;
  }
}

SEC("tp_btf/sys_exit")
int on_sys_exit(__u64* ctx) {
  struct task_struct* task = current_task();
  const __u32 tid = task->pid;
  struct open_call* open = is_subject(task) ? open_call_of(tid) : NULL;
  if (!open) return 0;
  struct pt_regs* regs = (void*)ctx[0];
  const __s64 result = (__s64)ctx[1];
  const bool was_seen = open->tid == tid;
  /* rt_sigreturn and an exec change the number in the registers. */
  const __u16 call = was_seen ? open->call : syscall_code(task, syscall_number(regs));
  if (was_seen) open->tid = 0;
  const bool has_failed = (__u64)result >= (__u64)-MAX_ERRNO;
  if (options.filters_calls && (shape_of(call).flags & LS_CALL_UNWANTED)) return 0;
  if (options.failed_calls && !has_failed) return 0;
  /* A thread that is being killed never sees its call return. */
  if (has_failed && task->pending.signal.sig[0] >> (SIGKILL - 1) & 1) return 0;

  struct ls_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  const __u64 ts = bpf_ktime_get_ns();
  write_value(cpu, LS_RING_SYS_EXIT, LS_SYS_EXIT, ts, tid, call, result);
  const bool is_slow = ts - open->since >= options.slow_call;
  if (__builtin_expect(was_seen && !is_slow && !options.failed_calls, 1)) return 0;
  write_call(cpu, task, regs, ts, call, result, open, was_seen);
  if (was_seen && is_slow) want_call_stack(ctx, cpu, task, ts, open->since);
  return 0;
}

SEC("tp_btf/sys_enter")
int on_sys_enter(__u64* ctx) {
  struct task_struct* task = current_task();
  const __u32 tid = task->pid;
  struct open_call* open = is_subject(task) ? open_call_of(tid) : NULL;
  if (!open) return 0;
  const __u16 call = syscall_code(task, ctx[1]);
  /* A later thread with this id must not take its first return for the end of an exit. */
  open->tid = call == __NR_exit || call == __NR_exit_group ? 0 : tid;
  open->call = call;
  if (options.filters_calls && (shape_of(call).flags & LS_CALL_UNWANTED)) return 0;
  if (__builtin_expect(call == __NR_close, 0)) {
    note_file(&open->closing, file_at(task, first_argument((void*)ctx[0])));
    open->closing.socket = 0; /* It will have been freed. */
  }
  const __u64 ts = open->since = bpf_ktime_get_ns();
  struct ls_cpu* cpu = options.failed_calls ? NULL : this_cpu();
  struct ls_record* record = cpu ? reserve(cpu, LS_RING_SYS_ENTER, ts) : NULL;
  if (record) publish(cpu, LS_RING_SYS_ENTER, record, sizeof(*record), LS_SYS_ENTER, ts, tid, call);
  return 0;
}
