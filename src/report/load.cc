#include "report/load.h"

#include <fmt/compile.h>

#include "base/text.h"
#include "report/call_text.h"
#include "report/paragraph.h"
#include "report/sentences.h"

namespace latescope {
namespace {

constexpr size_t kMembersShown = 5;
constexpr size_t kKernelFramesShown = 12;

const char* letter_of(const BusyTask& task) { return task.is_blocked ? "D" : "R"; }

struct Loads {
  double running = 0;
  double blocked = 0;

  double total() const { return running + blocked; }
};

double load_of(const LoadReport& report, uint64_t samples) {
  return static_cast<double>(samples) / static_cast<double>(std::max<uint64_t>(report.censuses, 1));
}

Loads loads_of(const LoadReport& report) {
  Loads loads;
  for (const LoadGroup& group : report.groups)
    (group.example().is_blocked ? loads.blocked : loads.running) += load_of(report, group.samples);
  return loads;
}

std::string amount(const LoadReport& report, double load) {
  return report.censuses == 1 ? format_count(static_cast<uint64_t>(load))
                              : fmt::format("{:.2f}", load);
}

std::string situation_of(const BusyTask& task) {
  const char* state = task.is_blocked  ? "uninterruptible"
                      : task.is_on_cpu ? "on a CPU"
                                       : "waiting for a CPU";
  return state + (task.call.empty() ? "" : " in " + task.call);
}

std::string group_text(const LoadReport& report, const LoadGroup& group, double total) {
  const double load = load_of(report, group.samples);
  std::string text =
      fmt::format("\n{} {}, {} of the load: {}\n", amount(report, load), letter_of(group.example()),
                  percent_of(load / total), situation_of(group.example()));
  for (const auto& [task, samples] : group.members | std::views::take(kMembersShown)) {
    text += fmt::format(
        "{}{}{}{}\n", kIndent, printable(with_ids({task.pid, task.tid, task.comm})),
        report.censuses == 1 ? "" : ", " + percent_of(load_of(report, samples)) + " of the time",
        task.call.empty() ? "" : ": " + printable(call_text(task.call, &task.details)));
  }
  if (group.members.size() > kMembersShown)
    text +=
        fmt::format("{}and {} more\n", kIndent, format_count(group.members.size() - kMembersShown));
  const std::vector<std::string>& stack = report.last.stacks[group.example().stack];
  for (const std::string& function : stack | std::views::take(kKernelFramesShown))
    text += fmt::format("{0}{0}{1}\n", kIndent, printable(function));
  return text;
}

}  // namespace

std::string load_text(const LoadReport& report, size_t top) {
  const Loads loads = loads_of(report);
  const auto& [one, five, fifteen] = report.last.load_average;
  std::string text = wrap(
      "", fmt::format(
              "{} {} running and {} uninterruptible. The load average is {:.2f}, {:.2f} and "
              "{:.2f}, over 1, 5 and 15 minutes.",
              report.censuses == 1 ? "Threads now:"
                                   : fmt::format("Threads, on average over {} in {}:",
                                                 count_of(report.censuses, "sample"),
                                                 format_duration(report.duration)),
              amount(report, loads.running), amount(report, loads.blocked), one, five, fifteen));
  for (const LoadGroup& group :
       report.groups | std::views::take(std::min(top, report.groups.size())))
    text += group_text(report, group, loads.total());
  if (report.groups.size() > top)
    text += fmt::format("\nRaise --top to see {}.\n",
                        count_of(report.groups.size() - top, "lesser group"));
  return text;
}

std::string load_line(const LoadReport& report) {
  const Loads loads = loads_of(report);
  std::string line =
      fmt::format("{}  R {:6.2f}  D {:6.2f}", format_time_of_day(now(CLOCK_REALTIME)),
                  loads.running, loads.blocked);
  if (report.groups.empty()) return line + '\n';
  const BusyTask& task = report.groups.front().example();
  const std::string path = path_of(task.call, task.details);
  return line +
         printable(fmt::format("  most: {}, {}{}", task.comm, situation_of(task),
                               path.empty() ? "" : " of " + path)) +
         '\n';
}

Result<> write_load_json(const LoadReport& report, const Write& write) {
  const Loads loads = loads_of(report);
  Json groups = Json::array();
  for (const LoadGroup& group : report.groups) {
    const double load = load_of(report, group.samples);
    groups.push_back({{"state", letter_of(group.example())},
                      {"on_cpu", group.example().is_on_cpu},
                      {"syscall", unless_empty(group.example().call)},
                      {"threads", group.members.size()},
                      {"load", load},
                      {"share", load / loads.total()},
                      {"stack", report.last.stacks[group.example().stack]}});
  }
  JsonList tasks({{"schema", kJsonSchema},
                  {"samples", report.censuses},
                  {"duration_ns", report.duration},
                  {"load_average", report.last.load_average},
                  {"running", loads.running},
                  {"uninterruptible", loads.blocked},
                  {"groups", groups}},
                 "tasks", write);
  for (size_t number = 0; number < report.groups.size(); ++number) {
    const std::string shared = fmt::format(
        R"(,"state":{},"syscall":{},"group":{},"stack":{}}})", dump(groups[number]["state"]),
        dump(groups[number]["syscall"]), number, dump(groups[number]["stack"]));
    for (const auto& [task, samples] : report.groups[number].members) {
      tasks.next("{");
      tasks.add_numbers(
          FMT_COMPILE(R"("pid":{},"tid":{},"cpu":{},"is_kernel":{},"samples":{},"comm":)"),
          task.pid, task.tid, task.cpu, task.is_kernel, samples);
      tasks.add_text(task.comm);
      const auto add = [&](std::string_view key, const std::string& text) {
        tasks.add(key);
        text.empty() ? tasks.add("null") : tasks.add_text(text);
      };
      add(R"(,"path":)", path_of(task.call, task.details));
      add(R"(,"text":)", task.call.empty() ? "" : call_text(task.call, &task.details));
      tasks.add(shared);
    }
  }
  return tasks.finish();
}

}  // namespace latescope
