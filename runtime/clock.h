// clock.h: the host's time.
#ifndef ARRC_RUNTIME_CLOCK_H
#define ARRC_RUNTIME_CLOCK_H

#include <stdint.h>
#include <time.h>

// Microseconds on a clock that never goes back.
static inline int64_t arr_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

#endif
