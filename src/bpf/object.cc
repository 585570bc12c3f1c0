#include "bpf/object.h"

#include "base/embed.h"

LS_EMBED(plain_object, BPF_OBJECTS "/plain.bpf.o")
LS_EMBED(casting_object, BPF_OBJECTS "/casting.bpf.o")

namespace latescope {

std::string_view bpf_object_bytes(bool can_cast) {
  return can_cast ? casting_object() : plain_object();
}

}  // namespace latescope
