/* What the kernel programs and the recorder share: options, per-CPU rings and their records. */
#pragma once

#include <linux/types.h>

/* Each CPU has one ring for each group of programs that cannot interleave, so every ring has one
 * writer at a time and needs no atomic instruction. All programs of LS_RING_SCHED run with
 * interrupts off. Every other ring belongs to a single program, and the kernel never runs a
 * program twice at once on one CPU: it skips the second run and counts a recursion miss. */
enum ls_ring_id {
  LS_RING_SCHED,
  LS_RING_SOFTIRQ,
  LS_RING_IPI_SEND,
  LS_RING_FAULT_END,
  LS_RING_SYS_ENTER,
  LS_RING_SYS_EXIT,
  LS_RING_FORK,
  LS_RING_EXEC,
  LS_RING_EXIT,
  LS_RING_RENAME,
  LS_RING_CGROUP,
  LS_RING_SIGNAL,
  LS_RING_NMI,
  LS_RING_WORK,
  LS_RING_REPLY,
  LS_RING_RECLAIM,
  LS_RING_CGROUP_RECLAIM,
  LS_RING_CACHE_IN, /* This and the next three are sealed a round before they are read. */
  LS_RING_CACHE_DIRTY,
  LS_RING_CACHE_OUT,
  LS_RING_BLOCK,
  LS_RING_CALL, /* This and the next two hold struct ls_user_record. */
  LS_RING_SAMPLE,
  LS_RING_USER_STACK, /* Its programs run with interrupts off, or within the scheduler. */
  LS_RING_COUNT,
};

enum {
  /* No record is larger. A record that starts near the end of a ring runs on into this much
   * slack instead of wrapping. */
  LS_RECORD_MAX = 512,
  LS_STACK_DEPTH = 62,
  LS_SAMPLE_DEPTH = 127, /* The kernel's default limit. */
  LS_USER_STACK_BYTES = 1 << 17,
  LS_SNAPSHOT_MAX = LS_USER_STACK_BYTES + 8192, /* LS_RECORD_MAX for the last two rings. */
  LS_CALL_MAX = 21 << 10,                       /* And for the one before them. */
  LS_REGISTERS = 17,
  LS_SUMS = 64,
  LS_SYSCALLS = 512,
  LS_OPEN_CALLS = 1 << 14,
  LS_USER_SITES = 1024,
  LS_STACK_SLOTS = 64,
  LS_NAME_SIZE = 16,
  LS_PATH_SIZE = 256,
  LS_PID_LIMIT = 1 << 22, /* The kernel's PID_MAX_LIMIT. */
  LS_NO_SYSCALL = 0xffff,
  LS_COMPAT_SYSCALL = 0x8000, /* Set in the number of a 32-bit call. */
  LS_ANY_CPU = 0xffff,
};

static inline __u32 ls_record_max(enum ls_ring_id id) {
  if (id == LS_RING_CALL) return LS_CALL_MAX;
  return id >= LS_RING_SAMPLE ? LS_SNAPSHOT_MAX : LS_RECORD_MAX;
}

enum {
  LS_CALL_UNWANTED = 1,
  LS_CALL_HAS_PATH = 2, /* With neither this nor the next, a text is a time. */
  LS_CALL_HAS_ADDRESS = 4,
  LS_CALL_GIVES_ADDRESS = 8,
  LS_CALL_CLOSES = 16,
  LS_CALL_ACCEPTS = 32,
  LS_CALL_EXECS = 64,
};

/* Which of a system call's arguments name something. They count from 1, and 0 is none. */
struct ls_call_shape {
  __u8 flags;
  __u8 descriptor;
  __u8 texts[2];
};

