// What changed in the time budgets of spans and threads between two traces.
#pragma once

#include "analysis/finding.h"

namespace latescope {

struct Change {
  std::string_view kind;  // A cause's name, or "idle".
  std::string culprit;
  Nanos before = 0;
  Nanos after = 0;

  Nanos difference() const { return after - before; }
};

// The times are those of an average occurrence.
struct SpanComparison {
  std::string name;
  SpanBudget before;  // Its count is 0 if that trace lacks it.
  SpanBudget after;
  std::vector<Change> changes;
};

// Of all the threads with one name. The times are those of one second of a thread's life.
struct ThreadComparison {
  std::string name;
  Nanos lived_before = 0;
  Nanos lived_after = 0;
  std::vector<Change> changes;
};

// Each list has the greatest change first.
struct Comparison {
  std::vector<SpanComparison> spans;
  std::vector<ThreadComparison> threads;
};

Comparison compare(const Explanation& before, const Explanation& after);

}  // namespace latescope
