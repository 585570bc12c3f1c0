#include "capture/open_waits.h"

#include <sys/uio.h>

#include <algorithm>
#include <bit>

namespace latescope {
namespace {

constexpr size_t kMostStacks = 512;

bool is_held_up(const OpenWait& open) {
  return open.wait.state != LS_STATE_SLEEPING || open.wait.lock.head.small != LS_LOCK_NONE;
}

// As far as its memory can be read.
std::string copy_stack(const ls_waiting& wait) {
  std::string bytes(wait.to - wait.from, '\0');
  const iovec ours{bytes.data(), bytes.size()};
  const iovec theirs{std::bit_cast<void*>(wait.from), bytes.size()};
  const ssize_t read =
      process_vm_readv(static_cast<pid_t>(wait.visible_tid), &ours, 1, &theirs, 1, 0);
  bytes.resize(std::max<ssize_t>(read, 0));
  return bytes;
}

}  // namespace

std::vector<OpenWait> copy_open_waits(const std::vector<ls_waiting>& waits, bool only_held_up) {
  std::vector<OpenWait> open;
  for (const ls_waiting& wait : waits) {
    if (wait.is_subject != 0) open.push_back({wait, ""});
  }
  const auto sleepers = std::ranges::stable_partition(open, is_held_up).begin();
  const size_t wanted = only_held_up ? sleepers - open.begin() : open.size();
  for (size_t i = 0; i < std::min(wanted, kMostStacks); ++i)
    open[i].stack = copy_stack(open[i].wait);
  return open;
}

}  // namespace latescope
