#include "capture/processes.h"

#include <re2/re2.h>
#include <sys/sysmacros.h>

namespace latescope {

Processes::Process& Processes::begin_image(uint32_t pid) {
  Process& process = processes_[pid];
  if (process.image != 0) ended_.push_back(process.image);
  return process = {.space = {}, .image = ++images_, .parent = process.parent};
}

void Processes::map(Process& process, const CodeMapping& mapping, uint32_t tid) {
  process.space.map(mapping.start, {mapping.end, mapping.start - mapping.offset,
                                    binaries_.open(mapping, tid, process.parent)});
}

Processes::Process& Processes::follow(uint32_t pid, uint32_t tid) {
  if (const auto known = processes_.find(pid); known != processes_.end()) return known->second;
  Process& process = begin_image(pid);
  const auto maps = read_file(fmt::format("/proc/{}/maps", tid));
  process.is_hidden = !maps && maps.error().code == EACCES;
  if (!maps) return process;
  static const RE2 kCode(R"((?m)^(\w+)-(\w+) ..x. (\w+) (\w+):(\w+) (\d+) *(.*))", RE2::Latin1);
  CodeMapping mapping{.date = now(CLOCK_REALTIME)};
  unsigned major = 0;
  unsigned minor = 0;
  for (re2::StringPiece rest(*maps);
       RE2::FindAndConsume(&rest, kCode, RE2::Hex(&mapping.start), RE2::Hex(&mapping.end),
                           RE2::Hex(&mapping.offset), RE2::Hex(&major), RE2::Hex(&minor),
                           &mapping.inode, &mapping.path);) {
    mapping.device = makedev(major, minor);
    map(process, mapping, tid);
  }
  return process;
}

void Processes::apply(const ProcessChange& change) {
  const auto known = processes_.find(change.pid);
  const bool is_followed = known != processes_.end();
  switch (change.kind) {
    case ProcessChange::kMapped:
      if (is_followed) map(known->second, change.mapping, change.tid);
      return;
    case ProcessChange::kExeced:
      if (is_followed || all_) begin_image(change.pid);
      return;
    case ProcessChange::kForked:
      if (all_ || processes_.contains(change.parent)) {
        const Process& parent = follow(change.parent, change.parent);
        Process& child = begin_image(change.pid);
        child.space = parent.space;
        child.parent = change.parent;
      } else if (is_followed) {
        ended_.push_back(known->second.image);
        processes_.erase(known);
      }
      return;
    case ProcessChange::kExited:
      if (is_followed) known->second.has_exited = true;
      return;
    case ProcessChange::kLost:
      for (const auto& [pid, process] : std::exchange(processes_, {}))
        ended_.push_back(process.image);
      return;
  }
}

// If only its first thread has exited, a process is read again when another is next seen.
std::vector<uint64_t> Processes::tidy() {
  absl::erase_if(processes_, [&](const auto& entry) {
    if (entry.second.has_exited) ended_.push_back(entry.second.image);
    return entry.second.has_exited;
  });
  binaries_.close_unused();
  return std::exchange(ended_, {});
}

}  // namespace latescope
