#include "capture/call_details.h"

#include <arpa/inet.h>
#include <linux/magic.h>
#include <seccomp.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cstring>

#include "base/duration.h"
#include "base/fd.h"
#include "base/text.h"
#include "capture/mounts.h"

namespace latescope {
namespace {

constexpr size_t kNone = std::string_view::npos;

ls_call_shape shape_of(std::string_view name, bool is_32_bit) {
  const std::string_view signature = signature_of(name);
  const auto has = [&](const char* letters) { return signature.find_first_of(letters) != kNone; };
  const size_t first = signature.find_first_of(is_32_bit ? "par" : "part");
  const size_t second = first == kNone ? kNone : signature.find('p', first + 1);
  ls_call_shape shape{0,
                      static_cast<__u8>(signature.find_first_of("fd") + 1),
                      {static_cast<__u8>(first + 1), static_cast<__u8>(second + 1)}};
  if (has("p")) shape.flags |= LS_CALL_HAS_PATH;
  if (has("ar")) shape.flags |= LS_CALL_HAS_ADDRESS;
  if (has("r")) shape.flags |= LS_CALL_GIVES_ADDRESS;
  if (name == "close" && !is_32_bit) shape.flags |= LS_CALL_CLOSES;
  if (name.starts_with("accept")) shape.flags |= LS_CALL_ACCEPTS;
  if (name.starts_with("execve")) shape.flags |= LS_CALL_EXECS;
  return shape;
}

// An abstract name begins with a 0, and is shown with '@' there.
std::string unix_name(std::string_view name) {
  return std::string(name.starts_with('\0') ? "@" + std::string(name.substr(1))
                                            : name.substr(0, name.find('\0')));
}

std::string address_text(std::string_view bytes) {
  union {
    sockaddr_in in;
    sockaddr_in6 in6;
    sockaddr_un local;
  } address{};
  std::memcpy(&address, bytes.data(), std::min(bytes.size(), sizeof address));
  if (address.in.sin_family == AF_UNIX) return unix_name(bytes.substr(sizeof(sa_family_t)));
  if (address.in.sin_family == AF_INET6)
    return endpoint_text(address.in6.sin6_addr.s6_addr32, ntohs(address.in6.sin6_port));
  if (address.in.sin_family != AF_INET) return "";
  return endpoint_text(std::array<__u32, 4>{0, 0, htonl(0xffff), address.in.sin_addr.s_addr},
                       ntohs(address.in.sin_port));
}

void describe_socket(const ls_call_arguments& call, const char* text, CallDetails& details) {
  const ls_socket& socket = call.socket;
  if (socket.family == AF_UNIX) {
    details.other = unix_name({text, call.path.size});
    if (socket.peer_pid != 0)
      details.other += fmt::format("{}pid {}", details.other.empty() ? "" : ", ", socket.peer_pid);
    details.file =
        fmt::format("UNIX:[{}{}{}]", call.number, details.other.empty() ? "" : "->", details.other);
  } else if (socket.family == AF_INET || socket.family == AF_INET6) {
    if (socket.peer_port != 0) details.other = endpoint_text(socket.peer_address, socket.peer_port);
    const char* protocol = socket.protocol == IPPROTO_TCP   ? "TCP"
                           : socket.protocol == IPPROTO_UDP ? "UDP"
                                                            : "IP";
    details.file = fmt::format("{}:[{}{}{}]", protocol, endpoint_text(socket.address, socket.port),
                               details.other.empty() ? "" : "->", details.other);
  } else {
    details.file = fmt::format("socket:[{}]", call.number);
  }
}

// As /proc/PID/fd has it.
std::string file_text(const ls_call_arguments& call, const char* text) {
  if (call.magic == PIPEFS_MAGIC) return fmt::format("pipe:[{}]", call.number);
  if (call.magic == 0) return "";
  const std::string path = path_text(call.path, text);
  if (call.magic == ANON_INODE_FS_MAGIC && !path.empty()) return "anon_inode:" + path.substr(1);
  return (path.empty() ? "/" : path) +
         ((call.path.flags & LS_PATH_DELETED) != 0 ? " (deleted)" : "");
}

uint64_t time_in(std::string_view bytes) {
  timespec time{};
  if (bytes.size() != sizeof time) return kNotRead;
  std::memcpy(&time, bytes.data(), sizeof time);
  return std::clamp<Nanos>(time.tv_sec, 0, kForever / kSecond) * kSecond +
         std::clamp<Nanos>(time.tv_nsec, 0, kSecond) + kWasRead;
}

}  // namespace

std::string syscall_name(uint16_t code) {
  const int number = code & ~LS_COMPAT_SYSCALL;
  const Handle<char, free> known(seccomp_syscall_resolve_num_arch(
      (code & LS_COMPAT_SYSCALL) != 0 ? SCMP_ARCH_X86 : SCMP_ARCH_NATIVE, number));
  return known ? known.get() : fmt::format("syscall_{}", number);
}

bool is_syscall_name(const std::string& name) {
  constexpr std::string_view kByNumber = "syscall_";
  return seccomp_syscall_resolve_name(name.c_str()) != __NR_SCMP_ERROR ||
         (name.starts_with(kByNumber) && whole_number(name.substr(kByNumber.size())));
}

void describe_calls(const CallFilter& filter, ls_options& options) {
  options.filters_calls = filter.has_names() ? 1 : 0;
  options.failed_calls = filter.only_failed ? 1 : 0;
  for (size_t index = 0; index < std::size(options.calls); ++index) {
    const bool is_32_bit = index >= LS_SYSCALLS;
    const std::string name =
        syscall_name(index % LS_SYSCALLS | (is_32_bit ? LS_COMPAT_SYSCALL : 0));
    options.calls[index] = shape_of(name, is_32_bit);
    if (!filter.has(name)) options.calls[index].flags |= LS_CALL_UNWANTED;
  }
}

std::string endpoint_text(std::span<const __u32, 4> address, uint16_t port) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (address[0] == 0 && address[1] == 0 && address[2] == htonl(0xffff))
    return fmt::format("{}:{}", inet_ntop(AF_INET, &address[3], text.data(), text.size()), port);
  return fmt::format("[{}]:{}", inet_ntop(AF_INET6, address.data(), text.data(), text.size()),
                     port);
}

CallDetails decode_call(std::string_view signature, const ls_call_arguments& call,
                        const char* text) {
  CallDetails details;
  if (call.mode == S_IFSOCK) {
    describe_socket(call, text, details);
  } else {
    details.file = file_text(call, text);
  }
  const std::string_view first(text + call.path.size, call.sizes[0]);
  const std::string_view second(first.end(), call.sizes[1]);
  for (size_t i = 0; i < signature.size() && signature[i] != '.'; ++i) {
    uint64_t& value = details.arguments.at(i) = call.values[i];
    if (signature[i] == 't' && value != 0) value = time_in(first);
    if (signature[i] == 'o') value &= 0177777;
    if (signature[i] == 'p' && value != 0)
      value = (i == signature.find('p') ? first : second).empty() ? kNotRead : kWasRead;
    if ((signature[i] == 'a' || signature[i] == 'r') && details.other.empty() && !first.empty())
      details.other = address_text(first);
  }
  if (signature.find('p') != kNone) {
    details.path = first.substr(0, first.find('\0'));
    details.other = second.substr(0, second.find('\0'));
  }
  return details;
}

}  // namespace latescope
