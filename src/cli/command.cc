#include "cli/command.h"

#include <absl/strings/str_split.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/text.h"

namespace latescope {

Options::Setter Options::store_choice(std::string& target,
                                      const std::vector<std::string>& choices) {
  return store(target, [choices](const std::string& text) -> Result<std::string> {
    if (std::ranges::count(choices, text) != 0) return text;
    return fail("'{}' is not one of {}", text, format_list(choices));
  });
}

Result<> print(std::string_view text) { return write_all(STDOUT_FILENO, text); }

void tell(std::string_view message) {
  std::string text = "latescope: ";
  const std::vector<std::string> lines = absl::StrSplit(std::string(message), '\n');
  for (const std::string& line : lines) text += printable(line) + '\n';
  std::ignore = write_all(STDERR_FILENO, text);
}

}  // namespace latescope
