// Folded stacks, to ask how much lies under which.
#pragma once

#include <cstdint>
#include <map>
#include <sstream>
#include <string>

namespace latescope::testing {

class Folded {
 public:
  explicit Folded(const std::string& text = "") {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      const size_t space = line.rfind(' ');
      stacks_[line.substr(0, space)] += std::stoull(line.substr(space));
    }
  }

  // The stacks that hold this text.
  Folded with(const std::string& text) const {
    Folded kept = *this;
    std::erase_if(kept.stacks_,
                  [&](const auto& entry) { return entry.first.find(text) == std::string::npos; });
    return kept;
  }

  uint64_t total() const {
    uint64_t sum = 0;
    for (const auto& [stack, count] : stacks_) sum += count;
    return sum;
  }

  friend std::ostream& operator<<(std::ostream& out, const Folded& folded) {
    for (const auto& [stack, count] : folded.stacks_)
      out << stack.substr(0, 400) << ' ' << count << '\n';
    return out;
  }

 private:
  std::map<std::string, uint64_t> stacks_;
};

}  // namespace latescope::testing
