#include "base/fd.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>

namespace latescope {
namespace {

template <class Take>
Result<> for_each_piece(int fd, Take take) {
  std::array<char, 65536> buffer;
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()));
    if (count < 0) return fail_errno("cannot read");
    if (count == 0) return {};
    LS_TRY(take(std::string_view(buffer.data(), count)));
  }
}

}  // namespace

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

Result<Fd> Fd::open(const std::string& path, int flags, mode_t mode) {
  const int fd = ::open(path.c_str(), flags | O_CLOEXEC, mode);
  if (fd < 0) return fail_errno("cannot open {}", path);
  return Fd(fd);
}

Result<Fd> Fd::open_regular(const std::string& path, int flags) {
  LS_LET(found, open(path, O_PATH | flags));
  struct stat status {};
  if (fstat(found.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return fail("{} is not a regular file", path);
  }
  return open(found.path(), O_RDONLY);
}

Result<Fd> Fd::temporary() {
  std::error_code error;
  const std::filesystem::path directory = std::filesystem::temp_directory_path(error);
  if (error) return fail("cannot use the temporary directory: {}", error.message());
  std::string name = directory / "latescope-XXXXXX";
  Fd file(mkostemp(name.data(), O_CLOEXEC));
  if (!file) return fail_errno("cannot create a file in {}", directory.string());
  unlink(name.c_str());
  return file;
}

Result<Fd> Fd::holding(std::string_view bytes) {
  Fd file(memfd_create("latescope", MFD_CLOEXEC));
  if (!file) return fail_errno("cannot make a file in memory");
  LS_TRY(write_all(file.get(), bytes));
  return file;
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
  LS_TRY(for_each_piece(fd, [&](std::string_view piece) {
    bytes += piece;
    return Result<>();
  }));
  return bytes;
}

Result<> copy_all(int from, int to) {
  return for_each_piece(from, [&](std::string_view piece) { return write_all(to, piece); });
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
