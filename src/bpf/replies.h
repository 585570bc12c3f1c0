/* How long a subject's TCP requests waited for their replies. An event loop awaits them in the same
 * call as it awaits new work, so the scheduler cannot tell. The kernel already keeps the times.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/sockets.h"
#include "bpf/stacks.h"
#include "bpf/tasks.h"

enum { CONNECTIONS = 1 << 14, QUICK_REPLY_US = 1000, QUICK_REPLIES_EACH = 32 };

/* A cache, by socket: a mark of the last request that was answered there. */
struct {
  __u64 socket;
  __u64 request;
} answered[CONNECTIONS] SEC(".data.answered");

#define TCP(socket, field) BPF_CORE_READ((struct tcp_sock*)(socket), field)

/* A listener's backlog can be 0. But only the side that connects has its SYN acknowledged. */
static __always_inline bool has_sent_syn(struct sock* socket) {
  const __u32 unacknowledged = TCP(socket, snd_nxt) - TCP(socket, snd_una);
  return TCP(socket, bytes_acked) + unacknowledged !=
         TCP(socket, bytes_sent) - TCP(socket, bytes_retrans);
}

/* It fires as a task reads data. */
SEC("tp_btf/tcp_rcv_space_adjust")
int on_tcp_read(__u64* ctx) {
  struct sock* socket = (void*)ctx[0];
  /* An accepted socket has its listener's backlog. Silence there is the client's own affair. */
  if (socket->sk_max_ack_backlog != 0) return 0;
  struct task_struct* task = current_task();
  struct ls_cpu* cpu = is_subject(task) ? this_cpu() : NULL;
  if (!cpu || cpu->softirq_tid == (__u32)task->pid + 1) return 0;

  const __u64 address = address_argument(ctx, 0);
  const __u32 segments = TCP(socket, data_segs_out);
  typeof(&answered[0]) last = &answered[(mix(0, address) >> 40) & (CONNECTIONS - 1)];
  const bool is_known = last->socket == address;
  const __u64 sent_us = TCP(socket, first_tx_mstamp);
  const __u64 mark = mix(segments, socket->__sk_common.skc_num);
  if (segments == 0 || (is_known && last->request == mark)) return 0;
  last->socket = address;
  last->request = mark;

  const __u64 last_packet_us = TCP(socket, tcp_mstamp);
  const bool is_quick = last_packet_us - sent_us < QUICK_REPLY_US;
  if (is_quick && cpu->quick_replies++ % QUICK_REPLIES_EACH != 0) return 0;
  if (!has_sent_syn(socket)) return 0;
  const __u64 ts = bpf_ktime_get_ns();
  struct ls_reply* record = reserve(cpu, LS_RING_REPLY, ts);
  if (!record) return 0;
  record->sent = sent_us * 1000;
  record->last_packet = last_packet_us * 1000;
  record->ticks = BPF_CORE_READ((struct inet_connection_sock*)socket, icsk_ack.lrcvtime) -
                  TCP(socket, lsndtime);
  record->cpu = socket->__sk_common.skc_incoming_cpu;
  record->count = is_quick ? QUICK_REPLIES_EACH : 1;
  COPY_ADDRESS(record->address, address, skc_daddr, skc_v6_daddr);
  publish(cpu, LS_RING_REPLY, record, sizeof(*record), LS_REPLY, ts, task->pid,
          __builtin_bswap16(socket->__sk_common.skc_dport));
  return 0;
}
