/* Names what is at a kernel address. The loader runs these programs itself.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/paths.h"

struct ls_answer answer SEC(".data.answer");

/* Reading all of /proc/kallsyms costs more than a whole short recording, and misses modules loaded
 * later. */
SEC("raw_tp")
int name_address(__u64* ctx) {
  static const char format[] = "%ps";
  __u64 address = ctx[0];
  bpf_snprintf(answer.text, LS_LONGEST_NAME, format, &address, sizeof(address));
  return 1;
}

/* Takes a struct ls_cgroup, and returns whether it still exists. /proc would not tell the cgroup of
 * a task that has ended or moved. */
SEC("raw_tp")
int name_cgroup(__u64* ctx) {
  struct kernfs_node* node = (void*)ctx[0];
  bpf_probe_read_kernel_str(answer.text, LS_LONGEST_NAME, BPF_CORE_READ(node, name));
  answer.parent_cgroup = cgroup_at(parent_node(node));
  return BPF_CORE_READ(node, id) == ctx[1];
}

/* Takes a struct ls_inode, and returns whether it is still in memory. The path is within its file
 * system. */
SEC("syscall")
int name_inode(struct ls_inode* wanted) {
  const __u64 inode = wanted->address;
  const __u64 alias = PEEK(inode, inode, i_dentry.first);
  answer.path = (struct ls_path){};
  answer.mode = PEEK(inode, inode, i_mode);
  if (alias != 0)
    copy_path(&answer.path, answer.text, (struct place){dentry_of_alias(alias), 0},
              (struct place){});
  const struct ls_inode found = inode_at(inode);
  return found.number == wanted->number && found.device == wanted->device &&
         found.generation == wanted->generation;
}
