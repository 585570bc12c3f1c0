// Where a trace or a report goes. A file already there is replaced only by the commit, and is
// never written through, so a link planted under that name cannot redirect root's writes.
#pragma once

#include <string>

#include "base/fd.h"

namespace latescope {

class OutputFile {
 public:
  // Mode 0600, owned by the invoking user. An empty path gives a file with no name.
  static Result<OutputFile> create(const std::string& path);
  static OutputFile standard_output();
  OutputFile(OutputFile&& other) noexcept;
  ~OutputFile();

  Result<> write(std::string_view bytes) const;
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
