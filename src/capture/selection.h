// Chooses the processes that -p names, and their descendants, from a list of tasks.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "abi/kernel_rings.h"
#include "base/result.h"

namespace latescope {

// The main threads of the processes named, each by the id of any of its threads or by its name.
Result<std::vector<ls_task>> find_processes(const std::vector<ls_task>& tasks,
                                            const std::vector<std::string>& wanted,
                                            uint32_t own_pid);

// `processes` and all below them, by the kernel's ids. The recorder and its children are left out.
std::set<uint32_t> with_descendants(const std::vector<ls_task>& tasks, std::set<uint32_t> processes,
                                    uint32_t own_pid);

}  // namespace latescope
