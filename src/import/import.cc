#include "import/import.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/lines.h"
#include "base/text.h"
#include "import/text_format.h"
#include "import/trace_dat.h"

namespace latescope {
namespace {

constexpr size_t kLinesToTell = 200;
constexpr size_t kBadLinesNamed = 20;
constexpr size_t kExcerpt = 60;

// Files that are close to one that we read, and what to do about each.
constexpr auto kNearMisses = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"PERFILE2", "perf's own data; give the text that `perf script` prints of it"},
    {"\x1f\x8b", "compressed with gzip; unpack it first"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"},
    {"\xff\xfe", "in UTF-16; save it as UTF-8"},
    {"\xfe\xff", "in UTF-16; save it as UTF-8"},
});

// Any text has a line that ends in a number, so folded stacks must be most of the file.
Result<const TextFormat*> format_of(const Fd& file) {
  const TextFormat* found = nullptr;
  size_t lines = 0;
  size_t folded = 0;
  LS_TRY(for_each_line(file.get(), [&](uint64_t, std::string_view line) {
    if (line.empty() || is_comment(line)) return true;
    for (const TextFormat* format : {&kFtraceText, &kPerfScript}) {
      if (found == nullptr && format->recognises(line)) found = format;
    }
    folded += kFolded.recognises(line) ? 1 : 0;
    return found == nullptr && ++lines < kLinesToTell;
  }));
  if (found != nullptr) return found;
  if (lines == 0) return fail("it has only comments and blank lines");
  if (2 * folded >= lines) return &kFolded;
  return fail(
      "it is not a Latescope trace, a trace.dat, ftrace or perf script text, or folded stacks with "
      "whole counts");
}

TraceInfo info_of(std::string_view format, bool has_scheduler_events) {
  TraceInfo info{{"imported_from", std::string(format)},
                 {"detail", has_scheduler_events ? "lean" : "samples"}};
  if (!has_scheduler_events) info["sample_clock"] = "unknown";
  return info;
}

Result<std::vector<std::string>> convert_text(const Fd& file, const Fd& output,
                                              const ImportOptions& options) {
  LS_LET(format, format_of(file));
  if (!options.event.empty() && format != &kPerfScript)
    return fail("--event is for perf script text, and this is {}", format->name);
  TraceWriter writer(output.get(), info_of(format->name, format->has_scheduler_events));
  const std::unique_ptr<LineReader> reader = format->make(writer, options);
  std::vector<std::string> warnings;
  uint64_t bad_lines = 0;
  LS_TRY(for_each_line(file.get(), [&](uint64_t number, std::string_view line) {
    if (const Result<> added = line.empty() ? Result<>() : reader->add(line);
        !added && ++bad_lines <= kBadLinesNamed) {
      warnings.push_back(fmt::format("cannot read line {} as {}, since {}: {}{}", number,
                                     format->name, added.error().message, line.substr(0, kExcerpt),
                                     line.size() > kExcerpt ? "..." : ""));
    }
    return !writer.is_dictionary_full();
  }));
  if (writer.is_dictionary_full()) {
    return fail("it is past the limit of {} names or {} distinct frames in their stacks",
                format_count(format::kMaxDictionaryIds), format_count(format::kMaxStackIds));
  }
  if (bad_lines > kBadLinesNamed)
    warnings.push_back("cannot read " + count_of(bad_lines - kBadLinesNamed, "more line"));
  LS_LET(notes, reader->finish());
  warnings.insert(warnings.end(), notes.begin(), notes.end());
  LS_TRY(writer.finish());
  return warnings;
}

}  // namespace

Result<Imported> open_source_file(Fd file, const std::string& name, const ImportOptions& options) {
  // Whatever is wrong with these, the trace reader says it best.
  const std::string head = read_at(file.get(), 0, kTraceDatMagic.size()).value_or("");
  if (head.empty() || head[0] == format::kFileMagic[0]) {
    LS_LET(trace, TraceReader::open(std::move(file), name));
    return Imported{std::move(trace), {}};
  }
  for (const auto& [magic, remedy] : kNearMisses) {
    if (head.starts_with(magic)) return fail("{} is {}", name, remedy);
  }
  LS_LET(output, Fd::temporary());
  auto warnings = head == kTraceDatMagic
                      ? convert_trace_dat(file, output, info_of("trace.dat", true))
                      : convert_text(file, output, options);
  if (!warnings) return fail("{}: {}", name, warnings.error().message);
  for (std::string& warning : *warnings) warning = fmt::format("{}: {}", name, warning);
  LS_LET(trace, TraceReader::open(std::move(output), name));
  return Imported{std::move(trace), std::move(*warnings)};
}

Result<Imported> open_source_file(const std::string& path, const ImportOptions& options) {
  const std::string name = path == "-" ? "standard input" : path;
  LS_LET(file, path == "-" ? Result<Fd>(Fd(dup(STDIN_FILENO))) : Fd::open(path, O_RDONLY));
  if (struct stat status{};
      fstat(file.get(), &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))) {
    LS_LET(copy, Fd::temporary());
    LS_TRY(copy_all(file.get(), copy.get()));
    file = std::move(copy);
  } else if (!S_ISREG(status.st_mode)) {
    return fail("{} is {}, not a file", name, S_ISDIR(status.st_mode) ? "a directory" : "a device");
  }
  return open_source_file(std::move(file), name, options);
}

}  // namespace latescope
