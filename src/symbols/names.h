// Function names as people write them.
#pragma once

#include <string>
#include <string_view>

namespace latescope {

// A C++ or Rust symbol demangled, without parameters; any symbol without its version, or a
// compiler's suffix such as ".isra.0" or ".cold".
std::string plain_name(std::string_view symbol);

// "[libz.so.1]", for code of which only the file is known.
std::string unknown_function_in(std::string_view path);

}  // namespace latescope
