// Follows waits from task to task, until each ends.
#pragma once

#include "analysis/tally.h"

namespace latescope {

// Takes a thread's own leads, and shares out each wait among the ends that it comes to. The parts
// add up as before.
Budget follow_leads(const Model& model, const Task& task, std::vector<Lead> leads);

}  // namespace latescope
