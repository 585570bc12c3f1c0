/* Lists the files that have pages in the cache, from each file system's list of inodes. It takes no
 * lock, so it checks each step, and whatever it reads may be gone a moment later.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "abi/kernel_census.h"
#include "bpf/paths.h"

/* Keeps a run near a millisecond, for kernels that cannot preempt it. */
enum { STEPS_OF_A_RUN = 16384 };
enum { IS_FOLIO = 1, IS_DIRTY = 2, IS_WRITEBACK = 4 };

/* As a global it would be copied in as the programs load. */
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(struct ls_walk));
  __uint(max_entries, 1);
} walks SEC(".maps");

static __always_inline struct ls_walk* the_walk(void) {
  const __u32 only = 0;
  return bpf_map_lookup_elem(&walks, &only);
}

static __always_inline __u64 inode_list(struct ls_walk* walk) {
  return walk->superblock + OFFSET(super_block, s_inodes);
}

/* No symbol leads to the list of file systems, but it is a ring, and our own root is in it. So is
 * its head, which is none. Returns 0 after the last. */
SEC("syscall")
int next_file_system(void* ctx) {
  struct ls_walk* walk = the_walk();
  if (!walk) return 0;
  if (walk->superblock == 0) {
    const __u64 files = PEEK(task_struct, bpf_get_current_task(), fs);
    walk->superblock = PEEK(vfsmount, PEEK(fs_struct, files, root.mnt), mnt_sb);
    walk->first_superblock = walk->superblock;
  } else {
    const __u64 next = PEEK(super_block, walk->superblock, s_list.next);
    walk->superblock = next - OFFSET(super_block, s_list);
    if (walk->superblock == walk->first_superblock || !is_kernel_address(next)) return 0;
  }
  const __u64 superblock = walk->superblock;
  walk->device = PEEK(super_block, superblock, s_dev);
  walk->magic = PEEK(super_block, superblock, s_magic);
  walk->link = walk->last_link = inode_list(walk);
  walk->is_done = PEEK(dentry, PEEK(super_block, superblock, s_root), d_sb) != superblock;
  walk->restarts = walk->depth = walk->alias = 0;
  return 1;
}

static __always_inline void* next_entry(struct ls_walk* walk) {
  return walk->output + (walk->used & (LS_WALK_BYTES - 8));
}

static __always_inline void add_entry(struct ls_walk* walk, struct ls_entry* entry,
                                      enum ls_entry_type type, __u32 size) {
  entry->type = type;
  entry->size = (size + 7) & ~7U;
  walk->used += entry->size;
}

static __always_inline void end_sum(struct ls_walk* walk) {
  if (walk->sum.pages == 0) return;
  struct ls_pages_entry* entry = next_entry(walk);
  *entry = walk->sum;
  entry->cgroup = cgroup_charged(walk->charge);
  add_entry(walk, &entry->entry, LS_ENTRY_PAGES, sizeof(*entry));
  walk->sum = (struct ls_pages_entry){};
}

static __always_inline void add_to_sum(struct ls_walk* walk, __u64 pages, __u32 marks) {
  walk->sum.pages += pages;
  walk->sum.dirty += marks & IS_DIRTY ? pages : 0;
  walk->sum.writeback += marks & IS_WRITEBACK ? pages : 0;
}

static __always_inline void descend(struct ls_walk* walk, __u64 entry, __u64 index) {
  const __u64 node = node_of(entry);
  if (walk->depth >= LS_TREE_DEPTH || PEEK(xa_node, node, array) != walk->tree) return;
  walk->levels[walk->depth++ % LS_TREE_DEPTH] =
      (struct ls_tree_level){node, index, PEEK(xa_node, node, shift) & 63, 0};
  walk->knows_charge = false;
}

/* Reading every page's own record would take ten times as long, so the first folio of each leaf
 * speaks for its cgroup. */
static __always_inline void visit_slot(struct ls_walk* walk) {
  struct ls_tree_level* level = &walk->levels[(walk->depth - 1) % LS_TREE_DEPTH];
  const __u64 node = level->node;
  const __u64 slot = level->slot++;
  const __u64 index = level->index + (slot << level->shift);
  if (slot >= XA_SLOTS || index >= walk->end_index) {
    if (--walk->depth == 0) end_sum(walk);
    return;
  }
  const __u64 entry = slot_in(node, slot);
  if (!is_sibling(entry)) walk->entry_marks = 0;
  if (is_node(entry)) return descend(walk, entry, index);
  if (is_folio(entry)) {
    const __u64 charge = walk->knows_charge && level->shift == 0 ? walk->charge : charge_of(entry);
    if (charge != walk->charge) end_sum(walk);
    walk->charge = charge;
    const __u64 dirty = PEEK(xa_node, node, marks[0]);
    const __u64 writeback = PEEK(xa_node, node, marks[1]);
    if (!walk->knows_charge && level->shift == 0 && (dirty | writeback) == 0 &&
        level->index + XA_SLOTS <= walk->end_index) {
      level->slot = XA_SLOTS;
      return add_to_sum(walk, (__u8)(PEEK(xa_node, node, count) - PEEK(xa_node, node, nr_values)),
                        0);
    }
    walk->knows_charge = true;
    walk->entry_marks =
        IS_FOLIO | (dirty >> slot & 1) * IS_DIRTY | (writeback >> slot & 1) * IS_WRITEBACK;
  }
  const __u64 pages = 1ULL << level->shift;
  const __u64 left = walk->end_index - index;
  if (walk->entry_marks != 0) add_to_sum(walk, pages < left ? pages : left, walk->entry_marks);
}

