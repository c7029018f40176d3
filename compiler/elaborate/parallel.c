// The parallel intrinsics: each is one par, perhaps with a scan inside or an accumulator around.
#include "compiler/elaborate/intrinsic.h"

ParBody par_open(Elaborator *el) {
    el->par_count++;
    ParBody body = {build_open_par(el->b), hints_descend(el)};

    return body;
}

static Block *par_end(Elaborator *el, ParBody body, Values yields) {
    el->hints = body.hints;
    return build_close(el->b, yields);
}

static Values par_finish(Elaborator *el, Block *body, Value *width, CoreTypes rows,
                         Combiners reductions, Value *token) {
    Values results = build_par(el->b, width, body, rows, reductions);
    Stm *par = LAST(el->b->block->stms);
    par->attributes = el->hints.attributes;
    if (token) PUSH(el->c->arena, &par->guards, token);
    return results;
}

Values par_close(Elaborator *el, ParBody body, Value *width, Values yields, CoreTypes rows,
                 Combiners reductions, Value *token) {
    return par_finish(el, par_end(el, body, yields), width, rows, reductions, token);
}

static Static *apply_to_index(Elaborator *el, Static *function, ParBody body) {
    return apply(el, function, static_leaf(el, body.index));
}

static Static *generate(Elaborator *el, const Callable *call, Value *token) {
    Value *size = call->args.at[0]->value;
    if (is_known_size(el, size)) require_fitting_parts(el, size);
    Value *width = clamped(el, size);
    uint32_t mark = value_mark(el);
    ParBody body = par_open(el);
    Static *row = apply_to_index(el, call->args.at[1], body);
    Block *block = par_end(el, body, static_leaves(el, row));
    Static *shape = outside_shape(el, call, "a", row, mark);
    Values arrays = par_finish(el, block, width, leaf_types(el, shape), (Combiners){0}, token);
    return static_array(el, width, with_leaves(el, shape, arrays));
}

Static *intrinsic_generate(Elaborator *el, const Callable *call) {
    return generate(el, call, NULL);
}

Static *intrinsic_generate_checked(Elaborator *el, const Callable *call) {
    Value *size = call->args.at[0]->value;
    Value *token = require(el, is_valid_size(el, size), "an array cannot have the negative size {}",
                           VALUES(size));
    return generate(el, call, token);
}

static Combiner make_combiner(Elaborator *el, Static *op, Static *neutral, bool commutes) {
    Hints hints = hints_descend(el);
    build_open(el->b);
    Static *left = static_params(el, neutral), *right = static_params(el, neutral);
    Block *block = build_close(el->b, static_leaves(el, apply2(el, op, left, right)));
    el->hints = hints;
    return (Combiner){block, static_leaves(el, static_conformed(el, neutral, (Values){0})),
                      commutes};
}

// (commutes, op, neutral, width, element)
Static *intrinsic_reduce(Elaborator *el, const Callable *call) {
    Static *const *args = call->args.at;
    if (!static_leaves(el, args[2]).len) return args[2];
    Combiner combiner = make_combiner(el, args[1], args[2], value_is_int(args[0]->value, true));
    ParBody body = par_open(el);
    Values operands = static_leaves(el, apply_to_index(el, args[4], body));
    Values totals = par_close(el, body, args[3]->value, operands, (CoreTypes){0},
                              combiners_of(&combiner), NULL);
    return with_leaves(el, args[2], totals);
}

// (op, neutral, width, element)
Static *intrinsic_scan(Elaborator *el, const Callable *call) {
    Static *const *args = call->args.at;
    Value *width = args[2]->value;
    CoreTypes rows = leaf_types(el, args[1]);
    if (!rows.len) return static_array(el, width, args[1]);
    Combiner combiner = make_combiner(el, args[0], args[1], false);
    ParBody body = par_open(el);
    Values operands = static_leaves(el, apply_to_index(el, args[3], body));
    Values prefixes = build_scan(el->b, combiners_of(&combiner), operands);
    Values arrays =
        par_close(el, body, width, values_slice(prefixes, 0, rows.len), rows, (Combiners){0}, NULL);
    return static_array(el, width, with_leaves(el, args[1], arrays));
}

