// counters.h: what decides a kernel's speed on a GPU, counted for ARR_SIM_STATS.
#ifndef ARRSIM_COUNTERS_H
#define ARRSIM_COUNTERS_H

#include "simulator/base/pool.h"

#include <stdio.h>

enum { SECTOR_BYTES = 32 };

typedef enum {
    COUNT_LAUNCHES,
    COUNT_HOST_SYNCS,
    COUNT_HOST_TO_DEVICE,
    COUNT_DEVICE_TO_HOST,
    COUNT_GLOBAL_READ,
    COUNT_GLOBAL_WRITE,
    COUNT_BANK_CONFLICTS,
    COUNT_PEAK_BYTES,
    COUNT_INSTRUCTIONS,
    COUNT_GLOBAL_REQUESTS,
    COUNT_GLOBAL_ATOMICS,
    COUNT_BARRIERS,
    COUNT_ALLOCATIONS,
    COUNT_KINDS
} Count;

typedef struct {
    uint64_t count[COUNT_KINDS];
} Counters;

typedef struct {
    char *name;
    Counters counters;
} KernelCounters;

typedef struct {
    Counters host; // What no kernel did, and the peak.
    LIST(KernelCounters *) kernels;
} Statistics;

typedef struct Access Access;
void count_request(Counters *counters, const Access *a);
// The counters of all kernels called `name`; NULL if memory runs out.
Counters *statistics_of_kernel(Statistics *statistics, const char *name);
// Replaces the file with the JSON of docs/simulator.md; false if that fails.
bool statistics_write(const Statistics *statistics, const char *path);

#endif
