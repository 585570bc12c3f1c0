// Folded stacks: "main;parse;read 12", outermost first.
#include "base/text.h"
#include "import/text_format.h"

namespace latescope {
namespace {

constexpr uint64_t kLargestTotal = uint64_t{1} << 62;
constexpr std::string_view kBlanks = " \t";

std::optional<uint64_t> count_at_end(std::string_view line) {
  const size_t blank = line.find_last_of(kBlanks);
  if (blank == std::string_view::npos || line.find_first_not_of(kBlanks) > blank)
    return std::nullopt;
  return whole_number(line.substr(blank + 1));
}

class FoldedReader : public LineReader {
 public:
  explicit FoldedReader(TraceWriter& writer) : writer_(writer) {}

  Result<> add(std::string_view line) override {
    line.remove_prefix(line.find_first_not_of(kBlanks));
    if (is_comment(line)) return {};
    const auto count = count_at_end(line);
    if (!count) return fail("it does not end in a whole number");
    if (*count > kLargestTotal - total_) return fail("its count is too large");
    line = line.substr(0, line.find_last_not_of(kBlanks, line.find_last_of(kBlanks)) + 1);
    places_.clear();
    while (true) {
      if (places_.size() == format::kMaxStackDepth)
        return fail("it has over {} frames", places_.size());
      const size_t separator = line.rfind(';');
      places_.push_back(place_of(line.substr(separator + 1)));
      if (separator == std::string_view::npos) break;
      line = line.substr(0, separator);
    }
    total_ += *count;
    writer_.add(0, kNoCpu, 0,
                ev::Sample{0, static_cast<uint64_t>(writer_.intern(places_)), *count});
    return {};
  }

  Result<std::vector<std::string>> finish() override { return std::vector<std::string>(); }

 private:
  PlaceId place_of(std::string_view name) {
    const auto [entry, is_new] = by_name_.try_emplace(writer_.intern(name));
    if (!is_new) return entry->second;
    // The suffixes of FlameGraph's scripts.
    Origin origin = name.ends_with("_[k]") ? Origin::kKernel : Origin::kUser;
    if (name.ends_with("_[j]")) origin = Origin::kJit;
    return entry->second = writer_.intern(origin, name);
  }

  TraceWriter& writer_;
  absl::flat_hash_map<StringId, PlaceId> by_name_;
  std::vector<PlaceId> places_;
  uint64_t total_ = 0;
};

}  // namespace

const TextFormat kFolded{
    "folded stacks", false, [](std::string_view line) { return count_at_end(line).has_value(); },
    [](TraceWriter& writer, const ImportOptions&) -> std::unique_ptr<LineReader> {
      return std::make_unique<FoldedReader>(writer);
    }};

}  // namespace latescope
