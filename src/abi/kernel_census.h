/* What the census programs list: the page cache's files, and the threads that make up the load. */
#pragma once

#include "abi/kernel_files.h"

/* A thread that is running, runnable or uninterruptible. The text of its arguments follows. */
struct ls_busy_task {
  __u32 size; /* With that text, and a multiple of 8. */
  __u32 visible_pid;
  __u32 visible_tid;
  __u16 cpu;
  __u16 call;
  __u8 is_blocked;
  __u8 is_on_cpu;
  __u8 is_kernel;
  __u8 depth;
  __u32 padding;
  char name[LS_NAME_SIZE];
  struct ls_call_arguments arguments;
  __u64 frames[LS_STACK_DEPTH]; /* Only `depth` of them are there. */
};

enum ls_entry_type { LS_ENTRY_FILE, LS_ENTRY_DIRECTORY, LS_ENTRY_NAME, LS_ENTRY_PAGES };

/* A file's entry is followed by its names, each after its directory if that is new, and then by
 * its pages. */
struct ls_entry {
  __u16 type;
  __u16 size; /* With any text after it, and a multiple of 8. */
  struct ls_path path;
};

struct ls_file_entry {
  struct ls_entry entry;
  __u64 address;
  __u64 number;
  __u64 bytes;
  __u64 pages; /* Those past its end too. */
  __u32 mode;
  __u32 links;
};

/* LS_ENTRY_DIRECTORY, with its path, or LS_ENTRY_NAME, with a name in it. */
struct ls_name_entry {
  struct ls_entry entry;
  __u64 directory; /* 0 if the file is in none. */
};

struct ls_pages_entry {
  struct ls_entry entry;
  struct ls_cgroup cgroup;
  __u64 pages;
  __u64 dirty;
  __u64 writeback;
};

enum {
  LS_TREE_DEPTH = 16,
  LS_MOST_RESTARTS = 16,
  LS_WALK_BYTES = 1 << 18,
  LS_KNOWN_DIRECTORIES = 1 << 13
};

struct ls_tree_level {
  __u64 node;
  __u64 index; /* Of its first page. */
  __u32 shift;
  __u32 slot; /* The next. */
};

/* A walk over one file system's inodes. The kernel does a part of it in each run. */
struct ls_walk {
  __u64 superblock; /* 0 before the first. */
  __u64 first_superblock;
  __u32 device;
  __u32 magic;
  __u32 is_done;
  __u32 restarts; /* Each time that its place in the list vanished. */

  __u64 link;
  __u64 last_link;
  __u64 alias;
  __u64 tree;
  __u64 end_index;
  __u64 charge;
  __u32 depth;
  __u32 entry_marks; /* Of the last folio, which the next slots may be part of. */
  __u32 knows_charge;
  __u32 used; /* Of `output`. */
  struct ls_pages_entry sum;
  struct ls_tree_level levels[LS_TREE_DEPTH];
  __u64 directories[LS_KNOWN_DIRECTORIES];
  char output[LS_WALK_BYTES + 2 * LS_PATH_ROOM];
};
