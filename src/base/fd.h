// Owners of descriptors, memory mappings and C library handles, and whole-file reads and writes.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace latescope {

template <auto Release>
struct Releaser {
  template <class T>
  void operator()(T* pointer) const {
    Release(pointer);
  }
};

// A pointer from a C library, with the function that frees it.
template <class T, auto Release>
using Handle = std::unique_ptr<T, Releaser<Release>>;

class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  // Always close-on-exec.
  static Result<Fd> open(const std::string& path, int flags, mode_t mode = 0);

  // For reading. Anything else there, such as a pipe or a device, is not even opened.
  static Result<Fd> open_regular(const std::string& path, int flags = 0);
  // A file with no name, in the temporary directory.
  static Result<Fd> temporary();
  // A file in memory.
  static Result<Fd> holding(std::string_view bytes);

  // A name for the file, which lasts while this is open.
  std::string path() const { return fmt::format("/proc/self/fd/{}", fd_); }
  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// A shared, writable mapping of a file from its start.
class Mapping {
 public:
  Mapping() = default;
  Mapping(Mapping&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Mapping();

  static Result<Mapping> of(int fd, size_t size, int flags = 0);

  template <class T>
  T* at(size_t offset = 0) const {
    return reinterpret_cast<T*>(static_cast<char*>(data_) + offset);
  }

 private:
  void* data_ = nullptr;
  size_t size_ = 0;
};

Result<std::string> read_all(int fd);
Result<std::string> read_file(const std::string& path);
// The first line of a file under /proc or /sys, or nothing where the kernel has no such file.
std::string read_setting(const std::string& path);
// Fewer than `size` bytes only at the end of the file.
Result<std::string> read_at(int fd, uint64_t offset, size_t size);
Result<> write_all(int fd, std::string_view bytes);
Result<> copy_all(int from, int to);

}  // namespace latescope
