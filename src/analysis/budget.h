// Splits an occurrence into what it met, following each wait to its end.
#pragma once

#include "analysis/part.h"
#include "model/model.h"

namespace latescope {

// A time during which one thread had an occurrence in hand.
struct Leg {
  TaskId task{};
  Nanos from = 0;
  Nanos to = 0;
};

// They tile it, the last first. Only an async span has more than one.
std::vector<Leg> legs_of(const Model& model, const Occurrence& occurrence);

// The parts add up to its duration exactly.
Budget split_time(const Model& model, const Occurrence& occurrence);

}  // namespace latescope
