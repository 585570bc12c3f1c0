// Profiles merged by function name into one tree, which is what a flame graph draws.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <string>
#include <vector>

#include "analysis/profile.h"

namespace latescope {

// Of the profile in question, and of the one that it is compared with.
using Amounts = std::array<uint64_t, 2>;

struct CallTree {
  struct Function {
    std::string name;
    Origin origin{};
    bool is_thread = false;
    bool is_own_code = false;
    // Every wait ends in the kernel, so off the CPU this goes to the program's innermost function.
    Amounts self{};
    Amounts total{};  // Recursion counts once.
  };
  struct Node {
    uint32_t function = 0;
    uint32_t depth = 0;
    Amounts self{};
    Amounts total{};
  };

  std::vector<Function> functions;
  std::vector<Node> nodes;  // Each before its callees, and those in order of name.
  Amounts total{};
};

class CallTreeBuilder {
 public:
  void add(const Dictionary& dictionary, const Profile& profile, size_t side);
  CallTree finish();

 private:
  struct Branch {
    uint32_t parent = 0;
    uint32_t function = 0;
    Amounts self{};
  };

  uint32_t function(const Frame& frame, bool is_thread = false);
  uint32_t note(std::string_view text, bool is_thread = false) {
    return function({.function = std::string(text), .origin = Origin::kNote}, is_thread);
  }
  uint32_t branch(uint32_t parent, uint32_t function);

  CallTree tree_;
  std::vector<Branch> branches_{1};  // The first is the root.
  absl::flat_hash_map<std::pair<std::string, bool>, uint32_t> by_name_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> by_parent_;
};

}  // namespace latescope
