// statistics.c: see statistics.h.
#include "driver/statistics.h"

#include <math.h>
#include <stdlib.h>

#define WORTHWHILE_RATIO 0.97
// So far from 1, a few samples that agree are enough.
#define PLAIN_RATIO 0.6

static int by_value(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

// How many samples can go from each end. The number below the median is binomial, and each tail
// may hold 2.5%. The terms are kept as logarithms because 2^-count underflows.
static size_t outside_interval(size_t count) {
    double log_term = -(double)count * log(2), tail = exp(log_term);
    size_t dropped = 0;
    for (;; dropped++) {
        log_term += log((double)(count - dropped) / (double)(dropped + 1));
        tail += exp(log_term);
        if (tail > 0.025) return dropped;
    }
}

Estimate estimate_of(double *samples, size_t count) {
    if (count == 0) return (Estimate){0};
    qsort(samples, count, sizeof *samples, by_value);
    size_t dropped = outside_interval(count);
    return (Estimate){(samples[(count - 1) / 2] + samples[count / 2]) / 2, samples[dropped],
                      samples[count - 1 - dropped], count};
}

RaceResult race_result(Estimate ratio) {
    if (ratio.count >= 2 && ratio.low > 1 / PLAIN_RATIO) return RACE_NOT_FASTER;
    if (ratio.count >= 3 && ratio.high < PLAIN_RATIO) return RACE_FASTER;
    if (ratio.count >= 4 && ratio.low > 1) return RACE_NOT_FASTER;
    if (ratio.count < FEWEST_FOR_CONFIDENCE) return RACE_OPEN;
    if (ratio.high < 1 && ratio.median < WORTHWHILE_RATIO) return RACE_FASTER;
    return ratio.low > WORTHWHILE_RATIO ? RACE_NOT_FASTER : RACE_OPEN;
}

bool race_is_lost(Estimate ratio) {
    return ratio.count >= 2 && ratio.low > 1 && ratio.median > 1 / WORTHWHILE_RATIO;
}
