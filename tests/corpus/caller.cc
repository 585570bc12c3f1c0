// Makes system calls of known kinds. Usage: caller MODE PATH [COUNT]
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr std::string_view kSecret = "what no trace may hold";

void require(bool worked, const char* what) {
  if (worked) return;
  std::perror(what);
  _exit(1);
}

template <class Address>
sockaddr* as_address(Address& address) {
  return reinterpret_cast<sockaddr*>(&address);
}

void start_thread(void* (*body)(void*), void* argument) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 15);
  pthread_t thread{};
  require(pthread_create(&thread, &attributes, body, argument) == 0, "pthread_create");
}

// What is hardest to count: a fork, a signal's return, a failure, and a thread that dies in a call.
void awkward(const char* path) {
  // Under ptrace, even a signal that is ignored interrupts calls.
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &children, nullptr);
  start_thread([](void*) -> void* { return pause(), nullptr; }, nullptr);
  (void)std::signal(SIGUSR1, [](int) {});
  for (int i = 0; i < 5; ++i) {
    (void)raise(SIGUSR1);
    require(open(path, O_RDONLY) < 0, "open");
    const pid_t child = fork();
    if (child == 0) execl("/bin/true", "true", nullptr);
    waitpid(child, nullptr, 0);
  }
  usleep(200'000);
}

[[gnu::noinline]] void await_answer(int fd) {
  std::string bytes(64, '\0');
  require(read(fd, bytes.data(), bytes.size()) > 0, "read");
}

[[gnu::noinline]] void fill_with_zeroes() {
  std::vector<char> bytes(64 << 20);
  require(read(open("/dev/zero", O_RDONLY), bytes.data(), bytes.size()) > 0, "read");
}

// A read that waits for a TCP peer, and one that only runs. It prints the peer's port.
void slow() {
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const int client = socket(AF_INET, SOCK_STREAM, 0);
  require(bind(listener, as_address(address), size) == 0 && listen(listener, 1) == 0 &&
              getsockname(listener, as_address(address), &size) == 0 &&
              connect(client, as_address(address), size) == 0,
          "connect");
  std::printf("port %d\n", ntohs(address.sin_port));
  const std::jthread server([&] {
    pthread_setname_np(pthread_self(), "laggard");
    const int accepted = accept(listener, nullptr, nullptr);
    usleep(300'000);
    require(write(accepted, kSecret.data(), kSecret.size()) > 0, "write");
  });
  await_answer(client);
  fill_with_zeroes();
}

// One call of each way of naming something.
void names(const std::string& path) {
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0640);
  require(pwrite(file, kSecret.data(), kSecret.size(), 8192) > 0, "pwrite");
  require(rename(path.c_str(), (path + "2").c_str()) == 0 && unlink((path + "2").c_str()) == 0,
          "rename");
  require(fsync(file) == 0 && close(file) == 0, "fsync");
  sockaddr_un address{AF_UNIX, "/absent"};
  require(connect(socket(AF_UNIX, SOCK_STREAM, 0), as_address(address), sizeof address) != 0,
          "connect");
  sockaddr_in6 far{AF_INET6, htons(9), 0, IN6ADDR_LOOPBACK_INIT};
  sendto(socket(AF_INET, SOCK_STREAM, 0), "", 0, MSG_NOSIGNAL, as_address(far), sizeof far);
  require(open(reinterpret_cast<const char*>(8), O_RDONLY) < 0, "open");
  require(open(std::string(5000, 'x').c_str(), O_RDONLY) < 0, "open");
  const timespec nap{0, 1500};
  syscall(SYS_nanosleep, &nap, nullptr);
}

// A splice that waits keeps its pipe locked, and whoever writes to that waits uninterruptibly.
void stuck(const char* path, int count) {
  static int fifo = mkfifo(path, 0600) == 0 ? open(path, O_RDWR) : -1;
  static int sockets[2];
  require(fifo >= 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0, "mkfifo");
  start_thread(
      [](void*) -> void* { return splice(sockets[0], nullptr, fifo, nullptr, 1, 0), nullptr; },
      nullptr);
  const auto write_for_good = [](void*) -> void* {
    pthread_setname_np(pthread_self(), "=stuck\x1b");
    // Until the splice has begun, these succeed and are taken back.
    for (char byte = 0; write(fifo, &byte, 1) == 1 && read(fifo, &byte, 1) == 1;) usleep(1000);
    return nullptr;
  };
  usleep(100'000);
  for (int i = 0; i < count; ++i) start_thread(write_for_good, nullptr);
  std::puts("ready");
  (void)std::fflush(stdout);
  (void)std::getchar();
  _exit(0);
}

}  // namespace

int main(int argc, char** argv) {
  close_range(3, ~0U, 0);  // So that its own descriptors have known numbers.
  const std::string mode = argc > 2 ? argv[1] : "";
  if (mode == "awkward") awkward(argv[2]);
  if (mode == "slow") slow();
  if (mode == "names") names(argv[2]);
  if (mode == "stuck" && argc > 3) stuck(argv[2], std::stoi(argv[3]));
  return mode.empty() ? 2 : 0;
}
