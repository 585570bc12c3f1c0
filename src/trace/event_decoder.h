// Unpacks the columns of one events block.
#pragma once

#include <string_view>
#include <vector>

#include "trace/event.h"
#include "trace/format.h"

namespace latescope {

struct DecodedBlock {
  std::vector<Event> events;
  std::vector<uint32_t> run_ends;  // Each run is in time order and not empty.
};

// False if the bytes contradict themselves or the header. Unknown types and fields are skipped.
bool decode_events(const format::BlockHeader& header, std::string_view raw, DecodedBlock& block);

}  // namespace latescope
