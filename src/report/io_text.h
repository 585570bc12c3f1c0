// What a wait for a disk or for memory came to, in words.
#pragma once

#include "analysis/finding.h"

namespace latescope {

// "/srv/index missed the page cache, ..., and it waited behind batch's writeback of /srv/out". It
// may be empty.
std::string story_of(const IoFacts& io);
// The request's own figures, and those of the ones ahead.
std::string figures_of(const IoFacts& io);
// Empty if it says nothing that would help.
std::string advice_on(const IoFacts& io);

}  // namespace latescope
