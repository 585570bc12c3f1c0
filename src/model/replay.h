// Feeds a whole trace through a model.
#pragma once

#include <string>
#include <vector>

#include "model/model.h"
#include "trace/cursor.h"

namespace latescope {

// The part of a trace that a question is about.
struct TimeRange {
  Nanos from = 0;
  Nanos to = kForever;
};

// Calls visit(event) after the model has taken each, for as long as it returns true. Returns what
// the trace is missing, as warnings.
template <class Visit>
Result<std::vector<std::string>> replay(const TraceReader& trace, Model& model, Visit visit) {
  EventCursor cursor(trace);
  while (const Event* event = cursor.next()) {
    model.add(*event);
    if (!visit(*event)) return model.losses().describe(cursor.warnings());
  }
  LS_TRY(cursor.status());
  model.finish(trace.end());
  return model.losses().describe(cursor.warnings());
}

}  // namespace latescope
