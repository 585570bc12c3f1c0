// Tells the kernel programs what each system call's arguments are, and reads what they then copy.
#pragma once

#include <span>
#include <string>

#include "trace/syscalls.h"

namespace latescope {

// From its number, as the kernel programs give it.
std::string syscall_name(uint16_t code);
bool is_syscall_name(const std::string& name);

void describe_calls(const CallFilter& filter, ls_options& options);

// "127.0.0.1:80" or "[::1]:80".
std::string endpoint_text(std::span<const __u32, 4> address, uint16_t port);

// `text` is what the kernel wrote after the arguments.
CallDetails decode_call(std::string_view signature, const ls_call_arguments& call,
                        const char* text);

}  // namespace latescope
