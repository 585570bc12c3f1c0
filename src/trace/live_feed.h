// Some of a trace's events, in time order, while it is still being written.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "base/result.h"
#include "trace/dictionary.h"

namespace latescope {

struct LiveFeed {
  EventTypeSet types;
  // A failure ends the recording.
  std::function<Result<>(std::span<const Event>)> handler;
  Dictionary dictionary = {{""}, {}, {}};  // It has only the strings.
  std::vector<Event> pending = {};

  // Every event before `ts` has come.
  Result<> deliver(Nanos ts) {
    std::ranges::stable_sort(pending, {}, &Event::ts);
    const auto later = std::ranges::upper_bound(pending, ts, {}, &Event::ts);
    Result<> handled = handler({pending.begin(), later});
    pending.erase(pending.begin(), later);
    return handled;
  }
};

}  // namespace latescope
