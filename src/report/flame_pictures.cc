// A flame graph as an SVG picture, and as a page. web/flame.ts draws the page.
#include <absl/strings/str_replace.h>
#include <xxhash.h>

#include <cmath>

#include "base/embed.h"
#include "base/text.h"
#include "report/flame.h"
#include "report/json.h"
#include "report/markup.h"

LS_EMBED(flame_page, FLAME_PAGE)
LS_EMBED(flame_script, FLAME_SCRIPT)

namespace latescope {
namespace {

constexpr double kWidth = 1200;
constexpr double kMargin = 10;
constexpr double kRow = 16;
constexpr double kCharacter = 6.7;  // Of 11 px monospace.
constexpr double kNarrowest = 0.2;

// From all gone, through unchanged, to all new. Blue and orange stay apart for colour-blind eyes.
constexpr auto kChangeColours =
    std::to_array<std::string_view>({"#5b9bd8", "#7fb0df", "#a3c5e6", "#c5d7e8", "#e2e2e2",
                                     "#efd3b9", "#f4bb8b", "#f5a15f", "#f08636"});

std::string colour_of(const CallTree::Function& function) {
  // So that neighbours differ, and a function keeps its colour from one graph to the next.
  const auto shade =
      static_cast<unsigned>(XXH3_64bits(function.name.data(), function.name.size()) % 48);
  const auto rgb = [](unsigned r, unsigned g, unsigned b) {
    return fmt::format("#{:02x}{:02x}{:02x}", r, g, b);
  };
  switch (function.origin) {
    case Origin::kUser:
      return rgb(246, 160 + shade, 85 + shade / 2);
    case Origin::kKernel:
      return rgb(120 + shade, 170 + shade * 2 / 3, 232);
    case Origin::kJit:
      return rgb(130 + shade, 205, 140 + shade / 2);
    default:
      return "#cccccc";
  }
}

std::string legend_of(const Flame& flame) {
  if (!flame.is_diff()) {
    return fmt::format(
        "{} of {}. Orange is user code, blue the kernel, and green code made at run time.",
        flame.amount_text(flame.tree.total[0]), flame.sources[0]);
  }
  return fmt::format(
      "Orange has a greater share now ({}), and blue had before ({}). A width is the mean of both "
      "shares.",
      flame.sources[0], flame.sources[1]);
}

std::string svg_box(const Flame& flame, const CallTree::Node& node, double x, double y,
                    double width) {
  const CallTree::Function& function = flame.tree.functions[node.function];
  const double now = flame.share(node.total, 0);
  const double before = flame.share(node.total, 1);
  const auto change =
      static_cast<size_t>(std::lround(now / (now + before) * (kChangeColours.size() - 1)));
  const std::string amount =
      flame.is_diff() ? fmt::format("{:.2f}% before, {:.2f}% now", 100 * before, 100 * now)
                      : fmt::format("{}, {:.2f}%", flame.amount_text(node.total[0]), 100 * now);
  // An inner svg clips its text.
  return fmt::format(
      R"(<svg x="{:.2f}" y="{}" width="{:.2f}" height="{}"><title>{} ({})</title><rect width="100%" height="100%" fill="{}"/>{}</svg>)"
      "\n",
      x, y, width > 2 ? width - 0.5 : width, kRow - 1, xml(function.name), amount,
      flame.is_diff() ? std::string(kChangeColours.at(change)) : colour_of(function),
      width < 3 * kCharacter ? ""
                             : fmt::format(R"(<text x="3" y="11">{}</text>)", xml(function.name)));
}

}  // namespace

std::string flame_svg(const Flame& flame) {
  const double whole = flame.share(flame.tree.total, 0) + flame.share(flame.tree.total, 1);
  const auto width_of = [&](const CallTree::Node& node) {
    return (flame.share(node.total, 0) + flame.share(node.total, 1)) / whole *
           (kWidth - 2 * kMargin);
  };
  uint32_t rows = 0;
  for (const CallTree::Node& node : flame.tree.nodes) {
    if (width_of(node) >= kNarrowest) rows = std::max(rows, node.depth + 1);
  }
  const double floor = kRow * static_cast<double>(3 + flame.notes.size() + rows) + kMargin;
  std::string text = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" font-family="monospace" font-size="11">)"
      R"(<rect width="100%" height="100%" fill="#fff"/><text x="{2}" y="22" font-size="15" font-weight="bold">{3}</text>)"
      "\n",
      kWidth, floor + kMargin, kMargin, xml(flame.title));
  for (size_t i = 0; i <= flame.notes.size(); ++i) {
    text += fmt::format(R"(<text x="{}" y="{}" fill="#555">{}</text>)"
                        "\n",
                        kMargin, 42 + kRow * static_cast<double>(i),
                        xml(i == 0 ? legend_of(flame) : flame.notes[i - 1]));
  }
  std::vector<double> next_x{kMargin};
  for (const CallTree::Node& node : flame.tree.nodes) {
    next_x.resize(node.depth + 1);
    const double x = next_x.back();
    const double width = width_of(node);
    next_x.back() += width;
    next_x.push_back(x);
    if (width >= kNarrowest)
      text += svg_box(flame, node, x, floor - kRow * (node.depth + 1), width);
  }
  return text + "</svg>\n";
}

std::string flame_html(const Flame& flame) {
  Json functions = Json::array();
  for (const CallTree::Function& function : flame.tree.functions) {
    functions.push_back({printable(function.name), colour_of(function)});
  }
  std::vector<uint64_t> nodes;
  for (const CallTree::Node& node : flame.tree.nodes) {
    nodes.insert(nodes.end(), {node.depth, node.function, node.self[0], node.self[1]});
  }
  std::vector<std::string> notes{legend_of(flame)};
  notes.insert(notes.end(), flame.notes.begin(), flame.notes.end());
  const Json data = {{"title", flame.title},
                     {"notes", notes},
                     {"isTime", flame.off_cpu},
                     {"isDiff", flame.is_diff()},
                     {"changeColours", kChangeColours},
                     {"functions", functions},
                     {"nodes", nodes}};
  // With no "<" in it, no name can end the element that holds it.
  return absl::StrReplaceAll(std::string(flame_page()),
                             {{"{{data}}", absl::StrReplaceAll(dump(data), {{"<", "\\u003c"}})},
                              {"{{script}}", std::string(flame_script())}});
}

}  // namespace latescope
