// Turns ftrace's events, from text or from a trace.dat, into a trace's.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trace/writer.h"

namespace latescope {

class KernelEvent {
 public:
  virtual ~KernelEvent() = default;

  // A field, by the name that the kernel's format gives it.
  virtual std::optional<int64_t> number(std::string_view field) const = 0;
  virtual std::string_view text(std::string_view field) const = 0;

  std::string_view name;
  Nanos ts = 0;
  uint16_t cpu = 0;
  uint32_t tid = 0;
  std::string_view comm;              // May be empty.
  std::optional<ls_context> context;  // If its flags tell.
};

class KernelEvents {
 public:
  explicit KernelEvents(TraceWriter& writer) : writer_(writer) {}

  // In time order. Fails for an event that lacks a field.
  Result<> add(const KernelEvent& event);
  // Before that CPU's next event. A `count` of 0 says that how many is unknown.
  void lose(uint16_t cpu, uint64_t count);
  std::vector<std::string> finish();

 private:
  struct Thread {
    StringId name{};
    uint64_t birth = 0;
    bool is_woken = false;  // Since it last ran.
  };

  struct Cpu {
    std::optional<Event> irq;  // Entered, and not yet left.
    std::optional<Event> softirq;
    std::optional<uint64_t> lost;
    std::optional<Nanos> last_ts;
  };

  template <class Fields>
  void write(const KernelEvent& event, const Fields& fields) {
    writer_.add(event.ts, event.cpu, event.tid, fields);
  }
  uint64_t intern(std::string_view text) { return static_cast<uint64_t>(writer_.intern(text)); }

  Thread& meet(const KernelEvent& event, uint32_t tid, std::string_view comm,
               bool is_newborn = false);
  Result<> add_switch(const KernelEvent& event);
  Result<> add_waking(const KernelEvent& event);
  Result<> add_task_life(const KernelEvent& event);
  bool add_interrupt(const KernelEvent& event);
  void add_marker(const KernelEvent& event);

  TraceWriter& writer_;
  absl::flat_hash_map<uint32_t, Thread> threads_;
  absl::flat_hash_map<uint16_t, Cpu> cpus_;
  std::optional<Nanos> start_;
  uint64_t switches_ = 0;
  std::map<std::string, uint64_t, std::less<>> unused_;
};

}  // namespace latescope
