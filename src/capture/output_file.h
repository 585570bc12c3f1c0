// Where a trace goes. A file already there is replaced only once the recording has begun, and is
// never written through, so a link planted under that name cannot redirect root's writes.
#pragma once

#include <string>

#include "base/fd.h"

namespace latescope {

class OutputFile {
 public:
  // Mode 0600, owned by the invoking user. An empty path gives a file with no name.
  static Result<OutputFile> create(const std::string& path);
  OutputFile(OutputFile&& other) noexcept;
  ~OutputFile();

  // Gives the file its name.
  Result<> commit();

  int fd() const { return fd_.get(); }
  const std::string& name() const { return name_; }

 private:
  OutputFile() = default;

  Fd fd_;
  std::string name_;
  std::string temporary_;  // Its name until the commit.
};

}  // namespace latescope
