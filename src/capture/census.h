// Takes a census of the page cache, or of the threads that make up the load.
#pragma once

#include "capture/bpf_object.h"
#include "capture/mounts.h"
#include "trace/census.h"

namespace latescope {

// An empty path is the whole machine. Without privilege it needs one, and asks each file there.
Result<CacheCensus> take_cache_census(const std::string& path);

// Its two ways. `mounts` are those that the census's path, if any, has files of.
Result<> walk_inodes(const std::vector<Mount>& mounts, CacheCensus& census);
void ask_each_file(CacheCensus& census);

// Only these of the census programs.
Result<BpfObject> load_census(std::initializer_list<std::string_view> programs, ls_options options);

class TaskCensusTaker {
 public:
  static Result<TaskCensusTaker> create();

  // Replaces its tasks, and adds to its stacks. It is the same census each time.
  Result<> take(TaskCensus& census);

 private:
  uint32_t stack_of(std::string_view addresses, TaskCensus& census);

  BpfObject programs_;
  std::map<std::string, uint32_t, std::less<>> by_addresses_;
  std::map<std::vector<std::string>, uint32_t> by_names_;
  std::map<uint16_t, std::string> calls_;
};

}  // namespace latescope
