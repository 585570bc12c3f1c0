// Splits one thread's time into what it met, and notes which task each wait leads to.
#pragma once

#include "analysis/part.h"
#include "analysis/stretch.h"
#include "model/model.h"

namespace latescope {

struct Lead {
  Part part;
  TaskId next{};                        // To be asked in turn, if any,
  std::vector<Stretch> stretches = {};  // about these times.
  bool has_one_object = true;
};

// Why the thread is being asked.
enum class Role : uint8_t {
  kSubject,
  kServer,  // It serves a request, perhaps among others.
  kHolder,  // It holds a lock.
};

// The stretches are in time order, and the parts add up to them. `asker` is the wait that
// leads here, which a holder always has.
std::vector<Lead> tally(const Model& model, const Task& task, std::span<const Stretch> stretches,
                        Role role, const Part* asker = nullptr);

Lead lead_of_reply(const Reply& reply, const Stretch& stretch);

}  // namespace latescope
