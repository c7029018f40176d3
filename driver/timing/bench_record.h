// bench_record.h: the times of a run of arrc bench, in the JSON that docs/tuning.md describes.
#ifndef ARRC_DRIVER_TIMING_BENCH_RECORD_H
#define ARRC_DRIVER_TIMING_BENCH_RECORD_H

#include "compiler/base/text.h"
#include "driver/statistics.h"

typedef VEC(double) Samples;

typedef struct {
    const char *program; // "PATH:ENTRY".
    const char *dataset, *device;
    const char *error; // NULL if it has times.
    Samples microseconds;
    Estimate estimate;
} Measurement;
typedef VEC(Measurement) Measurements;

// Leaves the samples in their order.
Estimate samples_estimate(Arena *arena, Samples samples);

const char *measurements_json(Arena *arena, Measurements measurements);
// Returns NULL, or what is wrong and where.
const char *measurements_load(Arena *arena, const char *path, Measurements *measurements);
// The times of the same dataset of that program, or failing that of one of its name in another
// folder. NULL if there are none.
const Measurement *measurements_find(Measurements measurements, const Measurement *like);

#endif
