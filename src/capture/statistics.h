// Samples the kernel's own counters from /proc into a trace. It needs no privilege.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "capture/source.h"

namespace latescope {

struct Reading {
  StatKind kind{};
  std::string device;
  std::string name;
  uint64_t value = 0;
  bool is_level = false;  // Otherwise it only grows.
};

// `read` gives the text of a file under /proc.
std::vector<Reading> read_statistics(const std::function<std::string(const char*)>& read);

struct ProcessStatus {
  uint32_t pid = 0;
  uint32_t parent = 0;
  uint64_t birth = 0;
  uint64_t children_faults = 0;  // It grows whenever the process has waited for one.
  bool is_kernel = false;
  std::string name;
};

// Nothing if it is gone.
std::optional<ProcessStatus> status_of_process(uint32_t pid);
// Of processes or threads, in a folder under /proc.
std::vector<uint32_t> ids_in(const std::string& folder);

using IoBytes = std::array<uint64_t, 2>;  // Read, and written.

class StatisticsSource {
 public:
  // Where a trace has block requests, they say more of each process than its own counters do.
  explicit StatisticsSource(bool with_processes) : with_processes_(with_processes) {}

  // Writes what has changed since the last call, if there was one.
  void sample(TraceWriter& writer, Nanos ts);

 private:
  struct ProcessIo {
    ProcessStatus status;
    IoBytes bytes{};
    IoBytes own{};  // Without its children's.
  };

  void sample_processes(TraceWriter& writer, Nanos ts);

  bool with_processes_;
  Nanos sampled_at_ = 0;
  std::map<std::tuple<StatKind, std::string, std::string>, uint64_t> totals_;
  absl::flat_hash_map<std::string, bool> is_whole_disk_;
  absl::flat_hash_map<uint32_t, ProcessIo> processes_;
};

}  // namespace latescope
