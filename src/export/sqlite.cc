#include <absl/container/flat_hash_set.h>

#include "base/text.h"
#include "export/database.h"
#include "export/exports.h"
#include "model/absences.h"
#include "trace/schema.h"

namespace latescope {
namespace {

using Value = Database::Value;

template <class Integer>
Value number(Integer value) {
  return static_cast<int64_t>(value);
}

template <class Id>
Value id_or_null(Id id) {
  return id == Id{} ? Value(nullptr) : number(id);
}

// The other tables hold these, in a form that is easier to query.
bool has_own_table(EventType type) {
  using enum EventType;
  return type != kSwitch && type != kTask && type != kUserStack &&
         (type < kSpanBegin || type > kAsyncEnd);
}

class SqliteWriter {
 public:
  SqliteWriter(const TraceReader& trace, TimeRange range)
      : trace_(trace),
        range_(range),
        model_(trace.dictionary(), {}, size_t{1} << 16),
        absences_(model_, [this](const Absence& absence) { add_wait(absence); }) {
    for (const std::string& text : trace.dictionary().strings) texts_.push_back(printable(text));
    model_.on_occurrence([this](const Occurrence& span) {
      if (span.kind != SubjectKind::kSpan || span.is_open || !overlaps(span.start, span.end))
        return;
      spans_.add({number(span.task), text(span.name), span.start, span.duration(),
                  number(span.is_async())});
    });
    for (size_t type = 1; type < kEventTypes; ++type) {
      if (has_own_table(static_cast<EventType>(type)))
        events_.at(type) = &event_table(kSchemas.at(type));
    }
  }

  Result<Warnings> run(int fd) {
    LS_LET(warnings, replay(trace_, model_, [&](const Event& event) {
             absences_.add(event);
             if (event.type == EventType::kSwitch) add_switch(event);
             if (has_own_table(event.type) && overlaps(event.ts, event.ts)) add_event(event);
             return database_.is_sound();
           }));
    absences_.finish(trace_.end());
    for (const auto& [cpu, run] : running_) add_run(cpu, run, trace_.end());
    add_threads();
    add_info();
    LS_TRY(database_.save(fd));
    return warnings;
  }

 private:
  struct Run {
    Nanos start;
    TaskId task;
  };

  bool overlaps(Nanos from, Nanos to) const { return to >= range_.from && from <= range_.to; }

  Value text(StringId id) const {
    const auto index = static_cast<size_t>(id);
    return index != 0 && index < texts_.size() ? Value(texts_[index]) : Value(nullptr);
  }

  static Value cpu_or_null(uint64_t cpu) { return cpu >= kNoCpu ? Value(nullptr) : number(cpu); }
  static Value choice(std::span<const std::string_view> choices, uint64_t value) {
    return value < choices.size() ? Value(choices[value]) : Value(nullptr);
  }

  Value stack(StackId id) {
    if (!stacks_.insert(id).second) return id_or_null(id);
    int64_t depth = 0;
    for (const PlaceId at : trace_.dictionary().places_of(id)) {
      const Place& place = trace_.dictionary().place(at);
      for (const Place::Symbol& symbol : place.symbols) {
        frames_.add({number(id), depth++,
                     symbol.function == StringId{} ? Value(kUnknownFrame) : text(symbol.function),
                     text(symbol.file), id_or_null(symbol.line), text(place.module),
                     id_or_null(place.address), name_of(place.origin),
                     number(&symbol != &place.symbols.back())});
      }
    }
    return id_or_null(id);
  }

  Database::Table& event_table(const EventSchema& schema) {
    std::string columns = "ts_ns INTEGER, cpu INTEGER, thread INTEGER";
    for (const FieldSchema& field : std::span(schema.fields).first(schema.field_count())) {
      const bool is_text = field.kind == FieldKind::kString || field.kind == FieldKind::kChoice;
      columns += fmt::format(", {} {}", field.name, is_text ? "TEXT" : "INTEGER");
    }
    return database_.table(fmt::format("{}_events", schema.name), columns);
  }

  Value field_value(const FieldSchema& field, uint64_t value) {
    switch (field.kind) {
      case FieldKind::kString:
        return text(static_cast<StringId>(value));
      case FieldKind::kStack:
        return stack(static_cast<StackId>(value));
      case FieldKind::kTask:
        return id_or_null(model_.task_by_tid(value).id);
      case FieldKind::kChoice:
        return choice(field.choices, value);
      case FieldKind::kCpu:
        return cpu_or_null(value);
      default:
        return number(value);
    }
  }

