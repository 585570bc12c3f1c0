// Follows a wait down to the disk and the page cache: which file, why it was not cached, and whose
// requests were ahead.
#pragma once

#include "analysis/part.h"
#include "model/model.h"

namespace latescope {

// These give the part its evidence, and its culprit if there is one. The wait ended at `end`.
void explain_disk_wait(const Model& model, const Task& task, const Segment& wait, Nanos end,
                       Part& part);
void explain_reclaim(const Model& model, const Task& task, Nanos ts, Part& part);

}  // namespace latescope
