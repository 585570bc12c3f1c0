// Lists a trace's events, one a line, as text or as JSON objects.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "model/replay.h"

namespace latescope {

// The types in a list such as "mark,switch". "span" stands for span_begin and span_end, and so on.
Result<EventTypeSet> parse_event_types(std::string_view list);

struct EventListOptions {
  EventTypeSet types = EventTypeSet().set();
  TimeRange range;
  bool json = false;
};

// Hands the lines to `write` in large pieces. Returns what is wrong with the file, as warnings.
Result<std::vector<std::string>> list_events(
    const TraceReader& trace, const EventListOptions& options,
    const std::function<Result<>(std::string_view)>& write);

}  // namespace latescope
