// Finds the subjects' marker regions and drains them into a trace.
#pragma once

#include <bpf/libbpf.h>

#include <map>
#include <memory>
#include <vector>

#include "capture/kernel_programs.h"
#include "capture/marker_region.h"

namespace latescope {

class MarkerSource : public Source {
 public:
  static Result<std::unique_ptr<MarkerSource>> create(const KernelPrograms& programs,
                                                      const Subjects& subjects,
                                                      const CycleClock& cycles, Nanos clock_offset);

  // A region that the launched command will inherit.
  Result<> attach_handed(int fd);
  // Any region that a running process has mapped.
  void attach_process(Sink& sink, uint32_t pid);
  // Regions that subjects have announced since the last call. Call as soon as the fd is readable.
  void attach_announced(Sink& sink);

  double drain(Sink& sink, Round round) override;

 private:
  MarkerSource(const KernelPrograms& programs, const Subjects& subjects, const CycleClock& cycles,
               Nanos clock_offset);

  // The region's inode.
  Result<uint64_t> attach(const std::string& path);

  const KernelPrograms& programs_;
  const Subjects& subjects_;
  CycleClock cycles_;
  Nanos clock_offset_;
  ls_marker_clock clock_;
  Handle<ring_buffer, ring_buffer__free> ring_;
  std::vector<ls_announcement> announced_;
  uint64_t announcements_lost_ = 0;
  uint64_t handed_inode_ = 0;
  std::map<uint64_t, std::unique_ptr<MarkerRegion>> regions_;  // By inode.
};

}  // namespace latescope
