#include "report/call_text.h"

#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>

#include "base/text.h"

namespace latescope {
namespace {

struct Constant {
  uint32_t value;
  std::string_view name;
};

// An argument is one of the choices, in the bits of the mask, with any of the flags.
struct Constants {
  char letter;
  uint32_t mask;
  std::vector<Constant> choices;
  std::vector<Constant> flags = {};
};

#define N(name) \
  Constant { name, #name }

const std::vector<Constants>& all_constants() {
  // clang-format off
  static const std::vector<Constants> all{
      {'O', O_ACCMODE, {N(O_RDONLY), N(O_WRONLY), N(O_RDWR)},
       {N(O_CREAT), N(O_EXCL), N(O_NOCTTY), N(O_TRUNC), N(O_APPEND), N(O_NONBLOCK), N(O_SYNC), N(O_DSYNC),
        N(O_DIRECT), N(O_TMPFILE), N(O_DIRECTORY), N(O_NOFOLLOW), N(O_NOATIME), N(O_CLOEXEC), N(O_PATH)}},
      {'B', 0, {}, {N(AT_SYMLINK_NOFOLLOW), N(AT_REMOVEDIR), N(AT_SYMLINK_FOLLOW), N(AT_NO_AUTOMOUNT),
                    N(AT_EMPTY_PATH)}},
      {'P', 0, {}, {N(PROT_READ), N(PROT_WRITE), N(PROT_EXEC)}},
      {'M', MAP_TYPE, {N(MAP_SHARED), N(MAP_PRIVATE)},
       {N(MAP_FIXED), N(MAP_ANONYMOUS), N(MAP_DENYWRITE), N(MAP_LOCKED), N(MAP_NORESERVE), N(MAP_POPULATE),
        N(MAP_STACK), N(MAP_HUGETLB)}},
      {'A', ~0U, {N(MADV_NORMAL), N(MADV_RANDOM), N(MADV_SEQUENTIAL), N(MADV_WILLNEED), N(MADV_DONTNEED),
                  N(MADV_FREE), N(MADV_REMOVE), N(MADV_DONTFORK), N(MADV_HUGEPAGE), N(MADV_NOHUGEPAGE),
                  N(MADV_COLD), N(MADV_PAGEOUT)}},
      {'V', ~0U, {N(POSIX_FADV_NORMAL), N(POSIX_FADV_RANDOM), N(POSIX_FADV_SEQUENTIAL), N(POSIX_FADV_WILLNEED),
                  N(POSIX_FADV_DONTNEED), N(POSIX_FADV_NOREUSE)}},
      {'F', 0x7f, {N(FUTEX_WAIT), N(FUTEX_WAKE), N(FUTEX_REQUEUE), N(FUTEX_CMP_REQUEUE), N(FUTEX_WAKE_OP),
                   N(FUTEX_LOCK_PI), N(FUTEX_UNLOCK_PI), N(FUTEX_WAIT_BITSET), N(FUTEX_WAKE_BITSET)},
       {N(FUTEX_PRIVATE_FLAG), N(FUTEX_CLOCK_REALTIME)}},
      {'C', ~0U, {N(F_DUPFD), N(F_GETFD), N(F_SETFD), N(F_GETFL), N(F_SETFL), N(F_GETLK), N(F_SETLK), N(F_SETLKW),
                  N(F_OFD_GETLK), N(F_OFD_SETLK), N(F_OFD_SETLKW), N(F_DUPFD_CLOEXEC), N(F_SETPIPE_SZ)}},
      {'L', 0, {}, {N(LOCK_SH), N(LOCK_EX), N(LOCK_NB), N(LOCK_UN)}},
      {'W', ~0U, {N(SEEK_SET), N(SEEK_CUR), N(SEEK_END), N(SEEK_DATA), N(SEEK_HOLE)}},
      {'D', ~0U, {N(AF_UNIX), N(AF_INET), N(AF_INET6), N(AF_NETLINK), N(AF_PACKET)}},
      {'T', 0xf, {N(SOCK_STREAM), N(SOCK_DGRAM), N(SOCK_RAW), N(SOCK_SEQPACKET)},
       {N(SOCK_CLOEXEC), N(SOCK_NONBLOCK)}},
      {'G', 0, {}, {N(MSG_OOB), N(MSG_PEEK), N(MSG_TRUNC), N(MSG_DONTWAIT), N(MSG_WAITALL), N(MSG_NOSIGNAL),
                    N(MSG_MORE)}},
      {'K', ~0U, {N(CLOCK_REALTIME), N(CLOCK_MONOTONIC), N(CLOCK_PROCESS_CPUTIME_ID), N(CLOCK_THREAD_CPUTIME_ID),
                  N(CLOCK_MONOTONIC_RAW), N(CLOCK_BOOTTIME)}},
      {'E', ~0U, {N(EPOLL_CTL_ADD), N(EPOLL_CTL_DEL), N(EPOLL_CTL_MOD)}}};
  // clang-format on
  return all;
}

#undef N

std::string constants_text(const Constants& constants, uint32_t value) {
  std::vector<std::string> names;
  const auto choice =
      std::ranges::find(constants.choices, value & constants.mask, &Constant::value);
  if (choice != constants.choices.end()) {
    names.emplace_back(choice->name);
    value &= ~constants.mask;
  }
  for (const auto& [bits, name] : constants.flags) {
    if ((value & bits) != bits) continue;
    names.emplace_back(name);
    value &= ~bits;
  }
  if (value != 0) names.push_back(fmt::format("{:#x}", value));
  return names.empty() ? "0" : fmt::to_string(fmt::join(names, "|"));
}

std::string plain_argument(char letter, uint64_t value) {
  const auto number = static_cast<int>(value);
  switch (letter) {
    case 'i':
      return fmt::to_string(number);
    case 'l':
      return fmt::to_string(static_cast<int64_t>(value));
    case 'z':
      return fmt::to_string(value);
    case 'o':
      return fmt::format("{:#o}", value);
    case 't':
    case 'p':
      if (value < kWasRead) return value == kNullPointer ? "NULL" : "?";
      return format_duration(static_cast<Nanos>((value - kWasRead) % kForever));
    case 'S':
      if (const char* name = sigabbrev_np(number)) return std::string("SIG") + name;
      return fmt::to_string(number);
    default:
      break;
  }
  const auto constants = std::ranges::find(all_constants(), letter, &Constants::letter);
  if (constants != all_constants().end()) return constants_text(*constants, number);
  return value == 0 ? "0" : fmt::format("{:#x}", value);
}

std::string in_quotes(const std::string& text) {
  return '"' + absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}}) + '"';
}

