#include "import/trace_dat.h"

#include <absl/strings/str_split.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "base/text.h"
#include "import/kernel_events.h"

// It includes tracefs.h, which it does not need, and which is not valid C++ in Debian 12.
#define _TRACE_FS_H  // NOLINT(bugprone-reserved-identifier)
#include <trace-cmd.h>

namespace latescope {
namespace {

class BinaryEvent : public KernelEvent {
 public:
  // False if the record is of no known type.
  bool read(tep_handle* tep, tep_record& record, int record_cpu) {
    const tep_event* type = tep_find_event_by_record(tep, &record);
    if (type == nullptr || record.ts >= static_cast<uint64_t>(kForever)) return false;
    type_ = type;
    record_ = &record;
    name = type->name;
    ts = static_cast<Nanos>(record.ts);
    cpu = record_cpu;
    tid = tep_data_pid(tep, &record);
    comm = tep_is_pid_registered(tep, static_cast<int>(tid))
               ? tep_data_comm_from_pid(tep, static_cast<int>(tid))
               : "";
    const int flags = tep_data_flags(tep, &record);
    context = (flags & TRACE_FLAG_HARDIRQ) != 0   ? LS_CONTEXT_IRQ
              : (flags & TRACE_FLAG_SOFTIRQ) != 0 ? LS_CONTEXT_SOFTIRQ
                                                  : LS_CONTEXT_TASK;
    return true;
  }

  std::optional<int64_t> number(std::string_view field) const override {
    tep_format_field* format = find(field);
    unsigned long long value = 0;
    if (format == nullptr || tep_read_number_field(format, record_->data, &value) != 0)
      return std::nullopt;
    return format->size == 4 ? static_cast<int32_t>(value) : static_cast<int64_t>(value);
  }

  std::string_view text(std::string_view field) const override {
    const tep_format_field* format = find(field);
    if (format == nullptr) return "";
    std::string_view bytes(static_cast<const char*>(record_->data), record_->size);
    // A dynamic field holds where its text is.
    const bool is_dynamic = (format->flags & TEP_FIELD_IS_DYNAMIC) != 0;
    bytes.remove_prefix(std::min<size_t>(
        is_dynamic ? number(field).value_or(0) & 0xffff : format->offset, bytes.size()));
    if (!is_dynamic && format->size != 0) bytes = bytes.substr(0, format->size);
    return bytes.substr(0, bytes.find('\0'));
  }

 private:
  tep_format_field* find(std::string_view field) const {
    tep_format_field* format = type_->format.fields;
    while (format != nullptr && format->name != field) format = format->next;
    return format != nullptr && format->offset + format->size <= record_->size ? format : nullptr;
  }

  const tep_event* type_ = nullptr;
  const tep_record* record_ = nullptr;
};

struct Conversion {
  KernelEvents events;
  uint64_t unread = 0;
};

int take_record(tracecmd_input* input, tep_record* record, int /*cpu*/, void* data) {
  auto& [events, unread] = *static_cast<Conversion*>(data);
  if (record->missed_events != 0) events.lose(record->cpu, std::max(record->missed_events, 0LL));
  BinaryEvent event;
  if (!event.read(tracecmd_get_tep(input), *record, record->cpu) || !events.add(event)) ++unread;
  return 0;
}

Result<std::vector<std::string>> convert(const Fd& file, const Fd& output, const TraceInfo& info) {
  tracecmd_set_loglevel(TEP_LOG_NONE);
  tep_set_loglevel(TEP_LOG_NONE);
  std::vector<tracecmd_input*> inputs{
      tracecmd_open(file.path().c_str(), TRACECMD_FL_LOAD_NO_PLUGINS)};
  if (inputs[0] == nullptr)
    return fail("it is cut short or damaged, and libtracecmd cannot open it");
  for (int i = 0; i < tracecmd_buffer_instances(inputs[0]); ++i) {
    if (tracecmd_input* instance = tracecmd_buffer_instance_handle(inputs[0], i))
      inputs.push_back(instance);
  }
  TraceWriter writer(output.get(), info);
  Conversion conversion{KernelEvents(writer)};
  if (tracecmd_iterate_events_multi(inputs.data(), static_cast<int>(inputs.size()), take_record,
                                    &conversion) < 0) {
    return fail("libtracecmd cannot read its events");
  }
  std::vector<std::string> notes = conversion.events.finish();
  if (conversion.unread != 0)
    notes.push_back(count_of(conversion.unread, "event") + " could not be read");
  LS_TRY(writer.finish());
  return notes;
}

}  // namespace

// libtracecmd trusts its file, and a damaged one can crash it or send it round in circles. So it
// runs in a process of its own, with a second of CPU time for each megabyte.
Result<std::vector<std::string>> convert_trace_dat(const Fd& input, const Fd& output,
                                                   const TraceInfo& info) {
  LS_LET(messages, Fd::holding(""));
  (void)std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child < 0) return fail_errno("cannot fork");
  if (child == 0) {
    struct stat status {};
    fstat(input.get(), &status);
    const rlim_t seconds = 10 + (status.st_size >> 20);
    for (const auto& [resource, most] : {std::pair(RLIMIT_CPU, seconds), {RLIMIT_CORE, 0}}) {
      const rlimit limit{most, most};
      setrlimit(resource, &limit);
    }
    const auto notes = convert(input, output, info);
    for (const std::string& note : notes ? *notes : std::vector{notes.error().message}) {
      std::ignore = write_all(messages.get(), note + '\n');
    }
    _exit(notes ? 0 : 1);
  }
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  LS_LET(text, read_file(messages.path()));
  std::vector<std::string> lines = absl::StrSplit(text, '\n', absl::SkipEmpty());
  if (status == 0) return lines;
  return fail("{}", lines.empty() ? "it is damaged, and libtracecmd failed on it" : lines.back());
}

}  // namespace latescope
