// statistics.h: what can be said of timings without assuming how they are distributed.
#ifndef ARRC_DRIVER_STATISTICS_H
#define ARRC_DRIVER_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

// With fewer samples, even their whole range holds the median less surely than 95%.
enum { FEWEST_FOR_CONFIDENCE = 6 };

typedef struct {
    double median;
    double low, high; // A 95% confidence interval for the median; or the range, if too few.
    size_t count;
} Estimate;

// Sorts the samples. All zeros if there are none.
Estimate estimate_of(double *samples, size_t count);

// For ratios of a candidate's time to its rival's, each from two runs made side by side.
typedef enum { RACE_OPEN, RACE_FASTER, RACE_NOT_FASTER } RaceResult;
// Whether the candidate is surely faster, and by more than is worth a change; or surely is not.
RaceResult race_result(Estimate ratio);
// Whether it is surely slower, and by as much.
bool race_is_lost(Estimate ratio);

#endif
