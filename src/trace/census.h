// The machine as it is at one moment, which is asked of the kernel and not of a trace.
#pragma once

#include <deque>
#include <memory>
#include <memory_resource>
#include <string>
#include <vector>

#include "base/duration.h"
#include "trace/syscalls.h"

namespace latescope {

struct CacheUse {
  uint64_t cached = 0;  // Bytes, as are the next.
  uint64_t dirty = 0;
  uint64_t writeback = 0;

  void operator+=(const CacheUse& other) {
    cached += other.cached;
    dirty += other.dirty;
    writeback += other.writeback;
  }
};

struct CachedFile {
  uint32_t directory = 0;  // These two are indexes into the census.
  uint32_t cgroup = 0;     // That has most of its pages.
  std::string_view name;   // Kept by the census.
  uint64_t size = 0;
  CacheUse use;
  bool is_deleted = false;
};

struct CacheCensus {
  bool is_from_kernel = false;  // Otherwise each file was opened and asked.
  bool knows_dirty = true;
  std::string path;                          // Empty for the whole machine.
  std::vector<std::string> directories{""};  // Each ends in '/'. The first is none.
  std::vector<std::pair<std::string, CacheUse>> cgroups{{}};  // The first is not known.
  std::deque<CachedFile> files;
  std::vector<uint32_t> order;             // Of the files that are to be shown.
  std::vector<std::string> unknown_files;  // Of which the kernel will not tell this user.
  uint64_t kernel_total = 0;
  uint64_t accounted = 0;  // With pages past their files' ends, which no file is said to have.
  std::vector<std::string> warnings;
  std::unique_ptr<std::pmr::monotonic_buffer_resource> names =
      std::make_unique<std::pmr::monotonic_buffer_resource>();

  std::string_view keep(std::string_view name) const {
    auto* room = static_cast<char*>(names->allocate(name.size(), 1));
    return {room, name.copy(room, name.size())};
  }
};

struct BusyTask {
  uint32_t pid = 0;
  uint32_t tid = 0;
  std::string comm;
  uint16_t cpu = 0;
  bool is_blocked = false;
  bool is_on_cpu = false;
  bool is_kernel = false;
  uint32_t stack = 0;
  std::string call;
  CallDetails details;
};

struct TaskCensus {
  Nanos ts = 0;
  std::vector<BusyTask> tasks;
  std::vector<std::vector<std::string>> stacks{{}};  // Innermost first. The first is empty.
  std::array<double, 3> load_average{};
};

}  // namespace latescope
