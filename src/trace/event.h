// The event schema. docs/trace-format.md says what each field means.
//
// Type numbers and the order of fields are stored in traces. New ones go at the end: an old reader
// skips them, and a new reader finds 0 where an old trace has none.
#pragma once

#include <array>
#include <bitset>
#include <compare>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "abi/kernel_files.h"
#include "base/duration.h"

namespace latescope {

enum class EventType : uint8_t {
  kSwitch = 1,
  kWaking,
  kMigrate,
  kIrq,
  kSoftirq,
  kIpiSend,
  kFault,
  kFaultEnd,
  kSyscallEnter,
  kSyscallExit,
  kTask,
  kFork,
  kExec,
  kExit,
  kRename,
  kSpanBegin,
  kSpanEnd,
  kAsyncBegin,
  kAsyncEnd,
  kMark,
  kCounter,
  kLoss,
  kSample,
  kUserStack,
  kTaskContext,
  kLockWait,
  kWaiting,
  kThrottle,
  kSteal,
  kSignal,
  kWork,
  kReply,
  kReclaim,
  kLockSpin,
  kBlock,
  kCache,
  kFileWait,
  kCallArguments,
  kCall,
  kStat,
  kStatsEnd,
  kEnd,
};

constexpr size_t kEventTypes = static_cast<size_t>(EventType::kEnd);
using EventTypeSet = std::bitset<kEventTypes>;

constexpr EventTypeSet set_of(std::initializer_list<EventType> types) {
  uint64_t bits = 0;
  for (const EventType type : types) bits |= uint64_t{1} << static_cast<int>(type);
  return {bits};
}

constexpr size_t kMaxFields = 6;
constexpr uint16_t kNoCpu = LS_ANY_CPU;

// Indexes into a trace's Dictionary; 0 is the empty string or stack.
enum class StringId : uint32_t {};
enum class StackId : uint32_t {};

// What a thread was running: the kernel's frames, and below them its own.
struct Stacks {
  StackId kernel{};
  StackId user{};

  auto operator<=>(const Stacks&) const = default;
};

// What a loss has taken away, and so which conclusions it forbids.
enum class LossKind : uint8_t {
  kScheduler,  // Switches, wakings, hard interrupts and faults.
  kSoftirqs,
  kIpiSenders,
  kFaultEnds,
  kSyscalls,
  kTaskLife,
  kMarkers,
  kStacks,  // Stacks left out to bound the overhead; their events are there.
  kDamage,  // A part of the file, and so anything.
  kSamples,
  kUserStacks,
  kMappings,  // Without which user stacks may be cut.
  kContext,   // Signals, work items, reclaim and moves between cgroups.
  kReplies,
  kIo,  // Block requests and the page cache's sums.
  kCallDetails,
};

enum class StatKind : uint8_t { kCpu, kDisk, kNetwork, kMemory, kPressure, kProcess, kSystem };

constexpr bool is_read(uint64_t operation) {
  return operation == LS_IO_READ || operation == LS_IO_DIRECT_READ || operation == LS_IO_OTHER_READ;
}

// In ev::Task::flags, above the LS_TASK_* bits.
constexpr uint64_t kTaskIsRecorder = 8;

// Each type's fields. All are 64 bits wide, so that one loop can store any of them.
namespace ev {

struct Switch {
  static constexpr EventType kType = EventType::kSwitch;
  uint64_t next, state, syscall, object, next_stack, next_priority;
};
struct Waking {
  static constexpr EventType kType = EventType::kWaking;
  uint64_t target, context, last_cpu, syscall, timer_late, throttled;
};
struct Migrate {
  static constexpr EventType kType = EventType::kMigrate;
  uint64_t target, to_cpu;
};
struct Irq {
  static constexpr EventType kType = EventType::kIrq;
  uint64_t duration, kind, name;
};
struct Softirq {
  static constexpr EventType kType = EventType::kSoftirq;
  uint64_t duration, name;
};
struct IpiSend {
  static constexpr EventType kType = EventType::kIpiSend;
  uint64_t to_cpu, name, syscall, stack;
};
struct Fault {
  static constexpr EventType kType = EventType::kFault;
  uint64_t page, write, in_kernel;
};
struct FaultEnd {
  static constexpr EventType kType = EventType::kFaultEnd;
};
struct SyscallEnter {
  static constexpr EventType kType = EventType::kSyscallEnter;
  uint64_t name;
};
struct SyscallExit {
  static constexpr EventType kType = EventType::kSyscallExit;
  uint64_t name, result;
};
struct Task {
  static constexpr EventType kType = EventType::kTask;
  uint64_t name, process, visible_ids, flags, birth, priority;

