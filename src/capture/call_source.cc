#include "capture/call_source.h"

#include <sys/syscall.h>

#include "capture/call_details.h"

namespace latescope {

CallSource::CallSource(const KernelPrograms& programs, KernelNames& names, Nanos clock_offset)
    : names_(names), clock_offset_(clock_offset), chdir_(names.syscall(SYS_chdir).name) {
  if (programs.detail() != Detail::kFull) return;
  for (size_t cpu = 0; cpu < programs.cpu_count(); ++cpu)
    rings_.emplace_back(programs, LS_RING_CALL, cpu, clock_offset);
}

void CallSource::add(Sink& sink, const ls_call& call, uint16_t cpu) {
  const ls_record& head = call.record.head;
  const Nanos ts = static_cast<Nanos>(head.ts) + clock_offset_;
  if (ts < sink.start() || ts > sink.end()) return;
  TraceWriter& writer = sink.writer();
  const KernelNames::Syscall syscall = names_.syscall(head.small);
  CallDetails details = decode_call(names_.signature(head.small), call.arguments,
                                    reinterpret_cast<const char*>(&call + 1));
  // Where its path started from is no longer known.
  if (call.result == 0 && syscall.name == chdir_) details.file.clear();
  const auto text = [&](const std::string& name) {
    return static_cast<uint64_t>(writer.intern(name));
  };
  writer.add(ts, cpu, head.tid, ev::CallArguments{details.arguments});
  writer.add(ts, cpu, head.tid,
             ev::Call{static_cast<uint64_t>(syscall.name), call.duration,
                      static_cast<uint64_t>(call.result), text(details.file), text(details.path),
                      text(details.other)});
}

double CallSource::drain(Sink& sink, Round round) {
  double fullest = 0;
  for (RingReader& ring : rings_) {
    const uint64_t head = load_shared(ring.shared->head);
    fullest = std::max(fullest, ring.fill(head));
    for (uint64_t position = ring.shared->tail; position < head;) {
      const auto& call = reinterpret_cast<const ls_call&>(ring.at(position));
      add(sink, call, ring.cpu);
      ring.release(position += call.record.size);
    }
    ring.report_losses(sink, round);
  }
  return fullest;
}

}  // namespace latescope
