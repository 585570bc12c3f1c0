// What a command is to the command line, and what all of them share. Only main.cc sees the parser.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace latescope {

class Options {
 public:
  using Setter = std::function<Result<>(const std::string&)>;

  virtual ~Options() = default;
  // `names` is "-o,--output", or a bare word for a positional argument.
  virtual void flag(const std::string& names, bool& value, const std::string& help) = 0;
  virtual void option(const std::string& names, const std::string& placeholder,
                      const std::string& help, Setter set) = 0;
  // May be given several times.
  virtual void list(const std::string& names, const std::string& placeholder,
                    const std::string& help, Setter add) = 0;

  template <class T>
  static Setter store(T& target) {
    return [&target](const std::string& text) {
      target = text;
      return Result<>();
    };
  }

  template <class T, class Parse>
  static Setter store(T& target, Parse parse) {
    return [&target, parse](const std::string& text) -> Result<> {
      LS_LET(value, parse(text));
      target = value;
      return {};
    };
  }

  static Setter store_choice(std::string& target, const std::vector<std::string>& choices);
};

class CliCommand {
 public:
  virtual ~CliCommand() = default;
  virtual void declare(Options& options) = 0;
  // `launch` is what followed "--". Returns the exit status.
  virtual Result<int> run(const std::vector<std::string>& launch) = 0;
};

std::unique_ptr<CliCommand> make_record();
std::unique_ptr<CliCommand> make_explain();
std::unique_ptr<CliCommand> make_events();
std::unique_ptr<CliCommand> make_flame();
std::unique_ptr<CliCommand> make_export();
std::unique_ptr<CliCommand> make_syscalls();
std::unique_ptr<CliCommand> make_cache();
std::unique_ptr<CliCommand> make_tasks();
std::unique_ptr<CliCommand> make_stats();
std::unique_ptr<CliCommand> make_doctor();

// As Error::code, it makes the exit status 2.
constexpr int kBadUsage = -1;

inline Failure bad_usage(std::string message) {
  return Failure(Error{std::move(message), kBadUsage});
}

Result<> print(std::string_view text);
// To stderr, after the program's name.
void tell(std::string_view message);

}  // namespace latescope
