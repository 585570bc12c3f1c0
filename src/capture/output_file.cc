#include "capture/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "capture/invoking_user.h"

namespace latescope {

OutputFile::OutputFile(OutputFile&& other) noexcept
    : fd_(std::move(other.fd_)),
      name_(std::move(other.name_)),
      temporary_(std::exchange(other.temporary_, {})) {}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

Result<OutputFile> OutputFile::create(const std::string& path) {
  namespace fs = std::filesystem;
  OutputFile file;
  std::error_code error;
  if (path.empty()) {
    LS_LET(temporary, Fd::temporary());
    file.fd_ = std::move(temporary);
    file.name_ = "the recording in " + fs::temp_directory_path(error).string();
    return file;
  }

  file.name_ = path;
  if (const auto existing = Fd::open(path, O_PATH)) {
    struct stat status {};
    fstat(existing->get(), &status);
    if (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode)) {
      LS_LET(stream, Fd::open(existing->path(), O_WRONLY | O_NOCTTY));
      file.fd_ = std::move(stream);
      return file;
    }
    if (!S_ISREG(status.st_mode)) return fail("cannot write to {}: it is not a file", path);
    // Renaming over a link such as /dev/stdout would destroy it.
    if (fs::is_symlink(path, error)) {
      return fail("{} is a symbolic link; give the path of the file itself", path);
    }
  }
  std::string name = fs::path(path).replace_filename(".latescope-XXXXXX");
  file.fd_ = Fd(mkostemp(name.data(), O_CLOEXEC));
  if (!file.fd_) return fail_errno("cannot create {}", path);
  file.temporary_ = name;
  // Some file systems have no owners to set, and the trace is still of use there.
  if (const auto user = InvokingUser::find()) std::ignore = fchown(file.fd(), user->uid, user->gid);
  return file;
}

OutputFile OutputFile::standard_output() {
  OutputFile file;
  file.fd_ = Fd(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  file.name_ = "standard output";
  return file;
}

Result<> OutputFile::write(std::string_view bytes) const {
  Result<> written = write_all(fd(), bytes);
  if (!written) written.error().message.insert(0, name_ + ": ");
  return written;
}

Result<> OutputFile::commit() {
  if (!temporary_.empty() && std::rename(temporary_.c_str(), name_.c_str()) != 0) {
    return fail_errno("cannot create {}", name_);
  }
  temporary_.clear();
  return {};
}

}  // namespace latescope