static Static *open_accumulator(Elaborator *el, Static *array, Combiner combiner, bool distinct) {
    Static *sink = static_new(el, STATIC_ACCUMULATOR, 0);
    Values leaves = static_leaves(el, array);
    if (leaves.len) sink->value = build_accumulate(el->b, leaves, combiner, distinct);
    return sink;
}

static void emit_row(Elaborator *el, const Static *sink, Values indices, const Static *row) {
    if (sink->value) build_emit(el->b, sink->value, indices, static_leaves(el, row));
}

static Static *close_accumulator(Elaborator *el, const Static *sink, Static *array) {
    return sink->value ? with_leaves(el, array, build_finish(el->b, sink->value)) : array;
}

enum { MAX_TESTS = 2, MAX_GROUPS = MAX_TESTS + 1 };

// Whether `x` fails the tests before each and passes that one; the last says it failed them all.
static void classify(Elaborator *el, Statics tests, Static *x, Value *belongs[MAX_GROUPS]) {
    belongs[0] = apply(el, tests.at[0], x)->value;
    Value *remains = build_unary(el->b, OP_NOT, belongs[0]);
    for (size_t i = 1; i < tests.len; i++) {
        build_open(el->b);
        belongs[i] = close_short_circuit(el, true, remains, apply(el, tests.at[i], x)->value);
        remains = both(el, remains, build_unary(el->b, OP_NOT, belongs[i]));
    }
    belongs[tests.len] = remains;
}

static Static *first_rows(Elaborator *el, Static *array, Value *count) {
    Values leaves = static_leaves(el, array);
    EACH (i, leaves) leaves.at[i] = build_slice(el->b, leaves.at[i], literal_size(el, 0), count);
    return static_array(el, count, with_leaves(el, static_rows(array), leaves));
}

// What is left of `all` after the first `count` of `parts`.
static Value *remainder_of(Elaborator *el, Value *all, Value *const *parts, size_t count) {
    for (size_t i = 0; i < count; i++) all = build_binary(el->b, OP_SUB, all, parts[i]);
    return all;
}

// (test..., xs). One pass counts each test's elements with a scan, and writes each element at its
// count in its group's array. The group after the last test, if kept, needs no count of its own.
static Static *split_by_tests(Elaborator *el, const Callable *call, bool keeps_rest) {
    Builder *b = el->b;
    Static *xs = LAST(call->args), *arrays[MAX_GROUPS], *sinks[MAX_GROUPS];
    Statics tests = {call->args.at, call->args.len - 1, 0};
    size_t groups = tests.len + keeps_rest;
    for (size_t i = 0; i < groups; i++) {
        arrays[i] = static_blank(el, xs);
        sinks[i] = open_accumulator(el, arrays[i], (Combiner){0}, true);
    }
    Combiners sums = {0};
    EACH (i, tests) PUSH(el->arena, &sums, build_combiner(b, OP_ADD, literal_size(el, 0)));

    ParBody body = par_open(el);
    Static *x = static_row(el, xs, VALUES(body.index));
    Value *belongs[MAX_GROUPS] = {0};
    classify(el, tests, x, belongs);
    Values ones = {0};
    EACH (i, tests) PUSH(el->arena, &ones, build_convert(b, PRIM_I64, belongs[i]));
    Value *const *earlier = build_scan(b, sums, ones).at + tests.len;
    for (size_t i = 0; i < groups; i++) {
        Value *place = i < tests.len ? earlier[i] : remainder_of(el, body.index, earlier, i);
        emit_row(el, sinks[i], VALUES(build_select(b, belongs[i], place, literal_size(el, -1))), x);
    }
    Values totals =
        par_close(el, body, xs->size, (Values){0}, (CoreTypes){0}, (Combiners){0}, NULL);

    Static *result = static_new(el, STATIC_RECORD, groups);
    for (size_t i = 0; i < groups; i++) {
        Value *count = i < tests.len ? totals.at[i] : remainder_of(el, xs->size, totals.at, i);
        result->parts[i] = first_rows(el, close_accumulator(el, sinks[i], arrays[i]), count);
    }
    return result;
}

Static *intrinsic_filter(Elaborator *el, const Callable *call) {
    return split_by_tests(el, call, false)->parts[0];
}

Static *intrinsic_partition(Elaborator *el, const Callable *call) {
    return split_by_tests(el, call, true);
}

