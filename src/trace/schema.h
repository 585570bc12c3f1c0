// The names and kinds of the fields in event.h, which drive both the file format and `events`.
#pragma once

#include <array>
#include <string_view>

#include "trace/event.h"

namespace latescope {

constexpr auto kStateNames = std::to_array<std::string_view>(
    {"runnable", "throttled", "sleeping", "uninterruptible", "io_wait", "idle", "stopped", "dead"});
constexpr auto kContextNames = std::to_array<std::string_view>({"task", "softirq", "irq", "timer"});
constexpr auto kIrqKindNames = std::to_array<std::string_view>(
    {"device", "timer", "reschedule", "call", "tlb_shootdown", "irq_work", "platform", "nmi"});
constexpr auto kLossNames = std::to_array<std::string_view>(
    {"scheduler", "softirqs", "ipi_senders", "fault_ends", "syscalls", "task_life", "markers",
     "stacks", "damage", "samples", "user_stacks", "mappings", "context", "replies", "io",
     "call_details"});
constexpr auto kLockNames =
    std::to_array<std::string_view>({"none", "mutex", "pi_mutex", "rwlock", "join"});
constexpr auto kLimitNames = std::to_array<std::string_view>({"quota", "real_time", "deadline"});
constexpr auto kOccasionNames = std::to_array<std::string_view>({"wait", "ipi_send", "call"});
constexpr auto kOperationNames =
    std::to_array<std::string_view>({"read", "writeback", "direct_read", "direct_write",
                                     "other_read", "other_write", "flush", "discard"});
constexpr auto kChangeNames = std::to_array<std::string_view>(
    {"missed", "refaulted", "written", "dirtied", "evicted", "dropped"});
constexpr auto kStatKindNames = std::to_array<std::string_view>(
    {"cpu", "disk", "network", "memory", "pressure", "process", "system"});

// By vector.
constexpr auto kSoftirqNames =
    std::to_array<std::string_view>({"HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL",
                                     "TASKLET", "SCHED", "HRTIMER", "RCU", "other"});

// By EventType.
constexpr std::array<EventSchema, kEventTypes> kSchemas = [] {
  using enum FieldKind;
  // clang-format off
  return std::array<EventSchema, kEventTypes>{{
      {},
      {"switch", {{{"next", kTask}, {"state", kChoice, kStateNames}, {"syscall", kString},
                   {"object", kAddress}, {"next_stack", kStack}, {"next_priority"}}}},
      {"waking", {{{"target", kTask}, {"context", kChoice, kContextNames}, {"last_cpu", kCpu},
                   {"syscall", kString}, {"timer_late_ns"}, {"throttled", kFlag}}}},
      {"migrate", {{{"target", kTask}, {"to_cpu", kCpu}}}},
      {"irq", {{{"duration_ns"}, {"kind", kChoice, kIrqKindNames}, {"name", kString}}}},
      {"softirq", {{{"duration_ns"}, {"name", kString}}}},
      {"ipi_send", {{{"to_cpu", kCpu}, {"name", kString}, {"syscall", kString}, {"stack", kStack}}}},
      {"page_fault", {{{"page", kAddress}, {"write", kFlag}, {"in_kernel", kFlag}}}},
      {"page_fault_end"},
      {"syscall_enter", {{{"name", kString}}}},
      {"syscall_exit", {{{"name", kString}, {"result", kSigned}}}},
      {"task", {{{"name", kString}, {"process", kHidden}, {"visible_ids", kHidden}, {"flags"},
                 {"birth", kHidden}, {"priority"}}}},
      {"fork", {{{"child", kTask}}}},
      {"exec", {{{"path", kString}}}},
      {"exit", {{{"status"}}}},
      {"rename", {{{"name", kString}}}},
      {"span_begin", {{{"name", kString}, {"late_ns", kSigned}}}},
      {"span_end"},
      {"async_begin", {{{"name", kString}, {"id", kSigned}}}},
      {"async_end", {{{"name", kString}, {"id", kSigned}}}},
      {"mark", {{{"name", kString}, {"value", kSigned}}}},
      {"counter", {{{"name", kString}, {"value", kSigned}}}},
      {"loss", {{{"count"}, {"duration_ns"}, {"kind", kChoice, kLossNames}}}},
      {"sample", {{{"stack", kStack}, {"user_stack", kStack}, {"count"}}}},
      {"user_stack", {{{"stack", kStack}, {"occasion", kChoice, kOccasionNames}, {"inferred", kFlag}}}},
      {"task_context", {{{"parent", kTask}, {"cgroup", kString}}}},
      {"lock_wait", {{{"kind", kChoice, kLockNames}, {"holder", kTask}}}},
      {"waiting", {{{"state", kChoice, kStateNames}, {"syscall", kString}, {"object", kAddress},
                    {"stack", kStack}, {"user_stack", kStack}}}},
      {"throttle", {{{"limit_kind", kChoice, kLimitNames}, {"cgroup", kString}, {"quota_ns"}, {"period_ns"}}}},
      {"steal", {{{"duration_ns"}, {"window_ns"}}}},
      {"signal", {{{"target", kTask}, {"number"}}}},
      {"work", {{{"function", kString}}}},
      {"reply", {{{"peer", kString}, {"waited_ns"}, {"unread_ns"}, {"from_cpu", kCpu}, {"count"}}}},
      {"reclaim", {{{"duration_ns"}, {"freed_bytes"}, {"cgroup", kString}, {"limit_bytes"}}}},
      {"lock_spin", {{{"holder", kTask}}}},
      {"block", {{{"operation", kChoice, kOperationNames}, {"device", kString}, {"bytes"},
                  {"file", kString}, {"queue_ns"}, {"device_ns"}}}},
      {"cache", {{{"change", kChoice, kChangeNames}, {"file", kString}, {"bytes"}, {"cgroup", kString},
                  {"short_cgroup", kString}}}},
      {"file_wait", {{{"file", kString}}}},
      {"call_arguments", {{{"arg1", kSigned}, {"arg2", kSigned}, {"arg3", kSigned},
                           {"arg4", kSigned}, {"arg5", kSigned}, {"arg6", kSigned}}}},
      {"call", {{{"name", kString}, {"duration_ns"}, {"result", kSigned}, {"file", kString},
                 {"path", kString}, {"other", kString}}}},
      {"stat", {{{"kind", kChoice, kStatKindNames}, {"device", kString}, {"name", kString}, {"value"},
                 {"process"}}}},
      {"stats_end", {{{"duration_ns"}}}},
  }};
  // clang-format on
}();

constexpr const EventSchema& schema_of(EventType type) {
  return kSchemas[static_cast<size_t>(type)];
}

}  // namespace latescope
