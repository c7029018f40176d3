// emit_log.h: what an emit within a par was given, as arrays, and ways to apply that to the
// accumulator's arrays in parallel, by statements that reverse mode has rules for. Each kills the
// arrays and returns their new values, and its work does not grow with their size.
#ifndef ARRC_OPT_EMIT_LOG_H
#define ARRC_OPT_EMIT_LOG_H

#include "compiler/opt/differentiate/ad.h"

// Arrays with a row for each time that the emit could run. Where it did not, the keys are -1.
typedef struct {
    Values keys, values;
} EmitLog;
typedef VEC(EmitLog) EmitLogs;

static inline Value *emit_log_length(EmitLog log) { return log.keys.at[0]->type.dims[0]; }

// emit_log.c
// Appends the par, changed to log each of its emits to the accumulator, in place of emitting. If
// the pars and loops around one vary in length, or several overwrite, it does nothing and gives no
// log.
EmitLogs log_emits(Builder *b, Stm *par, const Stm *accumulate);

// logged_winners.c
// The last value for each place overwrites it.
Values scatter_logged(Builder *b, Values arrays, EmitLog log);
// For `min` or `max` on scalars: the first value that is best overwrites, if it beats the old one.
Values keep_logged_extrema(Builder *b, Value *array, EmitLog log, Combiner combiner);

// logged_histogram.c
// Each bin that the log names becomes `op old values`.
Values combine_logged(Builder *b, Values arrays, EmitLog log, Combiner combiner);

#endif
