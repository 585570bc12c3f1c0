// The text of `perf script`: a line for each sample, and under it a line for each frame.
#include <algorithm>
#include <map>

#include "base/text.h"
#include "import/text_format.h"
#include "symbols/names.h"

namespace latescope {
namespace {

struct Header {
  re2::StringPiece comm, first_id, second_id, cpu, time, event, rest;
};

// Which fields there are depends on perf's version and options, and a name may hold anything.
std::optional<Header> parse_header(std::string_view line) {
  static const std::string kTask = R"(\s*(.+?)\s+(-?\d+)(?:/(-?\d+))?\s+(?:\[(\d+)\]\s+)?)";
  static const RE2 kTimed(kTask + R"((\d+\.\d+):(?:(?:\s+\d+)?\s+(\S+):)?(?:\s+(.*))?)",
                          RE2::Latin1);
  static const RE2 kUntimed(kTask + R"(()(?:\d+\s+)?([A-Za-z]\S*):(?:\s+(.*))?)", RE2::Latin1);
  if (line.starts_with('\t') || line.find(':') == std::string_view::npos) return std::nullopt;
  Header h;
  for (const RE2* pattern : {&kTimed, &kUntimed}) {
    if (pattern == &kUntimed && is_comment(line)) break;
    if (RE2::FullMatch(piece_of(line), *pattern, &h.comm, &h.first_id, &h.second_id, &h.cpu,
                       &h.time, &h.event, &h.rest))
      return h;
  }
  return std::nullopt;
}

struct FrameText {
  std::string address, symbol, module;
};

std::optional<FrameText> parse_frame(std::string_view line) {
  static const RE2 kFrame(
      R"(\s*([0-9a-f]+)\s+(.*?)(?:\+0x[0-9a-f]+)?(?:\s*\(([/\[].*|inlined|[\w.+-]+\.[\w.]+)\))?)",
      RE2::Latin1);
  FrameText frame;
  if (!RE2::FullMatch(piece_of(line), kFrame, &frame.address, &frame.symbol, &frame.module))
    return std::nullopt;
  return frame;
}

Origin origin_of(const FrameText& frame) {
  static const RE2 kKernel(R"(\[kernel\..*|.*/vmlinu[xz][^/]*|.*\.ko(\.\w+)?)", RE2::Latin1);
  if ((frame.address.size() == 16 && frame.address.starts_with("ffff")) ||
      RE2::FullMatch(frame.module, kKernel))
    return Origin::kKernel;
  return frame.module.ends_with(".map") ? Origin::kJit : Origin::kUser;
}

class PerfScriptReader : public LineReader {
 public:
  PerfScriptReader(TraceWriter& writer, std::string event)
      : writer_(writer), is_chosen_(!event.empty()), event_(std::move(event)) {}

  Result<> add(std::string_view line) override {
    // Most lines are frames that have been seen before.
    if (const auto known = frames_.find(absl::string_view(line.data(), line.size()));
        known != frames_.end()) {
      return add_frame(known->second);
    }
    if (const auto header = parse_header(line)) return begin_sample(*header);
    // What -F +srcline puts under a frame.
    static const RE2 kSourceLine(R"(\s+\S+(:\d+|\[[0-9a-f]+\])( \(inlined\))?)", RE2::Latin1);
    if (is_comment(line)) return {};
    if (const auto frame = parse_frame(line))
      return add_frame(frames_[std::string(line)] = place_of(*frame));
    if (RE2::FullMatch(piece_of(line), kSourceLine)) return {};
    // If it was meant as a sample, its frames must not join the one before.
    if (line[0] != '\t') end_sample();
    return fail("it is neither a sample nor a frame");
  }

