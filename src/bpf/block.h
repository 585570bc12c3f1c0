/* Block requests: who asked for each, of which file, and how long it queued and the device took.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/kernel_files.h"
#include "bpf/ring.h"

enum { OPEN_REQUESTS = 1 << 14, WAYS = 2, SPLITS = 2, STALE_NS = 10000000 };

/* A cache, by a request's first bio. After a miss, its submitter is not known. */
struct open_request {
  __u64 bio;
  __u64 queued;
  __u64 issued;
  __u32 tid;
  __u32 by_kernel;
} open_requests[OPEN_REQUESTS][WAYS] SEC(".data.requests");

/* The entry of that bio, or else the one to replace. */
static __always_inline struct open_request* request_of(__u64 bio) {
  struct open_request* ways = open_requests[(mix(0, bio) >> 40) & (OPEN_REQUESTS - 1)];
  if (ways[0].bio == bio) return &ways[0];
  if (ways[1].bio == bio) return &ways[1];
  return ways[0].queued <= ways[1].queued ? &ways[0] : &ways[1];
}

/* Only here is the submitter sure to be the one that runs. */
SEC("tp_btf/block_getrq")
int on_block_start(__u64* ctx) {
  const __u64 bio = address_argument(ctx, 0);
  struct task_struct* task = current_task();
  *request_of(bio) =
      (struct open_request){bio, bpf_ktime_get_ns(), 0, task->pid, task->flags & PF_KTHREAD};
  return 0;
}

SEC("tp_btf/block_rq_issue")
int on_block_issue(__u64* ctx) {
  const __u64 request = address_argument(ctx, 0);
  const __u64 bio = PEEK(request, request, bio);
  if (bio == 0) return 0;
  const __u64 ts = bpf_ktime_get_ns();
  struct open_request* open = request_of(bio);
  /* A bio that was merged into another request leaves its entry, and its address is used again. */
  const __u64 made = PEEK(request, request, start_time_ns);
  if (open->bio != bio || open->queued + STALE_NS < made) {
    /* It may have been put in front of the one that began the request. */
    const __u64 second = PEEK(bio, bio, bi_next);
    struct open_request first = *request_of(second);
    if (second == 0 || first.bio != second || first.queued + STALE_NS < made)
      first = (struct open_request){0, made != 0 && made < ts ? made : ts, 0, 0, 0};
    first.bio = bio;
    *open = first;
  }
  open->issued = ts;
  return 0;
}

/* Nothing says what a bio's private word is. If it leads all the way to a file, it is that of
 * direct I/O. A part that was split off has its whole there. */
static __always_inline __u64 file_of_direct_io(__u64 bio) {
  if (!bpf_core_type_exists(struct iomap_dio)) return 0;
  __u64 owner = bio;
  for (int i = 0; i <= SPLITS; ++i) {
    /* On new kernels, a small one is a part of a struct of its own. */
    if (bpf_core_type_exists(struct iomap_dio_simple)) {
      const __u64 whole = owner - OFFSET(iomap_dio_simple, bio);
      const __u64 inode = inode_if_file(PEEK(kiocb, PEEK(iomap_dio_simple, whole, iocb), ki_filp));
      if (inode != 0) return inode;
    }
    owner = PEEK(bio, owner, bi_private);
    if (!is_kernel_address(owner)) return 0;
    const __u64 inode = inode_if_file(PEEK(kiocb, PEEK(iomap_dio, owner, iocb), ki_filp));
    if (inode != 0) return inode;
  }
  return 0;
}

static __always_inline enum ls_operation classify_request(__u32 command, __u64 bio, __u32 bytes,
                                                          __u64* file) {
  *file = 0;
  if (command > REQ_OP_WRITE) return LS_IO_DISCARD;
  if (bytes == 0) return LS_IO_FLUSH;
  const __u64 page = PEEK(bio_vec, PEEK(bio, bio, bi_io_vec), bv_page);
  const __u64 folio = folio_of(page);
  const __u64 mapping = PEEK(folio, folio, mapping);
  /* An anonymous page that is under writeback is on its way to swap. */
  const bool is_buffer = (mapping & PAGE_MAPPING_FLAGS) && !HAS_FLAG(folio, PG_writeback);
  /* A buffer for direct I/O may itself be a mapped file. */
  *file = file_of_direct_io(bio);
  if (*file != 0 || is_buffer) return LS_IO_DIRECT_READ + command;
  const __u64 inode = file_of_mapping(mapping);
  if (inode == 0 || (PEEK(inode, inode, i_mode) & S_IFMT) != S_IFREG)
    return LS_IO_OTHER_READ + command;
  *file = inode;
  return LS_IO_READ + command;
}

/* Its pages are still locked, or under writeback, and so still their file's. The kernel's own
 * request to flush has no bio, and those that wait for it stand for it. */
SEC("tp_btf/block_rq_complete")
int on_block_end(__u64* ctx) {
  const __u64 request = address_argument(ctx, 0);
  const __u64 bio = PEEK(request, request, bio);
  const __u32 bytes = ctx[2];
  struct ls_cpu* cpu = bio != 0 ? this_cpu() : NULL;
  if (!cpu) return 0;
  const __u64 ts = bpf_ktime_get_ns();
  struct open_request* entry = request_of(bio);
  struct open_request open = *entry;
  if (open.bio == bio) {
    *entry = (struct open_request){};
  } else {
    /* A write with a flush after it ends twice. */
    if (bytes == 0) return 0;
    open = (struct open_request){bio, PEEK(request, request, start_time_ns),
                                 PEEK(request, request, io_start_time_ns), 0, 0};
  }

  struct ls_block* record = reserve(cpu, LS_RING_BLOCK, ts);
  if (!record) return 0;
  __u64 file;
  const enum ls_operation operation =
      classify_request(PEEK(request, request, cmd_flags) & REQ_OP_MASK, bio, bytes, &file);
  const __u64 disk = PEEK(request_queue, PEEK(request, request, q), disk);
  record->file = inode_at(file);
  record->queued = open.queued;
  record->issued = open.issued;
  record->bytes = bytes;
  record->device = PEEK(gendisk, disk, major) << MINOR_BITS | PEEK(gendisk, disk, first_minor);
  /* A flusher only passes on what others have written. */
  const __u32 tid = operation == LS_IO_WRITEBACK && open.by_kernel ? 0 : open.tid;
  publish(cpu, LS_RING_BLOCK, record, sizeof(*record), LS_BLOCK, ts, tid, operation);
  return 0;
}
