// Writes protobuf messages, with field numbers that each schema states as an enum.
#pragma once

#include <protozero/pbf_writer.hpp>
#include <string_view>

#include "base/text.h"

namespace latescope {

// A nested message ends when it goes out of scope.
class Message : public protozero::pbf_writer {
 public:
  using basic_pbf_writer::basic_pbf_writer;

  template <class Integer>
  Message& number(int field, Integer value) {
    add_uint64(field, static_cast<uint64_t>(value));
    return *this;
  }
  // protobuf's strings must be UTF-8.
  Message& text(int field, std::string_view value) {
    add_string(field, printable(value));
    return *this;
  }
};

}  // namespace latescope
