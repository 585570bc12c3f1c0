#include "model/spans.h"

namespace latescope {
namespace {

// A program past these begins spans that it never ends.
constexpr size_t kMaxDepth = 1 << 16;
constexpr size_t kMaxOpenAsync = 1 << 22;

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
      open.push_back({name, event.ts - std::clamp(static_cast<Nanos>(value), -kForever, event.ts)});
      break;
    }
    case EventType::kSpanEnd: {
      std::vector<Open>& open = nests_[task.id];
      if (open.empty()) break;  // It began before the recording, or before a fork.
      const Open span = open.back();
      open.pop_back();
      return Occurrence{
          SubjectKind::kSpan, false, span.name, task.id, std::min(span.start, event.ts), event.ts,
          task.is_real_time()};
    }
    case EventType::kAsyncBegin:
      if (async_.size() == kMaxOpenAsync) async_.clear();
      async_[{task.kernel_pid, name, value}] = event.ts;
      break;
    case EventType::kAsyncEnd:
      if (const auto span = async_.extract({task.kernel_pid, name, value})) {
        return Occurrence{SubjectKind::kSpan, true, name, task.id, span.mapped(), event.ts,
                          task.is_real_time()};
      }
      break;
    default:
      break;
  }
  return std::nullopt;
}

void Spans::forget(const Task& task) { nests_.erase(task.id); }

void Spans::forget_until(Nanos ts) {
  blind_until_ = std::max(blind_until_, ts);
  nests_.clear();
  async_.clear();
}

}  // namespace latescope