  static uint64_t pack_ids(uint32_t pid, uint32_t tid) { return uint64_t{pid} << 32 | tid; }
  uint32_t visible_pid() const { return visible_ids >> 32; }
  uint32_t visible_tid() const { return static_cast<uint32_t>(visible_ids); }
};
struct Fork {
  static constexpr EventType kType = EventType::kFork;
  uint64_t child;
};
struct Exec {
  static constexpr EventType kType = EventType::kExec;
  uint64_t path;
};
struct Exit {
  static constexpr EventType kType = EventType::kExit;
  uint64_t status;
};
struct Rename {
  static constexpr EventType kType = EventType::kRename;
  uint64_t name;
};
// The fields of every type from kSpanBegin to kCounter.
template <EventType Type>
struct Marker {
  static constexpr EventType kType = Type;
  uint64_t name, value;
};
using SpanBegin = Marker<EventType::kSpanBegin>;  // value: how long ago it was due.
using AsyncBegin = Marker<EventType::kAsyncBegin>;
using AsyncEnd = Marker<EventType::kAsyncEnd>;
using Mark = Marker<EventType::kMark>;
using Counter = Marker<EventType::kCounter>;
struct SpanEnd {
  static constexpr EventType kType = EventType::kSpanEnd;
};
struct Loss {
  static constexpr EventType kType = EventType::kLoss;
  uint64_t count, duration, kind;
};
struct Sample {
  static constexpr EventType kType = EventType::kSample;
  uint64_t stack, user_stack, count;

  Stacks stacks() const { return {static_cast<StackId>(stack), static_cast<StackId>(user_stack)}; }
};
// Of the wait that the thread has just come back from, or of its IPI or slow call just now.
struct UserStack {
  static constexpr EventType kType = EventType::kUserStack;
  uint64_t stack, occasion, inferred;
};
struct TaskContext {
  static constexpr EventType kType = EventType::kTaskContext;
  uint64_t parent, cgroup;
};
// Just before the thread blocks.
struct LockWait {
  static constexpr EventType kType = EventType::kLockWait;
  uint64_t kind, holder;
};
// The thread is blocked as the recording begins or ends.
struct Waiting {
  static constexpr EventType kType = EventType::kWaiting;
  uint64_t state, syscall, object, stack, user_stack;
};
struct Throttle {
  static constexpr EventType kType = EventType::kThrottle;
  uint64_t limit, cgroup, quota, period;
};
struct Steal {
  static constexpr EventType kType = EventType::kSteal;
  uint64_t duration, window;
};
struct Signal {
  static constexpr EventType kType = EventType::kSignal;
  uint64_t target, number;
};
struct Work {
  static constexpr EventType kType = EventType::kWork;
  uint64_t function;
};
// The thread reads a reply, which came `waited` after its request and then lay `unread`.
struct Reply {
  static constexpr EventType kType = EventType::kReply;
  uint64_t peer, waited, unread, from_cpu, count;
};
struct Reclaim {
  static constexpr EventType kType = EventType::kReclaim;
  uint64_t duration, freed, cgroup, limit;
};
// A tick finds the thread spinning on its process's mmap lock.
struct LockSpin {
  static constexpr EventType kType = EventType::kLockSpin;
  uint64_t holder;
};
// A request completes. The thread is the one responsible for it; 0 if that is not known.
struct Block {
  static constexpr EventType kType = EventType::kBlock;
  uint64_t operation, device, bytes, file, queued, served;
};
// The sum of a thread's changes to a file's pages, over the next few milliseconds.
struct Cache {
  static constexpr EventType kType = EventType::kCache;
  uint64_t change, file, bytes, cgroup, short_cgroup;
};
// Just before the thread blocks.
struct FileWait {
  static constexpr EventType kType = EventType::kFileWait;
  uint64_t file;
};
// These two come just before the exit of a call that is recorded in detail.
struct CallArguments {
  static constexpr EventType kType = EventType::kCallArguments;
  std::array<uint64_t, LS_ARGUMENTS> values;
};
struct Call {
  static constexpr EventType kType = EventType::kCall;
  uint64_t name, duration, result, file, path, other;
};
// A level, or how much a counter grew in the interval that the next stats_end closes.
struct Stat {
  static constexpr EventType kType = EventType::kStat;
  uint64_t kind, device, name, value, process;
};
struct StatsEnd {
  static constexpr EventType kType = EventType::kStatsEnd;
  uint64_t duration;
};

}  // namespace ev

struct Event {
  Nanos ts = 0;
  uint32_t tid = 0;  // The kernel's id; a task event gives the one that users see.
  uint16_t cpu = kNoCpu;
  EventType type = EventType::kEnd;
  std::array<uint64_t, kMaxFields> fields{};

  template <class Fields>
  static Event of(Nanos ts, uint16_t cpu, uint32_t tid, const Fields& values) {
    static_assert(sizeof values <= sizeof fields);
    Event event{ts, tid, cpu, Fields::kType};
    if constexpr (!std::is_empty_v<Fields>)
      std::memcpy(event.fields.data(), &values, sizeof values);
    return event;
  }

  template <class Fields>
  Fields as() const {
    Fields values;
    std::memcpy(&values, fields.data(), sizeof values);
    return values;
  }

  bool operator==(const Event&) const = default;
};

// How a field is shown, and whether it is stored as a difference from the one before.
enum class FieldKind : uint8_t {
  kNumber,
  kSigned,
  kAddress,
  kFlag,
  kCpu,
  kTask,
  kString,
  kStack,
  kChoice,
  kHidden
};

struct FieldSchema {
  std::string_view name;
  FieldKind kind = FieldKind::kNumber;
  std::span<const std::string_view> choices = {};

  constexpr bool is_delta() const {
    return kind == FieldKind::kSigned || kind == FieldKind::kAddress;
  }
};

struct EventSchema {
  std::string_view name;
  std::array<FieldSchema, kMaxFields> fields{};

  constexpr size_t field_count() const {
    size_t count = 0;
    while (count < kMaxFields && !fields[count].name.empty()) ++count;
    return count;
  }
};

}  // namespace latescope
