/* Pages that enter the page cache, are dirtied and leave it, summed by file and thread.
 *
 * A sum is a record that is still being added to, in its ring, so most pages cost neither a record
 * nor a reading of the clock. The recorder seals a ring's records one round before it reads them.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/kernel_files.h"
#include "bpf/ring.h"

enum { TREE_LEVELS = 6 };

static __always_inline void add_pages(struct ls_cpu* cpu, enum ls_ring_id id,
                                      enum ls_cache_change change, __u64 folio, __u64 inode) {
  struct task_struct* task = current_task();
  const __u32 tid = task->pid;
  const __u64 charge = charge_of(folio);
  __u64* position = &cpu->sums[id - LS_RING_CACHE_IN][(mix(tid + change, inode) >> 40) % LS_SUMS];
  if (*position > cpu->rings[id].sealed) {
    struct ls_cache_sum* sum = record_at(cpu, id, *position - 1);
    if (sum->file.address == inode && sum->head.tid == tid && sum->head.small == change &&
        sum->charge == charge && sum->file.generation == PEEK(inode, inode, i_generation)) {
      sum->pages += pages_of(folio);
      return;
    }
  }
  const __u64 ts = bpf_ktime_get_ns();
  struct ls_cache_sum* sum = reserve(cpu, id, ts);
  if (!sum) return;
  sum->file = inode_at(inode);
  sum->pages = pages_of(folio);
  sum->charge = charge;
  sum->cgroup = cgroup_charged(charge);
  sum->short_cgroup = cgroup_of_memory(change == LS_CACHE_EVICTED ? short_of_memory(task) : 0);
  *position = cpu->rings[id].head + 1;
  publish(cpu, id, sum, sizeof(*sum), LS_CACHE_SUM, ts, tid, change);
}

/* An eviction leaves a mark in the page's slot, but the new page has replaced that by now. So it
 * is taken to have been evicted if any of the pages near it was. */
static __always_inline enum ls_cache_change kind_of_miss(struct ls_cpu* cpu, __u64 folio,
                                                         __u64 inode) {
  const __u64 index = PEEK(folio, folio, index);
  struct ls_last_miss* last = &cpu->last_miss;
  const bool goes_on = last->inode == inode && index > last->index;
  const bool is_near = (index ^ last->index) < XA_SLOTS;
  last->inode = inode;
  last->index = index;
  if (goes_on && is_near) return last->change;
  if (!goes_on) last->change = LS_CACHE_UNSURE;

  __u64 node = 0;
  __u64 shift = 0;
  __u64 entry = PEEK(inode, inode, i_data.i_pages.xa_head);
  for (int level = 0; level < TREE_LEVELS && is_node(entry); ++level) {
    node = node_of(entry);
    shift = PEEK(xa_node, node, shift) & 63;
    entry = slot_in(node, index >> shift & (XA_SLOTS - 1));
  }
  const __u64 first = index >> shift & ~(XA_SLOTS - 1ULL);
  const __u64 in_file = ((PEEK(inode, inode, i_size) - 1) >> PAGE_SHIFT >> shift) + 1 - first;
  const __s64 unused = (in_file < XA_SLOTS ? in_file : XA_SLOTS) - PEEK(xa_node, node, count);
  if (node != 0 && unused > 0) last->change = LS_CACHE_MISSED;
  if (PEEK(xa_node, node, nr_values) != 0) last->change = LS_CACHE_REFAULTED;
  return last->change;
}

/* As address_argument, without the cost of a helper: what comes back from a map is a number. */
static __always_inline __u64 folio_argument(__u64* ctx, struct ls_cpu* cpu, enum ls_ring_id id) {
  volatile __u64* word = &cpu->folios[id - LS_RING_CACHE_IN];
  *word = ctx[0];
  return *word;
}

static __always_inline __u64 file_of(__u64 folio) {
  return PEEK(address_space, PEEK(folio, folio, mapping), host);
}

SEC("tp_btf/mm_filemap_add_to_page_cache")
int on_cache_add(__u64* ctx) {
  struct ls_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  const __u64 folio = folio_argument(ctx, cpu, LS_RING_CACHE_IN);
  const __u64 inode = file_of(folio);
  /* A write holds its file's lock, however it was asked for. */
  const __u64 owner = HAS(rw_semaphore, owner) ? PEEK(inode, inode, i_rwsem.owner.counter) : 0;
  enum ls_cache_change change = LS_CACHE_WRITTEN;
  if (owner == 0 || (owner & RWSEM_READER_OWNED) ||
      (owner & ~(__u64)RWSEM_OWNER_FLAGS) != bpf_get_current_task())
    change = kind_of_miss(cpu, folio, inode);
  add_pages(cpu, LS_RING_CACHE_IN, change, folio, inode);
  return 0;
}

SEC("tp_btf/writeback_dirty_folio")
int on_cache_dirty(__u64* ctx) {
  struct ls_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  const __u64 folio = folio_argument(ctx, cpu, LS_RING_CACHE_DIRTY);
  add_pages(cpu, LS_RING_CACHE_DIRTY, LS_CACHE_DIRTIED, folio, file_of(folio));
  return 0;
}

SEC("tp_btf/mm_filemap_delete_from_page_cache")
int on_cache_remove(__u64* ctx) {
  struct ls_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  const __u64 folio = folio_argument(ctx, cpu, LS_RING_CACHE_OUT);
  const __u64 inode = file_of(folio);
  const bool is_evicted = current_task()->flags & PF_MEMALLOC;
  /* Nobody will miss the pages of a file that is gone. */
  if (!is_evicted && PEEK(inode, inode, i_nlink) == 0) return 0;
  add_pages(cpu, LS_RING_CACHE_OUT, is_evicted ? LS_CACHE_EVICTED : LS_CACHE_DROPPED, folio, inode);
  return 0;
}
