// The scheduler and interrupts go out as ftrace events, from which Perfetto makes its CPU tracks
// and thread states. Markers and wakeup flows go out as track events.
#include <deque>
#include <map>

#include "export/exports.h"
#include "export/message.h"
#include "export/perfetto_fields.h"
#include "model/absences.h"
#include "trace/schema.h"

namespace latescope {
namespace {

namespace pb = perfetto;

constexpr size_t kPieceBytes = 1 << 16;
// The kernel's own codes, by enum ls_state.
constexpr std::array kTaskStates{0, 0, 1, 2, 2, 1, 4, 16};

class PerfettoWriter {
 public:
  PerfettoWriter(const TraceReader& trace, TimeRange range, int fd)
      : trace_(trace),
        range_(range),
        fd_(fd),
        model_(trace.dictionary(), {}, size_t{1} << 16),
        absences_(model_, [this](const Absence& absence) { add_flow(absence); }) {
    model_.on_occurrence([this](const Occurrence& span) {
      if (span.is_async() && span.end >= range_.from) add_async(span);
    });
  }

  Result<Warnings> run() {
    LS_LET(warnings, replay(trace_, model_, [&](const Event& event) {
             if (event.ts > range_.to) return false;
             absences_.add(event);
             if (event.type == EventType::kTask) describe(event);
             if (event.ts >= range_.from) add(event);
             if (out_.size() >= kPieceBytes) status_ = write_all(fd_, std::exchange(out_, {}));
             return status_.has_value();
           }));
    absences_.finish(trace_.end());
    for (auto& [cpu, events] : bundles_) flush_bundle(cpu, events);
    LS_TRY(status_);
    LS_TRY(write_all(fd_, out_));
    return warnings;
  }

 private:
  struct ThreadTrack {
    uint64_t uuid = 0;
    size_t depth = 0;
    Nanos last_ts = 0;
  };

  // A task that has no id in the recorder's PID namespace gets one that no other can have.
  static uint32_t tid_of(const Task& task) {
    return task.tid != 0 || task.id == TaskId{} ? task.tid
                                                : LS_PID_LIMIT + static_cast<uint32_t>(task.id);
  }
  static uint32_t pid_of(const Task& task) { return task.pid != 0 ? task.pid : tid_of(task); }
  std::string_view text(uint64_t id) const {
    return trace_.dictionary().text(static_cast<StringId>(id));
  }

  // Already made printable, since it is written at every switch.
  const std::string& comm(const Task& task, Nanos ts) {
    const auto [entry, is_new] = comms_.try_emplace(task.name_at(ts));
    if (is_new) entry->second = printable(trace_.dictionary().text(entry->first));
    static const std::string kIdle = "swapper";
    return task.id == TaskId{} ? kIdle : entry->second;
  }

  template <class Fill>
  void packet(int kind, Nanos ts, Fill fill) {
    Message trace(out_);
    Message packet(trace, pb::Trace::kPacket);
    if (ts != 0) packet.number(pb::Packet::kTimestamp, ts);
    Message body(packet.number(pb::Packet::kSequenceId, 1), kind);
    fill(body);
  }

  void flush_bundle(uint16_t cpu, std::string& events) {
    std::string bundle;
    Message(bundle).number(pb::FtraceBundle::kCpu, cpu);
    Message trace(out_);
    Message(trace, pb::Trace::kPacket)
        .add_message(pb::Packet::kFtraceEvents, bundle + std::exchange(events, {}));
  }

  template <class Fill>
  void ftrace(const Event& event, Nanos ts, int kind, Fill fill) {
    std::string& events = bundles_[event.cpu];
    if (events.size() >= kPieceBytes) flush_bundle(event.cpu, events);
    Message bundle(events);
    Message head(bundle, pb::FtraceBundle::kEvent);
    head.number(pb::FtraceEvent::kTimestamp, ts)
        .number(pb::FtraceEvent::kPid, tid_of(model_.task_by_tid(event.tid)));
    Message body(head, kind);
    fill(body);
  }

  template <class Fill>
  uint64_t new_track(Fill fill) {
    packet(pb::Packet::kTrackDescriptor, 0,
           [&](Message& track) { fill(track.number(pb::Track::kUuid, ++last_id_)); });
    return last_id_;
  }

  ThreadTrack& thread_track(const Task& task) {
    ThreadTrack& track = threads_[task.id];
    if (track.uuid != 0) return track;
    track.uuid = new_track([&](Message& descriptor) {
      Message(descriptor, pb::Track::kThread)
          .number(pb::TrackOwner::kPid, pid_of(task))
          .number(pb::TrackOwner::kTid, tid_of(task))
          .add_string(pb::TrackOwner::kThreadName, comm(task, kForever));
    });
    return track;
  }

  uint64_t process_track(const Task& task, StringId name, bool is_counter) {
    uint64_t& process = processes_[pid_of(task)];
    if (process == 0) {
      process = new_track([&](Message& track) {
        Message(track, pb::Track::kProcess).number(pb::TrackOwner::kPid, pid_of(task));
      });
    }
    return new_track([&](Message& track) {
      track.number(pb::Track::kParent, process)
          .text(pb::Track::kName, trace_.dictionary().text(name));
      if (is_counter) track.add_message(pb::Track::kCounter, std::string());
    });
  }