bool has_path(std::string_view name) { return signature_of(name).find('p') != std::string::npos; }

}  // namespace

std::vector<std::string> arguments_of(std::string_view name, const CallDetails& details) {
  std::vector<std::string> arguments;
  bool had_path = false;
  for (const char letter : signature_of(name)) {
    const uint64_t value = letter == '.' ? 0 : details.arguments.at(arguments.size());
    const auto fd = static_cast<int>(value);
    if (letter == '.') {
      arguments.emplace_back("...");
    } else if (letter == 'f' || letter == 'd') {
      const bool is_named = !details.file.empty() && !name.starts_with("accept");
      arguments.push_back(fd == AT_FDCWD ? "AT_FDCWD"
                          : is_named     ? fmt::format("{}<{}>", fd, details.file)
                                         : fmt::to_string(fd));
    } else if (letter == 'p') {
      const std::string& path = std::exchange(had_path, true) ? details.other : details.path;
      // An exec has replaced the memory that held its path.
      const bool is_new_program = value == kNullPointer && name.starts_with("exec");
      arguments.push_back(is_new_program      ? in_quotes(details.file)
                          : value >= kWasRead ? in_quotes(path)
                                              : plain_argument(letter, value));
    } else if ((letter == 'a' || letter == 'r') && value != 0 && !details.other.empty()) {
      arguments.push_back(details.other);
    } else {
      arguments.push_back(plain_argument(letter, value));
    }
  }
  return arguments;
}

std::string call_text(std::string_view name, const CallDetails* details) {
  if (details == nullptr) return fmt::format("{}(...)", name);
  return fmt::format("{}({})", name, fmt::join(arguments_of(name, *details), ", "));
}

std::string call_text(const DescribedCall& call) {
  const std::string text = call_text(call.name, call.details ? &*call.details : nullptr) + " = ";
  if (call.is_open) return text + '?';
  if (is_error(call.result)) return text + "-1 " + error_name(static_cast<int>(-call.result));
  if (is_one_of(call.name, {"mmap", "mremap", "brk", "shmat"}))
    return text + fmt::format("{:#x}", call.result);
  const bool is_named = call.name.starts_with("accept") && call.details;
  return text + fmt::to_string(call.result) + (is_named ? '<' + call.details->file + '>' : "");
}

std::string path_of(std::string_view name, const CallDetails& details) {
  if (has_path(name) && details.arguments.at(signature_of(name).find('p')) == kNotRead) return "";
  // A symbolic link's target is only text.
  const std::string& path = name.starts_with("symlink") ? details.other : details.path;
  if (path.starts_with('/') || !details.file.starts_with('/'))
    return path.empty() ? details.file : path;
  if (path.empty() || path == ".") return details.file;
  return (details.file == "/" ? "" : details.file) + '/' +
         path.substr(path.starts_with("./") ? 2 : 0);
}

std::string peer_of(std::string_view name, const CallDetails& details) {
  return has_path(name) ? "" : details.other;
}

std::string error_name(int number) {
  // The kernel's own, for a call that a signal has interrupted.
  constexpr int kFirstRestart = 512;
  constexpr auto kRestarts = std::to_array<const char*>(
      {"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND", "ENOIOCTLCMD", "ERESTART_RESTARTBLOCK"});
  if (number >= kFirstRestart && number - kFirstRestart < std::ssize(kRestarts))
    return kRestarts.at(number - kFirstRestart);
  const char* name = strerrorname_np(number);
  return name != nullptr ? name : fmt::format("E{}", number);
}

}  // namespace latescope
