#include "cli/source.h"

#include <fcntl.h>

#include <filesystem>

namespace latescope {
namespace {

// An offset from the start, or a wall-clock time.
Result<Nanos> instant_in(const TraceReader& trace, const std::string& text) {
  if (const auto offset = parse_duration(text)) return trace.start() + *offset;
  if (trace.wall_time(trace.start()) == 0)
    return bad_usage(trace.name() + " has no dates; give an offset such as 1.5s");
  LS_LET(wall,
         parse_wall_time(text, trace.wall_time(trace.start() + (trace.end() - trace.start()) / 2)));
  return trace.instant(wall);
}

// It is checked now, so that a mistake does not cost a recording.
Options::Setter store_time(std::string& target) {
  return Options::store(target, [](const std::string& text) -> Result<std::string> {
    if (!parse_duration(text)) LS_TRY(parse_wall_time(text, now(CLOCK_REALTIME)));
    return text;
  });
}

}  // namespace

void SourceOptions::declare(Options& options, const std::string& file_option) {
  options.option(file_option, file_option == "FILE" ? "" : "FILE",
                 "A trace, or another tool's file; - is stdin", Options::store(file_));
  options.option("--event", "NAME", "Of perf script text with several events, this one",
                 Options::store(import_.event));
  live_.declare(options);
  options.option("--save", "FILE", "Keep the trace of a live source", Options::store(save_));
  options.option("--from", "TIME", "Begin here: an offset such as 1.5s, or a wall-clock time",
                 store_time(from_));
  options.option("--to", "TIME", "End here", store_time(to_));
}

Result<TraceReader> SourceOptions::record(const std::vector<std::string>& launch,
                                          bool stdout_is_ours, Needs needs) {
  if (std::error_code ignored; std::filesystem::is_other(save_, ignored)) {
    return bad_usage("--save needs a regular file, since the trace is read back from it");
  }
  LS_LET(output, OutputFile::create(save_));
  LS_LET(recording, live_.record(launch, output, stdout_is_ours, needs));
  if (recording.error) return Failure(*recording.error);
  if (recording.command_status != 0)
    tell(fmt::format("the command ended with status {}", recording.command_status));
  return TraceReader::open(Fd(fcntl(output.fd(), F_DUPFD_CLOEXEC, 0)), output.name());
}

Result<TraceReader> SourceOptions::open_file(const std::string& path) const {
  LS_LET(imported, open_source_file(path, import_));
  for (const std::string& warning : imported.warnings) tell(warning);
  return std::move(imported.trace);
}

Result<OutputFile> SourceOptions::create_output(const std::string& path,
                                                const std::string& other) const {
  if (path == "-") return OutputFile::standard_output();
  std::error_code ignored;
  const auto resolved = [&](const std::string& name) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(name, ignored), ignored);
  };
  for (const std::string& input : {file_, save_, other}) {
    if (!input.empty() && resolved(input) == resolved(path))
      return bad_usage(fmt::format("writing {} would destroy the input", path));
  }
  return OutputFile::create(path);
}

Result<OpenSource> SourceOptions::open(const std::vector<std::string>& launch, bool stdout_is_ours,
                                       Needs needs) {
  if (live_.count(launch) + static_cast<int>(!file_.empty()) != 1) {
    return bad_usage("give one source: a FILE, -p PID, -a, or -- COMMAND");
  }
  if (!file_.empty() && (live_.has_options() || !save_.empty())) {
    return bad_usage(
        "-d, -F, --detail, --buffer and --save are for a live source; for a part of a file use "
        "--from "
        "and --to");
  }
  LS_LET(trace, file_.empty() ? record(launch, stdout_is_ours, needs) : open_file(file_));
  LS_LET(from, from_.empty() ? Result<Nanos>(0) : instant_in(trace, from_));
  LS_LET(to, to_.empty() ? Result<Nanos>(kForever) : instant_in(trace, to_));
  if (!from_.empty() && from > to) return bad_usage("--from is after --to");
  if (from > trace.end() || to < trace.start()) {
    tell(fmt::format("that time is outside the trace, which runs for {} from {}",
                     format_duration(trace.end() - trace.start()),
                     format_wall_time(trace.wall_time(trace.start()))));
  }
  return OpenSource{std::move(trace), {from, to}, file_.empty() || file_ == "-" ? save_ : file_};
}

}  // namespace latescope