/* A step ends after a directory, to bound what it writes. */
static __always_inline void visit_name(struct ls_walk* walk) {
  const __u64 dentry = dentry_of_alias(walk->alias);
  const __u64 parent = PEEK(dentry, dentry, d_parent);
  struct ls_name_entry* entry = next_entry(walk);
  /* Its address alone could be that of another directory by now. */
  entry->directory = parent == dentry ? 0 : mix(parent, PEEK(dentry, parent, d_name.hash_len)) | 1;
  __u64* known = &walk->directories[(entry->directory >> 40) % LS_KNOWN_DIRECTORIES];
  if (entry->directory != 0 && *known != entry->directory) {
    *known = entry->directory;
    copy_path(&entry->entry.path, (char*)(entry + 1), (struct place){parent, 0}, (struct place){});
    return add_entry(walk, &entry->entry, LS_ENTRY_DIRECTORY,
                     sizeof(*entry) + entry->entry.path.size);
  }
  const long size = bpf_probe_read_kernel_str(entry + 1, LS_LONGEST_NAME,
                                              (void*)PEEK(dentry, dentry, d_name.name));
  const __u64 inode = walk->tree - OFFSET(inode, i_data.i_pages);
  const bool is_still_there = size > 0 && PEEK(dentry, dentry, d_inode) == inode;
  walk->alias = is_still_there ? peek(walk->alias) : 0;
  if (!is_still_there) return;
  /* A name that was removed while the file has others is out of its hash table. */
  entry->entry.path =
      (struct ls_path){size, PEEK(dentry, dentry, d_hash.pprev) == 0 ? LS_PATH_DELETED : 0};
  add_entry(walk, &entry->entry, LS_ENTRY_NAME, sizeof(*entry) + size);
}

/* An inode that is removed points at itself, and its memory may go to another file system. */
static __always_inline void find_place_again(struct ls_walk* walk) {
  if (walk->link == walk->last_link) {
    walk->last_link = inode_list(walk);
    walk->is_done = ++walk->restarts > LS_MOST_RESTARTS;
  }
  walk->link = walk->last_link;
}

/* Nearly every read here misses the processor's caches. Those that are asked for together overlap.
 */
static __always_inline void fetch_ahead(__u64 next_link, __u64 alias, __u64 root) {
  if (!CAN_CAST) return;
  const __u64 next = next_link - OFFSET(inode, i_sb_list);
  const __u64 dentry = dentry_of_alias(alias);
  const __u64 places[] = {next_link,
                          next + OFFSET(inode, i_sb),
                          next + OFFSET(inode, i_size),
                          next + OFFSET(inode, i_data.i_pages),
                          next + OFFSET(inode, i_data.nrpages),
                          alias,
                          dentry,
                          dentry + 64,
                          root & ~7ULL,
                          is_node(root) ? node_of(root) + OFFSET(xa_node, marks) : 0};
#pragma unroll
  for (__u32 i = 0; i < sizeof(places) / sizeof(*places); ++i) peek(places[i]);
}

static __always_inline void visit_inode(struct ls_walk* walk) {
  const __u64 link = peek(walk->link);
  const __u64 inode = link - OFFSET(inode, i_sb_list);
  if (link == inode_list(walk)) {
    walk->is_done = true;
    return;
  }
  if (link == walk->link || PEEK(inode, inode, i_sb) != walk->superblock)
    return find_place_again(walk);
  walk->last_link = walk->link;
  walk->link = link;
  const __u64 pages = PEEK(inode, inode, i_data.nrpages);
  if (pages == 0) return;

  struct ls_file_entry* file = next_entry(walk);
  file->address = inode;
  file->number = PEEK(inode, inode, i_ino);
  file->bytes = PEEK(inode, inode, i_size);
  file->pages = pages;
  file->mode = PEEK(inode, inode, i_mode);
  file->links = PEEK(inode, inode, i_nlink);
  walk->end_index = (file->bytes + (1 << PAGE_SHIFT) - 1) >> PAGE_SHIFT;
  add_entry(walk, &file->entry, LS_ENTRY_FILE, sizeof(*file));
  walk->alias = PEEK(inode, inode, i_dentry.first);
  walk->tree = inode + OFFSET(inode, i_data.i_pages);
  const __u64 root = PEEK(xarray, walk->tree, xa_head);
  fetch_ahead(peek(link), walk->alias, root);
  if (is_node(root)) return descend(walk, root, 0);
  if (!is_folio(root) || walk->end_index == 0) return;
  walk->charge = charge_of(root);
  add_to_sum(walk, 1,
             HAS_FLAG(root, PG_dirty) * IS_DIRTY | HAS_FLAG(root, PG_writeback) * IS_WRITEBACK);
  end_sum(walk);
}

/* Returns 1 to stop. */
static long take_step(__u32 step, struct ls_walk** place) {
  struct ls_walk* walk = *place;
  if (walk->is_done || walk->used >= LS_WALK_BYTES - 2 * sizeof(struct ls_file_entry)) return 1;
  if (walk->alias != 0) {
    visit_name(walk);
  } else if (walk->depth != 0) {
    visit_slot(walk);
  } else {
    visit_inode(walk);
  }
  return 0;
}

SEC("syscall")
int walk_inodes(void* ctx) {
  struct ls_walk* walk = the_walk();
  if (!walk) return 0;
  walk->used = 0;
  bpf_loop(STEPS_OF_A_RUN, take_step, &walk, 0);
  return 1;
}
