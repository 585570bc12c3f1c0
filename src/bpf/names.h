/* Names what is at a kernel address. The recorder runs these programs itself.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/tasks.h"

/* Reading all of /proc/kallsyms costs more than a whole short recording, and misses modules loaded
 * later. */
SEC("raw_tp")
int name_address(__u64* ctx) {
  static const char format[] = "%ps";
  __u64 address = ctx[0];
  bpf_snprintf(globals.name, sizeof(globals.name), format, &address, sizeof(address));
  return 1;
}

/* Takes a struct ls_cgroup, and returns whether it still exists. /proc would not tell the cgroup of
 * a task that has ended or moved. */
SEC("raw_tp")
int name_cgroup(__u64* ctx) {
  struct kernfs_node* node = (void*)ctx[0];
  bpf_probe_read_kernel_str(globals.name, sizeof(globals.name), BPF_CORE_READ(node, name));
  globals.parent_cgroup = cgroup_at(parent_node(node));
  return BPF_CORE_READ(node, id) == ctx[1];
}
