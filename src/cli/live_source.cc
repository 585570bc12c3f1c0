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

Result<uint64_t> parse_frequency(const std::string& text) {
  // Past its own limit, the kernel drops samples and does not count them.
  const uint64_t most =
      std::min<uint64_t>(whole_number(read_setting("/proc/sys/kernel/perf_event_max_sample_rate"))
                             .value_or(UINT64_MAX),
                         10000);
  const auto frequency = whole_number(text);
  if (!frequency || *frequency > most)
    return fail("'{}' is not a whole number from 0 to {}", text, most);
  return *frequency;
}

Detail least_detail(Needs needs) {
  if (needs == Needs::kEvents || needs == Needs::kStatistics) return Detail::kStats;
  if (needs == Needs::kSamples) return Detail::kSamples;
  return needs == Needs::kCalls ? Detail::kFull : Detail::kLean;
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
  options.flag("-a,--all", options_.kernel.all_subjects, "Subjects: every process");
  options.option("-d,--duration", "TIME", "Stop after this long, as in 10s",
                 Options::store(options_.duration, parse_duration));
  options.option("--detail", "stats|samples|lean|full",
                 "Each adds to the last: CPU samples; the scheduler, interrupts and I/O; the "
                 "subjects' system calls (default: what the command needs)",
                 Options::store_choice(detail_, {kDetailNames.begin(), kDetailNames.end()}));
  options.option("-F,--frequency", "HZ",
                 "CPU samples a second, or 0 (default: 99; for explain and flame, 499)",
                 Options::store(frequency_, parse_frequency));
  options.option("--buffer", "SIZE", "Each CPU's main kernel buffer, as in 16M (default: up to 8M)",
                 Options::store(options_.kernel.ring_bytes, parse_size));
  options.flag("-q,--quiet", quiet_, "Show no progress");
}

int LiveSource::count(const std::vector<std::string>& launch) const {
  return static_cast<int>(options_.kernel.all_subjects) +
         static_cast<int>(!options_.processes.empty()) + static_cast<int>(!launch.empty());
}

bool LiveSource::has_options() const {
  return options_.duration != kForever || options_.kernel.ring_bytes != 0 || !detail_.empty() ||
         frequency_;
}

Result<Recording> LiveSource::record(const std::vector<std::string>& launch, OutputFile& output,
                                     bool stdout_is_ours, Needs needs) {
  KernelOptions& kernel = options_.kernel;
  const Detail least = least_detail(needs);
  kernel.detail = needs == Needs::kEvents ? Detail::kLean : least;
  if (!detail_.empty())
    kernel.detail =
        static_cast<Detail>(std::ranges::find(kDetailNames, detail_) - kDetailNames.begin());
  if (kernel.detail < least) {
    constexpr auto kAdded =
        std::to_array({"", "CPU samples", "the scheduler's events", "system calls"});
    return bad_usage(fmt::format("this needs {}, which --detail {} leaves out",
                                 kAdded.at(static_cast<size_t>(least)), detail_));
  }
  if (frequency_ == 0 && (needs == Needs::kSamples || kernel.detail == Detail::kSamples)) {
    return bad_usage("this needs CPU samples, which --frequency 0 turns off");
  }
  // A recording may be left on for long; a question asked live is short, and wants more evidence.
  kernel.frequency =
      frequency_.value_or(needs == Needs::kSamples || needs == Needs::kExplanation ? 499 : 99);
  options_.sample_isolated =
      frequency_ || needs == Needs::kSamples || kernel.detail == Detail::kSamples;
  kernel.dense_waits = needs == Needs::kWaits;
  options_.command = launch;
  options_.command_stdout_to_stderr = stdout_is_ours;
  const bool redraws = !quiet_ && options_.feed == nullptr && isatty(STDERR_FILENO) != 0;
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
