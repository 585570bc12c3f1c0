// Cuts the kernel's BTF down to what a set of programs reads. libbpf searches all of it once for
// each type that they use, which would be most of the time that they take to load.
#pragma once

#include <bpf/btf.h>

#include "base/fd.h"

namespace latescope {

// A file with the kernel's types of the names that `programs` has. Their ids are not the kernel's.
Result<Fd> types_used(const btf& kernel, const btf& programs);

}  // namespace latescope
