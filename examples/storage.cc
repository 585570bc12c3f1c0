// A service whose reads are sometimes slow, because of a batch job beside it.
//
// `lookup` reads a page of a 32 MB index every millisecond. `batch` writes a file that is larger
// than their memory, which pushes the index out of the page cache and fills the disk's queue. With
// --fixed, batch writes back and drops each piece as it goes.
//
// Usage: storage [--fixed] [--only lookup|batch] FOLDER [SECONDS]
// Run it under a memory limit: systemd-run --scope -p MemoryMax=96M storage /var/tmp
#include <fcntl.h>
#include <latescope.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr off_t kPage = 4096;
constexpr off_t kPiece = 1 << 20;
constexpr off_t kIndexBytes = 32 * kPiece;
constexpr off_t kOutputBytes = 256 * kPiece;
constexpr off_t kBetweenSyncs = 32 * kPiece;

void require(bool worked, const char* what) {
  if (worked) return;
  std::perror(what);
  _exit(1);
}

class Piece {
 public:
  void write_to(int file, off_t offset) const {
    require(pwrite(file, bytes_.data(), kPiece, offset) == kPiece, "pwrite");
  }

 private:
  std::vector<char> bytes_ = std::vector<char>(kPiece, 'x');
};

int create(const std::string& path) {
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  require(file >= 0, path.c_str());
  return file;
}

// It is left in the cache, in single pages.
int make_index(const std::string& path) {
  const int index = create(path);
  const std::vector<char> page(kPage, 'i');
  for (off_t at = 0; at < kIndexBytes; at += kPage)
    require(pwrite(index, page.data(), kPage, at) == kPage, "pwrite");
  require(fsync(index) == 0, "fsync");
  posix_fadvise(index, 0, 0, POSIX_FADV_RANDOM);
  return index;
}

void look_up(int index, Clock::time_point end) {
  std::minstd_rand random(1);
  std::vector<char> page(kPage);
  while (Clock::now() < end) {
    std::this_thread::sleep_for(1ms);
    const auto offset = static_cast<off_t>(random() % (kIndexBytes / kPage)) * kPage;
    LATESCOPE_SCOPE("lookup");
    require(pread(index, page.data(), kPage, offset) == kPage, "pread");
  }
}

void batch(const std::string& path, Clock::time_point end, bool fixed) {
  prctl(PR_SET_NAME, "batch");
  const int output = create(path);
  const Piece piece;
  for (off_t at = 0; Clock::now() < end; at = (at + kPiece) % kOutputBytes) {
    piece.write_to(output, at);
    if (!fixed && (at + kPiece) % kBetweenSyncs != 0) continue;
    require(fdatasync(output) == 0, "fdatasync");
    if (fixed) posix_fadvise(output, 0, 0, POSIX_FADV_DONTNEED);
  }
  unlink(path.c_str());
}

}  // namespace

int main(int argc, char** argv) {
  bool fixed = false;
  std::string only;
  std::vector<std::string> words;
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    if (word == "--only" && i + 1 < argc) {
      only = argv[++i];
    } else if (word == "--fixed") {
      fixed = true;
    } else {
      words.push_back(word);
    }
  }
  const double seconds = words.size() == 2 ? std::strtod(words[1].c_str(), nullptr) : 3;
  if (words.empty() || words.size() > 2 || !(seconds > 0 && seconds <= 3600) ||
      !(only.empty() || only == "lookup" || only == "batch")) {
    (void)std::fputs("usage: storage [--fixed] [--only lookup|batch] FOLDER [SECONDS]\n", stderr);
    return 2;
  }
  const auto end = [&] {
    return Clock::now() + std::chrono::duration_cast<Clock::duration>(seconds * 1s);
  };
  if (only == "batch") return batch(words[0] + "/batch.out", end(), fixed), 0;

  prctl(PR_SET_NAME, "lookup");
  const std::string path = words[0] + "/lookup.index";
  const int index = make_index(path);
  const pid_t child = only.empty() ? fork() : -1;
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    batch(words[0] + "/batch.out", end(), fixed);
    _exit(0);
  }
  (void)std::puts("ready");
  (void)std::fflush(stdout);
  look_up(index, end());
  if (child > 0) waitpid(child, nullptr, 0);
  unlink(path.c_str());
}
