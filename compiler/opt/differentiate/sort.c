// sort.c: a stable radix sort, built as Core. Each pass counts the digits in each chunk of the
// keys, scans the counts, and has one thread place each chunk. A chunk is as long as there are
// digits, so the counts are no larger than the keys, and a thread's own fit in its private memory.
#include "compiler/opt/differentiate/ad.h"

enum { DIGIT_BITS = 6, DIGITS = 1 << DIGIT_BITS };

typedef struct {
    Builder *b;
    Value *order, *digits; // The positions so far, and the digit of each one's key.
    Value *count, *chunks;
} Pass;

static Value *with_number(Builder *b, PrimOp op, Value *x, int64_t number) {
    return build_binary(b, op, x, core_i64(b->program, number));
}

static Value *count_position(const Pass *p, Value *digit, Value *chunk) {
    return build_binary(p->b, OP_ADD, build_binary(p->b, OP_MUL, digit, p->chunks), chunk);
}

static Value *build_digits(const Pass *p, Value *keys, Value *shift) {
    Builder *b = p->b;
    Value *key = build_index(b, keys, rows_at(b, VALUES(p->order), build_open_par(b)));
    Value *digit = with_number(b, OP_AND, build_binary(b, OP_LSHR, key, shift), DIGITS - 1);
    return build_map(b, p->count, build_close(b, VALUES(digit))).at[0];
}

// Where each chunk's first key with each digit goes.
static Value *build_starts(const Pass *p) {
    Builder *b = p->b;
    Value *size = with_number(b, OP_MUL, p->chunks, DIGITS);
    Value *zeros = build_zero(b, core_array_type(PRIM_I64, 1, &size));
    Value *counts = build_accumulate(b, VALUES(zeros), sum_combiner(b, PRIM_I64), false);
    Value *i = build_open_par(b), *digit = build_index(b, p->digits, VALUES(i));
    Value *position = count_position(p, digit, with_number(b, OP_LSHR, i, DIGIT_BITS));
    build_emit(b, counts, VALUES(position), VALUES(core_i64(b->program, 1)));
    build_map(b, p->count, build_close(b, (Values){0}));
    Values totals = build_finish(b, counts);
    return build_array_scan(b, sum_combiner(b, PRIM_I64), totals, false, true).at[0];
}

static void place_chunk(const Pass *p, Value *starts, Value *sorted, Value *chunk) {
    Builder *b = p->b;
    Value *start = build_index(b, starts, VALUES(count_position(p, build_open_par(b), chunk)));
    Values own = build_map(b, core_i64(b->program, DIGITS), build_close(b, VALUES(start)));
    Value *first = with_number(b, OP_MUL, chunk, DIGITS);
    Value *length = with_number(b, OP_MIN, build_binary(b, OP_SUB, p->count, first), DIGITS);
    build_open(b);
    Value *next = build_param(b, own.at[0]->type, NULL);
    Value *i = build_binary(b, OP_ADD, first, build_param(b, first->type, NULL));
    Value *digit = build_index(b, p->digits, VALUES(i));
    Value *place = build_index(b, next, VALUES(digit));
    build_emit(b, sorted, VALUES(place), rows_at(b, VALUES(p->order), i));
    next = build_update_row(b, next, VALUES(digit), with_number(b, OP_ADD, place, 1));
    build_loop(b, own, length, 0, build_close(b, VALUES(next)));
}

Value *build_sorted_order(Builder *b, Value *keys, Value *largest) {
    Pass p = {.b = b, .count = keys->type.dims[0]};
    p.chunks = with_number(b, OP_LSHR, with_number(b, OP_ADD, p.count, DIGITS - 1), DIGIT_BITS);
    Value *unused_bits = build_convert(b, PRIM_I64, build_unary(b, OP_CLZ, largest));
    Value *bits = build_binary(b, OP_SUB, core_i64(b->program, 64 + DIGIT_BITS - 1), unused_bits);
    Value *passes = with_number(b, OP_QUOT, bits, DIGIT_BITS);
    Value *unsorted = build_positions(b, p.count);
    build_open(b);
    p.order = build_param(b, unsorted->type, NULL);
    Value *shift = with_number(b, OP_MUL, build_param(b, passes->type, NULL), DIGIT_BITS);
    p.digits = build_digits(&p, keys, shift);
    Value *starts = build_starts(&p);
    Value *sorted = build_accumulate(b, VALUES(build_blank(b, p.order->type)), (Combiner){0}, true);
    place_chunk(&p, starts, sorted, build_open_par(b));
    build_map(b, p.chunks, build_close(b, (Values){0}));
    Block *body = build_close(b, build_finish(b, sorted));
    return build_loop(b, VALUES(unsorted), passes, 0, body).at[0];
}
