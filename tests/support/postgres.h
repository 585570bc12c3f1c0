// Debian's PostgreSQL on loopback, with a new cluster that has pgbench's tables.
#pragma once

#include <memory>

#include "support/process.h"

namespace latescope::testing {

class Postgres {
 public:
  Postgres();
  Postgres(const Postgres&) = delete;
  Postgres& operator=(const Postgres&) = delete;
  ~Postgres();

  const Process& process() const { return *process_; }
  // The command for psql or pgbench, connected to it.
  Words client(const std::string& program, const Words& arguments = {}) const;

 private:
  Scratch folder_;
  std::string port_;
  std::unique_ptr<Process> process_;
};

}  // namespace latescope::testing
