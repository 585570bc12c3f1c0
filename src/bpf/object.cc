#include "bpf/object.h"

#define EMBED(name)                                                                         \
  asm(".pushsection .rodata\n.balign 8\n" #name "_start:\n.incbin \"" BPF_OBJECTS "/" #name \
      ".bpf.o\"\n" #name "_end:\n.popsection");                                             \
  extern "C" [[gnu::visibility("hidden")]] const char name##_start[], name##_end[]

EMBED(plain);
EMBED(casting);

namespace latescope {

std::string_view bpf_object_bytes(bool can_cast) {
  return can_cast ? std::string_view(casting_start, casting_end)
                  : std::string_view(plain_start, plain_end);
}

}  // namespace latescope
