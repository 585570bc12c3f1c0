// Any bytes as the text of an element, in XML or HTML.
#pragma once

#include <absl/strings/str_replace.h>

#include "base/text.h"

namespace latescope {

inline std::string xml(std::string_view text) {
  // XML forbids these two characters, even as references.
  return absl::StrReplaceAll(
      printable(text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\ufffe", "\ufffd"}, {"\uffff", "\ufffd"}});
}

}  // namespace latescope
