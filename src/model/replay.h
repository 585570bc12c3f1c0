// Feeds a whole trace through a model.
#pragma once

#include <string>
#include <vector>

#include "model/model.h"
#include "trace/read_ahead.h"

namespace latescope {

// The part of a trace that a question is about.
struct TimeRange {
  Nanos from = 0;
  Nanos to = kForever;
};

// Calls preview(event) before the model takes each, and visit(event) after, for as long as that
// returns true. Returns what the trace is missing, as warnings.
template <class Visit, class Preview = std::identity>
Result<std::vector<std::string>> replay(const TraceReader& trace, Model& model, Visit visit,
                                        Preview preview = {}) {
  ReadAhead reader(trace);
  for (std::span<const Event> batch; !(batch = reader.next()).empty();) {
    for (const Event& event : batch) {
      (void)preview(event);
      model.add(event);
      if (!visit(event)) return model.losses().describe(reader.finish().warnings());
    }
  }
  const EventCursor& cursor = reader.finish();
  LS_TRY(cursor.status());
  model.finish(trace.end());
  return model.losses().describe(cursor.warnings());
}

// For a question that needs no history: calls visit(event) on those of these types, for as long as
// that returns true. Returns what the trace is missing, as warnings.
template <class Visit>
Result<std::vector<std::string>> read_events(const TraceReader& trace, EventTypeSet types,
                                             Visit visit) {
  Losses losses;
  ReadAhead reader(trace);
  for (std::span<const Event> batch; !(batch = reader.next()).empty();) {
    for (const Event& event : batch) {
      if (const auto loss = event.as<ev::Loss>();
          event.type == EventType::kLoss && loss.kind != static_cast<uint64_t>(LossKind::kStacks))
        losses.add(static_cast<LossKind>(loss.kind), loss.count, event.ts, event.ts);
      if (types[static_cast<size_t>(event.type)] && !visit(event))
        return losses.describe(reader.finish().warnings());
    }
  }
  const EventCursor& cursor = reader.finish();
  LS_TRY(cursor.status());
  return losses.describe(cursor.warnings());
}

}  // namespace latescope
