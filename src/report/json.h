// JSON output that is valid UTF-8 whatever bytes a name holds.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace latescope {

using Json = nlohmann::ordered_json;

constexpr int kJsonSchema = 1;

inline std::string dump(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace latescope
