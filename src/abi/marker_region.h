/* The shared memory between the marker library and recorders: one sealed memfd for a process and
 * the children that it forks. Neither side trusts what the other writes there.
 *
 * Each thread takes the next chunk of a circular pool and fills it. Writers never wait for readers
 * and each reader keeps its own cursor, so a reader that is slow or dead costs the program nothing.
 */
#pragma once

#include <linux/types.h>

#define LS_REGION_NAME "latescope-markers"
#define LS_REGION_MAGIC 0x314b52414d534cULL /* "LSMARK1"; changes with this layout. */

enum {
  LS_PAGE = 4096,
  LS_NAME_MAX = 255,
  LS_NAME_BUCKETS = 8192,
  LS_NAME_BYTES = 256 * 1024,
  LS_CHUNK_RECORDS = 169,
  LS_CHUNKS = 8192,
  /* oldest_chunk advances in these steps, so a thread lets go of a chunk well before a lap. */
  LS_CHUNK_STRIDE = LS_CHUNKS / 4,

  /* A recorder passes a region to the command that it launches as this descriptor. */
  LS_HANDED_FD = 1023,
  /* The library announces a region by faulting on this byte of it, with LS_REGION_MAGIC in the
   * first result register and the region's inode in the second. Recorders see their subjects'
   * faults, so they need not poll /proc/PID/maps, which would take the subject's mmap lock. */
  LS_ANNOUNCE_OFFSET = 0xfe7,
  /* Bytes of the file that each side holds a shared open-file lock on. The kernel drops such a
   * lock with the last descriptor or mapping, so it tells truly whether that side is still there.
   */
  LS_LOCK_READERS = 0,
  LS_LOCK_WRITERS = 1,
};

enum ls_marker_clock { LS_CLOCK_MONOTONIC = 1, LS_CLOCK_CYCLES = 2 };

struct ls_region_header {
  __u32 gate;         /* 0 when idle, else the enum ls_marker_clock to use. */
  __u64 oldest_chunk; /* No thread adds to a chunk before this one. */
  __u64 magic;
  __u64 lease;      /* CLOCK_REALTIME second after which writers close the gate themselves. */
  __u64 padding[4]; /* Keeps what writers change off the line that every marker reads. */
  __u64 next_chunk; /* Sequence numbers start at 1; chunk n is at n % LS_CHUNKS. */
  __u64 dropped;    /* Markers that a writer had nowhere to put. */
  __u32 names_used;
};

struct ls_marker {
  __u64 ts;
  __s64 value;
  /* Written last. The low half of the chunk's sequence number << 32 | type << 24 | name, so a
   * reader can tell a finished record from one left by an earlier lap. */
  __u64 tag;
};

struct ls_chunk {
  __u64 sequence;        /* Written last; 0 while the rest of the head changes. */
  __u64 earlier_markers; /* By this thread, which lets a reader count what it missed. */
  __u64 earlier_chunks;
  __u32 tid;
  __u32 pid_namespace; /* Its inode; 0 if the thread cannot tell. */
  __u32 clock;
  __u32 padding;
  struct ls_marker markers[LS_CHUNK_RECORDS];
};

struct ls_region {
  union {
    struct ls_region_header header;
    char first_page[LS_PAGE]; /* All that an unrecorded process maps. */
  };
  __u32 name_buckets[LS_NAME_BUCKETS]; /* A hash table of names. */
  char names[LS_NAME_BYTES];           /* A name is the offset of its text here, never 0. */
  struct ls_chunk chunks[LS_CHUNKS];
};
