/* Copies a file's path out of the kernel. It takes no lock, so a path that is being renamed may be
 * a mix of old and new.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/kernel_files.h"

struct place {
  __u64 dentry;
  __u64 mount; /* 0 keeps to the dentry's own file system. */
};

static __always_inline struct place place_at(__u64 path) {
  return (struct place){PEEK(path, path, dentry), PEEK(path, path, mnt) - OFFSET(mount, mnt)};
}

struct path_copy {
  struct place at;
  struct place root;
  char* text;
  struct ls_path* path;
};

/* Returns 1 to stop. */
static long copy_name(__u32 step, struct path_copy* copy) {
  const struct place at = copy->at;
  struct ls_path* path = copy->path;
  bool is_root = at.dentry == copy->root.dentry && at.mount == copy->root.mount;
  if (!is_root && at.mount != 0 && at.dentry == PEEK(mount, at.mount, mnt.mnt_root)) {
    copy->at =
        (struct place){PEEK(mount, at.mount, mnt_mountpoint), PEEK(mount, at.mount, mnt_parent)};
    if (copy->at.mount != at.mount) return 0;
    is_root = true;
  }
  if (is_root || at.dentry == PEEK(super_block, PEEK(dentry, at.dentry, d_sb), s_root)) {
    path->flags |= LS_PATH_ROOTED;
    return 1;
  }
  const __u32 size = path->size;
  if (size >= LS_LONGEST_PATH) return 1;
  const long copied = bpf_probe_read_kernel_str(copy->text + size, LS_LONGEST_NAME,
                                                (void*)PEEK(dentry, at.dentry, d_name.name));
  if (copied <= 0) return 1;
  path->size = size + copied;
  copy->at.dentry = PEEK(dentry, at.dentry, d_parent);
  return copy->at.dentry == at.dentry;
}

/* `text` has LS_PATH_ROOM bytes. */
static __always_inline void copy_path(struct ls_path* path, char* text, struct place at,
                                      struct place root) {
  const __u64 inode = PEEK(dentry, at.dentry, d_inode);
  path->size = 0;
  path->flags = inode == 0 || PEEK(inode, inode, i_nlink) == 0 ? LS_PATH_DELETED : 0;
  struct path_copy copy = {at, root, text, path};
  bpf_loop(LS_LONGEST_PATH, copy_name, &copy, 0);
}
