#include "model/own_code.h"

#include "base/text.h"

namespace latescope {

bool is_own_code(const Frame& frame) {
  // Without debug data, these stand for the lambda that was inlined into them.
  if (frame.file.empty() &&
      starts_with_one_of(frame.function, {"std::_Function_handler<", "std::thread::_State_impl<"}))
    return true;
  return (frame.origin == Origin::kUser || frame.origin == Origin::kJit) &&
         !starts_with_one_of(
             file_name_of(frame.module),
             {"libc.", "libc-", "libpthread", "libstdc++", "libc++", "ld-", "[vdso]"}) &&
         !starts_with_one_of(frame.file, {"/usr/include/", "/rustc/"}) &&
         !starts_with_one_of(frame.function, {"__", "[", "pthread_", "std::", "core::", "runtime.",
                                              "runtime/", "syscall.", "internal/"});
}

}  // namespace latescope
