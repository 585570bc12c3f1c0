#include "report/cache.h"

#include <fmt/compile.h>

#include <ranges>

#include "report/paragraph.h"
#include "report/sentences.h"
#include "report/table.h"
#include "trace/schema.h"

namespace latescope {
namespace {

std::string bytes_or_blank(uint64_t bytes) { return bytes == 0 ? "" : format_bytes(bytes); }

double share(uint64_t part, uint64_t whole) {
  return std::min(static_cast<double>(part) / static_cast<double>(std::max<uint64_t>(whole, 1)),
                  1.0);
}

// Those that have pages, the most first. One cgroup may have had several lives.
std::vector<std::pair<std::string, CacheUse>> cgroups_of(const CacheCensus& census) {
  std::map<std::string, CacheUse> named;
  for (const auto& [path, use] : census.cgroups) {
    if (use.cached != 0) named[path] += use;
  }
  std::vector<std::pair<std::string, CacheUse>> cgroups(named.begin(), named.end());
  std::ranges::stable_sort(cgroups, std::greater(),
                           [](const auto& entry) { return entry.second.cached; });
  return cgroups;
}

CacheUse total_of(const CacheCensus& census) {
  CacheUse total;
  for (const CachedFile& file : census.files) total += file.use;
  return total;
}

Json json_of(const CacheCensus& census, const std::string& path, const CacheUse& use) {
  return {{"path", unless_empty(path)},
          {"cached_bytes", use.cached},
          {"dirty_bytes", census.knows_dirty ? Json(use.dirty) : Json()},
          {"writeback_bytes", census.knows_dirty ? Json(use.writeback) : Json()}};
}

std::string flow_table(const char* heading, const std::vector<CacheFlow>& flows, size_t top) {
  Table::Row labels(kChangeNames.begin(), kChangeNames.end());
  labels.emplace_back(heading);
  Table table(kChangeNames.size(), labels);
  for (const CacheFlow& flow : flows | std::views::take(std::min(top, flows.size()))) {
    Table::Row row;
    for (const uint64_t bytes : flow.bytes) row.push_back(bytes_or_blank(bytes));
    row.push_back(flow.name.empty() ? "(not known)"
                  : flow.pid == 0   ? flow.name
                                    : fmt::format("{} (pid {})", flow.name, flow.pid));
    table.add(std::move(row));
  }
  return flows.empty() ? "" : table.text() + '\n';
}

Json with_bytes(Json entry, const CacheFlow& flow) {
  entry["filled_bytes"] = flow.filled();
  entry["lost_bytes"] = flow.lost();
  for (size_t change = 0; change < kChangeNames.size(); ++change)
    entry[fmt::format("{}_bytes", kChangeNames[change])] = flow.bytes.at(change);
  return entry;
}

}  // namespace

std::string cache_text(CacheCensus& census, size_t top) {
  const std::vector<CachedDirectory> directories = arrange(census, top);
  const auto dirty = [&](const CacheUse& use) {
    return census.knows_dirty ? bytes_or_blank(use.dirty) : "?";
  };
  Table files(3, {"cached", "of it", "dirty", "file"});
  for (const uint32_t index : census.order) {
    const CachedFile& file = census.files[index];
    files.add({format_bytes(file.use.cached), percent_of(share(file.use.cached, file.size)),
               dirty(file.use),
               fmt::format("{}{}{}", census.directories[file.directory], file.name,
                           file.is_deleted ? " (deleted)" : "")});
  }
  Table folders(3, {"cached", "files", "dirty", "directory, with all below it"});
  size_t shown = 0;
  for (const CachedDirectory& directory : directories) {
    // One that is little more than a way to another says nothing new.
    if (share(directory.largest_child, directory.use.cached) > 0.9 || shown++ >= top) continue;
    folders.add({format_bytes(directory.use.cached), format_count(directory.files),
                 dirty(directory.use), directory.path});
  }
  Table cgroups(2, {"cached", "dirty", "cgroup"});
  shown = 0;
  for (const auto& [path, use] : cgroups_of(census)) {
    if (shown++ < top)
      cgroups.add({format_bytes(use.cached), dirty(use), path.empty() ? "(none)" : path});
  }

  std::string text;
  for (const std::string& table : {files.text(), folders.text(), cgroups.text()})
    text += table.empty() ? "" : table + '\n';
  const CacheUse total = total_of(census);
  return text +
         wrap("",
              printable(fmt::format(
                  "{}{} {} {} in the cache{}. That accounts for {} of the kernel's {}.{}",
                  count_of(census.files.size(), "file"),
                  census.path.empty() ? "" : " of " + census.path,
                  census.files.size() == 1 ? "has" : "have", format_bytes(total.cached),
                  census.knows_dirty ? ", " + format_bytes(total.dirty) + " of it dirty" : "",
                  percent_of(share(census.accounted, census.kernel_total)),
                  format_bytes(census.kernel_total),
                  census.is_from_kernel
                      ? ""
                      : " Each file was asked, which shows neither cgroups nor deleted files.")));
}

Result<> write_cache_json(CacheCensus& census, size_t top, const Write& write) {
  Json directories = Json::array();
  for (const CachedDirectory& directory : arrange(census, top)) {
    if (directories.size() == top) break;
    directories.emplace_back(json_of(census, directory.path, directory.use))["files"] =
        directory.files;
  }
  Json cgroups = Json::array();
  for (const auto& [path, use] : cgroups_of(census)) cgroups.push_back(json_of(census, path, use));
  Json head = {{"schema", kJsonSchema}, {"method", census.is_from_kernel ? "inodes" : "files"}};
  head.update(json_of(census, census.path, total_of(census)));
  head.update({{"accounted_bytes", census.accounted},
               {"kernel_bytes", census.kernel_total},
               {"file_count", census.files.size()},
               {"directories", std::move(directories)},
               {"cgroups", std::move(cgroups)},
               {"unknown_files", census.unknown_files},
               {"warnings", census.warnings}});

  std::vector<std::string> owners;
  owners.reserve(census.cgroups.size());
  for (const auto& [path, use] : census.cgroups) owners.push_back(dump(unless_empty(path)));
  JsonList files(head, "files", write);
  // Each begins an item, and leaves its path open.
  std::vector<std::string> starts;
  for (const std::string& directory : census.directories) {
    starts.push_back(R"({"path":)" + dump(directory));
    starts.back().pop_back();
  }
  for (const uint32_t index : census.order) {
    const CachedFile& file = census.files[index];
    files.next(starts[file.directory]);
    files.add_inside_text(file.name);
    files.add_numbers(FMT_COMPILE(R"(","cached_bytes":{},"size_bytes":{},"deleted":{},"cgroup":)"),
                      file.use.cached, file.size, file.is_deleted);
    files.add(owners[file.cgroup]);
    if (census.knows_dirty) {
      files.add_numbers(FMT_COMPILE(R"(,"dirty_bytes":{},"writeback_bytes":{}}})"), file.use.dirty,
                        file.use.writeback);
    } else {
      files.add(R"(,"dirty_bytes":null,"writeback_bytes":null})");
    }
  }
  return files.finish();
}

std::string cache_text(const CacheFlows& flows, size_t top) {
  return flow_table("process", flows.processes, top) + flow_table("file", flows.files, top) +
         flow_table("cgroup", flows.cgroups, top) +
         wrap("", fmt::format("In {}, {} came into the cache and {} left it.{}",
                              format_duration(flows.duration), format_bytes(flows.total.filled()),
                              format_bytes(flows.total.lost()),
                              flows.total.lost() == 0
                                  ? ""
                                  : " A process is shown with what its own files lost, whoever "
                                    "evicted or dropped that."));
}

std::string cache_json(const CacheFlows& flows, size_t top) {
  const auto list = [&](const std::vector<CacheFlow>& all, bool of_processes) {
    Json entries = Json::array();
    for (const CacheFlow& flow : all | std::views::take(std::min(top, all.size()))) {
      entries.push_back(with_bytes(of_processes
                                       ? Json{{"pid", flow.pid}, {"comm", unless_empty(flow.name)}}
                                       : Json{{"path", unless_empty(flow.name)}},
                                   flow));
    }
    return entries;
  };
  Json document = with_bytes(
      {{"schema", kJsonSchema}, {"method", "trace"}, {"duration_ns", flows.duration}}, flows.total);
  document["processes"] = list(flows.processes, true);
  document["files"] = list(flows.files, false);
  document["cgroups"] = list(flows.cgroups, false);
  document["warnings"] = flows.warnings;
  return dump(document, 2) + '\n';
}

}  // namespace latescope
