// Debian's redis-server and nginx on loopback, each on a port and in a folder of its own.
#pragma once

#include "support/process.h"

namespace latescope::testing {

// On loopback.
uint16_t free_port(uint16_t taken = 0);

class Server {
 public:
  static Server redis(int cpu) { return {true, cpu}; }
  // With `key`, as in "rsa:2048" or "ec", each request of its load makes a new TLS handshake.
  static Server nginx(int cpu, const std::string& key = "") { return {false, cpu, key}; }
  // It passes /upstream/ on. There, /rationed is served only five times a second.
  static Server nginx_proxy(int cpu, const Server& upstream) {
    return {false, cpu, "", upstream.address()};
  }

  std::string address() const { return fmt::format("127.0.0.1:{}", port_); }
  const Process& process() const { return process_; }
  // The command that loads it with 50 connections, for about this long at most.
  Words load_command(int seconds) const;
  uint64_t requests_served() const;
  // For Redis and for nginx. They return the reply.
  std::string command(const std::string& text) const { return must(ask(text + "\r\nQUIT\r\n")); }
  std::string get(const std::string& path) const {
    return must(ask("GET " + path + " HTTP/1.0\r\n\r\n"));
  }

 private:
  Server(bool is_redis, int cpu, const std::string& key = "", const std::string& upstream = "");

  Words prepare_command(const std::string& key, const std::string& upstream) const;
  Result<std::string> ask(std::string_view request) const;

  bool is_redis_;
  Scratch folder_;
  uint16_t port_;
  uint16_t tls_port_ = 0;
  Process process_;
};

}  // namespace latescope::testing
