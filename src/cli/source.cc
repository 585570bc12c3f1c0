#include "cli/source.h"

#include <fcntl.h>

#include <filesystem>

namespace latescope {
namespace {

// An offset from the start, or a wall-clock time.
Result<Nanos> instant_in(const TraceReader& trace, const std::string& text) {
  if (const auto offset = parse_duration(text)) return trace.start() + *offset;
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

void SourceOptions::declare(Options& options) {
  options.option("FILE", "", "A trace", Options::store(file_));
  live_.declare(options);
  options.option("--save", "FILE", "Keep the trace of a live source", Options::store(save_));
  options.option("--from", "TIME", "Begin here: an offset such as 1.5s, or a wall-clock time",
                 store_time(from_));
  options.option("--to", "TIME", "End here", store_time(to_));
}

Result<TraceReader> SourceOptions::record(const std::vector<std::string>& launch,
                                          bool stdout_is_ours) {
  if (std::error_code ignored; std::filesystem::is_other(save_, ignored)) {
    return bad_usage("--save needs a regular file, since the trace is read back from it");
  }
  LS_LET(output, OutputFile::create(save_));
  LS_LET(recording, live_.record(launch, output, stdout_is_ours));
  if (recording.error) return Failure(*recording.error);
  if (recording.command_status != 0)
    tell(fmt::format("the command ended with status {}", recording.command_status));
  return TraceReader::open(Fd(fcntl(output.fd(), F_DUPFD_CLOEXEC, 0)), output.name());
}

Result<OpenSource> SourceOptions::open(const std::vector<std::string>& launch,
                                       bool stdout_is_ours) {
  if (live_.count(launch) + static_cast<int>(!file_.empty()) != 1) {
    return bad_usage("give one source: a trace FILE, -p PID, -a, or -- COMMAND");
  }
  if (!file_.empty() && (live_.has_options() || !save_.empty())) {
    return bad_usage(
        "-d, --detail, --buffer and --save are for a live source; for a part of a file use --from "
        "and --to");
  }
  LS_LET(trace, file_.empty() ? record(launch, stdout_is_ours) : TraceReader::open(file_));
  LS_LET(from, from_.empty() ? Result<Nanos>(0) : instant_in(trace, from_));
  LS_LET(to, to_.empty() ? Result<Nanos>(kForever) : instant_in(trace, to_));
  if (!from_.empty() && from > to) return bad_usage("--from is after --to");
  if (from > trace.end() || to < trace.start()) {
    tell(fmt::format("that time is outside the trace, which runs for {} from {}",
                     format_duration(trace.end() - trace.start()),
                     format_wall_time(trace.wall_time(trace.start()))));
  }
  return OpenSource{std::move(trace), {from, to}, file_.empty() ? save_ : file_};
}

}  // namespace latescope
