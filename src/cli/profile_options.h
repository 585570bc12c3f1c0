// The options that say which time a profile adds up.
#pragma once

#include "analysis/profile.h"
#include "cli/source.h"

namespace latescope {

class ProfileOptions {
 public:
  void declare(Options& options);

  bool any() const {
    return question_.off_cpu || question_.idle || question_.slow || question_.span ||
           question_.thread || question_.over;
  }
  Result<> check() const;
  // What a live source must record to answer it.
  Needs needs() const;
  ProfileQuestion question(TimeRange range) const;

 private:
  ProfileQuestion question_;
};

}  // namespace latescope
