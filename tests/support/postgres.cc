#include "support/postgres.h"

#include <sys/wait.h>

#include <csignal>

#include "support/servers.h"

namespace latescope::testing {
namespace {

// Debian keeps the server's programs off the path, in a folder for each version.
std::string path_of(const std::string& program) {
  for (const auto& version : std::filesystem::directory_iterator("/usr/lib/postgresql")) {
    if (std::filesystem::exists(version.path() / "bin/postgres"))
      return version.path() / "bin" / program;
  }
  throw std::runtime_error("PostgreSQL's server is not installed");
}

// It refuses to run as root.
Words as_nobody(const std::string& program) {
  return {"setpriv",        "--reuid=65534",    "--regid=65534",
          "--clear-groups", "--pdeathsig=QUIT", path_of(program)};
}

}  // namespace

Postgres::Postgres() : port_(std::to_string(free_port())) {
  const Words cluster{"-D", folder_ / "cluster"};
  output_of(as_nobody("initdb") + cluster +
            Words{"--no-sync", "--auth=trust", "--username=test", "--locale=C"});
  process_ = std::make_unique<Process>(as_nobody("postgres") + cluster +
                                       Words{"-h", "127.0.0.1", "-p", port_, "-k", "", "-F"});
  process_->await_text("ready to accept connections");
  output_of(client("pgbench", {"--initialize", "--scale=2"}));
}

// Killed outright, it would leave its shared memory behind.
Postgres::~Postgres() {
  process_->signal(SIGQUIT);
  siginfo_t ended{};
  waitid(P_PID, process_->pid(), &ended, WEXITED | WNOWAIT);
}

Words Postgres::client(const std::string& program, const Words& arguments) const {
  return Words{path_of(program), "-h", "127.0.0.1", "-p", port_, "-U", "test"} + arguments +
         Words{"postgres"};
}

}  // namespace latescope::testing
