// Parses the command line and runs one command.
#include <fcntl.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>

#include "cli/command.h"

namespace latescope {
namespace {

struct Entry {
  const char* name;
  const char* description;
  std::unique_ptr<CliCommand> (*make)();
  const char* footer;
};

constexpr const char* kSourceFooter =
    "The source is one of: a FILE, -p PID, -a, or -- COMMAND ARGS.\n"
    "A FILE is a trace, a trace.dat, ftrace or perf script text, or folded stacks.\n"
    "A live source runs until its processes end, -d passes, or Ctrl-C.";

constexpr std::array kCommands{
    Entry{"explain", "Find what was late, and say who took the time", make_explain, kSourceFooter},
    Entry{
        "record", "Record a running system into a trace file", make_record,
        "The subjects are one of: -p PID, -a, or -- COMMAND ARGS, whose exit status is passed on."},
    Entry{"flame", "Show where time goes, on the CPU or off it, as a flame graph", make_flame,
          kSourceFooter},
    Entry{"syscalls", "Count and time system calls, and say why the slow ones were", make_syscalls,
          kSourceFooter},
    Entry{"cache", "Show the page cache by file, directory and cgroup", make_cache,
          "With a trace, -p PID, -a or -- COMMAND, it shows who filled the cache and who lost "
          "pages."},
    Entry{"tasks", "List the running and uninterruptible threads, by kernel stack", make_tasks, ""},
    Entry{
        "stats", "Show CPU, disk, network and memory statistics over time", make_stats,
        "The source is a trace FILE, or the machine: until -d passes or Ctrl-C, or with -p PID or\n"
        "-- COMMAND for as long as that runs."},
    Entry{"export", "Write a trace for Perfetto, pprof or SQLite", make_export, kSourceFooter},
    Entry{"events", "List events, one a line", make_events, kSourceFooter},
    Entry{"doctor", "Say what works on this machine, and the remedy for what does not", make_doctor,
          ""},
};

class ParserOptions : public Options {
 public:
  explicit ParserOptions(CLI::App& app) : app_(app) {}

  void flag(const std::string& names, bool& value, const std::string& help) override {
    app_.add_flag(names, value, help);
  }
  void option(const std::string& names, const std::string& placeholder, const std::string& help,
              Setter set) override {
    add(names, placeholder, help, std::move(set));
  }
  void list(const std::string& names, const std::string& placeholder, const std::string& help,
            Setter set) override {
    add(names, placeholder, help, std::move(set))
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
        ->delimiter(',');
  }

 private:
  CLI::Option* add(const std::string& names, const std::string& placeholder,
                   const std::string& help, Setter set) {
    const auto apply = [names, set = std::move(set)](const CLI::results_t& values) {
      for (const std::string& value : values) {
        const Result<> outcome = value.empty() ? fail("it is empty") : set(value);
        if (!outcome)
          throw CLI::ValidationError(names.substr(names.rfind(',') + 1), outcome.error().message);
      }
      return true;
    };
    return app_.add_option(names, apply, help)->type_name(placeholder);
  }

  CLI::App& app_;
};

int report(const Error& error) {
  if (error.code == EPIPE) return 0;  // The reader has seen enough.
  tell(error.message);
  return error.code == kBadUsage ? 2 : 1;
}

int run(std::vector<std::string> arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  const std::vector<std::string> launch(dashes + (dashes == arguments.end() ? 0 : 1),
                                        arguments.end());
  arguments.erase(dashes, arguments.end());

  CLI::App app("Latescope records a running Linux system, and says why it was late.", "latescope");
  app.set_version_flag("--version", "latescope " LATESCOPE_VERSION);
  app.require_subcommand(0, 1);
  std::map<std::string, std::unique_ptr<CliCommand>> commands;
  for (const Entry& entry : kCommands) {
    ParserOptions options(*app.add_subcommand(entry.name, entry.description)->footer(entry.footer));
    (commands[entry.name] = entry.make())->declare(options);
  }
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::ParseError& error) {
    return report({fmt::format("{}\nSee latescope --help.", error.what()), kBadUsage});
  }
  if (app.get_subcommands().empty()) return report({"give a command.\n" + app.help(), kBadUsage});
  const Result<int> status = commands[app.get_subcommands().front()->get_name()]->run(launch);
  return status ? *status : report(status.error());
}

}  // namespace
}  // namespace latescope

int main(int argc, char** argv) {
  // If a standard descriptor is closed, the trace would get its number, and our messages with it.
  for (int fd = 0; fd <= 2; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
  try {
    return latescope::run({argv + 1, argv + argc});
  } catch (const std::bad_alloc&) {
    latescope::tell("out of memory");
  } catch (const std::exception& error) {
    latescope::tell(error.what());
  }
  return 1;
}