  Result<std::vector<std::string>> finish() override {
    end_sample();
    std::vector<std::string> others;
    for (const auto& [event, count] : samples_of_) {
      if (event != event_)
        others.push_back(fmt::format("{} of {}", count_of(count, "sample"), event));
    }
    if (!samples_of_.contains(event_) && is_chosen_)
      return fail("it has no samples of {}, but {}", event_, format_list(others));
    if (others.empty() || is_chosen_) return std::vector<std::string>();
    return std::vector{
        fmt::format("only the samples of {} are used, and not {}; choose with --event", event_,
                    format_list(others))};
  }

 private:
  PlaceId place_of(const FrameText& frame) {
    const bool has_module =
        !frame.module.empty() && frame.module != kUnknownFrame && frame.module != "inlined";
    const bool is_named = !frame.symbol.empty() && frame.symbol != kUnknownFrame;
    const std::string name = is_named     ? plain_name(frame.symbol)
                             : has_module ? unknown_function_in(frame.module)
                                          : "";
    return writer_.intern(Place{.origin = origin_of(frame),
                                .module = writer_.intern(has_module ? frame.module : ""),
                                .symbols = {{writer_.intern(name)}}});
  }

  Result<> add_frame(PlaceId place) {
    if (!sample_) return fail("it is a frame of no sample");
    if (places_.size() == format::kMaxStackDepth)
      return fail("its sample has over {} frames", places_.size());
    places_.push_back(place);
    return {};
  }

  Result<> begin_sample(const Header& header) {
    end_sample();
    const auto ts =
        header.time.empty() ? std::optional(last_ts_) : parse_seconds(view_of(header.time));
    if (!ts) return fail("its time is too large");
    const std::string event(view_of(header.event));
    if (samples_of_.empty() && !is_chosen_) event_ = event;
    ++samples_of_[event];
    is_wanted_ = event == event_;

    const auto pid = static_cast<uint32_t>(whole_number(view_of(header.first_id)).value_or(0));
    const auto tid = static_cast<uint32_t>(whole_number(view_of(header.second_id)).value_or(pid));
    const StringId comm = writer_.intern(view_of(header.comm));
    const auto [thread, is_new] = threads_.try_emplace({comm, pid, tid}, threads_.size() + 1);
    if (is_new) {
      writer_.add(*ts, 0, thread->second,
                  ev::Task{static_cast<uint64_t>(comm), pid, ev::Task::pack_ids(pid, tid),
                           LS_TASK_SUBJECT, 1, 121});
    }
    const uint64_t cpu =
        std::min<uint64_t>(whole_number(view_of(header.cpu)).value_or(kNoCpu), kNoCpu);
    sample_ = Event::of(last_ts_ = *ts, cpu, thread->second, ev::Sample{0, 0, 1});
    rest_ = view_of(header.rest);
    return {};
  }

  void end_sample() {
    if (sample_ && is_wanted_) {
      // Without call graphs, the one frame is on the sample's own line.
      if (const auto frame = places_.empty() ? parse_frame(rest_) : std::nullopt)
        places_.push_back(place_of(*frame));
      sample_->fields[1] = static_cast<uint64_t>(writer_.intern(places_));
      writer_.add(*sample_);
    }
    sample_.reset();
    places_.clear();
  }

  TraceWriter& writer_;
  bool is_chosen_;
  std::string event_;
  std::map<std::string, uint64_t> samples_of_;
  absl::flat_hash_map<std::string, PlaceId> frames_;
  absl::flat_hash_map<std::tuple<StringId, uint32_t, uint32_t>, uint32_t> threads_;
  std::optional<Event> sample_;
  bool is_wanted_ = false;
  std::string rest_;
  std::vector<PlaceId> places_;
  Nanos last_ts_ = 0;
};

}  // namespace

const TextFormat kPerfScript{
    "perf script", false, [](std::string_view line) { return parse_header(line).has_value(); },
    [](TraceWriter& writer, const ImportOptions& options) -> std::unique_ptr<LineReader> {
      return std::make_unique<PerfScriptReader>(writer, options.event);
    }};

}  // namespace latescope