  void track_event(Nanos ts, uint64_t track, pb::TrackEvent::Type type, std::string_view name = "",
                   const std::function<void(Message&)>& more = {}) {
    packet(pb::Packet::kTrackEvent, ts, [&](Message& event) {
      event.number(pb::TrackEvent::kType, type).number(pb::TrackEvent::kTrack, track);
      if (!name.empty()) event.text(pb::TrackEvent::kName, name);
      if (more) more(event);
    });
  }

  void instant(Nanos ts, uint64_t track, std::string_view name, std::string_view key,
               uint64_t value) {
    track_event(ts, track, pb::TrackEvent::kInstant, name, [&](Message& event) {
      Message(event, pb::TrackEvent::kAnnotation)
          .text(pb::Annotation::kName, key)
          .number(pb::Annotation::kInteger, value);
    });
  }

  void describe(const Event& event) {
    const Task& task = model_.task_by_tid(event.tid);
    if (task.id == TaskId{}) return;
    packet(pb::Packet::kProcessTree, std::max(event.ts, range_.from), [&](Message& tree) {
      if (tid_of(task) == pid_of(task)) {
        Message(tree, pb::ProcessTree::kProcess)
            .number(pb::TreeProcess::kPid, pid_of(task))
            .add_string(pb::TreeProcess::kCommandLine, comm(task, event.ts));
      }
      Message(tree, pb::ProcessTree::kThread)
          .number(pb::TreeThread::kTid, tid_of(task))
          .number(pb::TreeThread::kPid, pid_of(task))
          .add_string(pb::TreeThread::kName, comm(task, event.ts));
    });
  }

  uint64_t& priority_of(const Task& task) {
    return priorities_.try_emplace(task.id, 120).first->second;
  }

  void add_scheduling(const Event& event, const Task& task) {
    const Task& other = model_.task_by_tid(event.fields[0]);
    if (event.type == EventType::kWaking) {
      return ftrace(event, event.ts, pb::FtraceEvent::kSchedWaking, [&](Message& waking) {
        waking.add_string(pb::SchedWaking::kComm, comm(other, event.ts));
        waking.number(pb::SchedWaking::kPid, tid_of(other))
            .number(pb::SchedWaking::kPrio, priority_of(other))
            .number(pb::SchedWaking::kSuccess, 1)
            .number(pb::SchedWaking::kTargetCpu, event.as<ev::Waking>().last_cpu);
      });
    }
    const auto fields = event.as<ev::Switch>();
    priority_of(other) = fields.next_priority - 1;
    ftrace(event, event.ts, pb::FtraceEvent::kSchedSwitch, [&](Message& change) {
      change.add_string(pb::SchedSwitch::kPrevComm, comm(task, event.ts));
      change.number(pb::SchedSwitch::kPrevPid, tid_of(task))
          .number(pb::SchedSwitch::kPrevPrio, priority_of(task))
          .number(pb::SchedSwitch::kPrevState, kTaskStates.at(fields.state % kTaskStates.size()))
          .add_string(pb::SchedSwitch::kNextComm, comm(other, event.ts));
      change.number(pb::SchedSwitch::kNextPid, tid_of(other))
          .number(pb::SchedSwitch::kNextPrio, priority_of(other));
    });
  }

  void add_interrupt(const Event& event) {
    const auto fields = event.as<ev::Irq>();
    const auto end = static_cast<Nanos>(event.ts + fields.duration);
    if (event.type == EventType::kSoftirq) {
      const auto vector = std::ranges::find(kSoftirqNames, text(event.as<ev::Softirq>().name)) -
                          kSoftirqNames.begin();
      const auto fill = [&](Message& softirq) { softirq.number(pb::Softirq::kVector, vector); };
      ftrace(event, event.ts, pb::FtraceEvent::kSoftirqEntry, fill);
      return ftrace(event, end, pb::FtraceEvent::kSoftirqExit, fill);
    }
    const std::string_view name =
        fields.name != 0 ? text(fields.name) : kIrqKindNames.at(fields.kind % kIrqKindNames.size());
    ftrace(event, event.ts, pb::FtraceEvent::kIrqEntry,
           [&](Message& irq) { irq.number(pb::Irq::kNumber, 0).text(pb::Irq::kName, name); });
    ftrace(event, end, pb::FtraceEvent::kIrqExit,
           [&](Message& irq) { irq.number(pb::Irq::kNumber, 0).number(pb::Irq::kResult, 1); });
  }