  void add_event(const Event& event) {
    const EventSchema& schema = schema_of(event.type);
    std::array<Value, 3 + kMaxFields> row{event.ts, cpu_or_null(event.cpu),
                                          id_or_null(model_.task_by_tid(event.tid).id)};
    const size_t count = schema.field_count();
    for (size_t i = 0; i < count; ++i)
      row.at(3 + i) = field_value(schema.fields.at(i), event.fields.at(i));
    events_.at(static_cast<size_t>(event.type))->add(std::span<const Value>(row).first(3 + count));
  }

  void add_run(uint16_t cpu, const Run& run, Nanos end) {
    if (run.task != TaskId{} && overlaps(run.start, end))
      runs_.add({number(cpu), number(run.task), run.start, end - run.start});
  }

  void add_switch(const Event& event) {
    const Task& prev = model_.task_by_tid(event.tid);
    Run& run = running_.try_emplace(event.cpu, Run{trace_.start(), prev.id}).first->second;
    // Otherwise a switch was lost, and when either ran is not known.
    if (run.task == prev.id) add_run(event.cpu, run, event.ts);
    run = {event.ts, model_.task_by_tid(event.as<ev::Switch>().next).id};
  }

  void add_wait(const Absence& absence) {
    if (!overlaps(absence.from, absence.to)) return;
    const Segment& wait = absence.wait;
    waits_.add({number(absence.task), absence.from, absence.to - absence.from,
                absence.woken - absence.from, choice(kStateNames, wait.state), text(wait.syscall),
                id_or_null(wait.waker), stack(wait.stacks.kernel), stack(wait.stacks.user),
                number(wait.user_stack_is_inferred),
                number(absence.is_whole && !model_.losses().clouds(absence.from, absence.to))});
  }

  void add_threads() {
    Database::Table& threads =
        database_.table("threads",
                        "id INTEGER PRIMARY KEY, pid INTEGER, tid INTEGER, name TEXT, parent "
                        "INTEGER, is_subject INTEGER, is_kernel INTEGER");
    for (size_t id = 1; id < model_.task_count(); ++id) {
      const Task& task = model_.task(static_cast<TaskId>(id));
      threads.add({number(id), id_or_null(task.pid), id_or_null(task.tid),
                   text(task.name_at(kForever)), id_or_null(task.parent), number(task.is_subject),
                   number(task.is_kernel)});
    }
  }

  void add_info() {
    Database::Table& table = database_.table("info", "key TEXT, value");
    for (const auto& [key, value] : trace_.info())
      table.add({texts_.emplace_back(printable(key)), texts_.emplace_back(printable(value))});
    table.add({"start_ns", trace_.start()});
    table.add({"end_ns", trace_.end()});
    table.add({"wall_start_ns", id_or_null(trace_.wall_time(trace_.start()))});
  }

  const TraceReader& trace_;
  TimeRange range_;
  Model model_;
  Absences absences_;
  std::deque<std::string> texts_;  // The dictionary's, as UTF-8.
  Database database_;
  Database::Table& runs_ =
      database_.table("runs", "cpu INTEGER, thread INTEGER, start_ns INTEGER, duration_ns INTEGER");
  Database::Table& waits_ = database_.table(
      "waits",
      "thread INTEGER, start_ns INTEGER, duration_ns INTEGER, blocked_ns INTEGER, state TEXT, "
      "syscall TEXT, "
      "waker INTEGER, stack INTEGER, user_stack INTEGER, inferred INTEGER, is_whole INTEGER");
  Database::Table& spans_ = database_.table(
      "spans",
      "thread INTEGER, name TEXT, start_ns INTEGER, duration_ns INTEGER, is_async INTEGER");
  Database::Table& frames_ =
      database_.table("frames",
                      "stack INTEGER, depth INTEGER, function TEXT, file TEXT, line INTEGER, "
                      "module TEXT, address INTEGER, origin TEXT, inlined INTEGER");
  std::array<Database::Table*, kEventTypes> events_{};
  std::map<uint16_t, Run> running_;
  absl::flat_hash_set<StackId> stacks_;
};

}  // namespace

Result<Warnings> export_sqlite(const TraceReader& trace, TimeRange range, int fd) {
  return SqliteWriter(trace, range).run(fd);
}

}  // namespace latescope
