#include "analysis/cache_use.h"

#include "base/text.h"

namespace latescope {
namespace {

std::vector<CachedDirectory> directories_of(const CacheCensus& census) {
  std::vector<CachedDirectory> own(census.directories.size());
  for (const CachedFile& file : census.files) {
    own[file.directory].use += file.use;
    ++own[file.directory].files;
  }
  // The deepest first, so that each is whole before it is added to its parent.
  const auto is_deeper = [](std::string_view a, std::string_view b) {
    return a.size() != b.size() ? a.size() > b.size() : a < b;
  };
  std::map<std::string_view, CachedDirectory, decltype(is_deeper)> tree(is_deeper);
  for (size_t i = 1; i < own.size(); ++i) {
    if (own[i].files == 0) continue;
    CachedDirectory& directory = tree[census.directories[i]];
    directory.use += own[i].use;
    directory.files += own[i].files;
  }
  std::vector<CachedDirectory> directories;
  for (auto& [folder, directory] : tree) {
    const std::string_view path = folder.size() == 1 ? folder : folder.substr(0, folder.size() - 1);
    if (!census.path.empty() && !is_within(path, census.path)) continue;
    if (const size_t slash = path.rfind('/'); slash != std::string_view::npos && path.size() > 1) {
      CachedDirectory& parent = tree[path.substr(0, slash + 1)];
      parent.use += directory.use;
      parent.files += directory.files;
      parent.largest_child = std::max(parent.largest_child, directory.use.cached);
    }
    directory.path = path;
    directories.push_back(std::move(directory));
  }
  std::ranges::sort(directories, [](const CachedDirectory& a, const CachedDirectory& b) {
    return std::tie(b.use.cached, a.path) < std::tie(a.use.cached, b.path);
  });
  return directories;
}

template <class Flows>
std::vector<CacheFlow> by_traffic(Flows& flows) {
  std::vector<CacheFlow> list;
  list.reserve(flows.size());
  for (auto& [key, flow] : flows) list.push_back(std::move(flow));
  std::ranges::sort(list, {}, [](const CacheFlow& flow) {
    return std::tuple(~(flow.filled() + flow.lost()), std::string_view(flow.name), flow.pid);
  });
  return list;
}

}  // namespace

std::vector<CachedDirectory> arrange(CacheCensus& census, size_t top) {
  std::vector<CachedDirectory> directories = directories_of(census);
  std::vector<std::pair<uint64_t, uint32_t>> ranks;
  ranks.reserve(census.files.size());
  for (const CachedFile& file : census.files) ranks.emplace_back(~file.use.cached, ranks.size());
  if (top < ranks.size()) {
    std::ranges::nth_element(ranks, ranks.begin() + static_cast<ptrdiff_t>(top));
    ranks.resize(top);
  }
  std::ranges::stable_sort(ranks, {}, &std::pair<uint64_t, uint32_t>::first);
  census.order.clear();
  for (const auto& [rank, index] : ranks) census.order.push_back(index);
  return directories;
}

Result<CacheFlows> cache_flows(const TraceReader& trace, TimeRange range, std::string_view path) {
  if (trace.info("io").empty())
    return fail("{} has no events of the page cache: record with --detail lean", trace.name());
  const Dictionary& dictionary = trace.dictionary();
  Model model(dictionary);
  CacheFlows flows;
  absl::flat_hash_map<TaskId, CacheFlow> processes;
  absl::flat_hash_map<StringId, CacheFlow> files;
  absl::flat_hash_map<StringId, CacheFlow> cgroups;
  absl::flat_hash_map<StringId, Majority<TaskId>> users;
  const EventTypeSet types = set_of({EventType::kCache}) | naming_types();
  LS_LET(warnings, read_events(trace, types, [&](const Event& event) {
           const auto sum = event.as<ev::Cache>();
           const auto file = static_cast<StringId>(sum.file);
           if (event.type != EventType::kCache) model.add(event);
           if (event.type != EventType::kCache || sum.change > LS_CACHE_DROPPED ||
               !(path.empty() || is_within(dictionary.text(file), path)))
             return true;
           const TaskId process = model.task_by_tid(event.tid).leader;
           if (sum.change < LS_CACHE_EVICTED) users[file].add(process, sum.bytes);
           if (event.ts < range.from || event.ts > range.to) return true;
           for (CacheFlow* flow :
                {&flows.total, &files[file], &cgroups[static_cast<StringId>(sum.cgroup)]})
             flow->bytes.at(sum.change) += sum.bytes;
           if (sum.change < LS_CACHE_EVICTED) processes[process].bytes.at(sum.change) += sum.bytes;
           return true;
         }));
  for (auto& [file, flow] : files) {
    flow.name = dictionary.text(file);
    if (flow.lost() == 0) continue;
    for (const auto change : {LS_CACHE_EVICTED, LS_CACHE_DROPPED})
      processes[users[file].value].bytes.at(change) += flow.bytes.at(change);
  }
  for (auto& [cgroup, flow] : cgroups) flow.name = dictionary.text(cgroup);
  for (auto& [id, flow] : processes) {
    flow.name = dictionary.text(model.task(id).name_at(kForever));
    flow.pid = model.task(id).pid;
  }
  flows.processes = by_traffic(processes);
  flows.files = by_traffic(files);
  flows.cgroups = by_traffic(cgroups);
  flows.duration =
      std::max<Nanos>(std::min(trace.end(), range.to) - std::max(trace.start(), range.from), 0);
  flows.warnings = std::move(warnings);
  return flows;
}

}  // namespace latescope