/* Read-only in the programs, so the verifier removes the code that is not used. */
struct ls_options {
  __u32 ring_offset[LS_RING_COUNT]; /* From the start of struct ls_cpu. */
  __u32 ring_size[LS_RING_COUNT];   /* A power of two. */
  __u32 pid_namespace;              /* The inode of the recorder's. */
  __u32 word_type;                  /* The BTF id of a struct that begins with 64 bits of number, */
  __u32 registers_type;             /* and of struct pt_regs. */
  __u32 all_subjects;
  __u32 faults;
  __u32 user_stacks; /* enum ls_user_stacks. */
  __u32 dense_waits; /* Copy the user stacks of more waits. */
  __u32 filters_calls;
  __u32 failed_calls; /* Only those. */
  __u32 call_stacks;
  __u64 slow_call;                             /* One that takes this long is recorded in detail. */
  struct ls_call_shape calls[2 * LS_SYSCALLS]; /* The 32-bit ones come second. */
};

/* How a program comes to run in a thread that has just been switched to. */
enum ls_user_stacks { LS_USER_STACKS_OFF, LS_USER_STACKS_BY_IPI, LS_USER_STACKS_BY_HOOK };

enum ls_role {
  LS_ROLE_DEFAULT,
  LS_ROLE_CHOSEN,   /* A subject; with all_subjects, the opposite. */
  LS_ROLE_LAUNCHED, /* Becomes LS_ROLE_CHOSEN at its exec. */
};

/* Its directory in the kernel. The address never leaves the recorder's memory. */
struct ls_cgroup {
  __u64 node;
  __u64 id;
};

struct ls_globals {
  __u64 ringless; /* Events on a CPU that was added after the rings were made. */
  __u64 announcements_lost;
  __u32 registers_offset; /* Of a task's saved user registers in its kernel stack. */
  __u8 no_role; /* For a lookup that cannot fail, though older verifiers do not know that. */
};

/* Positions count bytes and never wrap. A full ring drops new records. */
struct ls_ring {
  __u64 head;
  __u64 tail; /* Written by the recorder. */
  union {
    __u64 open;   /* One more than the position of an interrupt still waiting for its duration. */
    __u64 sealed; /* Written by the recorder. No sum before it is added to. */
  };
  __u64 lost;
  __u64 lost_seen; /* Written by the recorder. */
  __u64 first_lost_ts;
  __u64 last_lost_ts;
  __u64 stacks_skipped;
};

/* Which call sites have had their stack written, and the budget for writing more. */
struct ls_stack_cache {
  __u64 spent_until;
  __u64 sites[LS_STACK_SLOTS];
};

/* A thread, a place in its code and stack, and a rough length of wait. */
struct ls_user_site {
  __u64 site;
  __u32 longest_us;
  __u16 waited_16us; /* Since its stack was last copied. */
  __u16 copies;
};

/* The user stack that is to be copied as soon as its thread's memory can be read. */
struct ls_wanted_stack {
  __u64 place; /* 0 if none is. */
  __u64 site;
  __u64 occasion;
  __u64 spent_until;
};

/* Where the last page that missed the cache was. */
struct ls_last_miss {
  __u64 inode;
  __u64 index;
  __u64 change; /* enum ls_cache_change. */
};

/* The head of a CPU's map value. The rings' bytes follow it. */
struct ls_cpu {
  struct ls_ring rings[LS_RING_COUNT];
  __u64 timer_due[2]; /* Of the timer now expiring, by in_irq; 0 if none is. */
  __u32 in_irq;
  __u32 softirq_tid;  /* One more than the thread under the running softirq; 0 if none runs. */
  __u64 stolen;       /* The kernel's total of steal time, when last looked at, */
  __u64 stolen_clock; /* its run queue's clock then, */
  __u64 stolen_ts;    /* and ours. */
  __u64 quick_replies;
  struct ls_stack_cache wait_stacks;
  struct ls_stack_cache send_stacks;
  struct ls_wanted_stack wanted;
  struct ls_user_site user_sites[LS_USER_SITES];
  struct ls_last_miss last_miss;
  __u64 folios[3];
  __u64 sums[3][LS_SUMS]; /* One more than their positions, for each of the cache's rings. */
};

