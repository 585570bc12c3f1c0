// Which code a process has mapped where.
#pragma once

#include <map>
#include <memory>

#include "symbols/binary.h"

namespace latescope {

class AddressSpace {
 public:
  struct Region {
    uint64_t end = 0;
    uint64_t bias = 0;               // An address less its offset in the file.
    std::shared_ptr<Binary> binary;  // Null for code that the process made as it ran.
  };

  // Over whatever was there.
  void map(uint64_t start, const Region& region) {
    split_at(start);
    split_at(region.end);
    regions_.erase(regions_.lower_bound(start), regions_.lower_bound(region.end));
    regions_.emplace(start, region);
  }

  const Region* find(uint64_t address) const {
    auto after = regions_.upper_bound(address);
    return after != regions_.begin() && address < (--after)->second.end ? &after->second : nullptr;
  }

 private:
  void split_at(uint64_t address) {
    const auto after = regions_.lower_bound(address);
    if (after == regions_.begin()) return;
    if (Region& before = std::prev(after)->second; before.end > address) {
      regions_.emplace(address, before);
      before.end = address;
    }
  }

  std::map<uint64_t, Region> regions_;
};

}  // namespace latescope
