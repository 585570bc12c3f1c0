#include "support/servers.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <regex>

namespace latescope::testing {
namespace {

sockaddr_in loopback(uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

}  // namespace

uint16_t free_port(uint16_t taken) {
  const Fd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address = loopback(0);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(probe.get(), generic, size) != 0 || getsockname(probe.get(), generic, &size) != 0) {
    throw std::runtime_error("cannot find a free port");
  }
  return ntohs(address.sin_port) == taken ? free_port(taken) : ntohs(address.sin_port);
}

Server::Server(bool is_redis, int cpu, const std::string& key, const std::string& upstream)
    : is_redis_(is_redis),
      port_(free_port()),
      tls_port_(key.empty() ? 0 : free_port(port_)),
      process_(prepare_command(key, upstream), [cpu] { pin_to(cpu); }) {
  await("the server", [&] { return ask("QUIT\r\n\r\n").has_value(); });
}

Words Server::prepare_command(const std::string& key, const std::string& upstream) const {
  if (is_redis_) {
    return {"redis-server", "--bind", "127.0.0.1", "--port",      std::to_string(port_),
            "--save",       "",       "--dir",     folder_.path()};
  }
  std::string tls;
  if (!key.empty()) {
    output_of(Words{"openssl", "req", "-x509", "-nodes", "-subj", "/CN=localhost", "-keyout",
                    folder_ / "key.pem", "-out", folder_ / "cert.pem", "-newkey", key} +
              (key == "ec" ? Words{"-pkeyopt", "ec_paramgen_curve:P-256"} : Words{}));
    tls = fmt::format(
        "server {{ listen 127.0.0.1:{} ssl; root .; keepalive_timeout 0; ssl_session_tickets off; "
        "ssl_ecdh_curve prime256v1; "
        "ssl_certificate cert.pem; ssl_certificate_key key.pem; }}",
        tls_port_);
  }
  write_file(folder_ / "index.html", std::string(612, 'x'));
  write_file(
      folder_ / "nginx.conf",
      fmt::format(
          R"(
    daemon off; master_process off; pid nginx.pid; events {{}}
    http {{
      access_log off; keepalive_requests 100000000;
      client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
      limit_req_zone all zone=all:32k rate=5r/s;
      server {{
        listen 127.0.0.1:{}; root .;
        location /status {{ stub_status; }}
        location /rationed {{ limit_req zone=all burst=9; limit_req_log_level info; stub_status; }}
        {}
      }}
      {}
    }})",
          port_,
          upstream.empty() ? "" : "location /upstream/ { proxy_pass http://" + upstream + "/; }",
          tls));
  return {"nginx", "-p", folder_.path(), "-c", "nginx.conf", "-e", "stderr"};
}

Words Server::load_command(int seconds) const {
  const std::string time = std::to_string(seconds);
  if (!is_redis_)
    return {"wrk", "-t1", "-c50", "-d" + time,
            fmt::format("{}://127.0.0.1:{}/index.html", tls_port_ != 0 ? "https" : "http",
                        tls_port_ != 0 ? tls_port_ : port_)};
  return {"timeout", "--foreground", time,   "redis-benchmark",
          "-h",      "127.0.0.1",    "-p",   std::to_string(port_),
          "-c",      "50",           "-t",   "get",
          "-n",      "2000000000",   "--csv"};
}

Result<std::string> Server::ask(std::string_view request) const {
  const Fd connection(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address = loopback(port_);
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return fail_errno("connect");
  }
  LS_TRY(write_all(connection.get(), request));
  return read_all(connection.get());
}

uint64_t Server::requests_served() const {
  const std::string reply = is_redis_ ? command("INFO stats") : get("/status");
  static const std::regex counter(R"((total_commands_processed:|requests\s+\d+ \d+ )(\d+))");
  std::smatch match;
  if (!std::regex_search(reply, match, counter)) throw std::runtime_error("no count in: " + reply);
  return std::stoull(match[2]);
}

}  // namespace latescope::testing
