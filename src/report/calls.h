// The report of `syscalls`, and its lines for single calls.
#pragma once

#include "analysis/calls.h"

namespace latescope {

// `with_histograms` draws one for each call.
std::string calls_text(const CallReport& report, bool with_histograms);
std::string calls_json(const CallReport& report);

// A line for each call that takes at least the question's time, as the call ends.
class CallLog {
 public:
  // `wall_time` gives the date of an instant.
  CallLog(const Dictionary& dictionary, CallQuestion question, bool json,
          std::function<Nanos(Nanos)> wall_time);

  // Takes events of CallTracker::types(), and adds to `lines`.
  void add(const Event& event, std::string& lines);

 private:
  CallQuestion question_;
  bool json_;
  std::function<Nanos(Nanos)> wall_time_;
  Model model_;
  CallTracker tracker_{model_};
  CallChoice choice_;
  Nanos second_ = -1;
  std::string time_of_day_;
};

}  // namespace latescope
