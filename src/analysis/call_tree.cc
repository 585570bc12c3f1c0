#include "analysis/call_tree.h"

#include <algorithm>
#include <numeric>

#include "model/own_code.h"

namespace latescope {
namespace {

void operator+=(Amounts& sum, const Amounts& part) {
  sum[0] += part[0];
  sum[1] += part[1];
}

}  // namespace

uint32_t CallTreeBuilder::function(const Frame& frame, bool is_thread) {
  const auto [entry, is_new] =
      by_name_.try_emplace({frame.function, is_thread}, tree_.functions.size());
  if (is_new)
    tree_.functions.push_back({frame.function, frame.origin, is_thread, is_own_code(frame)});
  return entry->second;
}

uint32_t CallTreeBuilder::branch(uint32_t parent, uint32_t function) {
  const auto [entry, is_new] = by_parent_.try_emplace({parent, function}, branches_.size());
  if (is_new) branches_.push_back({parent, function});
  return entry->second;
}

void CallTreeBuilder::add(const Dictionary& dictionary, const Profile& profile, size_t side) {
  absl::flat_hash_map<StringId, uint32_t> by_id;
  for (const auto& [key, weight] : profile.stacks) {
    uint32_t at = 0;
    uint32_t own = 0;
    if (key.thread != StringId{}) at = branch(at, note(dictionary.text(key.thread), true));
    const uint32_t thread = at;
    if (!key.note.empty()) at = branch(at, note(key.note));
    for (const StackId stack : {key.stacks.user, key.stacks.kernel}) {
      const std::vector<PlaceId> places = dictionary.places_of(stack);
      for (const PlaceId id : places | std::views::reverse) {
        const Place& place = dictionary.place(id);
        for (const Place::Symbol& symbol : place.symbols | std::views::reverse) {
          const auto [entry, is_new] = by_id.try_emplace(symbol.function);
          if (is_new) entry->second = function(dictionary.frame(place, symbol));
          at = branch(at, entry->second);
          if (tree_.functions[entry->second].is_own_code) own = at;
        }
      }
    }
    if (at == thread) at = branch(at, note(kUnknownFrame));
    branches_[at].self.at(side) += profile.amount(weight);
    tree_.functions[branches_[profile.off_cpu && own != 0 ? own : at].function].self.at(side) +=
        profile.amount(weight);
  }
}

CallTree CallTreeBuilder::finish() {
  // A parent always comes before its children.
  std::vector<Amounts> totals(branches_.size());
  std::vector<uint32_t> sizes(branches_.size(), 1);
  for (size_t i = branches_.size() - 1; i > 0; --i) {
    totals[i] += branches_[i].self;
    totals[branches_[i].parent] += totals[i];
    sizes[branches_[i].parent] += sizes[i];
  }
  tree_.total = totals[0];

  std::vector<uint32_t> order(branches_.size() - 1);
  std::iota(order.begin(), order.end(), 1);
  std::ranges::sort(order, {}, [&](uint32_t i) {
    const CallTree::Function& own = tree_.functions[branches_[i].function];
    return std::tie(branches_[i].parent, own.name, own.is_thread);
  });
  // Where each branch's next child goes, and how deep.
  std::vector<std::pair<uint32_t, uint32_t>> next(branches_.size());
  tree_.nodes.resize(order.size());
  for (const uint32_t i : order) {
    auto& [position, depth] = next[branches_[i].parent];
    tree_.nodes[position] = {branches_[i].function, depth, branches_[i].self, totals[i]};
    next[i] = {position + 1, depth + 1};
    position += sizes[i];
  }

  std::vector<uint32_t> path;
  std::vector<uint32_t> times_on_path(tree_.functions.size());
  for (const CallTree::Node& node : tree_.nodes) {
    for (; path.size() > node.depth; path.pop_back()) --times_on_path[path.back()];
    path.push_back(node.function);
    if (times_on_path[node.function]++ == 0) tree_.functions[node.function].total += node.total;
  }
  return std::move(tree_);
}

}  // namespace latescope
