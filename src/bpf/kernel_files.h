/* As kernel.h, for files, the page cache and block devices. These are read by address, with PEEK,
 * because they are reached through lists, tagged pointers and guesses that no verifier can follow.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "abi/kernel_files.h"
#include "bpf/options.h"

enum {
  S_IFMT = 0170000,
  S_IFSOCK = 0140000,
  S_IFREG = 0100000,
  PAGE_SHIFT = 12,
  XA_SHIFT = 6,
  XA_SLOTS = 1 << XA_SHIFT,
  PAGE_MAPPING_FLAGS = 3,
  MEMCG_DATA_FLAGS = 7,
  REQ_OP_MASK = 0xff,
  REQ_OP_READ = 0,
  REQ_OP_WRITE = 1,
  MINOR_BITS = 20,
  OVERLAYFS_MAGIC = 0x794c7630,
};

enum pageflags { PG_dirty, PG_writeback, PG_head };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
  struct list_head* next;
};
struct hlist_node {
  struct hlist_node* next;
};
struct hlist_head {
  struct hlist_node* first;
};
struct xarray {
  void* xa_head;
};
struct xa_node {
  unsigned char shift, count, nr_values;
  struct xarray* array;
  void* slots[XA_SLOTS];
  unsigned long marks[3];
};
struct address_space {
  struct inode* host;
  struct xarray i_pages;
  unsigned long nrpages;
};
struct super_block {
  struct list_head s_list;
  __u32 s_dev;
  unsigned long s_magic;
  struct dentry* s_root;
  struct list_head s_inodes;
};
struct inode {
  unsigned short i_mode;
  struct super_block* i_sb;
  unsigned long i_ino;
  unsigned int i_nlink;
  __s64 i_size;
  __u32 i_generation;
  struct rw_semaphore i_rwsem;
  struct list_head i_sb_list;
  struct hlist_head i_dentry;
  struct address_space i_data;
};
struct qstr {
  __u64 hash_len;
  const unsigned char* name;
};
struct hlist_bl_node {
  struct hlist_bl_node** pprev;
};
struct dentry {
  struct hlist_bl_node d_hash;
  struct dentry* d_parent;
  struct qstr d_name;
  struct inode* d_inode;
  struct super_block* d_sb;
  struct hlist_node d_alias;
  union {
    struct hlist_node d_alias;
  } d_u;
};
struct vfsmount {
  struct dentry* mnt_root;
  struct super_block* mnt_sb;
};
struct mount {
  struct mount* mnt_parent;
  struct dentry* mnt_mountpoint;
  struct vfsmount mnt;
};
struct path {
  struct vfsmount* mnt;
  struct dentry* dentry;
};
struct fs_struct {
  struct path root, pwd;
};
struct file {
  struct path f_path;
  const void* f_op;
  struct inode* f_inode;
  struct address_space* f_mapping;
  void* private_data;
};
struct fdtable {
  unsigned int max_fds;
  struct file** fd;
};
struct files_struct {
  struct fdtable* fdt;
};
struct filename {
  const char* name;
};
struct nameidata {
  struct filename* name;
};
struct socket {
  struct sock* sk;
  const void* ops;
};
struct unix_address {
  int len;
  struct sockaddr_un {
    char sun_path[108];
  } name[1];
};
struct unix_sock {
  struct unix_address* addr;
  struct sock* peer;
};
struct folio {
  struct address_space* mapping;
  unsigned long index;
  unsigned long memcg_data;
  unsigned long _flags_1;
  unsigned char _folio_order;
};
struct page_counter {
  unsigned long high, max;
};
struct mem_cgroup {
  struct cgroup_subsys_state css;
  struct page_counter memory;
};
struct mem_cgroup_per_node {
  struct obj_cgroup* objcg;
};
struct obj_cgroup {
  struct mem_cgroup* memcg;
};
struct reclaim_state {
  int unread;
};
struct scan_control {
  struct mem_cgroup* target_mem_cgroup;
  struct reclaim_state reclaim_state;
};
struct bio_vec {
  struct page* bv_page;
};
struct bio {
  struct bio* bi_next;
  void* bi_private;
  struct bio_vec* bi_io_vec;
};
struct gendisk {
  int major, first_minor;
};
struct request_queue {
  struct gendisk* disk;
};
struct request {
  struct request_queue* q;
  __u32 cmd_flags;
  struct bio* bio;
  __u64 start_time_ns, io_start_time_ns;
};
struct kiocb {
  struct file* ki_filp;
};
struct iomap_dio {
  struct kiocb* iocb;
};
struct iomap_dio_simple {
  struct kiocb* iocb;
  struct bio bio;
};

#pragma clang attribute pop

/* The word at any address; 0 if it cannot be read. A cast makes it a plain load. */
static __always_inline __u64 peek(__u64 address) {
  __u64 word;
  if (CAN_CAST) {
    /* The compiler would share a load of its own with others, which the verifier forbids. */
    const void* cast = bpf_rdonly_cast((void*)address, options.word_type);
    asm volatile("%0 = *(u64 *)(%1 + 0)" : "=r"(word) : "r"(cast));
  } else {
    bpf_probe_read_kernel(&word, sizeof(word), (void*)address);
  }
  return word;
}

