// The strings, places and stacks that events refer to by number, and the facts about a whole trace.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "trace/event.h"

namespace latescope {

enum class PlaceId : uint32_t {};

// Stored in traces.
enum class Origin : uint8_t {
  kUser,
  kKernel,
  kJit,
  kNote,  // No code at all, but a remark such as kCutFrame.
};

constexpr std::string_view name_of(Origin origin) {
  return std::to_array<std::string_view>({"user", "kernel", "jit", "note"})
      .at(static_cast<size_t>(origin));
}

// The outermost frame of a stack that does not reach its thread's entry.
constexpr std::string_view kCutFrame = "[stack cut]";
constexpr std::string_view kUnknownFrame = "[unknown]";

// An address in some code, and the functions there.
struct Place {
  struct Symbol {
    StringId function{};
    StringId file{};
    uint32_t line = 0;
  };

  Origin origin = Origin::kUser;
  StringId module{};
  StringId build_id{};
  uint64_t address = 0;         // In the module's own addresses; 0 for the kernel.
  std::vector<Symbol> symbols;  // Each but the last was inlined into the next.
};

// Stacks share their outer parts, so together they are a tree.
struct StackNode {
  StackId caller{};  // Always a lower id.
  PlaceId place{};
};

struct Frame {
  std::string function;
  std::string file = {};
  uint32_t line = 0;
  std::string module = {};
  Origin origin = Origin::kUser;
  bool inlined = false;
};

// An id that the trace does not define, because of damage, reads as empty.
struct Dictionary {
  std::vector<std::string> strings;
  std::vector<Place> places;
  std::vector<StackNode> stacks;

  std::string_view text(StringId id) const {
    const auto index = static_cast<size_t>(id);
    return index < strings.size() ? strings[index] : std::string_view();
  }
  // It has at least one symbol.
  const Place& place(PlaceId id) const;
  std::string_view function(const Place::Symbol& symbol) const;

  Frame frame(const Place& code, const Place::Symbol& symbol) const;

  // These are innermost first.
  std::vector<PlaceId> places_of(StackId id) const;
  std::vector<std::string_view> functions(StackId id) const;
  std::vector<Frame> frames(Stacks both) const;
};

// host, kernel, boot_id and so on.
using TraceInfo = std::map<std::string, std::string, std::less<>>;

// One instant on both clocks.
struct ClockAnchor {
  Nanos monotonic;
  Nanos wall;
};

}  // namespace latescope
