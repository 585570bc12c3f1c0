/* The programs that look at the machine as it is now. They attach to nothing.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "bpf/busy_tasks.h"
#include "bpf/cache_walk.h"
#include "bpf/names.h"

char program_license[] SEC("license") = "Dual BSD/GPL";