#define OFFSET(type, field) ((__u64)bpf_core_field_offset(struct type, field))
#define HAS(type, field) bpf_core_field_exists(struct type, field)
#define PEEK(type, at, field) \
  (peek((__u64)(at) + OFFSET(type, field)) & ~0ULL >> (64 - 8 * sizeof(((struct type*)0)->field)))

static __always_inline bool is_kernel_address(__u64 address) { return (__s64)address < 0; }

/* The union that holds it lost its name in 7.1. */
static __always_inline __u64 dentry_of_alias(__u64 alias) {
  return alias - (HAS(dentry, d_u) ? OFFSET(dentry, d_u.d_alias) : OFFSET(dentry, d_alias));
}

static __always_inline __u64 file_at(struct task_struct* task, __u32 fd) {
  const __u64 table = PEEK(files_struct, BPF_CORE_READ(task, files), fdt);
  return fd < PEEK(fdtable, table, max_fds) ? peek(PEEK(fdtable, table, fd) + 8ULL * fd) : 0;
}

static __always_inline __u64 file_of_mapping(__u64 mapping) {
  if (!is_kernel_address(mapping) || (mapping & PAGE_MAPPING_FLAGS)) return 0;
  const __u64 inode = PEEK(address_space, mapping, host);
  return inode + OFFSET(inode, i_data) == mapping ? inode : 0;
}

/* 0 unless what is at that address leads to one inode in two ways. */
static __always_inline __u64 inode_if_file(__u64 file) {
  const __u64 inode = file_of_mapping(PEEK(file, file, f_mapping));
  return inode == PEEK(file, file, f_inode) ? inode : 0;
}

/* An overlay's types are in a module. Its private word is the real file, or from 6.13 leads to it.
 */
static __always_inline __u64 inode_with_pages(__u64 file) {
  const __u64 inode = PEEK(file, file, f_inode);
  if (PEEK(super_block, PEEK(inode, inode, i_sb), s_magic) != OVERLAYFS_MAGIC) return inode;
  const __u64 inner = PEEK(file, file, private_data);
  return inode_if_file(inner) ?: inode_if_file(peek(inner)) ?: inode;
}

static __always_inline struct ls_inode inode_at(__u64 inode) {
  if (inode == 0) return (struct ls_inode){};
  return (struct ls_inode){inode, PEEK(inode, inode, i_ino),
                           PEEK(super_block, PEEK(inode, inode, i_sb), s_dev),
                           PEEK(inode, inode, i_generation)};
}

/* A page's flags are its first word, under whatever type. */
#define HAS_FLAG(folio, flag) (peek(folio) >> bpf_core_enum_value(enum pageflags, flag) & 1)

static __always_inline __u64 pages_of(__u64 folio) {
  if (!HAS_FLAG(folio, PG_head)) return 1;
  const __u64 order =
      HAS(folio, _folio_order) ? PEEK(folio, folio, _folio_order) : PEEK(folio, folio, _flags_1);
  return 1ULL << (order & 31);
}

/* A tail page's second word is odd. It holds its head's address, or from 7.1 a mask that gives it.
 */
static __always_inline __u64 folio_of(__u64 page) {
  const __u64 word = peek(page + 8);
  if (!(word & 1)) return page;
  return (__s64)word >> 32 == -1 ? page & word : word - 1;
}

static __always_inline __u64 charge_of(__u64 folio) {
  return HAS(folio, memcg_data) ? PEEK(folio, folio, memcg_data) & ~(__u64)MEMCG_DATA_FLAGS : 0;
}

static __always_inline struct ls_cgroup cgroup_of_memory(__u64 memcg) {
  if (!HAS(mem_cgroup, css) || memcg == 0) return (struct ls_cgroup){};
  const __u64 node = PEEK(cgroup, PEEK(mem_cgroup, memcg, css.cgroup), kn);
  return (struct ls_cgroup){node, PEEK(kernfs_node, node, id)};
}

/* From 7.1 a page is charged through another object, so that it can outlive its cgroup. */
static __always_inline struct ls_cgroup cgroup_charged(__u64 charge) {
  return cgroup_of_memory(HAS(mem_cgroup_per_node, objcg) ? PEEK(obj_cgroup, charge, memcg)
                                                          : charge);
}

/* The cgroup that a reclaiming task frees memory for; 0 for the machine. */
static __always_inline __u64 short_of_memory(struct task_struct* task) {
  const __u64 state = (__u64)BPF_CORE_READ(task, reclaim_state);
  if (state == 0) return 0;
  return PEEK(scan_control, state - OFFSET(scan_control, reclaim_state), target_mem_cgroup);
}

/* An entry of a page tree is a folio, a node, a value (the mark that an eviction leaves), or a
 * sibling (the rest of a large folio). */
static __always_inline bool is_node(__u64 entry) { return (entry & 3) == 2 && entry > 4096; }
static __always_inline bool is_sibling(__u64 entry) { return (entry & 3) == 2 && entry < 256; }
static __always_inline bool is_folio(__u64 entry) { return entry != 0 && (entry & 3) == 0; }
static __always_inline __u64 node_of(__u64 entry) { return entry - 2; }
static __always_inline __u64 slot_in(__u64 node, __u64 slot) {
  return peek(node + OFFSET(xa_node, slots) + 8 * slot);
}
