// ftrace's events as text: the tracefs files trace and trace_pipe, and `trace-cmd report`.
#include "base/text.h"
#include "import/kernel_events.h"
#include "import/text_format.h"

namespace latescope {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::string_view take_word(std::string_view& text) {
  text = trimmed(text);
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text.remove_prefix(word.size());
  return word;
}

class TextEvent : public KernelEvent {
 public:
  // "comm-tid (tgid) [cpu] flags time: name: fields", where the tgid and the flags may be absent.
  bool parse(std::string_view line) {
    // The name may hold a bracket too.
    for (size_t open = line.find('['); open != kNowhere; open = line.find('[', open + 1)) {
      if (open > 2 * LS_PATH_SIZE) break;
      if (parse_task(line.substr(0, open)) && parse_rest(line.substr(open + 1))) return true;
    }
    return false;
  }

  std::optional<int64_t> number(std::string_view field) const override {
    std::string_view value = after(field);
    value = take_word(value);
    const auto plain = whole_number<int64_t>(value);
    if (plain || field != "prev_state" || value.empty()) return plain;
    // The letters of the state's bits, from the lowest.
    if (value[0] == 'R' || value[0] == 'W') return 0;
    const size_t bit = value[0] == 'x' ? 4 : std::string_view("SDTtXZPI").find(value[0]);
    return bit == kNowhere ? std::nullopt : std::optional(int64_t{1} << bit);
  }

  std::string_view text(std::string_view field) const override {
    if (field == "buf") {
      const bool has_caller = name == "print" && fields_.find(": ") != kNowhere;
      return has_caller ? fields_.substr(fields_.find(": ") + 2) : fields_;
    }
    // A name may hold spaces. Each is last, or followed by the id of its task.
    const std::string_view value = after(field);
    if (field == "name") return value;
    const std::string_view owner = field.substr(0, field.find('_') + 1);
    return value.substr(0, find_key(value, fmt::format("{}pid", owner)) - 1);
  }

 private:
  bool parse_task(std::string_view head) {
    head = trimmed(head);
    if (head.ends_with(')')) head = trimmed(head.substr(0, head.rfind('(')));
    const size_t dash = head.rfind('-');
    const auto id = dash == kNowhere ? std::nullopt : whole_number<uint32_t>(head.substr(dash + 1));
    tid = id.value_or(0);
    comm = head.substr(0, dash) == "<...>" ? "" : head.substr(0, dash);
    return id.has_value();
  }

  bool parse_rest(std::string_view rest) {
    const std::string_view cpu_word = take_word(rest);
    const auto number = whole_number<uint16_t>(cpu_word.substr(0, cpu_word.size() - 1));
    std::string_view word = take_word(rest);
    context.reset();
    if (!word.ends_with(':') && word.size() >= 4) {
      const char level = word[2];
      context = level == '.' ? LS_CONTEXT_TASK : level == 's' ? LS_CONTEXT_SOFTIRQ : LS_CONTEXT_IRQ;
      word = take_word(rest);
    }
    const auto time =
        word.ends_with(':') ? parse_seconds(word.substr(0, word.size() - 1)) : std::nullopt;
    if (!number || !cpu_word.ends_with(']') || !time) return false;
    cpu = *number;
    ts = *time;
    name = take_word(rest);
    name = name.ends_with(':') ? name.substr(0, name.size() - 1) : "functions and stacks";
    fields_ = trimmed(rest);
    if (name.starts_with("sched_")) expand_short_form();
    return true;
  }

  // Unless it is given -N or -R, trace-cmd prints these two in its own way.
  void expand_short_form() {
    static const RE2 kSwitch(R"((.*):(\d+) \[(-?\d+)\] (\S+) ==> (.*):(\d+) \[(-?\d+)\])",
                             RE2::Latin1);
    static const RE2 kWakeup(R"((.*):(\d+) \[-?\d+\].* CPU:(\d+))", RE2::Latin1);
    if (fields_.starts_with("prev_comm=") || fields_.starts_with("comm=")) return;
    if (RE2::Extract(
            piece_of(fields_), kSwitch,
            R"(prev_comm=\1 prev_pid=\2 prev_state=\4 next_comm=\5 next_pid=\6 next_prio=\7)",
            &expanded_) ||
        RE2::Extract(piece_of(fields_), kWakeup, R"(comm=\1 pid=\2 target_cpu=\3)", &expanded_)) {
      fields_ = expanded_;
    }
  }

  static size_t find_key(std::string_view text, std::string_view key) {
    for (size_t at = text.find(key); at != kNowhere; at = text.find(key, at + 1)) {
      if ((at == 0 || text[at - 1] == ' ') && text.substr(at + key.size()).starts_with('='))
        return at;
    }
    return kNowhere;
  }

  std::string_view after(std::string_view field) const {
    const size_t at = find_key(fields_, field);
    return at == kNowhere ? "" : fields_.substr(at + field.size() + 1);
  }

  std::string_view fields_;
  std::string expanded_;
};

class FtraceReader : public LineReader {
 public:
  explicit FtraceReader(TraceWriter& writer) : events_(writer) {}

  Result<> add(std::string_view line) override {
    if (!line.starts_with("# ") && event_.parse(line)) return events_.add(event_);
    // "CPU:1 [LOST 23 EVENTS]", "CPU:1 [23 EVENTS DROPPED]", "##### CPU 1 buffer started ####".
    static const RE2 kLoss(
        R"(\s*(?:CPU:(\d+) \[\D*(\d*) ?EVENTS.*|#+ CPU (\d+) buffer started #+))");
    static const RE2 kHeading(R"(\s*(cpus=\d+|version = \d+|CPU \d+ is empty|TRACE:|=> .*))",
                              RE2::Latin1);
    std::array<std::string, 3> parts;
    if (RE2::FullMatch(piece_of(line), kLoss, parts.data(), &parts[1], &parts[2])) {
      events_.lose(whole_number<uint16_t>(parts[0] + parts[2]).value_or(0),
                   whole_number(parts[1]).value_or(0));
    } else if (!is_comment(trimmed(line)) && !RE2::FullMatch(piece_of(line), kHeading)) {
      return fail("it is not an event");
    }
    return {};
  }

  Result<std::vector<std::string>> finish() override { return events_.finish(); }

 private:
  KernelEvents events_;
  TextEvent event_;
};

}  // namespace

const TextFormat kFtraceText{
    "ftrace text", true, [](std::string_view line) { return TextEvent().parse(line); },
    [](TraceWriter& writer, const ImportOptions&) -> std::unique_ptr<LineReader> {
      return std::make_unique<FtraceReader>(writer);
    }};

}  // namespace latescope
