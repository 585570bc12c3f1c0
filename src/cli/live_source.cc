#include "cli/live_source.h"

#include <unistd.h>

#include "base/text.h"

namespace latescope {
namespace {

std::string describe(const Progress& progress) {
  return fmt::format("{}, {}, {}, {} lost", format_duration(progress.elapsed),
                     count_of(progress.events, "event"), format_bytes(progress.bytes),
                     format_count(progress.lost));
}

void redraw(const std::string& line) {
  std::ignore = write_all(STDERR_FILENO, "\r" + line + "\x1b[K\r");
}

}  // namespace

void LiveSource::declare(Options& options) {
  options.list("-p,--pid", "PID|NAME", "Subjects: these running processes and their children",
               [this](const std::string& text) {
                 options_.processes.push_back(text);
                 return Result<>();
               });
  options.flag("-a,--all", options_.all, "Subjects: every process");
  options.option("-d,--duration", "TIME", "Stop after this long, as in 10s",
                 Options::store(options_.duration, parse_duration));
  options.option("--detail", "lean|full",
                 "full adds every system call of the subjects (default: lean)",
                 [this](const std::string& text) -> Result<> {
                   if (!is_one_of(text, {"lean", "full"}))
                     return fail("'{}' is neither lean nor full", text);
                   options_.detail = text == "full" ? Detail::kFull : Detail::kLean;
                   detail_given_ = true;
                   return {};
                 });
  options.option("--buffer", "SIZE", "Each CPU's main kernel buffer, as in 16M (default: up to 8M)",
                 Options::store(options_.ring_bytes, parse_size));
  options.flag("-q,--quiet", quiet_, "Show no progress");
}

int LiveSource::count(const std::vector<std::string>& launch) const {
  return static_cast<int>(options_.all) + static_cast<int>(!options_.processes.empty()) +
         static_cast<int>(!launch.empty());
}

bool LiveSource::has_options() const {
  return options_.duration != kForever || options_.ring_bytes != 0 || detail_given_;
}

Result<Recording> LiveSource::record(const std::vector<std::string>& launch, OutputFile& output,
                                     bool stdout_is_ours) {
  options_.command = launch;
  options_.command_stdout_to_stderr = stdout_is_ours;
  const bool redraws = !quiet_ && isatty(STDERR_FILENO) != 0;
  const bool is_open_ended = launch.empty() && options_.duration == kForever;
  Result<Recording> recording = latescope::record(options_, output, [&](const Progress& progress) {
    if (!quiet_ && progress.elapsed == 0)
      tell(is_open_ended ? "recording; Ctrl-C ends it" : "recording");
    if (redraws && progress.elapsed != 0) redraw(describe(progress));
  });
  if (redraws) redraw("");
  if (!recording) return recording;
  for (const std::string& warning : recording->warnings) tell(warning);
  if (!recording->error && (!quiet_ || recording->totals.lost != 0))
    tell("recorded " + describe(recording->totals));
  return recording;
}

}  // namespace latescope
