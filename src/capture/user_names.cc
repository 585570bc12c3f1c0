#include "capture/user_names.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "capture/binaries.h"
#include "symbols/names.h"
#include "symbols/perf_map.h"

namespace latescope {

UserNames::Jit UserNames::find_jit(const JitProcess& process) {
  Jit jit{
      .folder = {}, .name = fmt::format("perf-{}.map", process.own_pid), .map = {}, .places = {}};
  for (const std::string& root : roots_of(process.tid, process.parent)) {
    auto folder = Fd::open(root + "/tmp", O_PATH | O_DIRECTORY);
    if (!folder) continue;
    jit.folder = std::move(*folder);
    // The link belongs to the process's user.
    if (struct stat status{}; lstat(root.c_str(), &status) == 0) jit.owner = status.st_uid;
    break;
  }
  open_map(jit);
  return jit;
}

// Some runtimes delete their map as they exit, and others write it only then.
void UserNames::open_map(Jit& jit) {
  auto map = Fd::open_regular(jit.folder.path() + '/' + jit.name, O_NOFOLLOW);
  // Anyone can put a file in /tmp.
  if (struct stat status{}; map && fstat(map->get(), &status) == 0 &&
                            (status.st_uid == jit.owner || status.st_uid == 0)) {
    jit.map = std::move(*map);
  }
}

PlaceId UserNames::place_of(const CodeAddress& code, const JitProcess& process) {
  TraceWriter& writer = sink_.writer();
  const std::shared_ptr<Binary>& binary = code.region->binary;
  if (!binary) {
    auto jit = jits_.find(process.image);
    if (jit == jits_.end()) jit = jits_.emplace(process.image, find_jit(process)).first;
    PlaceId& place = jit->second.places[code.address];
    return place != PlaceId{} ? place : place = writer.reserve_place();
  }
  if (!code.is_in_binary) {
    sink_.warn(
        fmt::format("cannot read {} as it was mapped, so stacks are cut there", binary->path()));
    return writer.intern(Origin::kUser, unknown_function_in(binary->path()));
  }
  Module& module = modules_[binary.get()];
  if (!module.binary) {
    module.binary = binary;
    has_new_module_ = true;
  }
  const auto [entry, is_new] = module.places.try_emplace(code.address);
  if (is_new) {
    entry->second = writer.reserve_place();
    waiting_.lookups.push_back({&module, code.address,
                                !binary->row_at(code.address).frame_address.empty(),
                                entry->second});
  }
  return entry->second;
}

UserNames::Batch UserNames::look_up(Batch batch) {
  for (Lookup& lookup : batch.lookups) {
    Module& module = *lookup.module;
    if (!module.symbolizer) module.symbolizer = std::make_unique<Symbolizer>(*module.binary);
    lookup.frames = module.symbolizer->find(lookup.address, lookup.has_unwind_row);
  }
  for (Jit& jit : batch.jits) {
    std::map<uint64_t, std::string> names;
    for (const auto& [address, place] : jit.places) names[address] = "[jit]";
    open_map(jit);
    const Result<uint64_t> bad_line = read_perf_map(jit.map.get(), names);
    if (!jit.map) {
      batch.warnings.emplace_back(
          "some code was made at run time and has no /tmp/perf-PID.map, so it shows as [jit]");
    } else if (!bad_line) {
      batch.warnings.push_back(fmt::format("{}: {}", jit.name, bad_line.error().message));
    } else if (*bad_line != 0) {
      batch.warnings.push_back(fmt::format("{}: cannot read line {}", jit.name, *bad_line));
    }
    for (const auto& [address, place] : jit.places)
      batch.jit_names.emplace_back(place, names[address]);
  }
  return batch;
}

void UserNames::store(const Batch& batch) {
  TraceWriter& writer = sink_.writer();
  for (const Lookup& lookup : batch.lookups) {
    const Binary& binary = *lookup.module->binary;
    Place place{Origin::kUser,
                writer.intern(binary.path()),
                writer.intern(binary.build_id()),
                lookup.address,
                {}};
    for (const SourceFrame& frame : lookup.frames) {
      place.symbols.push_back(
          {writer.intern(frame.function), writer.intern(frame.file), frame.line});
    }
    writer.define(lookup.place, place);
  }
  for (const auto& [place, name] : batch.jit_names) {
    writer.define(place, {.origin = Origin::kJit, .symbols = {{writer.intern(name)}}});
  }
  for (const std::string& warning : batch.warnings) sink_.warn(warning);
}

void UserNames::resolve(Round round, const std::vector<uint64_t>& ended) {
  for (const uint64_t image : ended) {
    if (auto jit = jits_.extract(image)) waiting_.jits.push_back(std::move(jit.mapped()));
  }
  if (round == Round::kLast) {
    for (auto& [image, jit] : jits_) waiting_.jits.push_back(std::move(jit));
    if (running_.valid()) {
      // Now the user is waiting. Without CAP_SYS_NICE this is refused, and it takes longer.
      if (const pid_t reader = reader_; reader != 0)
        setpriority(PRIO_PROCESS, reader, getpriority(PRIO_PROCESS, 0));
      store(running_.get());
    }
    return store(look_up(std::move(waiting_)));
  }
  if (round == Round::kFlush) {
    for (auto& [image, jit] : jits_) {
      if (!jit.map) open_map(jit);
    }
  }
  if (running_.valid()) {
    if (running_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
    store(running_.get());
  }
  if (waiting_.lookups.empty() && waiting_.jits.empty()) {
    if (round == Round::kFlush) {
      std::erase_if(modules_,
                    [](const auto& entry) { return entry.second.binary.use_count() == 1; });
    }
  } else if (std::exchange(has_new_module_, false) || round == Round::kFlush) {
    // A new file is read at once, before it can be rebuilt. A new thread keeps off the same CPUs.
    running_ =
        std::async(std::launch::async, [this, batch = std::exchange(waiting_, {})]() mutable {
          // It does not take the CPU from a subject each time that it wakes, and on a busy CPU
          // takes a tenth. With less it could hold up the drain, whose address space it shares.
          constexpr int kNicer = 10;
          const sched_param none{};
          sched_setscheduler(0, SCHED_BATCH, &none);
          setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + kNicer);
          reader_ = gettid();
          Batch found = look_up(std::move(batch));
          reader_ = 0;
          return found;
        });
  }
}

}  // namespace latescope