  // Slices must nest, so one that was due before the last had ended starts as that ends.
  void add_span_edge(const Event& event, const Task& task) {
    ThreadTrack& track = thread_track(task);
    if (event.type == EventType::kSpanBegin) {
      const auto fields = event.as<ev::SpanBegin>();
      const Nanos late = std::clamp(static_cast<Nanos>(fields.value), Nanos{0}, event.ts);
      track_event(track.last_ts = std::max(event.ts - late, track.last_ts), track.uuid,
                  pb::TrackEvent::kBegin, text(fields.name));
      ++track.depth;
    } else if (track.depth != 0) {
      end_spans(track, track.depth - 1, event.ts);
    }
  }

  void end_spans(ThreadTrack& track, size_t depth, Nanos ts) {
    for (; track.depth > depth; --track.depth)
      track_event(track.last_ts = ts, track.uuid, pb::TrackEvent::kEnd);
  }

  // Those that overlap go on tracks of one name, which Perfetto shows as one.
  void add_async(const Occurrence& span) {
    const Task& task = model_.task(span.task);
    auto& tracks = async_tracks_[{pid_of(task), span.name}];
    const bool is_free = !tracks.empty() && tracks.front().first < span.start;
    const uint64_t track = is_free ? tracks.front().second : process_track(task, span.name, false);
    if (is_free) tracks.pop_front();
    tracks.emplace_back(span.end, track);
    track_event(span.start, track, pb::TrackEvent::kBegin, trace_.dictionary().text(span.name));
    track_event(span.end, track, pb::TrackEvent::kEnd);
  }

  void add_flow(const Absence& absence) {
    const Task& woken = model_.task(absence.task);
    if (absence.wait.waker == TaskId{} || !woken.is_subject || absence.woken < range_.from ||
        absence.to > range_.to)
      return;
    const uint64_t flow = ++last_id_;
    track_event(absence.woken, thread_track(model_.task(absence.wait.waker)).uuid,
                pb::TrackEvent::kInstant, "wakes",
                [&](Message& event) { event.add_fixed64(pb::TrackEvent::kFlow, flow); });
    track_event(absence.to, thread_track(woken).uuid, pb::TrackEvent::kInstant, "woken",
                [&](Message& event) { event.add_fixed64(pb::TrackEvent::kFlowEnd, flow); });
  }

  void add_counter(const Event& event, const Task& task) {
    const auto fields = event.as<ev::Counter>();
    uint64_t& track = counters_[{pid_of(task), fields.name}];
    if (track == 0) track = process_track(task, static_cast<StringId>(fields.name), true);
    track_event(event.ts, track, pb::TrackEvent::kCounter, "", [&](Message& counter) {
      counter.number(pb::TrackEvent::kCounterValue, fields.value);
    });
  }

  void add_loss(const Event& event) {
    const auto loss = event.as<ev::Loss>();
    if (losses_ == 0)
      losses_ = new_track([](Message& track) { track.text(pb::Track::kName, "Lost events"); });
    instant(event.ts, losses_, kLossNames.at(loss.kind % kLossNames.size()), "count", loss.count);
    if (loss.kind == static_cast<uint64_t>(LossKind::kStacks)) return;
    for (auto& [task, track] : threads_) {
      if (!model_.is_in_span(task)) end_spans(track, 0, event.ts);
    }
  }

  void add(const Event& event) {
    const Task& task = model_.task_by_tid(event.tid);
    switch (event.type) {
      case EventType::kSwitch:
      case EventType::kWaking:
        return add_scheduling(event, task);
      case EventType::kIrq:
      case EventType::kSoftirq:
        return add_interrupt(event);
      case EventType::kSpanBegin:
      case EventType::kSpanEnd:
        return add_span_edge(event, task);
      case EventType::kMark:
        return instant(event.ts, thread_track(task).uuid, text(event.as<ev::Mark>().name), "value",
                       event.as<ev::Mark>().value);
      case EventType::kCounter:
        return add_counter(event, task);
      case EventType::kExec:
      case EventType::kExit:
        if (const auto track = threads_.find(task.id); track != threads_.end())
          end_spans(track->second, 0, event.ts);
        return;
      case EventType::kLoss:
        return add_loss(event);
      default:
        return;
    }
  }

  const TraceReader& trace_;
  TimeRange range_;
  int fd_;
  Result<> status_;
  Model model_;
  Absences absences_;
  std::string out_;
  std::map<uint16_t, std::string> bundles_;  // Each CPU's events that are not yet in a packet.
  uint64_t last_id_ = 0;
  uint64_t losses_ = 0;
  std::map<TaskId, ThreadTrack> threads_;
  absl::flat_hash_map<StringId, std::string> comms_;
  absl::flat_hash_map<TaskId, uint64_t> priorities_;
  absl::flat_hash_map<uint32_t, uint64_t> processes_;
  absl::flat_hash_map<std::pair<uint32_t, uint64_t>, uint64_t> counters_;
  // Each track, after when its last span ended.
  absl::flat_hash_map<std::pair<uint32_t, StringId>, std::deque<std::pair<Nanos, uint64_t>>>
      async_tracks_;
};

}  // namespace

Result<Warnings> export_perfetto(const TraceReader& trace, TimeRange range, int fd) {
  return PerfettoWriter(trace, range, fd).run();
}

}  // namespace latescope
