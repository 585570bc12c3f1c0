#include "trace/dictionary.h"

#include "trace/format.h"

namespace latescope {

const Place& Dictionary::place(PlaceId id) const {
  static const Place kUnknown{.symbols = {{}}};
  const auto index = static_cast<size_t>(id);
  return index < places.size() && !places[index].symbols.empty() ? places[index] : kUnknown;
}

std::string_view Dictionary::function(const Place::Symbol& symbol) const {
  const std::string_view name = text(symbol.function);
  return name.empty() ? kUnknownFrame : name;
}

Frame Dictionary::frame(const Place& code, const Place::Symbol& symbol) const {
  return {std::string(function(symbol)),
          std::string(text(symbol.file)),
          symbol.line,
          std::string(text(code.module)),
          code.origin,
          &symbol != &code.symbols.back()};
}

std::vector<PlaceId> Dictionary::places_of(StackId id) const {
  std::vector<PlaceId> list;
  while (id != StackId{} && static_cast<size_t>(id) < stacks.size() &&
         list.size() < format::kMaxStackDepth) {
    const StackNode& node = stacks[static_cast<size_t>(id)];
    list.push_back(node.place);
    id = node.caller;
  }
  return list;
}

std::vector<std::string_view> Dictionary::functions(StackId id) const {
  std::vector<std::string_view> names;
  for (const PlaceId at : places_of(id)) {
    for (const Place::Symbol& symbol : place(at).symbols) names.push_back(function(symbol));
  }
  return names;
}

std::vector<Frame> Dictionary::frames(Stacks both) const {
  std::vector<Frame> list;
  for (const StackId part : {both.kernel, both.user}) {
    for (const PlaceId at : places_of(part)) {
      const Place& code = place(at);
      for (const Place::Symbol& symbol : code.symbols) list.push_back(frame(code, symbol));
    }
  }
  return list;
}

}  // namespace latescope
