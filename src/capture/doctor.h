// Finds out what works on this machine by trying it.
#pragma once

#include <string>
#include <vector>

namespace latescope {

struct Check {
  std::string name;
  bool ok = false;
  bool required = false;  // Nothing can be recorded without it.
  std::string detail;
  std::string remedy;  // Empty if ok.
};

std::vector<Check> check_machine();

}  // namespace latescope
