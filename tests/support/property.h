// Property tests that try the same cases on every run. RapidCheck shrinks one that fails.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <sstream>

namespace latescope::testing {

template <class Property>
void check_property(int cases, Property property) {
  const rc::detail::TestParams parameters{.seed = 1, .maxSuccess = cases};
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  std::ostringstream message;
  printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

// From `least` to `most`, whatever the size of the case.
template <class T>
T any_between(T least, T most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<T>(least, most + 1));
}

}  // namespace latescope::testing
