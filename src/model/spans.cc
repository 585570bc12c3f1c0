#include "model/spans.h"

namespace latescope {
namespace {

// A program past these begins spans that it never ends.
constexpr size_t kMaxDepth = 1 << 16;
constexpr size_t kMaxOpenAsync = 1 << 22;

Occurrence span_of(const Task& task, StringId name, Nanos start, Nanos end,
                   Variety variety = Variety::kPlain) {
  return {.kind = SubjectKind::kSpan,
          .variety = variety,
          .is_real_time = task.is_real_time(),
          .name = name,
          .task = task.id,
          .start = std::min(start, end),
          .end = end};
}

}  // namespace

std::optional<Occurrence> Spans::add(const Event& event, const Task& task) {
  if (event.ts < blind_until_) return std::nullopt;
  const auto [name_field, value] = event.as<ev::Mark>();
  const auto name = static_cast<StringId>(name_field);
  switch (event.type) {
    case EventType::kSpanBegin: {
      std::vector<Open>& open = nests_[task.id];
      // The outermost are the ones that were left open.
      if (open.size() == kMaxDepth) open.erase(open.begin(), open.begin() + kMaxDepth / 2);
      if (!open.empty() && open.back().name == name) open.back().is_leaked = true;
      open.push_back({name, event.ts - std::clamp(static_cast<Nanos>(value), -kForever, event.ts)});
      break;
    }
    case EventType::kSpanEnd: {
      std::vector<Open>& open = nests_[task.id];
      if (open.empty()) break;  // It began before the recording, or before a fork.
      const Open span = open.back();
      open.pop_back();
      return span_of(task, span.name, span.start, event.ts);
    }
    case EventType::kAsyncBegin:
      if (async_.size() == kMaxOpenAsync) async_.clear();
      async_[{task.kernel_pid, name, value}] = event.ts;
      break;
    case EventType::kAsyncEnd:
      if (const auto span = async_.extract({task.kernel_pid, name, value})) {
        return span_of(task, name, span.mapped(), event.ts, Variety::kAsync);
      }
      break;
    default:
      break;
  }
  return std::nullopt;
}

std::optional<Occurrence> Spans::cut_short(const Task& task, Nanos ts) const {
  if (!is_open(task.id)) return std::nullopt;
  const Open& open = nests_.at(task.id).back();
  if (open.is_leaked) return std::nullopt;
  Occurrence span = span_of(task, open.name, open.start, ts);
  span.is_open = true;
  return span;
}

void Spans::forget(const Task& task) { nests_.erase(task.id); }

void Spans::forget_until(Nanos ts) {
  blind_until_ = std::max(blind_until_, ts);
  nests_.clear();
  async_.clear();
}

}  // namespace latescope
