#include "base/fd.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>

namespace latescope {

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

Result<Fd> Fd::open(const std::string& path, int flags, mode_t mode) {
  const int fd = ::open(path.c_str(), flags | O_CLOEXEC, mode);
  if (fd < 0) return fail_errno("cannot open {}", path);
  return Fd(fd);
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, size_);
}

Result<Mapping> Mapping::of(int fd, size_t size, int flags) {
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | flags, fd, 0);
  if (data == MAP_FAILED) return fail_errno("cannot map {} bytes", size);
  Mapping mapping;
  mapping.data_ = data;
  mapping.size_ = size;
  return mapping;
}

Result<std::string> read_all(int fd) {
  std::string bytes;
  std::array<char, 65536> buffer;
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()));
    if (count < 0) return fail_errno("cannot read");
    if (count == 0) return bytes;
    bytes.append(buffer.data(), count);
  }
}

Result<std::string> read_file(const std::string& path) {
  LS_LET(file, Fd::open(path, O_RDONLY));
  return read_all(file.get());
}

std::string read_setting(const std::string& path) {
  const std::string text = read_file(path).value_or("");
  return text.substr(0, text.find('\n'));
}

Result<std::string> read_at(int fd, uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  size_t done = 0;
  while (done < size) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(fd, &bytes[done], size - done, static_cast<off_t>(offset + done)));
    if (count < 0) return fail_errno("cannot read");
    if (count == 0) break;
    done += count;
  }
  bytes.resize(done);
  return bytes;
}

Result<> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (count < 0) return fail_errno("cannot write");
    bytes.remove_prefix(count);
  }
  return {};
}

}  // namespace latescope
