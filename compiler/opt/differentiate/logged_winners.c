// logged_winners.c: a scatter, and a histogram of minima or maxima, leave one of the values in each
// place. Finding which takes only comparisons; writing those alone is a scatter with no clashes.
#include "compiler/opt/differentiate/emit_log.h"

static void emit_column(Builder *b, Value *accumulator, EmitLog log, Value *column) {
    Value *i = build_open_par(b);
    Values bin = rows_at(b, log.keys, i);
    build_emit(b, accumulator, bin, rows_at(b, VALUES(column), i));
    build_map(b, emit_log_length(log), build_close(b, (Values){0}));
}

// For each entry of the log, the element at its key, or `absent` if that is out of range.
static Value *gather(Builder *b, Value *array, EmitLog log, Value *absent) {
    Values bin = rows_at(b, log.keys, build_open_par(b));
    Block *body = build_close(b, VALUES(build_index_or(b, array, bin, absent)));
    return build_map(b, emit_log_length(log), body).at[0];
}

// For each entry, the combination of its bin's start and operands. Entries of one bin have the same
// start. Only the bins that the log names are written or read.
static Value *bin_totals(Builder *b, const Value *like, EmitLog log, Combiner combiner,
                         Value *starts, Value *operands) {
    Value *bins = build_blank(b, core_array_type(starts->type.elem, log.keys.len, like->type.dims));
    Value *started = build_accumulate(b, VALUES(bins), (Combiner){0}, false);
    emit_column(b, started, log, starts);
    Value *combined = build_accumulate(b, build_finish(b, started), combiner, false);
    emit_column(b, combined, log, operands);
    return gather(b, build_finish(b, combined).at[0], log, combiner.neutral.at[0]);
}

// `candidates` holds each entry's own position, or `nobody`; the least or greatest in a bin writes.
static Values write_winners(Builder *b, Values arrays, EmitLog log, Value *candidates, PrimOp best,
                            Value *nobody) {
    Value *starts = build_fill(b, candidates->type, nobody);
    Value *winners =
        bin_totals(b, arrays.at[0], log, build_combiner(b, best, nobody), starts, candidates);
    Value *accumulator = build_accumulate(b, arrays, (Combiner){0}, true);
    Value *i = build_open_par(b);
    Values bin = rows_at(b, log.keys, i);
    Value *wins = build_binary(b, OP_EQ, build_index(b, winners, VALUES(i)), i);
    bin.at[0] = build_select(b, wins, bin.at[0], core_i64(b->program, -1));
    build_emit(b, accumulator, bin, rows_at(b, log.values, i));
    build_map(b, emit_log_length(log), build_close(b, (Values){0}));
    return build_finish(b, accumulator);
}

Values scatter_logged(Builder *b, Values arrays, EmitLog log) {
    Value *positions = build_positions(b, emit_log_length(log));
    return write_winners(b, arrays, log, positions, OP_MAX, core_i64(b->program, -1));
}

Values keep_logged_extrema(Builder *b, Value *array, EmitLog log, Combiner combiner) {
    Value *nobody = core_i64(b->program, INT64_MAX);
    Value *olds = gather(b, array, log, combiner.neutral.at[0]);
    Value *bests =
        bin_totals(b, array, log, clone_combiner(b, &(Map){0}, combiner), olds, log.values.at[0]);
    Value *i = build_open_par(b), *best = build_index(b, bests, VALUES(i));
    Value *is_best = build_binary(b, OP_EQ, build_index(b, log.values.at[0], VALUES(i)), best);
    Value *is_better = build_binary(b, OP_NE, build_index(b, olds, VALUES(i)), best);
    Value *candidate = build_select(b, build_binary(b, OP_AND, is_best, is_better), i, nobody);
    Value *candidates = build_map(b, emit_log_length(log), build_close(b, VALUES(candidate))).at[0];
    return write_winners(b, VALUES(array), log, candidates, OP_MIN, nobody);
}
