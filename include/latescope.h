/* Latescope markers: a program's own events, on the timeline of a trace. C99 and C++.
 *
 * Link with -llatescope. Names are string literals. While no recorder is attached a marker is one
 * test of a flag. Its value is evaluated once either way, so attaching changes no behaviour.
 * -DLATESCOPE_DISABLE removes markers and their arguments, as NDEBUG does with assert.
 * Markers are safe in any thread and in signal handlers, never block, and leave errno alone.
 *
 * SPDX-License-Identifier: Apache-2.0
 */
#ifndef LATESCOPE_H
#define LATESCOPE_H

#include <stdint.h>

/* A span of this thread's time. Spans nest; END closes the innermost. */
#define LATESCOPE_BEGIN(name) LATESCOPE_EMIT_(LATESCOPE_TYPE_BEGIN, name, 0)
/* A span that began when it was due, in nanoseconds on CLOCK_MONOTONIC. */
#define LATESCOPE_BEGIN_AT(name, due_ns) LATESCOPE_EMIT_(LATESCOPE_TYPE_BEGIN_AT, name, due_ns)
#define LATESCOPE_END() LATESCOPE_EMIT_(LATESCOPE_TYPE_END, "", 0)

/* A span that any thread of the process may end. The name and the id pair the two. */
#define LATESCOPE_ASYNC_BEGIN(name, id) LATESCOPE_EMIT_(LATESCOPE_TYPE_ASYNC_BEGIN, name, id)
#define LATESCOPE_ASYNC_END(name, id) LATESCOPE_EMIT_(LATESCOPE_TYPE_ASYNC_END, name, id)

/* An instant, with a signed 64-bit value. */
#define LATESCOPE_MARK(name, value) LATESCOPE_EMIT_(LATESCOPE_TYPE_MARK, name, value)
/* The current value of a quantity. */
#define LATESCOPE_COUNTER(name, value) LATESCOPE_EMIT_(LATESCOPE_TYPE_COUNTER, name, value)

#ifdef __cplusplus
/* A span from here to the end of the enclosing block. */
#define LATESCOPE_SCOPE(name) LATESCOPE_SCOPE_(name, __COUNTER__)
#endif

/* The rest serves the macros above, and is not for direct use. */

enum latescope_type {
  LATESCOPE_TYPE_BEGIN = 1,
  LATESCOPE_TYPE_BEGIN_AT,
  LATESCOPE_TYPE_END,
  LATESCOPE_TYPE_ASYNC_BEGIN,
  LATESCOPE_TYPE_ASYNC_END,
  LATESCOPE_TYPE_MARK,
  LATESCOPE_TYPE_COUNTER
};

#ifdef __cplusplus
extern "C" {
#endif

/* Points to a word that is not zero while a recorder is attached. */
extern __attribute__((visibility("default"))) const volatile uint32_t* latescope_gate;
/* `site` caches the name's id. It is a static of the caller's, so it goes when its code does. */
__attribute__((visibility("default"), nothrow)) void latescope_emit(uint32_t* site,
                                                                    const char* name, uint32_t type,
                                                                    int64_t value);

#ifdef __cplusplus
}
#endif

#ifdef LATESCOPE_DISABLE
#define LATESCOPE_EMIT_(type, name, value) \
  do {                                     \
    (void)sizeof("" name);                 \
    (void)sizeof((int64_t)(value));        \
  } while (0)
#else
#define LATESCOPE_EMIT_(type, name, value)                               \
  do {                                                                   \
    static uint32_t latescope_site_;                                     \
    const int64_t latescope_value_ = (int64_t)(value);                   \
    if (__builtin_expect(*latescope_gate != 0, 0)) {                     \
      latescope_emit(&latescope_site_, "" name, type, latescope_value_); \
    }                                                                    \
  } while (0)
#endif

#if defined(__cplusplus) && defined(LATESCOPE_DISABLE)
#define LATESCOPE_SCOPE_(name, unique) LATESCOPE_BEGIN(name)
#elif defined(__cplusplus)
#define LATESCOPE_JOIN_(a, b) a##b
#define LATESCOPE_SCOPE_(name, unique) \
  LATESCOPE_BEGIN(name);               \
  const LatescopeScopeEnd LATESCOPE_JOIN_(latescope_scope_, unique)

struct LatescopeScopeEnd {
  LatescopeScopeEnd() {} /* NOLINT(modernize-use-equals-default): a const object needs it. */
  ~LatescopeScopeEnd() { LATESCOPE_END(); }
};
#endif

#endif /* LATESCOPE_H */
