// What the documents of `explain` and `syscalls` share.
#pragma once

#include "analysis/finding.h"
#include "report/json.h"

namespace latescope {

inline Json unless_zero(Nanos ns) { return ns == 0 ? Json() : Json(ns); }

Json json_of(const TaskInfo& task);
Json json_of(const Cause& cause);
Json names_of(const std::vector<Frame>& stack);

}  // namespace latescope
