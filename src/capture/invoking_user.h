// The user behind sudo, who runs the launched command and owns the trace.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/result.h"

namespace latescope {

struct InvokingUser {
  uid_t uid;
  gid_t gid;

  // Nothing unless we are root through sudo on another user's behalf.
  static std::optional<InvokingUser> find();
  // Gives up root for good, and takes that user's groups, home and name.
  Result<> become() const;
};

}  // namespace latescope