enum ls_record_type {
  LS_SWITCH,
  LS_WAKING,
  LS_MIGRATE,
  LS_IRQ,
  LS_SOFTIRQ,
  LS_IPI_SEND,
  LS_FAULT,
  LS_FAULT_END,
  LS_SYS_ENTER,
  LS_SYS_EXIT,
  LS_TASK,
  LS_FORK,
  LS_EXEC,
  LS_EXIT,
  LS_RENAME,
  LS_STACK,
  LS_SAMPLE,
  LS_USER_STACK,
  LS_SAME_USER_STACK,
  LS_LOCK_WAIT,
  LS_THROTTLE,
  LS_STEAL,
  LS_SIGNAL,
  LS_WORK,
  LS_REPLY,
  LS_RECLAIM,
  LS_LOCK_SPIN,
  LS_BLOCK,
  LS_CACHE_SUM,
  LS_FILE_WAIT,
  LS_CALL,
};

struct ls_record {
  __u64 ts;
  __u8 type;
  __u8 words;  /* The whole record's size, in units of 8 bytes. */
  __u16 small; /* Each type says what it keeps here. */
  __u32 tid;   /* As the kernel's first PID namespace numbers it. */
};

/* The values of these six are stored in traces: add to them, never renumber. */
enum ls_state {
  LS_STATE_RUNNABLE,
  LS_STATE_THROTTLED,
  LS_STATE_SLEEPING,
  LS_STATE_UNINTERRUPTIBLE,
  LS_STATE_IO_WAIT,
  LS_STATE_IDLE, /* A kernel thread with no work. */
  LS_STATE_STOPPED,
  LS_STATE_DEAD,
};

enum ls_context { LS_CONTEXT_TASK, LS_CONTEXT_SOFTIRQ, LS_CONTEXT_IRQ, LS_CONTEXT_TIMER };

enum ls_occasion { LS_OF_WAIT, LS_OF_IPI_SEND, LS_OF_CALL };

enum ls_irq_kind {
  LS_IRQ_DEVICE,
  LS_IRQ_TIMER,
  LS_IRQ_RESCHEDULE,
  LS_IRQ_CALL,
  LS_IRQ_SHOOTDOWN,
  LS_IRQ_WORK,
  LS_IRQ_PLATFORM,
  LS_IRQ_NMI,
};

/* What a futex's operation and value say that it is. */
enum ls_lock { LS_LOCK_NONE, LS_LOCK_MUTEX, LS_LOCK_PI_MUTEX, LS_LOCK_RWLOCK, LS_LOCK_JOIN };

enum ls_limit { LS_LIMIT_QUOTA, LS_LIMIT_REAL_TIME, LS_LIMIT_DEADLINE };

struct ls_switch {
  struct ls_record head; /* tid leaves; small is the system call that it waits in. */
  __u32 next;
  __u8 state;
  __u8 next_priority; /* The kernel's, plus one: up to 100 is real time. */
  __u16 next_stack;   /* One more than the slot with the stack of the wait that ends; or 0. */
  __u64 object;       /* The call's first argument. */
};

struct ls_waking {
  struct ls_record head; /* small is the call of the waker, or of the task under a late timer. */
  __u32 target;
  __u16 last_cpu;
  __u8 context;
  __u8 throttled;
  __u64 timer_due; /* Present only in LS_CONTEXT_TIMER. */
};

/* LS_MIGRATE (small is the new CPU), LS_FORK (the child), LS_EXIT (the wait status), LS_SIGNAL (the
 * target; small is the number), LS_WORK (the function), LS_LOCK_SPIN (the holder). */
struct ls_value {
  struct ls_record head;
  __s64 value; /* LS_FAULT: the address, and small holds LS_FAULT_*. LS_SYS_EXIT: the result. */
};

enum { LS_FAULT_WRITE = 1, LS_FAULT_IN_KERNEL = 2 };

/* Written on entry and completed on exit, so that it precedes what happens inside it. */
struct ls_interrupt {
  struct ls_record head; /* small is enum ls_irq_kind, or the softirq's vector. */
  __u64 duration;
  __u64 source; /* Absent from a softirq. A device's number, or the function an IPI called. */
};

struct ls_ipi_send {
  struct ls_record head; /* small is the sender's system call. */
  __u64 function;        /* 0: a TLB shootdown, on a kernel that tells no more. */
  __u32 target_cpu;
  __u32 stack; /* As ls_switch.next_stack. */
};

