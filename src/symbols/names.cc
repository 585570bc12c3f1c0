#include "symbols/names.h"

#include <re2/re2.h>

#include <cstdlib>

#include "base/fd.h"
#include "base/text.h"

// Or the header declares a basename of its own.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace latescope {

std::string plain_name(std::string_view symbol) {
  static const RE2 kSuffix(
      R"((\.(isra|constprop|part|lto_priv|llvm|cold)\.\d+|\.cold|\.localalias)+$|@@?[A-Z][\w.]*$)",
      RE2::Latin1);
  std::string name(symbol);
  if (name.find_first_of(".@") != std::string::npos) RE2::Replace(&name, kSuffix, "");
  if (!name.starts_with("_Z") && !name.starts_with("_R")) return name;
  const Handle<char, free> demangled(cplus_demangle(name.c_str(), DMGL_AUTO));
  return demangled ? demangled.get() : name;
}

std::string unknown_function_in(std::string_view path) {
  return path.starts_with('[') ? std::string(path) : fmt::format("[{}]", file_name_of(path));
}

}  // namespace latescope
