#include "cli/profile_options.h"

namespace latescope {

void ProfileOptions::declare(Options& options) {
  options.flag("--off-cpu", question_.off_cpu, "Time spent waiting, in place of time on the CPU");
  options.flag("--idle", question_.idle, "With --off-cpu: also the waits for work");
  options.option("--span", "NAME", "Only inside this span", Options::store(question_.span));
  options.flag("--slow", question_.slow,
               "With --span: only the occurrences that explain finds slow");
  options.option("--over", "TIME", "With --span: only the occurrences that take longer than this",
                 Options::store(question_.over, parse_duration));
  options.option("--thread", "TID|NAME", "Only this thread", Options::store(question_.thread));
}

Result<> ProfileOptions::check() const {
  if (question_.idle && !question_.off_cpu) return bad_usage("--idle needs --off-cpu");
  if ((question_.slow || question_.over) && !question_.span)
    return bad_usage("--slow and --over need --span NAME");
  return {};
}

Needs ProfileOptions::needs() const { return question_.off_cpu ? Needs::kWaits : Needs::kSamples; }

ProfileQuestion ProfileOptions::question(TimeRange range) const {
  ProfileQuestion question = question_;
  question.range = range;
  return question;
}

}  // namespace latescope
