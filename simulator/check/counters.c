// counters.c: sectors and bank conflicts of a request, and the statistics file.
#include "simulator/ops/access.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BANKS = 32, BANK_BYTES = 4 };

// Adds `value` unless it is among the first `count`. Neighbouring lanes mostly repeat or ascend.
static unsigned add_distinct(uint64_t *values, unsigned count, uint64_t value, uint64_t *highest) {
    for (unsigned i = count; value <= *highest && i-- > 0;)
        if (values[i] == value) return count;
    *highest = MAX(*highest, value);
    values[count] = value;
    return count + 1;
}

static void count_global(Counters *counters, const Access *a, Mask lanes) {
    uint64_t sectors[WARP_SIZE], highest = 0;
    unsigned count = 0;
    EACH_LANE (lane, lanes)
        count = add_distinct(sectors, count, access_address(a, lane) / SECTOR_BYTES, &highest);
    counters->count[COUNT_GLOBAL_REQUESTS]++;
    if (a->form.loads) counters->count[COUNT_GLOBAL_READ] += (uint64_t)count * SECTOR_BYTES;
    if (a->form.stores) counters->count[COUNT_GLOBAL_WRITE] += (uint64_t)count * SECTOR_BYTES;
    if (a->form.loads && a->form.stores) counters->count[COUNT_GLOBAL_ATOMICS] += lane_count(lanes);
}

// Shared memory serves 128 bytes a pass: a warp's words, half a warp's pairs or a quarter's
// vectors. Each further pass that one of these parts needs is a conflict.
static void count_shared(Counters *counters, const Access *a, Mask lanes) {
    unsigned unit = MAX(a->form.bytes, BANK_BYTES), group = BANKS * BANK_BYTES / unit;
    for (unsigned first = 0; first < WARP_SIZE; first += group) {
        uint64_t units[WARP_SIZE], highest = 0;
        unsigned count = 0, passes = 1;
        uint8_t per_bank[BANKS] = {0};
        EACH_LANE (lane, lanes & ALL_LANES >> (WARP_SIZE - group) << first)
            count = add_distinct(units, count, access_address(a, lane) >> __builtin_ctz(unit),
                                 &highest);
        for (unsigned i = 0; i < count; i++) {
            unsigned in_bank = ++per_bank[units[i] & (group - 1)];
            passes = MAX(passes, in_bank);
        }
        counters->count[COUNT_BANK_CONFLICTS] += passes - 1;
    }
}

void count_request(Counters *counters, const Access *a) {
    Mask global = 0, shared = 0;
    EACH_LANE (lane, a->active) {
        RegionKind kind = a->regions[lane]->kind;
        global |= (Mask)(kind < REGION_SHARED && kind != REGION_CONSTANT) << lane;
        shared |= (Mask)(kind == REGION_SHARED) << lane;
    }
    if (global) count_global(counters, a, global);
    if (shared) count_shared(counters, a, shared);
}

Counters *statistics_of_kernel(Statistics *statistics, const char *name) {
    EACH (i, statistics->kernels)
        if (strcmp(statistics->kernels.at[i]->name, name) == 0)
            return &statistics->kernels.at[i]->counters;
    KernelCounters *kernel = calloc(1, sizeof *kernel);
    if (!kernel || !RESERVE(&statistics->kernels) || !(kernel->name = strdup(name))) {
        free(kernel);
        return NULL;
    }
    statistics->kernels.at[statistics->kernels.len++] = kernel;
    return &kernel->counters;
}

static void print_counters(FILE *file, const Counters *counters, const char *separator) {
    static const char *const keys[COUNT_KINDS] = {
        "launches",          "host_syncs",         "h2d_bytes",      "d2h_bytes",
        "global_read_bytes", "global_write_bytes", "bank_conflicts", "peak_device_bytes",
        "instructions",      "global_requests",    "global_atomics", "barriers",
        "allocations"};
    for (int i = 0; i < COUNT_KINDS; i++)
        fprintf(file, "%s\"%s\": %" PRIu64, i ? separator : "", keys[i], counters->count[i]);
}

static bool print_and_close(const Statistics *statistics, FILE *file) {
    if (!file) return false;
    Counters total = statistics->host;
    EACH (k, statistics->kernels)
        for (int i = 0; i < COUNT_KINDS; i++)
            if (i != COUNT_PEAK_BYTES)
                total.count[i] += statistics->kernels.at[k]->counters.count[i];
    fputs("{\n  ", file);
    print_counters(file, &total, ",\n  ");
    fputs(",\n  \"kernels\": [", file);
    EACH (k, statistics->kernels) {
        // The lexer admits no character in a name that JSON would need escaped.
        fprintf(file, "%s\n    {\"name\": \"%s\", ", k ? "," : "", statistics->kernels.at[k]->name);
        print_counters(file, &statistics->kernels.at[k]->counters, ", ");
        fputs("}", file);
    }
    fputs("\n  ]\n}\n", file);
    bool failed = ferror(file);
    return fclose(file) == 0 && !failed;
}

bool statistics_write(const Statistics *statistics, const char *path) {
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)) // Such as /dev/stderr.
        return print_and_close(statistics, fopen(path, "a"));
    char partial[4096];
    if (snprintf(partial, sizeof partial, "%s.%ld", path, (long)getpid()) >= (int)sizeof partial)
        return false;
    if (print_and_close(statistics, fopen(partial, "w")) && rename(partial, path) == 0) return true;
    remove(partial);
    return false;
}
