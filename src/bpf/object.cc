#include "bpf/object.h"

asm(".section .rodata\n"
    ".balign 8\n"
    "ls_bpf_begin: .incbin \"" LATESCOPE_BPF_OBJECT
    "\"\n"
    "ls_bpf_end:\n"
    ".previous\n");

extern "C" [[gnu::visibility("hidden")]] const char ls_bpf_begin[], ls_bpf_end[];

namespace latescope {

std::string_view bpf_object_bytes() { return {&ls_bpf_begin[0], &ls_bpf_end[0]}; }

}  // namespace latescope
