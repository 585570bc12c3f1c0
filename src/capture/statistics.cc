#include "capture/statistics.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "base/text.h"

namespace latescope {
namespace {

using enum StatKind;
using Fields = std::vector<std::string_view>;

constexpr uint64_t kSector = 512;
constexpr uint64_t kKernelThreadFlag = 0x00200000;

struct Column {
  size_t index;
  const char* name;
  uint64_t scale = 1;
};

Fields split(std::string_view text, const char* separators) {
  Fields fields;
  for (const absl::string_view word :
       absl::StrSplit(absl::string_view(text.data(), text.size()), absl::ByAnyChar(separators),
                      absl::SkipEmpty()))
    fields.emplace_back(word.data(), word.size());
  return fields;
}

uint64_t number_at(const Fields& fields, size_t index) {
  return index < fields.size() ? whole_number(fields[index]).value_or(0) : 0;
}

class Readings {
 public:
  void add_columns(StatKind kind, std::string_view device, const Fields& fields,
                   std::initializer_list<Column> columns) {
    for (const auto& [index, name, scale] : columns)
      list.push_back({kind, std::string(device), name, number_at(fields, index) * scale});
  }

  // From lines of a key and a value.
  void add_keys(StatKind kind, std::string_view text, uint64_t scale, bool is_level,
                std::initializer_list<std::pair<std::string_view, const char*>> keys) {
    for (const std::string_view line : split(text, "\n")) {
      const std::string_view key = line.substr(0, line.find_first_of(": "));
      for (const auto& [wanted, name] : keys) {
        if (key != wanted) continue;
        // A machine's line of interrupts has thousands of words.
        const uint64_t value = number_at(split(line.substr(0, 64), " :"), 1);
        list.push_back({kind, "", name, value * scale, is_level});
      }
    }
  }

  void add_cpus(std::string_view text) {
    const uint64_t ms = 1000 / sysconf(_SC_CLK_TCK);
    for (const std::string_view line : split(text, "\n")) {
      if (!line.starts_with("cpu") || line.starts_with("cpu ")) continue;
      const Fields fields = split(line, " ");
      add_columns(kCpu, fields[0].substr(3), fields,
                  {{1, "user_ms", ms},
                   {2, "nice_ms", ms},
                   {3, "system_ms", ms},
                   {4, "idle_ms", ms},
                   {5, "iowait_ms", ms},
                   {6, "irq_ms", ms},
                   {7, "softirq_ms", ms},
                   {8, "steal_ms", ms},
                   {9, "guest_ms", ms}});
    }
    add_keys(kSystem, text, 1, false,
             {{"intr", "interrupts"}, {"ctxt", "switches"}, {"processes", "forks"}});
    add_keys(kSystem, text, 1, true, {{"procs_running", "runnable"}, {"procs_blocked", "blocked"}});
  }

  void add_disks(std::string_view text) {
    for (const std::string_view line : split(text, "\n")) {
      const Fields fields = split(line, " ");
      if (fields.size() < 14) continue;
      add_columns(kDisk, fields[2], fields,
                  {{3, "reads"},
                   {5, "read_bytes", kSector},
                   {6, "read_ms"},
                   {7, "writes"},
                   {9, "write_bytes", kSector},
                   {10, "write_ms"},
                   {12, "busy_ms"},
                   {13, "queue_ms"}});
    }
  }

  void add_networks(std::string_view text) {
    for (const std::string_view line : split(text, "\n")) {
      const Fields fields = split(line, " :");
      if (fields.size() != 17 || line.find(':') == std::string_view::npos) continue;
      add_columns(kNetwork, fields[0], fields,
                  {{1, "received_bytes"},
                   {2, "received_packets"},
                   {3, "receive_errors"},
                   {4, "receive_drops"},
                   {9, "sent_bytes"},
                   {10, "sent_packets"},
                   {11, "send_errors"},
                   {12, "send_drops"}});
    }
  }

  // "some avg10=0.00 avg60=0.00 avg300=0.00 total=0"
  void add_pressure(const char* resource, std::string_view text) {
    for (const std::string_view line : split(text, "\n")) {
      const Fields fields = split(line, " =");
      add_columns(kPressure, resource, fields,
                  {{8, line.starts_with("some") ? "some_us" : "full_us"}});
    }
  }

