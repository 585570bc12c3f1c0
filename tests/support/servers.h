// Debian's redis-server and nginx on loopback, each on a port and in a folder of its own.
#pragma once

#include "support/process.h"

namespace latescope::testing {

class Server {
 public:
  static Server redis(int cpu) { return {true, cpu}; }
  static Server nginx(int cpu) { return {false, cpu}; }

  const Process& process() const { return process_; }
  // The command that loads it with 50 connections, for about this long at most.
  Words load_command(int seconds) const;
  uint64_t requests_served() const;

 private:
  Server(bool is_redis, int cpu);

  Words prepare_command() const;
  Result<std::string> ask(std::string_view request) const;

  bool is_redis_;
  Scratch folder_;
  uint16_t port_;
  Process process_;
};

}  // namespace latescope::testing
