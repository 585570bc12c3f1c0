// Puts a file that the build has made into the program.
#pragma once

#include <string_view>

// Defines name() to return the bytes of the file at `path`, a string literal.
#define LS_EMBED(name, path)                                                            \
  asm(".pushsection .rodata\n.balign 8\n" #name "_start:\n.incbin \"" path "\"\n" #name \
      "_end:\n.popsection");                                                            \
  extern "C" const char name##_start[], name##_end[];                                   \
  static std::string_view name() { return {name##_start, name##_end}; }
