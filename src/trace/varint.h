// Variable-length integers, in protobuf's encoding, and a bounds-checked reader of them.
#pragma once

#include <cstdint>
#include <iterator>
#include <protozero/varint.hpp>
#include <string>
#include <string_view>

namespace latescope {

inline void append_varint(std::string& out, uint64_t value) {
  protozero::write_varint(std::back_inserter(out), value);
}

inline void append_text(std::string& out, std::string_view text) {
  append_varint(out, text.size());
  out += text;
}

// Throws protozero::exception at the end of its bytes. The reader catches that for each block.
class ByteReader {
 public:
  ByteReader() = default;
  explicit ByteReader(std::string_view bytes) : next_(bytes.data()), end_(next_ + bytes.size()) {}

  bool empty() const { return next_ == end_; }
  uint64_t varint() { return protozero::decode_varint(&next_, end_); }

  std::string_view bytes(uint64_t size) {
    if (size > static_cast<uint64_t>(end_ - next_)) throw protozero::end_of_buffer_exception();
    next_ += size;
    return {next_ - size, size};
  }
  std::string_view text() { return bytes(varint()); }

 private:
  const char* next_ = nullptr;
  const char* end_ = nullptr;
};

}  // namespace latescope
