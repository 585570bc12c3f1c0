// The one way to fail: a Result holds a value or a message written for the user.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <tl/expected.hpp>
#include <utility>

namespace latescope {

struct Error {
  std::string message;
  int code = 0;  // The errno behind it, if any.
};

template <class T = void>
class [[nodiscard]] Result : public tl::expected<T, Error> {
 public:
  using tl::expected<T, Error>::expected;
};

using Failure = tl::unexpected<Error>;

template <class... Args>
Failure fail(fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{fmt::format(format, std::forward<Args>(args)...)});
}

// The message, followed by the text of errno.
template <class... Args>
Failure fail_errno(fmt::format_string<Args...> format, Args&&... args) {
  const int code = errno;
  return Failure(Error{fmt::format("{}: {}", fmt::format(format, std::forward<Args>(args)...),
                                   std::generic_category().message(code)),
                       code});
}

}  // namespace latescope

// Returns the error of a failed Result from the calling function.
#define LS_TRY(expression)                                       \
  do {                                                           \
    if (auto ls_result = (expression); !ls_result) {             \
      return ::latescope::Failure(std::move(ls_result.error())); \
    }                                                            \
  } while (false)

// Declares `name` as the value of a Result, or returns its error from the calling function.
#define LS_LET(name, expression)                                                     \
  auto name##_result = (expression);                                                 \
  if (!name##_result) return ::latescope::Failure(std::move(name##_result.error())); \
  auto& name = *name##_result /* NOLINT(bugprone-macro-parentheses): a declaration */