enum { LS_TASK_SUBJECT = 1, LS_TASK_KERNEL = 2, LS_TASK_RUNNING = 4 };

struct ls_task {
  struct ls_record head; /* small holds LS_TASK_*. */
  __u64 birth;           /* Tells apart the tasks that have had one id. */
  __u32 process;
  __u32 parent_process;
  __u32 visible_pid; /* In the recorder's PID namespace; 0 outside it. */
  __u32 visible_tid;
  __u32 own_tid; /* In the task's own PID namespace. */
  __u32 own_namespace;
  __u32 cpu;
  __u32 priority;
  char name[LS_NAME_SIZE];
  struct ls_cgroup cgroup;
};

/* The thread blocks on a lock. */
struct ls_lock_wait {
  struct ls_record head; /* small is enum ls_lock. */
  __u32 holder;          /* As the lock's memory has it, and so not yet known to be an id. */
  __u32 own_namespace;
};

/* A thread that is blocked as the recording begins or ends. */
struct ls_waiting {
  struct ls_record head; /* small is its system call. */
  struct ls_lock_wait lock;
  __u64 object;
  __u32 state;
  __u32 is_subject; /* Only then is the rest filled in. */
  __u32 visible_pid;
  __u32 visible_tid;
  __u32 own_pid;
  __u32 kernel_depth;
  __u64 registers[LS_REGISTERS];
  __u64 from; /* The part of its user stack that is in use. */
  __u64 to;
  __u64 top;
  __u64 kernel_frames[LS_STACK_DEPTH];
};

/* Follows a switch or a waking that says that `tid` is throttled. */
struct ls_throttle {
  struct ls_record head; /* small is enum ls_limit. */
  struct ls_cgroup cgroup;
  __u64 quota;
  __u64 period; /* 0 if the limit is not known. */
};

/* The hypervisor ran something else for `duration` of the `window` that ends now. */
struct ls_steal {
  struct ls_record head;
  __u64 duration;
  __u64 window;
};

/* A subject reads the first of the answer to what it last sent, on a connection that it opened. */
struct ls_reply {
  struct ls_record head; /* small is the peer's port. */
  __u64 sent;
  __u64 last_packet;
  __u32 ticks; /* From the sending to the last data received. */
  __u16 cpu;   /* That received it. */
  __u16 count; /* Of the replies that it stands for. */
  __u32 address[4];
};

struct ls_exec {
  struct ls_record head;
  char path[LS_PATH_SIZE];
};

struct ls_rename {
  struct ls_record head; /* tid is the task renamed. */
  char name[LS_NAME_SIZE];
};

/* Fills slot `small` of its ring. Slot LS_STACK_SLOTS is for stacks that are not cached. */
struct ls_stack {
  struct ls_record head;
  __u64 frames[LS_STACK_DEPTH]; /* As many as `words` leaves room for. */
};

/* By itself, LS_SAME_USER_STACK: a wait at a site whose stack was copied before. */
struct ls_user_record {
  struct ls_record head; /* small is enum ls_occasion; words is not used. */
  __u64 site;
  __u64 size; /* Of the whole record, a multiple of 8. */
};

/* LS_SAMPLE and LS_USER_STACK. It never leaves the recorder's memory. */
struct ls_snapshot {
  struct ls_user_record record;
  __u32 visible_pid; /* 0 if the thread has no user stack now. */
  __u32 visible_tid;
  __u32 own_pid;
  __u32 kernel_depth;
  __u64 registers[LS_REGISTERS]; /* In DWARF's order. */
  __u64 address;                 /* Of the first byte copied. */
  __u64 bytes;
  __u64 top; /* Where the first thread's stack began, if this is that stack. */
  __u64 kernel_frames[LS_SAMPLE_DEPTH];
  /* The stack's bytes follow. */
};

/* A subject has loaded the marker library. Sent through a BPF ring buffer, to wake the recorder. */
struct ls_announcement {
  __u64 ts;
  __u64 address;
  __u64 inode;
  __u32 visible_tid;
  __u32 tid;
};
