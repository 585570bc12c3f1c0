// Debian's redis-server and nginx on loopback, each on a port and in a folder of its own.
#pragma once

#include "support/process.h"

namespace latescope::testing {

class Server {
 public:
  static Server redis(int cpu) { return {true, cpu}; }
  // With `key`, as in "rsa:2048" or "ec", each request of its load makes a new TLS handshake.
  static Server nginx(int cpu, const std::string& key = "") { return {false, cpu, key}; }

  const Process& process() const { return process_; }
  // The command that loads it with 50 connections, for about this long at most.
  Words load_command(int seconds) const;
  uint64_t requests_served() const;

 private:
  Server(bool is_redis, int cpu, const std::string& key = "");

  Words prepare_command(const std::string& key) const;
  Result<std::string> ask(std::string_view request) const;

  bool is_redis_;
  Scratch folder_;
  uint16_t port_;
  uint16_t tls_port_ = 0;
  Process process_;
};

}  // namespace latescope::testing
