// An LTTng-UST tracepoint with what a Latescope mark carries. LTTng includes this several times.
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_provider.h"

#if !defined(BENCH_LTTNG_PROVIDER_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define BENCH_LTTNG_PROVIDER_H
#include <lttng/tracepoint.h>

// NOLINTNEXTLINE
LTTNG_UST_TRACEPOINT_EVENT(bench, mark, LTTNG_UST_TP_ARGS(int64_t, value),
                           LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(int64_t, value, value)))

#endif
#include <lttng/tracepoint-event.h>
