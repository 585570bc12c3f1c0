/* Names a kernel address for the recorder, which runs this program itself. Reading all of
 * /proc/kallsyms costs more than a whole short recording, and misses modules loaded later.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/ring.h"

SEC("raw_tp")
int name_address(__u64* ctx) {
  static const char format[] = "%ps";
  __u64 address = ctx[0];
  bpf_snprintf(globals.function_name, sizeof(globals.function_name), format, &address,
               sizeof(address));
  return 0;
}