  std::vector<Reading> list;
};

std::optional<IoBytes> io_in(const std::string& folder) {
  Readings io;
  io.add_keys(kProcess, read_file(folder + "/io").value_or(""), 1, false,
              {{"read_bytes", ""}, {"write_bytes", ""}});
  return io.list.size() == 2 ? std::optional(IoBytes{io.list[0].value, io.list[1].value})
                             : std::nullopt;
}

// With that of the children that it has waited for.
IoBytes io_of_process(uint32_t pid) {
  if (const auto bytes = io_in(fmt::format("/proc/{}", pid))) return *bytes;
  // Once our own command has ended, only root may read its file.
  siginfo_t info{};
  rusage usage{};
  syscall(SYS_waitid, P_PID, pid, &info, WEXITED | WNOWAIT | WNOHANG, &usage);
  return {usage.ru_inblock * kSector, usage.ru_oublock * kSector};
}

IoBytes io_of_threads(uint32_t pid) {
  IoBytes total{};
  for (const uint32_t tid : ids_in(fmt::format("/proc/{}/task", pid))) {
    const IoBytes bytes = io_in(fmt::format("/proc/{}/task/{}", pid, tid)).value_or(IoBytes{});
    total = {total[0] + bytes[0], total[1] + bytes[1]};
  }
  return total;
}

void write(TraceWriter& writer, Nanos ts, const Reading& reading, uint32_t pid = 0) {
  writer.add(ts, kNoCpu, 0,
             ev::Stat{static_cast<uint64_t>(reading.kind),
                      static_cast<uint64_t>(writer.intern(reading.device)),
                      static_cast<uint64_t>(writer.intern(reading.name)), reading.value, pid});
}

}  // namespace

std::vector<Reading> read_statistics(const std::function<std::string(const char*)>& read) {
  Readings readings;
  readings.add_cpus(read("stat"));
  readings.add_disks(read("diskstats"));
  readings.add_networks(read("net/dev"));
  readings.add_keys(kMemory, read("meminfo"), 1024, true,
                    {{"MemTotal", "total_bytes"},
                     {"MemAvailable", "available_bytes"},
                     {"MemFree", "free_bytes"},
                     {"Cached", "cached_bytes"},
                     {"Buffers", "buffers_bytes"},
                     {"Dirty", "dirty_bytes"},
                     {"Writeback", "writeback_bytes"},
                     {"AnonPages", "anonymous_bytes"},
                     {"SwapTotal", "swap_total_bytes"},
                     {"SwapFree", "swap_free_bytes"}});
  readings.add_keys(kMemory, read("vmstat"), 1, false,
                    {{"pgmajfault", "major_faults"},
                     {"workingset_refault_file", "refaults"},
                     {"pswpin", "swap_ins"},
                     {"pswpout", "swap_outs"}});
  for (const char* resource : {"cpu", "memory", "io"})
    readings.add_pressure(resource, read(fmt::format("pressure/{}", resource).c_str()));
  return std::move(readings.list);
}

std::optional<ProcessStatus> status_of_process(uint32_t pid) {
  const std::string text = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  const size_t open = text.find('(');
  const size_t close = text.rfind(')');
  if (close == std::string::npos) return std::nullopt;
  const Fields fields = split(std::string_view(text).substr(close + 1), " ");
  return ProcessStatus{pid,
                       static_cast<uint32_t>(number_at(fields, 1)),
                       number_at(fields, 19),
                       number_at(fields, 8),
                       (number_at(fields, 6) & kKernelThreadFlag) != 0,
                       text.substr(open + 1, close - open - 1)};
}

std::vector<uint32_t> ids_in(const std::string& folder) {
  std::vector<uint32_t> ids;
  std::error_code ignored;
  // The folder of a process may vanish as it is read.
  for (std::filesystem::directory_iterator entry(folder, ignored); entry != decltype(entry)();
       entry.increment(ignored)) {
    if (const auto id = whole_number<uint32_t>(entry->path().filename().native()))
      ids.push_back(*id);
  }
  return ids;
}

// The kernel counts a write as its page is dirtied, and so lays it to the right process.
void StatisticsSource::sample_processes(TraceWriter& writer, Nanos ts) {
  absl::flat_hash_map<uint32_t, ProcessIo> found;
  for (const uint32_t pid : ids_in("/proc")) {
    const IoBytes bytes = io_of_process(pid);
    std::optional<ProcessStatus> status =
        bytes == IoBytes{} ? std::nullopt : status_of_process(pid);
    if (!status) continue;
    const auto earlier = processes_.find(pid);
    const bool is_unchanged = earlier != processes_.end() && earlier->second.bytes == bytes;
    const IoBytes own = status->children_faults == 0 ? bytes
                        : is_unchanged               ? earlier->second.own
                                                     : io_of_threads(pid);
    found[pid] = {std::move(*status), bytes, own};
  }
  const auto lives = [&](const ProcessStatus& status) {
    return found.contains(status.pid) && found[status.pid].status.birth == status.birth;
  };
  // A parent takes over the counts of a child that it has waited for, and those have been shown.
  absl::flat_hash_map<uint32_t, IoBytes> shown;
  for (const auto& [pid, earlier] : processes_) {
    const ProcessStatus* heir = &earlier.status;
    for (size_t steps = 0; !lives(*heir) && processes_.contains(heir->parent) && steps < 64;
         ++steps)
      heir = &processes_.at(heir->parent).status;
    for (const size_t i : {0, 1})
      shown[lives(*heir) ? heir->pid : heir->parent][i] += earlier.bytes[i];
  }
  std::swap(processes_, found);
  if (sampled_at_ == 0) return;
  for (const auto& [pid, process] : processes_) {
    const ProcessIo& earlier = found[pid];
    const bool has_waited = process.status.children_faults != earlier.status.children_faults;
    for (const size_t i : {0, 1}) {
      const auto grown = [](uint64_t total, uint64_t before) {
        return total - std::min(total, before);
      };
      const uint64_t all = grown(process.bytes[i], shown[pid][i]);
      const uint64_t own = has_waited ? std::min(all, grown(process.own[i], earlier.own[i])) : all;
      const char* name = i == 0 ? "read_bytes" : "write_bytes";
      if (own != 0) write(writer, ts, {kProcess, process.status.name, name, own}, pid);
      if (all != own)
        write(writer, ts, {kProcess, "children of " + process.status.name, name, all - own}, pid);
    }
  }
}

void StatisticsSource::sample(TraceWriter& writer, Nanos ts) {
  const auto read = [](const char* name) {
    return read_file(std::string("/proc/") + name).value_or("");
  };
  decltype(totals_) totals;
  for (Reading& reading : read_statistics(read)) {
    if (reading.kind == kDisk) {
      const auto [entry, is_new] = is_whole_disk_.try_emplace(reading.device);
      if (is_new) {
        const std::string name = absl::StrReplaceAll(reading.device, {{"/", "!"}});
        entry->second =
            access(fmt::format("/sys/class/block/{}/partition", name).c_str(), F_OK) != 0;
      }
      if (!entry->second) continue;
    }
    if (!reading.is_level) {
      const auto entry =
          totals.emplace(std::tuple(reading.kind, reading.device, reading.name), reading.value);
      // One that is new may have been there all along, in another namespace or offline.
      const auto before = totals_.find(entry.first->first);
      reading.value -=
          before == totals_.end() ? reading.value : std::min(before->second, reading.value);
    }
    // Pressure of 0 is written, to tell it from a kernel that keeps none.
    if (sampled_at_ != 0 && (reading.value != 0 || reading.kind == kPressure))
      write(writer, ts, reading);
  }
  totals_ = std::move(totals);
  if (with_processes_) sample_processes(writer, ts);
  // The first has no length, and marks where the trace begins.
  writer.add(ts, kNoCpu, 0,
             ev::StatsEnd{static_cast<uint64_t>(sampled_at_ == 0 ? 0 : ts - sampled_at_)});
  sampled_at_ = ts;
}

}  // namespace latescope
