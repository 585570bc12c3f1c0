#include <random>

#include "base/text.h"
#include "capture/census.h"
#include "capture/lifetime.h"
#include "cli/command.h"
#include "report/load.h"

namespace latescope {
namespace {

constexpr size_t kGroupsOnAScreen = 10;

class Tasks : public CliCommand {
 public:
  void declare(Options& options) override {
    options.flag("-w,--watch", watch_, "Sample until -d passes, or Ctrl-C");
    options.option("-d,--duration", "TIME", "Watch for this long, as in 10s",
                   Options::store(duration_, parse_duration));
    options.option("-i,--interval", "TIME", "Between samples, on average (default: 100ms)",
                   Options::store(interval_, parse_interval));
    options.option("--top", "N", "At most this many groups as text (default: 10)",
                   Options::store(top_, parse_count));
    options.flag("--json", json_, "Print one JSON document");
  }

  Result<int> run(const std::vector<std::string>& launch) override {
    if (!launch.empty()) return bad_usage("tasks takes no command");
    LS_LET(taker, TaskCensusTaker::create());
    const Nanos start = now();
    if (watch_ || duration_ || interval_) {
      LS_TRY(watch(taker));
    } else {
      LS_TRY(taker.take(census_));
      load_.add(census_);
    }
    const LoadReport report = report_of(load_, now() - start);
    LS_TRY(json_ ? write_load_json(report, print) : print(load_text(report, top_)));
    return 0;
  }

 private:
  LoadReport report_of(Load& load, Nanos duration) const {
    const uint64_t censuses = load.censuses();
    return {std::exchange(load, {}).arrange(), censuses, duration, census_};
  }

  Result<> watch(TaskCensusTaker& taker) {
    LS_LET(lifetime, Lifetime::begin(nullptr));
    lifetime.end_at(now() + duration_.value_or(kForever));
    const Nanos interval = interval_.value_or(100 * kMillisecond);
    // At uneven times, lest they keep in step with something periodic.
    std::uniform_int_distribution<Nanos> pause(interval / 2, interval + interval / 2);
    std::minstd_rand random(now());
    Load recent;
    Nanos next_line = now() + kSecond;
    do {
      LS_TRY(taker.take(census_));
      TaskCensus copy{.tasks = json_ ? std::vector<BusyTask>() : census_.tasks};
      recent.add(copy);
      load_.add(census_);
      if (json_ || now() < next_line) continue;
      LS_TRY(print(load_line(report_of(recent, 0))));
      next_line = now() + kSecond;
    } while (lifetime.wait(now() + pause(random), -1));
    return {};
  }

  TaskCensus census_;
  Load load_;
  std::optional<Nanos> duration_;
  std::optional<Nanos> interval_;
  size_t top_ = kGroupsOnAScreen;
  bool watch_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<CliCommand> make_tasks() { return std::make_unique<Tasks>(); }

}  // namespace latescope
