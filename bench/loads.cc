#include "loads.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "figures.h"

namespace latescope::bench {

PipePair::PipePair() {
  std::array<int, 2> there{};
  std::array<int, 2> back{};
  if (pipe2(there.data(), O_CLOEXEC) != 0 || pipe2(back.data(), O_CLOEXEC) != 0)
    throw std::runtime_error("pipe");
  to_echo_ = Fd(there[1]);
  from_echo_ = Fd(back[0]);
  echo_ = std::thread([in = Fd(there[0]), out = Fd(back[1])] {
    for (char byte = 0; read(in.get(), &byte, 1) == 1 && write(out.get(), &byte, 1) == 1;) {
    }
  });
}

PipePair::~PipePair() {
  to_echo_ = Fd();
  echo_.join();
}

void PipePair::round_trip() const {
  char byte = 0;
  if (write(to_echo_.get(), &byte, 1) != 1 || read(from_echo_.get(), &byte, 1) != 1)
    throw std::runtime_error("pipe");
}

double nanoseconds_each(const std::function<void()>& operation, int batch) {
  Series batches;
  for (int i = 0; i < 9; ++i) {
    const Nanos start = now();
    for (int j = 0; j < batch; ++j) operation();
    batches.add(static_cast<double>(now() - start) / batch);
  }
  return batches.median();
}

}  // namespace latescope::bench
