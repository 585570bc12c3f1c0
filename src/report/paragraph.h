// The layout that text reports share.
#pragma once

#include <absl/strings/str_split.h>

#include <string>
#include <string_view>

namespace latescope {

constexpr std::string_view kIndent = "   ";

// Breaks a paragraph into lines, each after the first indented as far as `lead`.
inline std::string wrap(std::string_view lead, const std::string& paragraph) {
  constexpr size_t kWidth = 100;
  std::string text(lead);
  size_t column = lead.size();
  for (const absl::string_view word : absl::StrSplit(paragraph, ' ')) {
    if (column > lead.size()) {
      const bool fits = column + 1 + word.size() <= kWidth;
      text += fits ? " " : "\n" + std::string(lead.size(), ' ');
      column = fits ? column + 1 : lead.size();
    }
    text.append(word.data(), word.size());
    column += word.size();
  }
  return text + '\n';
}

}  // namespace latescope
