// The compiled kernel programs, embedded in the binary.
#pragma once

#include <string_view>

namespace latescope {

enum class ProgramSet { kRecorder, kCensus };

// `can_cast`: the kernel has bpf_rdonly_cast. One object cannot serve both, because libbpf looks
// for a missing function in every module, which takes CAP_SYS_ADMIN.
std::string_view bpf_object_bytes(ProgramSet set, bool can_cast);

}  // namespace latescope
