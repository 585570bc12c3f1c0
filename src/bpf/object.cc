#include "bpf/object.h"

#include "base/embed.h"

LS_EMBED(plain_recorder, BPF_OBJECTS "/recorder-plain.bpf.o")
LS_EMBED(casting_recorder, BPF_OBJECTS "/recorder-casting.bpf.o")
LS_EMBED(plain_census, BPF_OBJECTS "/census-plain.bpf.o")
LS_EMBED(casting_census, BPF_OBJECTS "/census-casting.bpf.o")

namespace latescope {

std::string_view bpf_object_bytes(ProgramSet set, bool can_cast) {
  if (set == ProgramSet::kCensus) return can_cast ? casting_census() : plain_census();
  return can_cast ? casting_recorder() : plain_recorder();
}

}  // namespace latescope
