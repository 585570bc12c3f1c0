#include "report/event_list.h"

#include <absl/container/node_hash_map.h>
#include <absl/strings/str_split.h>
#include <fmt/compile.h>
#include <fmt/format.h>

#include "base/text.h"
#include "report/json.h"
#include "trace/schema.h"

namespace latescope {
namespace {

constexpr size_t kPieceBytes = 1 << 16;

class Printer {
 public:
  Printer(const TraceReader& trace, const Model& model, bool json)
      : trace_(trace), model_(model), json_(json) {}

  // `span` is the one that the event ends, if any.
  void print(const Event& event, const Occurrence* span) {
    const Task& task = model_.task_by_tid(event.tid);
    const EventSchema& schema = schema_of(event.type);
    // A marker does not know its CPU, but the model knows where its thread was.
    int cpu = event.cpu;
    if (cpu == kNoCpu) cpu = task.phase() == Phase::kRunning ? task.timeline.back().cpu : -1;
    if (json_) {
      put(FMT_COMPILE(
              R"({{"schema":{},"ts_ns":{},"cpu":{},"pid":{},"tid":{},"comm":{},"type":"{}")"),
          kJsonSchema, event.ts, cpu, task.pid, task.tid, comm(task, event), schema.name);
    } else {
      put_times(event.ts);
      put(FMT_COMPILE(" {:>3} {:>18} {:<7} {}"), cpu, comm(task, event), task.tid, schema.name);
    }
    for (size_t i = 0; i < schema.field_count(); ++i)
      put_field(schema.fields[i], event, event.fields[i]);
    if (span != nullptr) {
      if (!span->is_async())
        put_field({"name", FieldKind::kString}, event, static_cast<uint64_t>(span->name));
      put_field({"duration_ns"}, event, span->duration());
    }
    put(json_ ? "}\n" : "\n");
  }

  fmt::memory_buffer& buffer() { return buffer_; }

 private:
  template <class Format, class... Args>
  void put(const Format& format, const Args&... args) {
    fmt::format_to(fmt::appender(buffer_), format, args...);
  }
  void put(const char* text) { buffer_.append(std::string_view(text)); }

  void put_times(Nanos ts) {
    const Nanos wall = trace_.wall_time(ts);
    if (wall / kSecond != second_) {
      second_ = wall / kSecond;
      time_of_day_ = format_time_of_day(wall);
    }
    const Nanos offset = ts - trace_.start();
    put(FMT_COMPILE("{}.{:06} {:>4}.{:09}s"), time_of_day_, wall % kSecond / kMicrosecond,
        offset / kSecond, offset % kSecond);
  }

  // In quotes, so that where a name ends is never in doubt.
  const std::string& quoted(StringId id) {
    const auto [entry, is_new] = quoted_.try_emplace(id);
    if (is_new) {
      const std::string_view text = trace_.dictionary().text(id);
      entry->second = json_ ? dump(text) : dump(printable(text));
    }
    return entry->second;
  }

  std::string_view comm(const Task& task, const Event& event) {
    if (task.id == TaskId{}) {
      const bool is_nobody = event.type == EventType::kLoss || event.type >= EventType::kBlock;
      return is_nobody ? R"("")" : R"("idle")";
    }
    return quoted(task.name_at(event.ts));
  }

  void put_stack(StackId stack) {
    const auto [entry, is_new] = stacks_.try_emplace(stack);
    if (is_new) {
      const std::vector<std::string_view> frames = trace_.dictionary().functions(stack);
      entry->second = json_ ? dump(frames) : printable(fmt::to_string(fmt::join(frames, "<")));
    }
    buffer_.append(entry->second);
  }

  void put_field(const FieldSchema& field, const Event& event, uint64_t value) {
    const bool is_absent =
        value == 0 && (field.kind == FieldKind::kString || field.kind == FieldKind::kStack ||
                       field.kind == FieldKind::kAddress || field.kind == FieldKind::kFlag);
    if (field.kind == FieldKind::kHidden || (is_absent && !json_)) return;
    put(json_ ? ",\"" : " ");
    buffer_.append(field.name);
    put(json_ ? "\":" : "=");
    switch (field.kind) {
      case FieldKind::kSigned:
        return put(FMT_COMPILE("{}"), static_cast<int64_t>(value));
      case FieldKind::kAddress:
        return json_ ? put(FMT_COMPILE("{}"), value) : put(FMT_COMPILE("{:#x}"), value);
      case FieldKind::kFlag:
        return put(value != 0 ? "true" : "false");
      case FieldKind::kCpu:
        return put(FMT_COMPILE("{}"), value >= kNoCpu ? -1 : static_cast<int>(value));
      case FieldKind::kString:
        return buffer_.append(quoted(static_cast<StringId>(value)));
      case FieldKind::kStack:
        return put_stack(static_cast<StackId>(value));
      case FieldKind::kChoice: {
        const std::string_view choice =
            value < field.choices.size() ? field.choices[value] : "unknown";
        return json_ ? put(FMT_COMPILE("\"{}\""), choice) : buffer_.append(choice);
      }
      case FieldKind::kTask: {
        const Task& task = model_.task_by_tid(value);
        return json_ ? put(FMT_COMPILE(R"({{"pid":{},"tid":{},"comm":{}}})"), task.pid, task.tid,
                           comm(task, event))
                     : put(FMT_COMPILE("{}:{}"), comm(task, event), task.tid);
      }
      default:
        return put(FMT_COMPILE("{}"), value);
    }
  }

  const TraceReader& trace_;
  const Model& model_;
  bool json_;
  fmt::memory_buffer buffer_;
  absl::node_hash_map<StringId, std::string> quoted_;
  absl::flat_hash_map<StackId, std::string> stacks_;
  Nanos second_ = -kForever;
  std::string time_of_day_;
};

}  // namespace

Result<EventTypeSet> parse_event_types(std::string_view list) {
  EventTypeSet types;
  const std::vector<std::string> words = absl::StrSplit(std::string(list), ',');
  for (const std::string& word : words) {
    EventTypeSet exact;
    EventTypeSet family;
    std::vector<std::string> known;
    for (size_t type = 1; type < kEventTypes; ++type) {
      const std::string& name = known.emplace_back(kSchemas[type].name);
      exact[type] = name == word;
      family[type] = name.starts_with(word + '_');
    }
    if ((exact | family).none())
      return fail("'{}' is not an event type; there are {}", printable(word), format_list(known));
    types |= exact.any() ? exact : family;
  }
  return types;
}

Result<std::vector<std::string>> list_events(
    const TraceReader& trace, const EventListOptions& options,
    const std::function<Result<>(std::string_view)>& write) {
  // Only the present matters here, so little history is kept.
  Model model(trace.dictionary(), {}, size_t{1} << 16);
  std::optional<Occurrence> span;
  model.on_occurrence([&](const Occurrence& occurrence) {
    if (occurrence.kind == SubjectKind::kSpan && !occurrence.is_open) span = occurrence;
  });
  Printer printer(trace, model, options.json);
  Result<> written;
  const auto flush = [&] {
    written = write({printer.buffer().data(), printer.buffer().size()});
    printer.buffer().clear();
  };
  LS_LET(warnings, replay(trace, model, [&](const Event& event) {
           if (event.ts > options.range.to) return false;
           if (event.ts >= options.range.from && options.types[static_cast<size_t>(event.type)]) {
             printer.print(event, span ? &*span : nullptr);
             if (printer.buffer().size() >= kPieceBytes) flush();
           }
           span.reset();
           return written.has_value();
         }));
  if (written) flush();
  LS_TRY(written);
  return warnings;
}

}  // namespace latescope
