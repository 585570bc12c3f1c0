#include "capture/invoking_user.h"

#include <absl/strings/numbers.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <cstdlib>

namespace latescope {

// NOLINTBEGIN(concurrency-mt-unsafe): both run while the process has one thread.

std::optional<InvokingUser> InvokingUser::find() {
  const char* uid = getenv("SUDO_UID");
  const char* gid = getenv("SUDO_GID");
  InvokingUser user{};
  if (getuid() != 0 || uid == nullptr || gid == nullptr || !absl::SimpleAtoi(uid, &user.uid) ||
      !absl::SimpleAtoi(gid, &user.gid) || user.uid == 0) {
    return std::nullopt;
  }
  return user;
}

Result<> InvokingUser::become() const {
  const passwd* account = getpwuid(uid);
  const int grouped =
      account != nullptr ? initgroups(account->pw_name, gid) : setgroups(0, nullptr);
  if (grouped != 0 || setresgid(gid, gid, gid) != 0 || setresuid(uid, uid, uid) != 0) {
    return fail_errno("cannot become user {}", uid);
  }
  if (account != nullptr) {
    setenv("HOME", account->pw_dir, 1);
    setenv("USER", account->pw_name, 1);
    setenv("LOGNAME", account->pw_name, 1);
  }
  for (const char* name : {"SUDO_UID", "SUDO_GID", "SUDO_USER", "SUDO_COMMAND"}) unsetenv(name);
  return {};
}

// NOLINTEND(concurrency-mt-unsafe)

}  // namespace latescope
