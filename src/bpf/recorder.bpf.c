/* The recorder's kernel programs, as one object.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "bpf/block.h"
#include "bpf/calls.h"
#include "bpf/interrupts.h"
#include "bpf/names.h"
#include "bpf/open_waits.h"
#include "bpf/page_cache.h"
#include "bpf/replies.h"
#include "bpf/scheduler.h"
#include "bpf/subjects.h"
#include "bpf/tasks.h"

char program_license[] SEC("license") = "Dual BSD/GPL";
