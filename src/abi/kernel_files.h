/* The kernel programs' records of files, disks, the page cache and system calls in detail. */
#pragma once

#include "abi/kernel_rings.h"

enum {
  LS_LONGEST_PATH = 4096,
  LS_LONGEST_NAME = 256,
  LS_PATH_ROOM = LS_LONGEST_PATH + LS_LONGEST_NAME,
  LS_ARGUMENTS = 6,
  LS_ADDRESS_SIZE = 112, /* A struct sockaddr_un. */
};

/* A file, for the recorder to name later. The address never leaves the recorder's memory. */
struct ls_inode {
  __u64 address; /* 0 if there is none. */
  __u64 number;
  __u32 device; /* As the kernel packs it: the major number is above 20 bits. */
  __u32 generation;
};

enum {
  LS_PATH_ROOTED = 1, /* Otherwise it is too long, or its file has no place in any directory. */
  LS_PATH_DELETED = 2,
};

/* The text that goes with it is the path's names, the last first, each ending in a 0. */
struct ls_path {
  __u16 size;
  __u16 flags;
};

/* The answers of the programs in bpf/names.h. */
struct ls_answer {
  struct ls_cgroup parent_cgroup;
  struct ls_path path;
  __u32 mode;
  char text[LS_PATH_ROOM];
};

/* The values of these two are stored in traces: add to them, never renumber. */
enum ls_operation {
  LS_IO_READ, /* Into the page cache. */
  LS_IO_WRITEBACK,
  LS_IO_DIRECT_READ,
  LS_IO_DIRECT_WRITE,
  LS_IO_OTHER_READ, /* Of a file system's own blocks, of swap, or of what is not known. */
  LS_IO_OTHER_WRITE,
  LS_IO_FLUSH,
  LS_IO_DISCARD, /* Or any other command. */
};

enum ls_cache_change {
  LS_CACHE_MISSED,
  LS_CACHE_REFAULTED, /* Missed, where the pages around had been evicted. */
  LS_CACHE_WRITTEN,   /* Added by a write. */
  LS_CACHE_DIRTIED,
  LS_CACHE_EVICTED,
  LS_CACHE_DROPPED, /* On request, or by a truncation. */
  LS_CACHE_UNSURE,  /* Missed, with no pages around to tell. The recorder stores one of the first
                       two. */
};

/* A block request completes. */
struct ls_block {
  struct ls_record head; /* tid submitted it, if not 0; small is enum ls_operation. */
  struct ls_inode file;
  __u64 queued; /* When. */
  __u64 issued;
  __u32 bytes;
  __u32 device;
};

/* A thread's changes of one kind to one file's pages, from `head.ts` until the recorder seals it.
 */
struct ls_cache_sum {
  struct ls_record head; /* small is enum ls_cache_change. */
  struct ls_inode file;
  __u64 pages;
  __u64 charge; /* What the pages say of their cgroup, to tell when it is another. */
  struct ls_cgroup cgroup;
  struct ls_cgroup short_cgroup; /* For an eviction, whose limit called for it; 0: the machine's. */
};

/* The thread blocks, uninterruptibly, in a call on this file. */
struct ls_file_wait {
  struct ls_record head;
  struct ls_inode file;
};

struct ls_reclaim {
  struct ls_record head;
  __u64 duration;
  __u64 freed_pages;
  __u64 limit_pages;
  struct ls_cgroup cgroup; /* 0 if the machine was short. */
};

struct ls_socket {
  __u16 family;
  __u16 protocol;
  __u16 port;
  __u16 peer_port;
  __u32 address[4]; /* An IPv4 address is stored as IPv6 maps it. */
  __u32 peer_address[4];
  __u32 peer_pid; /* Of a Unix socket, whose name stands in for the path. */
  __u32 padding;
};

/* The arguments of a call, and what they name. Its text is the descriptor's path, and then each
 * string in `sizes`. */
struct ls_call_arguments {
  __u64 values[LS_ARGUMENTS];
  __u64 number; /* Of the descriptor's inode. */
  __u32 mode;   /* Its type; 0 for none. */
  __u32 magic;  /* Of its file system; 0 if there is no descriptor. */
  struct ls_socket socket;
  struct ls_path path;
  __u16 sizes[2]; /* Of two paths; or of none, and then a socket address or a time. */
};

enum { LS_CALL_TEXT = 1 << 14 };

/* A call returns. `record.head.small` is its number. */
struct ls_call {
  struct ls_user_record record;
  __s64 result;
  __u64 duration; /* 0 if its start was not seen. */
  struct ls_call_arguments arguments;
};