Static *intrinsic_partition2(Elaborator *el, const Callable *call) {
    return split_by_tests(el, call, true);
}

// (starts, class, xs). The loop of a counting sort, which a device has a parallel form of.
Static *intrinsic_partition_by(Elaborator *el, const Callable *call) {
    Builder *b = el->b;
    Static *xs = call->args.at[2];
    Values arrays = static_leaves(el, static_blank(el, xs)), initial = {0}, yields = {0};
    if (!arrays.len) return xs;
    PUSH(el->arena, &initial, build_copy(b, static_leaves(el, call->args.at[0]).at[0]));
    PUSH_ALL(el->arena, &initial, arrays);

    Block *body = build_open(b);
    EACH (i, initial) build_param(b, initial.at[i]->type, NULL);
    Static *x = static_row(el, xs, VALUES(build_param(b, core_scalar_type(PRIM_I64), NULL)));
    Value *class = apply(el, call->args.at[1], x)->value, *next = body->params.at[0];
    Value *place = build_index(b, next, VALUES(class));
    Value *following = build_binary(b, OP_ADD, place, literal_size(el, 1));
    PUSH(el->arena, &yields, build_update_row(b, next, VALUES(class), following));
    Values leaves = static_leaves(el, x);
    EACH (i, leaves)
        PUSH(el->arena, &yields,
             build_update_row(b, body->params.at[i + 1], VALUES(place), leaves.at[i]));
    Values results = build_loop(b, initial, xs->size, 0, build_close(b, yields));
    LAST(b->block->stms)->attributes = ATTR_PARTITIONS;
    return with_leaves(el, xs, values_slice(results, 1, arrays.len));
}

// (array, ...) or, if it `combines`, (array, op, neutral, ...)
static Static *lend_array(Elaborator *el, const Callable *call, bool combines) {
    Static *const *args = call->args.at;
    Combiner combiner = combines ? make_combiner(el, args[1], args[2], true) : (Combiner){0};
    return open_accumulator(el, args[0], combiner, false);
}

// (array, [op, neutral,] function of the sink)
static Static *accumulate_once(Elaborator *el, const Callable *call, bool combines) {
    Static *sink = lend_array(el, call, combines);
    apply(el, LAST(call->args), sink);
    return close_accumulator(el, sink, call->args.at[0]);
}

// (array, [op, neutral,] function of the sink and an element, elements)
static Static *accumulate_each(Elaborator *el, const Callable *call, bool combines) {
    Static *sink = lend_array(el, call, combines), *xs = LAST(call->args);
    ParBody body = par_open(el);
    apply2(el, call->args.at[call->args.len - 2], sink, static_row(el, xs, VALUES(body.index)));
    par_close(el, body, xs->size, (Values){0}, (CoreTypes){0}, (Combiners){0}, NULL);
    return close_accumulator(el, sink, call->args.at[0]);
}

Static *intrinsic_overwrite(Elaborator *el, const Callable *call) {
    return accumulate_once(el, call, false);
}

Static *intrinsic_overwrite_distinct(Elaborator *el, const Callable *call) {
    Static *sink = open_accumulator(el, call->args.at[0], (Combiner){0}, true);
    apply(el, LAST(call->args), sink);
    return close_accumulator(el, sink, call->args.at[0]);
}

Static *intrinsic_combine(Elaborator *el, const Callable *call) {
    return accumulate_once(el, call, true);
}

Static *intrinsic_scatter_stream(Elaborator *el, const Callable *call) {
    return accumulate_each(el, call, false);
}

Static *intrinsic_hist_stream(Elaborator *el, const Callable *call) {
    return accumulate_each(el, call, true);
}

Static *intrinsic_emit(Elaborator *el, const Callable *call) {
    Static *const *args = call->args.at;
    emit_row(el, args[0], static_leaves(el, args[1]), args[2]);
    return args[0];
}

Static *intrinsic_each(Elaborator *el, const Callable *call) {
    Value *width = clamped(el, call->args.at[0]->value);
    ParBody body = par_open(el);
    apply_to_index(el, call->args.at[1], body);
    par_close(el, body, width, (Values){0}, (CoreTypes){0}, (Combiners){0}, NULL);
    return static_unit(el);
}
