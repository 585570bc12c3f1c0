// Finds the program that has the greatest share of something. Processes of one name count as one,
// since a job may be many.
#pragma once

#include <map>

#include "model/model.h"

namespace latescope {

class Shares {
 public:
  struct Greatest {
    TaskId task{};  // Its thread with the most.
    StringId file{};
    uint64_t weight = 0;
  };

  static StringId program_of(const Model& model, TaskId task) {
    return model.process_of(model.task(task)).name_at(kForever);
  }

  void add(const Model& model, TaskId task, StringId file, uint64_t weight) {
    Program& program = programs_[program_of(model, task)];
    program.threads[task] += weight;
    program.files[file] += weight;
    program.weight += weight;
    total_ += weight;
  }

  uint64_t total() const { return total_; }

  Greatest greatest() const {
    if (programs_.empty()) return {};
    const auto heaviest = [](const auto& weights) {
      return std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; })
          ->first;
    };
    const Program& best = std::ranges::max_element(programs_, {}, [](const auto& entry) {
                            return entry.second.weight;
                          })->second;
    return {heaviest(best.threads), heaviest(best.files), best.weight};
  }

 private:
  struct Program {
    std::map<TaskId, uint64_t> threads;
    std::map<StringId, uint64_t> files;
    uint64_t weight = 0;
  };

  std::map<StringId, Program> programs_;
  uint64_t total_ = 0;
};

}  // namespace latescope
