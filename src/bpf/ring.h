/* Writing records into this CPU's rings. abi/kernel_rings.h says why no atomics are needed.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/options.h"

struct ls_globals globals;

/* The recorder sets the size of a value, and one entry for each CPU. */
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(struct ls_cpu));
  __uint(max_entries, 1);
} cpus SEC(".maps");

static __always_inline struct ls_cpu* this_cpu(void) {
  const __u32 index = bpf_get_smp_processor_id();
  struct ls_cpu* cpu = bpf_map_lookup_elem(&cpus, &index);
  if (!cpu) __sync_fetch_and_add(&globals.ringless, 1);
  return cpu;
}

static __always_inline void* record_at(struct ls_cpu* cpu, enum ls_ring_id id, __u64 position) {
  return (char*)cpu + options.ring_offset[id] + (position & (options.ring_size[id] - 8));
}

/* Room for one record of any size, or NULL once the loss is counted. All sizes fail alike, so a
 * loss is one unbroken stretch of time. */
static __always_inline void* reserve(struct ls_cpu* cpu, enum ls_ring_id id, __u64 ts) {
  struct ls_ring* ring = &cpu->rings[id];
  const __u64 head = ring->head;
  if (__builtin_expect(head - ring->tail <= options.ring_size[id] - ls_record_max(id), 1)) {
    return record_at(cpu, id, head);
  }
  if (ring->lost == ring->lost_seen) ring->first_lost_ts = ts;
  ring->last_lost_ts = ts;
  STORE_RELEASE(ring->lost, ring->lost + 1);
  return NULL;
}

/* Fills in the head of a reserved record of `size` bytes, and shows it to the recorder. */
static __always_inline void publish(struct ls_cpu* cpu, enum ls_ring_id id, void* record,
                                    __u64 size, enum ls_record_type type, __u64 ts, __u32 tid,
                                    __u16 small) {
  struct ls_record* head = record;
  head->ts = ts;
  head->type = type;
  head->words = size / 8;
  head->small = small;
  head->tid = tid;
  STORE_RELEASE(cpu->rings[id].head, cpu->rings[id].head + size);
}

static __always_inline void write_head(struct ls_cpu* cpu, enum ls_ring_id id,
                                       enum ls_record_type type, __u32 tid, __u16 small) {
  const __u64 ts = bpf_ktime_get_ns();
  struct ls_record* record = reserve(cpu, id, ts);
  if (record) publish(cpu, id, record, sizeof(*record), type, ts, tid, small);
}

static __always_inline void write_value(struct ls_cpu* cpu, enum ls_ring_id id,
                                        enum ls_record_type type, __u64 ts, __u32 tid, __u16 small,
                                        __s64 value) {
  struct ls_value* record = reserve(cpu, id, ts);
  if (!record) return;
  record->value = value;
  publish(cpu, id, record, sizeof(*record), type, ts, tid, small);
}
