// The census of the threads that make up the load. bpf/busy_tasks.h lists them.
#include <unistd.h>

#include <cstring>

#include "abi/kernel_census.h"
#include "capture/call_details.h"
#include "capture/census.h"

namespace latescope {

Result<TaskCensusTaker> TaskCensusTaker::create() {
  ls_options options{};
  describe_calls({}, options);
  LS_LET(programs, load_census({"list_busy_tasks", "name_address"}, options));
  TaskCensusTaker taker;
  taker.programs_ = std::move(programs);
  return taker;
}

uint32_t TaskCensusTaker::stack_of(std::string_view addresses, TaskCensus& census) {
  if (addresses.empty()) return 0;
  if (const auto known = by_addresses_.find(addresses); known != by_addresses_.end())
    return known->second;
  std::vector<std::string> names;
  for (size_t at = 0; at < addresses.size(); at += sizeof(uint64_t)) {
    uint64_t address = 0;
    std::memcpy(&address, &addresses[at], sizeof address);
    // A return address is past its call, and after a last instruction that is the next function.
    const std::string name = programs_.function_at(address - 1);
    names.push_back(name.empty() ? "[unknown]" : name);
  }
  const auto [entry, is_new] = by_names_.try_emplace(names, census.stacks.size());
  if (is_new) census.stacks.push_back(std::move(names));
  return by_addresses_[std::string(addresses)] = entry->second;
}

Result<> TaskCensusTaker::take(TaskCensus& census) {
  census.ts = now();
  LS_LET(bytes, programs_.iterate("list_busy_tasks"));
  getloadavg(census.load_average.data(), static_cast<int>(census.load_average.size()));
  census.tasks.clear();
  census.tasks.reserve(bytes.size() / offsetof(ls_busy_task, frames));
  const auto own_pid = static_cast<uint32_t>(getpid());
  for (size_t at = 0; at < bytes.size();) {
    const auto& task = reinterpret_cast<const ls_busy_task&>(bytes[at]);
    at += task.size;
    if (task.visible_pid == own_pid) continue;
    const std::string_view addresses(reinterpret_cast<const char*>(task.frames),
                                     task.depth * sizeof(uint64_t));
    BusyTask& busy = census.tasks.emplace_back(
        BusyTask{task.visible_pid, task.visible_tid,
                 std::string(task.name, strnlen(task.name, sizeof task.name)), task.cpu,
                 task.is_blocked != 0, task.is_on_cpu != 0, task.is_kernel != 0,
                 stack_of(addresses, census)});
    if (task.call == LS_NO_SYSCALL) continue;
    const auto [call, is_new] = calls_.try_emplace(task.call);
    if (is_new) call->second = syscall_name(task.call);
    busy.call = call->second;
    busy.details = decode_call(signature_of(busy.call), task.arguments, addresses.end());
  }
  return {};
}

}  // namespace latescope
