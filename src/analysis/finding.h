// What `explain` returns: plain values that refer to no trace or model.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/cause.h"
#include "analysis/io_evidence.h"
#include "model/occurrence.h"
#include "trace/dictionary.h"

namespace latescope {

struct TaskInfo {
  uint32_t pid = 0;
  uint32_t tid = 0;
  std::string comm;  // As it was at the time.
  bool is_recorder = false;
  bool is_kernel = false;
  uint8_t priority = 0;  // As in Task.
};

// Where a culprit comes from.
struct Background {
  std::optional<TaskInfo> process;  // Its first thread.
  std::optional<TaskInfo> parent;
  std::string cgroup;
  std::string work;  // The function that a kernel worker was running.
};

struct Throttle {
  uint8_t kind = LS_LIMIT_QUOTA;
  std::string cgroup;
  Nanos quota = 0;
  Nanos period = 0;
};

struct Hop {
  TaskInfo task;
  CauseKind kind{};
  Nanos ns = 0;
  std::string peer;
  bool is_idle = false;
};

// A function that the slow occurrences spent more time in, callees included, than typical ones.
struct ExcessFunction {
  std::string name;
  Nanos ns = 0;  // In each occurrence, on average.
  uint64_t samples = 0;
};

using IoFacts = BasicIoEvidence<std::optional<TaskInfo>, std::string>;

struct Cause {
  CauseKind kind{};
  Circumstance circumstance{};
  Nanos ns = 0;
  Nanos typical_ns = 0;
  Nanos inferred_ns = 0;
  uint64_t count = 0;
  std::optional<TaskInfo> culprit;
  Background background;
  std::vector<Hop> chain;
  std::vector<std::string> started;  // Programs that the culprit started around then.

  // As in Part.
  bool mixed = false;
  Pattern pattern{};
  uint32_t holders = 0;
  std::optional<TaskInfo> thread;
  uint16_t cpu = kNoCpu;
  uint8_t lock = LS_LOCK_NONE;
  std::optional<Throttle> throttle;
  std::optional<TaskInfo> forker;
  std::string source;
  std::string syscall;
  uint64_t object = 0;
  std::optional<TaskInfo> waker;
  std::vector<Frame> stack;
  bool user_stack_is_inferred = false;
  std::vector<Frame> culprit_stack;
  std::vector<ExcessFunction> functions;  // For running.
  std::optional<IoFacts> io = {};

  bool is_inferred() const {
    return inferred_ns > 0 || (io && io->filler) ||
           (is_unseen(kind) && kind != CauseKind::kUnexplained) ||
           circumstance == Circumstance::kKernelLock || circumstance == Circumstance::kSpinning;
  }
};

// The occurrences of one subject that have one verdict, shown by the worst.
struct Finding {
  SubjectKind kind{};
  Variety variety{};
  bool is_open = false;       // It had not ended when the recording, or its thread, did.
  bool began_before = false;  // The recording did.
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
  double ailment = 0;  // If chronic, the share of the thread's life that goes this way; or 0.
  Nanos period = 0;    // If it recurs with one.
  std::optional<Nanos> deadline;
  std::vector<Cause> causes;  // Never empty; the first is the verdict.
};

// All of a thread's time. The kinds and `idle` add up to `duration`.
struct ThreadBudget {
  TaskInfo task;
  Nanos duration = 0;
  Nanos idle = 0;
  ByKind<Nanos> kinds{};
  bool hides_turns = false;  // It seldom blocks, and the trace has no system calls.
};

// Where the time of an average occurrence of a span goes.
struct SpanBudget {
  uint64_t count = 0;
  Nanos median = 0;
  Nanos p99 = 0;
  Nanos mean = 0;
  std::map<std::pair<CauseKind, std::string>, Nanos> causes;  // With the culprit's name, if any.
};

struct DeadlineRecord {
  Nanos deadline = 0;
  uint64_t met = 0;
  uint64_t missed = 0;
  Nanos worst = 0;
};

struct Explanation {
  std::vector<Finding> findings;
  uint64_t findings_omitted = 0;  // Past the number asked for.
  uint64_t minor_stalls = 0;      // Slow, but too slight or too ordinary to be findings.
  Nanos longest = 0;              // Of all spans and findings, listed or not.
  std::vector<ThreadBudget> threads;
  std::map<std::string, SpanBudget> spans;  // Only if asked for.
  std::optional<DeadlineRecord> deadline;

  Nanos start = 0;
  Nanos wall_start = 0;
  Nanos duration = 0;
  uint64_t events = 0;
  uint64_t lost_events = 0;
  std::array<uint64_t, kSubjectKinds> examined{};  // By SubjectKind.
  std::vector<std::string> warnings;
};

}  // namespace latescope
