// logged_histogram.c: a histogram with any operator, as a sort by bin and a segmented scan.
#include "compiler/opt/differentiate/emit_log.h"

typedef struct {
    Builder *b;
    Values arrays;
    EmitLog log;
    const Block *op;
    Values neutral; // With the shape of a bin.
    Value *bins;    // Their number, which is also the key of an entry that is out of range.
    Value *count;   // Of entries.
} Histogram;

static Value *number(const Histogram *h, int64_t n) { return core_i64(h->b->program, n); }

// Each entry's bin, as one number.
static Value *build_keys(const Histogram *h) {
    Builder *b = h->b;
    Values bin = rows_at(b, h->log.keys, build_open_par(b));
    Value *flat = build_flat_position(b, h->arrays.at[0], bin);
    Value *key = build_select(b, build_in_range(b, h->arrays.at[0], bin), flat, h->bins);
    return build_map(b, h->count, build_close(b, VALUES(key))).at[0];
}

// Whether the entry `step` away from entry `i` has another key, or does not exist.
static Value *is_edge(const Histogram *h, Value *keys, Value *i, int64_t step) {
    Builder *b = h->b;
    Value *beside = build_binary(b, OP_ADD, i, number(h, step));
    Value *other = build_index_or(b, keys, VALUES(beside), number(h, -1));
    return build_binary(b, OP_NE, build_index(b, keys, VALUES(i)), other);
}

// In sorted order: whether each entry begins its bin, then its values.
static Values build_segments(const Histogram *h, Value *order, Value *sorted_keys) {
    Builder *b = h->b;
    Value *i = build_open_par(b), *begins = is_edge(h, sorted_keys, i, -1);
    Value *entry = build_index(b, order, VALUES(i));
    Value *in_range = build_binary(b, OP_LT, build_index(b, sorted_keys, VALUES(i)), h->bins);
    build_open(b);
    Block *logged = build_close(b, rows_at(b, h->log.values, entry));
    Values values = build_or_else(b, in_range, logged, h->neutral);
    return build_map(b, h->count, build_close(b, values_concat(b->arena, VALUES(begins), values)));
}

static Combiner segmented_combiner(const Histogram *h) {
    Builder *b = h->b;
    Values neutral = values_concat(b->arena, VALUES(core_bool(b->program, false)), h->neutral);
    size_t width = h->neutral.len;
    build_open(b);
    Values left = mirror_params(b, &(Map){0}, neutral),
           right = mirror_params(b, &(Map){0}, neutral);
    Value *continues = build_unary(b, OP_NOT, right.at[0]);
    build_open(b);
    Block *joined = build_close(
        b, combine_with(b, h->op, values_slice(left, 1, width), values_slice(right, 1, width)));
    Values values = build_or_else(b, continues, joined, values_slice(right, 1, width));
    Value *begins = build_binary(b, OP_OR, left.at[0], right.at[0]);
    Block *op = build_close(b, values_concat(b->arena, VALUES(begins), values));
    return (Combiner){op, neutral, false};
}

static Values bin_of_key(const Histogram *h, Value *key) {
    Values bin = values_copy(h->b->arena, h->log.keys);
    for (size_t d = bin.len - 1; d > 0; d--) {
        Value *extent = h->arrays.at[0]->type.dims[d];
        bin.at[d] = build_binary(h->b, OP_REM, key, extent);
        key = build_binary(h->b, OP_QUOT, key, extent);
    }
    bin.at[0] = key;
    return bin;
}

// For each entry, the key of the bin that it ends or else the key of none, then that bin's value.
static Values build_new_bins(const Histogram *h, Value *sorted_keys, Values prefixes) {
    Builder *b = h->b;
    Value *i = build_open_par(b), *ends = is_edge(h, sorted_keys, i, 1);
    Value *key = build_select(b, ends, build_index(b, sorted_keys, VALUES(i)), h->bins);
    Value *writes = build_binary(b, OP_LT, key, h->bins);
    build_open(b);
    Values bin = bin_of_key(h, key), old = {0};
    EACH (k, h->arrays) PUSH(b->arena, &old, build_copy(b, build_row(b, h->arrays.at[k], bin)));
    Block *combined = build_close(b, combine_with(b, h->op, old, rows_at(b, prefixes, i)));
    Values values = build_or_else(b, writes, combined, h->neutral);
    return build_map(b, h->count, build_close(b, values_concat(b->arena, VALUES(key), values)));
}

