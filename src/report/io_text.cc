#include "report/io_text.h"

#include <fmt/format.h>

#include "base/text.h"
#include "report/sentences.h"

namespace latescope {
namespace {

constexpr auto kOperationWords = std::to_array<std::string_view>(
    {"read", "writeback", "direct read", "direct write", "read", "write", "flush", "discard"});

std::string if_any(std::string_view before, const std::string& text) {
  return text.empty() ? "" : std::string(before) + text;
}

bool has_other_filler(const IoFacts& io) { return io.filler && !io.filler->is_self; }

std::string filling(const IoFacts& io) {
  return name_of(*io.filler->task) + " was filling that cache" + if_any(" with ", io.filler->file) +
         " (inferred)";
}

std::string miss_of(const IoFacts& io, const std::string& file) {
  const std::string missed = file + " missed the page cache";
  if (io.miss == Miss::kDropped)
    return missed + ", having been dropped from it" +
           (io.dropper ? " by " + name_of(*io.dropper) : "");
  if (io.miss == Miss::kUncached) {
    return missed + (has_other_filler(io) ? ", and may have been evicted, since " + filling(io)
                                          : ", with no sign that it had been there");
  }
  const std::string evicted =
      missed + ", having been evicted" + (io.evicted_earlier ? " before the recording" : "");
  if (has_other_filler(io))
    return evicted + (io.filler->came_later ? "; since then " : " as ") + filling(io);
  return io.filler ? evicted + " from a cache that is too small for it (inferred)" : evicted;
}

std::string shortage_of(const IoFacts& io) {
  const std::string where = io.cgroup.empty() ? "the machine was short of memory"
                            : io.limit == 0   ? "cgroup " + io.cgroup + " was short of memory"
                                              : fmt::format("cgroup {} was at its limit of {}",
                                                            io.cgroup, format_bytes(io.limit));
  if (has_other_filler(io)) return where + ", and " + filling(io);
  return io.filler ? where + ", and its own I/O was filling that cache (inferred)" : where;
}

std::string wait_of(const IoFacts& io) {
  const std::string file = io.file.empty() ? "a file" : io.file;
  if (io.miss != Miss::kNone) return miss_of(io, file);
  switch (io.wait) {
    case IoWait::kReclaim:
      return shortage_of(io);
    case IoWait::kLockedPage:
      return "a page of " + file + " was locked";
    case IoWait::kWriteback:
      return file + " was being written back";
    case IoWait::kJournal:
      return "the journal was committing" + if_any(" for ", io.file);
    case IoWait::kFullQueue:
      return "the disk's queue had no room" + if_any(" for ", io.file);
    case IoWait::kDirtyLimit:
      return "writing to " + file + " was throttled, for too many dirty pages" +
             (!io.filler ? ""
              : io.filler->is_self
                  ? ", most of them its own (inferred)"
                  : ", most of them " + name_of(*io.filler->task) + "'s (inferred)");
    default:
      break;
  }
  const bool is_direct = io.request && (io.request->operation == LS_IO_DIRECT_READ ||
                                        io.request->operation == LS_IO_DIRECT_WRITE);
  if (is_direct) return "it was direct I/O" + if_any(" on ", io.file);
  if (io.request && io.request->operation == LS_IO_FLUSH)
    return "the disk was flushing its cache" + if_any(" for ", io.file);
  return if_any("the file was ", io.file);
}

}  // namespace

std::string story_of(const IoFacts& io) {
  std::string text = wait_of(io);
  if (!io.ahead) return text;
  const auto& [task, file, operation, requests, bytes] = *io.ahead;
  const std::string whose = task ? name_of(*task) + "'s " : "the ";
  const bool is_plural = requests != 1 && operation != LS_IO_WRITEBACK && operation != LS_IO_FLUSH;
  text += text.empty() ? "it waited behind " : ", and it waited behind ";
  if (operation == LS_IO_FLUSH && !file.empty())
    return text + "the flush of " + whose + "writeback of " + file;
  return fmt::format("{}{}{}{}{}", text, whose, kOperationWords.at(operation), is_plural ? "s" : "",
                     if_any(" of ", file));
}

std::string figures_of(const IoFacts& io) {
  std::vector<std::string> facts;
  if (const auto& request = io.request) {
    facts.push_back(fmt::format(
        "a {}{} queued for {}, and {} took {}", kOperationWords.at(request->operation),
        request->bytes == 0 ? "" : " of " + format_bytes(request->bytes),
        format_duration(request->queued), request->device, format_duration(request->served)));
  }
  if (io.ahead) {
    facts.push_back(fmt::format("{} ({}) ahead", count_of(io.ahead->requests, "request"),
                                format_bytes(io.ahead->bytes)));
  }
  if (io.evicted_ago != 0)
    facts.push_back("the file last lost pages " + format_duration(io.evicted_ago) + " before");
  if (io.wait != IoWait::kReclaim && !io.cgroup.empty())
    facts.push_back("the cache is that of cgroup " + io.cgroup);
  if (!io.evicted_file.empty() && io.evicted_file != io.file)
    facts.push_back(io.evicted_file + " was losing the most pages");
  return fmt::to_string(fmt::join(facts, "; "));
}

std::string advice_on(const IoFacts& io) {
  if (has_other_filler(io) && io.wait == IoWait::kDirtyLimit) {
    return fmt::format("Make {} write back as it goes (sync_file_range), or limit its memory.",
                       name_of(*io.filler->task));
  }
  if (has_other_filler(io) && io.miss != Miss::kUncached) {
    return fmt::format(
        "Give {} a memory limit of its own, or have it drop its pages (POSIX_FADV_DONTNEED). "
        "latescope cache shows what is in the cache now.",
        name_of(*io.filler->task));
  }
  if (io.miss == Miss::kDropped && io.dropper)
    return fmt::format("Find why {} drops those pages.", with_ids(*io.dropper));
  if (io.ahead && io.ahead->task && !io.ahead->task->is_kernel) {
    return fmt::format("Limit the I/O of {} (io.max, or ionice), or give it another disk.",
                       name_of(*io.ahead->task));
  }
  if (io.miss == Miss::kEvicted) return "Give it more memory, or protect what it has (memory.low).";
  if (io.wait == IoWait::kDirtyLimit)
    return "It writes faster than the disk can: write from another thread, or write less.";
  return "";
}

}  // namespace latescope
