// What `explain` returns: plain values that refer to no trace or model.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/cause.h"
#include "model/occurrence.h"
#include "trace/dictionary.h"

namespace latescope {

struct TaskInfo {
  uint32_t pid = 0;
  uint32_t tid = 0;
  std::string comm;  // As it was at the time.
  bool is_recorder = false;
  bool is_kernel = false;
};

struct Hop {
  TaskInfo task;
  CauseKind kind{};
  Nanos ns = 0;
};

// A function that the slow occurrences spent more time in, callees included, than typical ones.
struct ExcessFunction {
  std::string name;
  Nanos ns = 0;  // In each occurrence, on average.
  uint64_t samples = 0;
};

struct Cause {
  CauseKind kind{};
  Circumstance circumstance{};
  Nanos ns = 0;
  Nanos typical_ns = 0;
  Nanos inferred_ns = 0;
  uint64_t count = 0;
  std::optional<TaskInfo> culprit;
  std::vector<Hop> chain;
  std::vector<std::string> started;  // Programs that the culprit started around then.

  // As in Part.
  bool mixed = false;
  uint16_t cpu = kNoCpu;
  std::string source;
  std::string syscall;
  uint64_t object = 0;
  std::optional<TaskInfo> waker;
  std::vector<Frame> stack;
  bool user_stack_is_inferred = false;
  std::vector<Frame> culprit_stack;
  std::vector<ExcessFunction> functions;  // For running.

  bool is_inferred() const {
    return inferred_ns > 0 || kind == CauseKind::kIdleExit ||
           circumstance == Circumstance::kKernelLock;
  }
};

// The occurrences of one subject that have one verdict, shown by the worst.
struct Finding {
  SubjectKind kind{};
  bool is_async = false;
  std::string name;
  TaskInfo task;
  Nanos start = 0;
  Nanos wall_start = 0;
  Nanos duration = 0;
  Nanos typical = 0;
  Nanos threshold = 0;
  uint64_t occurrences = 0;
  uint64_t population = 0;  // All of the subject's occurrences, slow or not.
  bool chronic = false;
  std::vector<Cause> causes;  // Never empty; the first is the verdict.
};

struct Explanation {
  std::vector<Finding> findings;
  uint64_t findings_omitted = 0;  // Past the number asked for.
  uint64_t minor_stalls = 0;      // Slow, but too slight or too ordinary to be findings.

  Nanos start = 0;
  Nanos wall_start = 0;
  Nanos duration = 0;
  uint64_t events = 0;
  uint64_t lost_events = 0;
  uint64_t threads = 0;
  std::array<uint64_t, kSubjectKinds> examined{};  // By SubjectKind.
  std::vector<std::string> warnings;
};

}  // namespace latescope
