// The strings and stacks that events refer to by number, and the facts about a whole trace.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "trace/event.h"

namespace latescope {

// An id that the trace does not define, because of damage, reads as empty.
struct Dictionary {
  std::vector<std::string> strings;
  std::vector<std::vector<StringId>> stacks;  // Innermost frame first.

  std::string_view text(StringId id) const {
    const auto index = static_cast<size_t>(id);
    return index < strings.size() ? strings[index] : std::string_view();
  }

  std::vector<std::string> frames(StackId id) const {
    std::vector<std::string> names;
    if (const auto index = static_cast<size_t>(id); index < stacks.size()) {
      for (const StringId frame : stacks[index]) names.emplace_back(text(frame));
    }
    return names;
  }
};

// host, kernel, boot_id and so on.
using TraceInfo = std::map<std::string, std::string, std::less<>>;

// One instant on both clocks.
struct ClockAnchor {
  Nanos monotonic;
  Nanos wall;
};

}  // namespace latescope
