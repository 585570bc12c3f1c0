/* The two ends of a socket.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/kernel_files.h"
#include "bpf/options.h"

/* An IPv4 address is stored as IPv6 maps it. */
#define COPY_ADDRESS(to, socket, short_field, long_field)                                  \
  do {                                                                                     \
    (to)[0] = (to)[1] = 0;                                                                 \
    (to)[2] = __builtin_bswap32(0xffff);                                                   \
    (to)[3] = PEEK(sock_common, socket, short_field);                                      \
    if (HAS(sock_common, long_field) && PEEK(sock_common, socket, skc_family) == AF_INET6) \
      bpf_probe_read_kernel(to, 16, (void*)(socket) + OFFSET(sock_common, long_field));    \
  } while (0)

static __always_inline void copy_socket(struct ls_socket* to, __u64 socket) {
  to->family = PEEK(sock_common, socket, skc_family);
  to->protocol = PEEK(sock, socket, sk_protocol);
  to->port = PEEK(sock_common, socket, skc_num);
  to->peer_port = __builtin_bswap16(PEEK(sock_common, socket, skc_dport));
  to->peer_pid = to->family == AF_UNIX ? visible_id(PEEK(sock, socket, sk_peer_pid)) : 0;
  COPY_ADDRESS(to->address, socket, skc_rcv_saddr, skc_v6_rcv_saddr);
  COPY_ADDRESS(to->peer_address, socket, skc_daddr, skc_v6_daddr);
}

/* The name of whichever end has one. */
static __always_inline __u16 copy_unix_name(char* text, __u64 socket) {
  if (!bpf_core_type_exists(struct unix_sock)) return 0;
  __u64 address = PEEK(unix_sock, PEEK(unix_sock, socket, peer), addr);
  if (address == 0) address = PEEK(unix_sock, socket, addr);
  __u64 size = PEEK(unix_address, address, len) - sizeof(short);
  barrier_var(size);
  if (size > LS_ADDRESS_SIZE) return 0;
  bpf_probe_read_kernel(text, size, (void*)address + OFFSET(unix_address, name) + sizeof(short));
  return size;
}
