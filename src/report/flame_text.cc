// A flame graph's forms that are not pictures.
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "base/text.h"
#include "report/flame.h"
#include "report/json.h"

namespace latescope {
namespace {

using Function = CallTree::Function;

// By their own time; in a comparison, by how much that has changed.
std::vector<const Function*> top_functions(const Flame& flame, size_t top) {
  std::vector<const Function*> functions;
  for (const Function& function : flame.tree.functions) {
    if (!function.is_thread) functions.push_back(&function);
  }
  std::ranges::sort(functions, {}, [&](const Function* function) {
    const auto change = [&](const Amounts& amounts) {
      return -std::abs(flame.share(amounts, 0) - flame.share(amounts, 1));
    };
    return std::tuple(change(function->self), change(function->total),
                      std::string_view(function->name));
  });
  functions.resize(std::min(top, functions.size()));
  return functions;
}

bool is_nameless(const Function& function) {
  return function.name.find("+0x") != std::string::npos;
}

// An address says little, so this gives the closest named caller where most of its time is.
std::string named_caller_of(const CallTree& tree, const Function& function) {
  const auto index = static_cast<uint32_t>(&function - tree.functions.data());
  auto node = std::ranges::max_element(tree.nodes, {}, [&](const CallTree::Node& each) {
    return each.function == index ? each.total[0] + each.total[1] : 0;
  });
  while (node->depth != 0 && is_nameless(tree.functions[node->function])) {
    for (const uint32_t depth = node->depth; node->depth >= depth;) --node;
  }
  return tree.functions[node->function].name;
}

// It must not read as two frames, two lines, a comment or a spreadsheet's formula.
std::string folded_name(const Function& function) {
  std::string name = absl::StrReplaceAll(printable(function.name), {{";", ":"}});
  if (function.is_thread && name.find_first_of("#/=+-@ ") == 0) name.insert(name.begin(), '_');
  return name;
}

}  // namespace

std::string Flame::amount_text(uint64_t amount) const {
  return off_cpu ? format_duration(static_cast<Nanos>(amount)) : count_of(amount, "sample");
}

std::string title_of(const ProfileQuestion& question) {
  std::string title = question.off_cpu ? "Off the CPU" : "On the CPU";
  if (question.thread) title += ", thread " + *question.thread;
  if (question.span)
    title +=
        (question.slow || question.over ? ", in slow occurrences of " : ", in ") + *question.span;
  return title;
}

std::vector<std::string> notes_on(const Profile& profile) {
  std::vector<std::string> notes;
  const auto share = [&](uint64_t amount, std::string_view what) {
    if (amount == 0) return;
    const double percent = 100 * static_cast<double>(amount) / static_cast<double>(profile.total);
    notes.push_back(fmt::format(
        "{} {}", percent < 0.05 ? "Under 0.1%" : fmt::format("{:.1f}%", percent), what));
  };
  share(profile.cut,
        fmt::format("is in stacks that do not reach their thread's entry, under {}.", kCutFrame));
  share(profile.inferred, "has its user stack inferred from another wait at the same place.");
  if (profile.idle_ns != 0) {
    notes.push_back(fmt::format("{} of waiting for work is left out; --idle shows it.",
                                format_duration(profile.idle_ns)));
  }
  if (profile.unseen_ns != 0) {
    notes.push_back(
        fmt::format("{} is left out, in waits that the trace does not hold from start to end.",
                    format_duration(profile.unseen_ns)));
  }
  if (profile.lost_events != 0) notes.push_back(count_of(profile.lost_events, "event") + " lost.");
  return notes;
}

std::string flame_text(const Flame& flame, size_t top) {
  std::string text =
      fmt::format("{}: {}", printable(flame.title), flame.amount_text(flame.tree.total[0]));
  if (flame.is_diff()) {
    text += fmt::format(" now ({}), against {} before ({})", printable(flame.sources[0]),
                        flame.amount_text(flame.tree.total[1]), printable(flame.sources[1]));
  }
  text += ".\n";
  for (const std::string& note : flame.notes) text += printable(note) + '\n';
  if (flame.tree.nodes.empty()) return text;
  text += flame.is_diff() ? "\n          self                     with callees\n  before     now  "
                            "change     before     now\n"
                          : "\n    self   with callees\n";
  bool has_nameless = false;
  for (const Function* function : top_functions(flame, top)) {
    const auto percent = [&](const Amounts& amounts, size_t side) {
      return 100 * flame.share(amounts, side);
    };
    const Amounts& self = function->self;
    if (self == Amounts{}) continue;
    text += flame.is_diff()
                ? fmt::format("{:7.1f}%{:7.1f}%{:+8.1f}   {:7.1f}%{:7.1f}%", percent(self, 1),
                              percent(self, 0), percent(self, 0) - percent(self, 1),
                              percent(function->total, 1), percent(function->total, 0))
                : fmt::format("{:7.1f}%{:14.1f}%", percent(self, 0), percent(function->total, 0));
    text += "   " + printable(function->name);
    if (is_nameless(*function))
      text += ", under " + printable(named_caller_of(flame.tree, *function));
    text += function->origin == Origin::kKernel ? " [kernel]\n" : "\n";
    has_nameless |= is_nameless(*function);
  }
  if (has_nameless)
    text +=
        "\nTo name the rest, record with their debug symbols installed, or with DEBUGINFOD_URLS "
        "set.\n";
  return text;
}

std::string flame_json(const Flame& flame, size_t top) {
  Json functions = Json::array();
  for (const Function* function : top_functions(flame, top)) {
    Json entry = {{"name", function->name},
                  {"origin", name_of(function->origin)},
                  {"self", function->self[0]},
                  {"total", function->total[0]}};
    if (flame.is_diff())
      entry.update({{"self_before", function->self[1]}, {"total_before", function->total[1]}});
    functions.push_back(std::move(entry));
  }
  Json document = {{"schema", kJsonSchema},        {"unit", flame.off_cpu ? "ns" : "samples"},
                   {"total", flame.tree.total[0]}, {"lost_events", flame.lost_events},
                   {"notes", flame.notes},         {"functions", functions}};
  if (flame.is_diff()) document["total_before"] = flame.tree.total[1];
  return dump(document, 2) + '\n';
}

std::string flame_folded(const Flame& flame) {
  std::vector<std::string> names;
  names.reserve(flame.tree.functions.size());
  for (const Function& function : flame.tree.functions) names.push_back(folded_name(function));
  std::string text;
  std::string path;
  std::vector<size_t> lengths{0};  // Of the path above each depth.
  for (const CallTree::Node& node : flame.tree.nodes) {
    lengths.resize(node.depth + 1);
    path.resize(lengths.back());
    if (node.depth != 0) path += ';';
    lengths.push_back((path += names[node.function]).size());
    if (node.self == Amounts{}) continue;
    text += path;
    text += flame.is_diff() ? fmt::format(" {} {}\n", node.self[1], node.self[0])
                            : fmt::format(" {}\n", node.self[0]);
  }
  return text;
}

}  // namespace latescope
