#include "support/story.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>

#include "export/exports.h"
#include "report/cache.h"
#include "report/calls.h"
#include "report/event_list.h"
#include "report/flame.h"
#include "report/reports.h"
#include "report/statistics.h"

namespace latescope::testing {
namespace {

uint64_t priority_of(const Role& role) {
  if (role.priority != 0) return role.priority;
  return role.real_time ? 50 : 121;
}

void check(const Explanation& explanation) {
  for (const Finding& finding : explanation.findings) {
    Nanos total = 0;
    for (const Cause& cause : finding.causes) {
      if (cause.ns <= 0) throw std::logic_error("a cause has no time");
      total += cause.ns;
    }
    if (total != finding.duration) throw std::logic_error("the causes do not add up");
  }
  explanation_json(explanation);
  if (explanation_text(explanation, "x").find('\x1b') != std::string::npos) {
    throw std::logic_error("the text holds an escape");
  }
}

void analyse_calls_and_statistics(const TraceReader& trace) {
  const auto check_text = [](std::string_view text) -> Result<> {
    if (text.find('\x1b') != std::string::npos) throw std::logic_error("a report holds an escape");
    return {};
  };
  if (const auto calls = report_calls(trace, {.over = 0, .top = 50}))
    must(check_text(calls_text(*calls, true) + calls_json(*calls)));
  CallLog log(trace.dictionary(), {.over = 0}, false,
              [&](Nanos ts) { return trace.wall_time(ts); });
  std::string lines;
  std::ignore = read_events(trace, CallTracker::types(), [&](const Event& event) {
    log.add(event, lines);
    return true;
  });
  must(check_text(lines));
  if (const auto flows = cache_flows(trace, {}, ""))
    must(check_text(cache_text(*flows, 9) + cache_json(*flows, 9)));
  const auto statistics = read_statistics(trace, {}, 0, [&](const StatSample& sample) {
    return check_text(sample_text(sample, "", 2));
  });
  if (!statistics) return;
  const StatisticsView view{trace, {}, 0, *statistics};
  must(write_statistics_csv(view, check_text));
  must(write_statistics_json(view, check_text));
  must(check_text(must(statistics_page(view))));
}

}  // namespace

Result<TraceReader> open_bytes(std::string_view bytes) {
  return TraceReader::open(memory_file(bytes), "test.late");
}

Result<TraceReader> open_path(const std::string& path) {
  return TraceReader::open(must(Fd::open(path, O_RDONLY)), path);
}

Flame flame_of(const TraceReader& trace, const Profile& profile) {
  CallTreeBuilder builder;
  builder.add(trace.dictionary(), profile, 0);
  return {builder.finish(), profile.off_cpu, {trace.name()}, "title", notes_on(profile)};
}

void analyse_everything(const TraceReader& trace) {
  for (const Question& options : {Question{}, Question{.over = 0}, Question{.deadline = 0}}) {
    const auto explanation = latescope::explain(trace, options, SIZE_MAX, true);
    if (!explanation) continue;
    check(*explanation);
    comparison_text(compare(*explanation, *explanation), 9);
  }
  analyse_calls_and_statistics(trace);
  const Fd output = memory_file();
  for (const bool off_cpu : {false, true}) {
    const ProfileQuestion question{{}, off_cpu};
    const auto stacks = profile(trace, question);
    if (!stacks) continue;
    const Flame flame = flame_of(trace, *stacks);
    for (const std::string& text : {flame_text(flame, 9), flame_folded(flame), flame_svg(flame),
                                    flame_html(flame), flame_json(flame, 9)}) {
      if (text.find('\x1b') != std::string::npos) throw std::logic_error("a graph holds an escape");
    }
    std::ignore = export_pprof(trace, question, output.get());
  }
  std::ignore = export_perfetto(trace, {}, output.get());
  std::ignore = export_sqlite(trace, {}, output.get());
  for (const bool json : {false, true}) {
    std::ignore = list_events(trace, {.json = json}, [](std::string_view) { return Result<>(); });
  }
}

Story::Story(const std::string& detail)
    : file_(memory_file()),
      writer_(file_.get(), {{"host", "story"},
                            {"sample_clock", "cpu-clock"},
                            {"sample_period_ns", "1000000"},
                            {"detail", detail},
                            {"io", "recorded"}}) {
  writer_.add(ClockAnchor{kStart, 1'800'000'000 * kSecond});
}

Story& Story::pass(Nanos duration) {
  time_ += duration;
  return *this;
}

void Story::describe(uint16_t cpu, uint32_t tid, std::string_view name) {
  const auto& [role, birth, last_cpu] = actors_[tid];
  const uint64_t flags = (role.subject ? LS_TASK_SUBJECT : 0) | (role.kernel ? LS_TASK_KERNEL : 0);
  writer_.add(time_, cpu, tid,
              ev::Task{text(name), role.process, ev::Task::pack_ids(role.process, tid), flags,
                       birth, priority_of(role)});
}

uint32_t Story::task(std::string_view name, Role role, uint32_t tid) {
  if (tid == 0) tid = ++last_tid_;
  if (role.process == 0) role.process = tid;
  actors_[tid] = {role, static_cast<uint64_t>(time_)};
  describe(0, tid, name);
  return tid;
}

uint32_t Story::fork(uint16_t cpu, std::string_view name, Role role) {
  const uint32_t child = task(name, role);
  add(cpu, ev::Fork{child});
  wake(cpu, child, "clone");
  return child;
}

void Story::exec(uint16_t cpu, std::string_view name) {
  describe(cpu, current_[cpu], name);
  add(cpu, ev::Exec{text(name)});
}

void Story::run(uint16_t cpu, uint32_t next) { block(cpu, "", next, 0, LS_STATE_RUNNABLE); }

void Story::block(uint16_t cpu, std::string_view call, uint32_t next, uint64_t object,
                  ls_state state) {
  add(cpu, ev::Switch{next, state, text(call), object, 0, priority_of(actors_[next].role)});
  current_[cpu] = next;
  actors_[next].cpu = cpu;
}

void Story::wait_for_lock(uint16_t cpu, uint64_t address, uint32_t holder) {
  add(cpu, ev::LockWait{LS_LOCK_MUTEX, holder});
  block(cpu, "futex", kIdle, address);
}

void Story::exit(uint16_t cpu, uint32_t next) {
  add(cpu, ev::Exit{0});
  block(cpu, "", next, 0, LS_STATE_DEAD);
}

void Story::add_waking(uint16_t cpu, uint32_t target, ls_context context, std::string_view call,
                       Nanos late) {
  add(cpu,
      ev::Waking{target, context, actors_[target].cpu, text(call), static_cast<uint64_t>(late), 0});
}

void Story::wake(uint16_t cpu, uint32_t target, std::string_view call) {
  add_waking(cpu, target, LS_CONTEXT_TASK, call, 0);
}

void Story::wake_by_timer(uint16_t cpu, uint32_t target, Nanos late, std::string_view call) {
  add(cpu, ev::Irq{kMicrosecond, LS_IRQ_TIMER, 0});
  add_waking(cpu, target, LS_CONTEXT_TIMER, call, late);
  pass(kMicrosecond);
}

void Story::wake_by_softirq(uint16_t cpu, uint32_t target, std::string_view vector) {
  irq(cpu, kMicrosecond / 2, LS_IRQ_DEVICE, "device");
  add(cpu, ev::Softirq{kMicrosecond / 2, text(vector)});
  // The interrupted task may well be in a call of its own.
  add_waking(cpu, target, LS_CONTEXT_SOFTIRQ, "write", 0);
  pass(kMicrosecond / 2);
}

void Story::irq(uint16_t cpu, Nanos duration, ls_irq_kind kind, std::string_view name) {
  add(cpu, ev::Irq{static_cast<uint64_t>(duration), kind, text(name)});
  pass(duration);
}

void Story::shootdown(uint16_t from, uint16_t to, Nanos duration) {
  add(from, ev::IpiSend{to, text("flush_tlb_func"), text("munmap"),
                        stack("tlb_finish_mmu;flush_tlb_mm_range", Origin::kKernel)});
  irq(to, duration, LS_IRQ_SHOOTDOWN, "flush_tlb_func");
}

void Story::fault(uint16_t cpu, Nanos duration) {
  add(cpu, ev::Fault{0x1000, 1, 0});
  pass(duration).add(cpu, ev::FaultEnd{});
}

uint64_t Story::stack(const std::string& names, Origin origin) {
  std::vector<PlaceId> places;
  for (const absl::string_view name : absl::StrSplit(names, ';', absl::SkipEmpty())) {
    Place place{.origin = origin, .symbols = {{writer_.intern(std::string(name))}}};
    if (origin == Origin::kUser) {
      place.module = writer_.intern("/bin/app");
      place.symbols[0].file = writer_.intern("/src/app.c");
      place.symbols[0].line = name.size();
    }
    places.insert(places.begin(), writer_.intern(place));
  }
  return static_cast<uint64_t>(writer_.intern(places));
}

void Story::sample(uint16_t cpu, const std::string& user, const std::string& kernel) {
  add(cpu, ev::Sample{stack(kernel, Origin::kKernel), stack(user), 1});
}

void Story::came_back_to(uint16_t cpu, const std::string& user) {
  add(cpu, ev::UserStack{stack(user), LS_OF_WAIT, 0});
}

void Story::begin(uint32_t tid, std::string_view name) {
  writer_.add(time_, kNoCpu, tid, ev::SpanBegin{text(name), 0});
}

void Story::end(uint32_t tid) { writer_.add(time_, kNoCpu, tid, ev::SpanEnd{}); }

void Story::lose(LossKind kind, uint64_t count, Nanos duration) {
  writer_.add(time_, kNoCpu, 0,
              ev::Loss{count, static_cast<uint64_t>(duration), static_cast<uint64_t>(kind)});
}

std::string Story::bytes() {
  if (!std::exchange(finished_, true)) {
    writer_.mark_complete(time_);
    must(writer_.finish());
  }
  return contents(file_);
}

Explanation Story::explain(const Question& options) {
  Explanation explanation = must(latescope::explain(must(open_bytes(bytes())), options));
  check(explanation);
  return explanation;
}

}  // namespace latescope::testing