static Values write_bins(const Histogram *h, Values new_bins) {
    Builder *b = h->b;
    Value *accumulator = build_accumulate(b, h->arrays, (Combiner){0}, true);
    Values own = rows_at(b, new_bins, build_open_par(b));
    build_emit(b, accumulator, bin_of_key(h, own.at[0]), values_slice(own, 1, own.len - 1));
    build_map(b, h->count, build_close(b, (Values){0}));
    return build_finish(b, accumulator);
}

// NaN does not differ from itself here.
static Value *differs(Builder *b, Value *x, Value *y) {
    if (!value_is_array(x)) {
        Value *has_number =
            build_binary(b, OP_OR, build_binary(b, OP_EQ, x, x), build_binary(b, OP_EQ, y, y));
        return build_binary(b, OP_AND, has_number, build_binary(b, OP_NE, x, y));
    }
    Combiner any = sum_combiner(b, PRIM_BOOL);
    Values rows = rows_at(b, VALUES(x, y), build_open_par(b));
    Block *body = build_close(b, VALUES(differs(b, rows.at[0], rows.at[1])));
    return build_par(b, x->type.dims[0], body, (CoreTypes){0}, combiners_of(&any)).at[0];
}

// Each bin becomes `op bin neutral` if that is another value, and so never for a true neutral
// element, whatever the operator's slope is there.
static Values settle_bins(const Histogram *h) {
    Builder *b = h->b;
    Values bin = {0}, old = {0};
    EACH (d, h->log.keys) PUSH(b->arena, &bin, build_open_par(b));
    EACH (k, h->arrays) PUSH(b->arena, &old, build_row(b, h->arrays.at[k], bin));
    Values tried = combine_with(b, h->op, old, h->neutral);
    Value *moves = core_bool(b->program, false);
    EACH (k, old) moves = build_binary(b, OP_OR, moves, differs(b, old.at[k], tried.at[k]));
    build_open(b);
    Block *moved = build_close(b, combine_with(b, h->op, old, h->neutral));
    Values bins = build_or_else(b, moves, moved, old);
    EACH_REVERSE (d, bin) bins = build_map(b, h->arrays.at[0]->type.dims[d], build_close(b, bins));
    return bins;
}

Values combine_logged(Builder *b, Values arrays, EmitLog log, Combiner combiner) {
    Histogram h = {.b = b, .arrays = arrays, .log = log, .op = combiner.op};
    EACH (k, arrays) {
        Value *neutral = combiner.neutral.at[k];
        CoreType bin = core_row_type(arrays.at[k]->type, log.keys.len);
        PUSH(b->arena, &h.neutral, value_is_array(neutral) ? neutral : build_fill(b, bin, neutral));
    }
    h.count = emit_log_length(log);
    h.bins = number(&h, 1);
    EACH (d, log.keys) h.bins = build_binary(b, OP_MUL, h.bins, arrays.at[0]->type.dims[d]);
    // Futhark's derivative sends every bin through the operator. That takes time for each bin,
    // which is in proportion only if the function has just copied them.
    if (arrays.at[0]->def && arrays.at[0]->def->kind == STM_COPY) h.arrays = settle_bins(&h);
    Value *keys = build_keys(&h), *order = build_sorted_order(b, keys, h.bins);
    Values key = rows_at(b, VALUES(keys), rows_at(b, VALUES(order), build_open_par(b)).at[0]);
    Value *sorted_keys = build_map(b, h.count, build_close(b, key)).at[0];
    Values segments = build_segments(&h, order, sorted_keys);
    Values prefixes = build_array_scan(b, segmented_combiner(&h), segments, false, false);
    return write_bins(&h, build_new_bins(&h, sorted_keys, values_slice(prefixes, 1, arrays.len)));
}
