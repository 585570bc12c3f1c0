#include "support/process.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

namespace latescope::testing {
namespace {

constexpr Nanos kPatience = 300 * kSecond;

void use_cpus(const std::vector<int>& cpus) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int cpu : cpus) CPU_SET(cpu, &set);
  sched_setaffinity(0, sizeof set, &set);
}

}  // namespace

Process::Process(Words arguments, const std::function<void()>& prepare)
    : started_(now()), out_(memory_file()), err_(memory_file()) {
  const std::vector<int>& cpus = usable_cpus();
  std::array<int, 2> input{};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, input.data());
  in_ = Fd(input[0]);
  const Fd child_input(input[1]);
  std::vector<char*> pointers;
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  setpgid(pid_, pid_);
  if (pid_ != 0) return;

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(child_input.get(), STDIN_FILENO);
  dup2(out_.get(), STDOUT_FILENO);
  dup2(err_.get(), STDERR_FILENO);
  use_cpus(cpus);
  // When the tests themselves run under sudo, their commands must still run as root.
  unsetenv("SUDO_UID");  // NOLINT(concurrency-mt-unsafe): the child has one thread.
  if (prepare) prepare();
  execvp(pointers[0], pointers.data());
  perror(pointers[0]);
  _exit(127);
}

Process::~Process() {
  if (pid_ == 0) return;
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) const { kill(pid_, number); }
void Process::write(std::string_view text) const {
  send(in_.get(), text.data(), text.size(), MSG_NOSIGNAL);
}
std::string Process::out() const { return contents(out_); }
std::string Process::err() const { return contents(err_); }

void Process::await_text(const std::string& text) const {
  await("the output " + text, [&] {
    siginfo_t info{};
    waitid(P_PID, pid_, &info, WEXITED | WNOWAIT | WNOHANG);
    const std::string printed = out() + err();
    if (printed.find(text) != std::string::npos) return true;
    if (info.si_pid != 0)
      throw std::runtime_error(fmt::format("ended before printing '{}': {}", text, printed));
    return false;
  });
}

Nanos Process::cpu_time() const {
  clockid_t clock{};
  return clock_getcpuclockid(pid_, &clock) == 0 ? now(clock) : 0;
}

Outcome Process::wait() {
  in_ = Fd();
  // Until it is reaped its id cannot be reused, so the group is still ours to clear.
  siginfo_t info{};
  TEMP_FAILURE_RETRY(waitid(P_PID, pid_, &info, WEXITED | WNOWAIT));
  const Nanos elapsed = now() - started_;
  kill(-pid_, SIGKILL);
  rusage usage{};
  wait4(std::exchange(pid_, 0), nullptr, 0, &usage);
  return {info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status,
          out(),
          err(),
          elapsed,
          (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * kSecond +
              (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * kMicrosecond,
          static_cast<uint64_t>(usage.ru_maxrss) * 1024};
}

std::string output_of(Words arguments) {
  const std::string name = arguments.front();
  const Outcome outcome = run(std::move(arguments));
  if (outcome.status != 0)
    throw std::runtime_error(fmt::format("{} failed: {}", name, outcome.err));
  return outcome.out;
}

void sleep_for(Nanos duration) { std::this_thread::sleep_for(std::chrono::nanoseconds(duration)); }

void await(const std::string& what, const std::function<bool()>& condition) {
  for (const Nanos start = now(); !condition();
       sleep_for(std::max(kMillisecond, (now() - start) / 50))) {
    if (now() - start > kPatience) throw std::runtime_error("gave up waiting for " + what);
  }
}

bool in_guest() { return secure_getenv("LATESCOPE_GUEST") != nullptr; }

const std::vector<int>& usable_cpus() {
  static const std::vector<int> cpus = [] {
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    std::vector<int> list;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &set)) list.push_back(cpu);
    }
    return list;
  }();
  return cpus;
}

void pin_to(int cpu) {
  usable_cpus();
  use_cpus({cpu});
}

bool is_on_disk(const std::string& path) {
  struct statfs about {};
  return statfs(path.c_str(), &about) == 0 && about.f_type != TMPFS_MAGIC &&
         about.f_type != OVERLAYFS_SUPER_MAGIC;
}

Scratch::Scratch(const std::filesystem::path& parent) {
  std::string name = parent / "latescope-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
  std::filesystem::permissions(path_, std::filesystem::perms::all);
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Fd memory_file(std::string_view bytes) {
  Fd file = must(Fd::holding(bytes));
  fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

std::string contents(const Fd& file) {
  return must(read_at(file.get(), 0, lseek(file.get(), 0, SEEK_END)));
}

void write_file(const std::string& path, std::string_view bytes) {
  must(write_all(must(Fd::open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644)).get(), bytes));
}

std::string built(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / name;
}

}  // namespace latescope::testing
