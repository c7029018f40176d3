// mock_device.h: a device that does no work, counts what it is asked, and fails on request.
#ifndef ARRC_TESTS_MOCK_DEVICE_H
#define ARRC_TESTS_MOCK_DEVICE_H

#include "runtime/device.h"

typedef struct {
    int failing_call;    // Counted from 1; 0 for none.
    size_t memory_bytes; // 0 for no limit.
    int calls, waits, reads, allocations;
    int open_devices, live_timers, live_kernels;
    size_t live_bytes;
} MockState;

// Makes a context on a mock device. `state` must outlive it.
ArrStatus mock_context_new(ArrConfig *config, MockState *state, ArrContext **ctx);

#endif
