// Turns the subjects' code addresses into a trace's places. An address gets its id at once, and
// its symbols later from another thread, since debug data can take seconds to read or to fetch.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <future>
#include <map>
#include <set>

#include "capture/source.h"
#include "symbols/symbolizer.h"
#include "symbols/unwinder.h"

namespace latescope {

// A process whose code was made as it ran, and how to find the map that names that code.
struct JitProcess {
  uint64_t image;
  uint32_t tid;
  uint32_t parent;
  uint32_t own_pid;
};

class UserNames {
 public:
  explicit UserNames(Sink& sink) : sink_(sink) {}

  PlaceId place_of(const CodeAddress& code, const JitProcess& process);

  // Stores the symbols that have been found, and looks for more. The last round waits for all.
  // `ended` are process images that can add no more to their maps.
  void resolve(Round round, const std::vector<uint64_t>& ended);

 private:
  struct Module {
    std::shared_ptr<Binary> binary;
    absl::flat_hash_map<uint64_t, PlaceId> places;
    std::unique_ptr<Symbolizer> symbolizer;  // The other thread's.
  };

  struct Lookup {
    Module* module;
    uint64_t address;
    bool has_unwind_row;
    PlaceId place;
    std::vector<SourceFrame> frames = {};
  };

  struct Jit {
    Fd folder;
    std::string name;
    uid_t owner = 0;
    Fd map;
    std::map<uint64_t, PlaceId> places;
  };

  struct Batch {
    std::vector<Lookup> lookups;
    std::vector<Jit> jits;
    std::vector<std::pair<PlaceId, std::string>> jit_names;
    std::vector<std::string> warnings;
  };

  static Jit find_jit(const JitProcess& process);
  static void open_map(Jit& jit);
  static Batch look_up(Batch batch);
  void store(const Batch& batch);

  Sink& sink_;
  std::map<const Binary*, Module> modules_;
  std::map<uint64_t, Jit> jits_;
  Batch waiting_;
  bool has_new_module_ = false;
  std::atomic<pid_t> reader_ = 0;  // The other thread, while it works.
  std::future<Batch> running_;     // Last, so that its thread ends before what it uses.
};

}  // namespace latescope
