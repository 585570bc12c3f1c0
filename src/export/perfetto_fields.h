// The field numbers that we use of Perfetto's protos/perfetto/trace, by message.
#pragma once

// clang-format off
namespace latescope::perfetto {

struct Trace { enum { kPacket = 1 }; };
struct Packet { enum { kFtraceEvents = 1, kProcessTree = 2, kTimestamp = 8, kSequenceId = 10, kTrackEvent = 11, kTrackDescriptor = 60 }; };

struct FtraceBundle { enum { kCpu = 1, kEvent = 2 }; };
struct FtraceEvent { enum { kTimestamp = 1, kPid = 2, kSchedSwitch = 4, kSchedWaking = 20, kSoftirqEntry = 24, kSoftirqExit = 25,
                            kIrqEntry = 36, kIrqExit = 37 }; };
struct SchedSwitch { enum { kPrevComm = 1, kPrevPid, kPrevPrio, kPrevState, kNextComm, kNextPid, kNextPrio }; };
struct SchedWaking { enum { kComm = 1, kPid, kPrio, kSuccess, kTargetCpu }; };
struct Softirq { enum { kVector = 1 }; };
struct Irq { enum { kNumber = 1, kName = 2, kResult = 2 }; };

struct ProcessTree { enum { kProcess = 1, kThread = 2 }; };
struct TreeProcess { enum { kPid = 1, kCommandLine = 3 }; };
struct TreeThread { enum { kTid = 1, kName = 2, kPid = 3 }; };

struct Track { enum { kUuid = 1, kName = 2, kProcess = 3, kThread = 4, kParent = 5, kCounter = 8 }; };
struct TrackOwner { enum { kPid = 1, kTid = 2, kThreadName = 5 }; };
struct TrackEvent { enum { kAnnotation = 4, kType = 9, kTrack = 11, kName = 23, kCounterValue = 30, kFlow = 47, kFlowEnd = 48 };
                    enum Type { kBegin = 1, kEnd, kInstant, kCounter }; };
struct Annotation { enum { kInteger = 4, kName = 10 }; };

}  // namespace latescope::perfetto
// clang-format on
