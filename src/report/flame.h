// A call tree as a flame graph, as folded stacks, and as a table of its top functions.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "analysis/call_tree.h"

namespace latescope {

struct Flame {
  CallTree tree;
  bool off_cpu = false;
  std::vector<std::string> sources;  // A second is the one that the first is compared with.
  std::string title;
  std::vector<std::string> notes;  // Sentences on what the graph leaves out or infers.
  uint64_t lost_events = 0;

  bool is_diff() const { return sources.size() == 2; }
  // A fraction of that side's total.
  double share(const Amounts& amounts, size_t side) const {
    return amounts.at(side) == 0
               ? 0
               : static_cast<double>(amounts.at(side)) / static_cast<double>(tree.total.at(side));
  }
  // "1,234 samples" or "1.50 s".
  std::string amount_text(uint64_t amount) const;
};

// "On the CPU, in slow occurrences of cycle".
std::string title_of(const ProfileQuestion& question);
std::vector<std::string> notes_on(const Profile& profile);

std::string flame_text(const Flame& flame, size_t top);
std::string flame_json(const Flame& flame, size_t top);
std::string flame_folded(const Flame& flame);
std::string flame_svg(const Flame& flame);
std::string flame_html(const Flame& flame);

}  // namespace latescope
