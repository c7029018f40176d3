// reverse_par.c: reverse mode for the three forms of `par` that prepare.c leaves. A map runs
// backward as a map. A reduction or a scan first finds, by scans, what each element's own step is
// worth, and is then a map of those steps.
#include "compiler/opt/differentiate/reverse.h"

// Beyond this, a scan's Jacobians are larger than the operands that stand for them.
enum { MOST_JACOBIAN_ROWS = 2 };

// Finds the arrays that a map reads in full, each row at its own index. Their rows become
// parameters, so their adjoints come out as rows and need no accumulator.
typedef struct {
    Reverse *r;
    Block *body;
    Value *width;
    Map outside;
    Map widths; // Of the inner pars, by index.
    Values arrays;
} OwnRows;

static bool reads_own_row(const OwnRows *own, const Stm *read) {
    const Value *array = read->index.array;
    Values indices = read->index.indices;
    if (!map_get(&own->outside, array) || !map_get(&own->r->active, array)) return false;
    if (indices.at[0] != own->body->params.at[0] || !same_extent(array->type.dims[0], own->width))
        return false;
    for (size_t d = 1; d < indices.len; d++) {
        Value *width = map_get(&own->widths, indices.at[d]);
        if (!width || !same_extent(width, array->type.dims[d])) return false;
    }
    return true;
}

static void take_own_row(Visitor *v, Stm *s) {
    OwnRows *own = v->data;
    Builder *b = own->r->b;
    if (s->kind == STM_PAR) map_put(ad_scratch(b), &own->widths, par_index(s), s->par.width);
    if (s->kind != STM_INDEX || !reads_own_row(own, s)) return;
    size_t k = 0;
    while (k < own->arrays.len && own->arrays.at[k] != s->index.array) k++;
    if (k == own->arrays.len) {
        Value *row = core_value(b->program, core_row_type(s->index.array->type, 1), NULL);
        PUSH(b->arena, &own->arrays, s->index.array);
        PUSH(b->arena, &own->body->params, row);
        map_add(ad_scratch(b), &own->r->active, row);
    }
    Value *row = own->body->params.at[k + 1];
    Values rest = values_slice(s->index.indices, 1, row->type.rank);
    if (rest.len) {
        s->index.array = row;
        s->index.indices = rest;
    } else {
        forward_result(s, row);
    }
}

static Values take_own_rows(Reverse *r, Block *body, Value *width) {
    OwnRows own = {.r = r, .body = body, .width = width};
    Values free_values = block_free_values(ad_scratch(r->b), body);
    EACH (i, free_values) map_add(ad_scratch(r->b), &own.outside, free_values.at[i]);
    block_visit(&(Visitor){.block = block_visit, .stm = take_own_row, .data = &own}, body);
    return own.arrays;
}

// `body`, which is changed, stands in for the par's. The first `row_count` seeds have a row for
// each index.
static void reverse_map(Reverse *r, const Stm *s, Block *body, Values seeds, size_t row_count) {
    Builder *b = r->b;
    Value *width = s->par.width;
    Values arrays = take_own_rows(r, body, width);
    if (map_get(&r->active, width)) map_add(ad_scratch(b), &r->active, body->params.at[0]);
    mark_active(ad_scratch(b), &r->active, body);
    Captures captures = begin_captures(r, block_free_values(ad_scratch(b), body), (Values){0});
    Value *index = build_open_par(b);
    Adjoint *own_seeds = NEW_ARRAY(ad_scratch(b), Adjoint, seeds.len);
    EACH (k, seeds) {
        bool by_row = k < row_count && seeds.at[k];
        own_seeds[k].value = by_row ? build_row(b, seeds.at[k], VALUES(index)) : seeds.at[k];
    }
    Values rows = rows_at(b, renamed_all(b, &r->primal, arrays), index), yields = {0};
    reverse_block(r, body, values_concat(b->arena, VALUES(index), rows), own_seeds);
    CoreTypes types = {0};
    EACH (k, arrays) {
        PUSH(b->arena, &types, rows.at[k]->type);
        PUSH(b->arena, &yields, take_explicit(r, body->params.at[k + 1]));
    }
    EACH (k, captures.passed) PUSH(b->arena, &yields, take_explicit(r, captures.passed.at[k]));
    // Each index counts once toward the width, as Futhark has it for `iota`.
    bool moves_width = has_adjoint(r, body->params.at[0]);
    if (moves_width) PUSH(b->arena, &yields, take_explicit(r, body->params.at[0]));
    Block *backward = build_close(b, yields);
    Combiners sums = {0};
    for (size_t k = arrays.len; k < yields.len; k++)
        PUSH(b->arena, &sums, sum_combiner(b, yields.at[k]->type.elem));
    Values results = build_par(b, primal_of(r, width), backward, types, sums);
    keep_guards(r, s);
    EACH (k, arrays) contribute(r, arrays.at[k], (Adjoint){results.at[k], true});
    end_captures(r, captures, values_slice(results, arrays.len, captures.passed.len));
    if (moves_width) contribute(r, width, (Adjoint){LAST(results), false});
}

static Values arrays_of_rows(Builder *b, Values rows) {
    Values arrays = values_copy(b->arena, rows);
    EACH (k, rows) {
        const Stm *read = rows.at[k]->def;
        arrays.at[k] = read->kind == STM_INDEX ? read->index.array : read->view.array;
    }
    return arrays;
}

// The adjoints of the operator's left operands.
static Values pull_to_left(Reverse *r, const Block *op, Values left, Values right, Values seeds) {
    Builder *b = r->b;
    build_open(b);
    Values params = mirror_params(b, &(Map){0}, left);
    Block *step = build_close(b, combine_with(b, op, params, right));
    return values_slice(reverse_mode(b, r->derivatives, step, left, seeds), seeds.len, seeds.len);
}

// A neutral element that depends on the point counts as the leftmost operand.
static void reverse_neutral(Reverse *r, Combiner combiner, Values right, Values seeds) {
    Builder *b = r->b;
    Combiner constant = clone_combiner(b, &r->primal, combiner);
    seeds = values_copy(b->arena, seeds);
    EACH (k, seeds) {
        if (!seeds.at[k]) seeds.at[k] = build_zero(b, right.at[k]->type);
    }
    Values parts = pull_to_left(r, constant.op, constant.neutral, right, seeds);
    EACH (k, parts) contribute(r, combiner.neutral.at[k], (Adjoint){parts.at[k], true});
}

// The first element that equals the result takes the whole adjoint; if none does, the neutral one.
static void reverse_extremum(Reverse *r, const Stm *s, Value *array, Value *seed) {
    Builder *b = r->b;
    Value *count = primal_of(r, s->par.width), *i = build_open_par(b);
    Value *element = build_index(b, primal_of(r, array), VALUES(i));
    Value *wins = build_binary(b, OP_EQ, element, primal_of(r, s->results.at[0]));
    Block *body = build_close(b, VALUES(build_select(b, wins, i, count)));
    Combiner first = build_combiner(b, OP_MIN, core_i64(b->program, INT64_MAX));
    Value *winner = build_par(b, count, body, (CoreTypes){0}, combiners_of(&first)).at[0];
    Value *chosen = build_binary(b, OP_EQ, build_open_par(b), winner);
    Value *part = build_select(b, chosen, seed, build_zero(b, seed->type));
    contribute(r, array, (Adjoint){build_map(b, count, build_close(b, VALUES(part))).at[0], true});
    Value *none = build_binary(b, OP_LE, count, winner);
    Value *rest = build_select(b, none, seed, build_zero(b, seed->type));
    contribute(r, s->par.reductions.at[0].neutral.at[0], (Adjoint){rest, false});
}

// The result is before[i] * x[i] * after[i] for every i, with the outer two held constant.
static void reverse_reduction(Reverse *r, const Stm *s, Values seeds) {
    Builder *b = r->b;
    Combiner combiner = s->par.reductions.at[0];
    Values arrays = arrays_of_rows(b, s->par.body->yields);
    if (combiner_extremum(&combiner) != OP_ADD) {
        reverse_extremum(r, s, arrays.at[0], seeds.at[0]);
        return;
    }
    if (any_active(&r->active, combiner.neutral))
        reverse_neutral(r, combiner, renamed_all(b, &r->primal, s->results), seeds);
    Combiner constant = clone_combiner(b, &r->primal, combiner);
    Values elements = renamed_all(b, &r->primal, arrays);
    Values before = build_array_scan(b, constant, elements, false, true);
    Values after = build_array_scan(b, constant, elements, true, true);
    Value *i = build_open_par(b);
    Values left = rows_at(b, before, i);
    Values step = combine_with(b, combiner.op, left, rows_at(b, arrays, i));
    Block *body = build_close(b, combine_with(b, constant.op, step, rows_at(b, after, i)));
    reverse_map(r, s, body, seeds, 0);
}

// A scan's operator with its operands at hand, as functions of the left operand alone.
typedef struct {
    Reverse *r;
    Combiner combiner;
    Values before, elements; // Arrays: the exclusive prefixes, and the operands.
    Value *count;
} ScanSteps;

// Pulls `seeds`, adjoints of prefix i, back to prefix i - 1.
static Values pull_back(const ScanSteps *scan, Value *i, Values seeds) {
    Builder *b = scan->r->b;
    Values point = rows_at(b, scan->before, i), elements = rows_at(b, scan->elements, i);
    return pull_to_left(scan->r, scan->combiner.op, point, elements, seeds);
}

// The step after `i`. The last one's result is applied to zero, so any finite step will do.
static Value *next_step(const ScanSteps *scan, Value *i) {
    Builder *b = scan->r->b;
    Value *one = core_i64(b->program, 1), *following = build_binary(b, OP_ADD, i, one);
    return build_binary(b, OP_MIN, following, build_binary(b, OP_SUB, scan->count, one));
}

// A run of steps is (offset, prefix, operand, whether it has any), and maps the adjoint t after it
// to offset + pull(prefix, operand, t). The operator is associative, so two runs pull back as one
// step does whose operand is the combination of theirs: no Jacobian is needed.
static Combiner run_composition(const ScanSteps *scan) {
    Builder *b = scan->r->b;
    Values neutral = scan->combiner.neutral, none = {0};
    size_t width = neutral.len;
    EACH (k, neutral) PUSH(b->arena, &none, build_zero(b, neutral.at[k]->type));
    for (int copy = 0; copy < 2; copy++) PUSH_ALL(b->arena, &none, neutral);
    PUSH(b->arena, &none, core_bool(b->program, false));
    build_open(b);
    Values first = mirror_params(b, &(Map){0}, none), second = mirror_params(b, &(Map){0}, none);
    Values prefix = values_slice(first, width, width);
    Values operand = values_slice(first, 2 * width, width);
    build_open(b);
    build_open(b);
    Values joined =
        pull_to_left(scan->r, scan->combiner.op, prefix, operand, values_slice(second, 0, width));
    EACH (k, joined) joined.at[k] = build_sum(b, first.at[k], joined.at[k]);
    joined = values_concat(b->arena, joined, prefix);
    Values both =
        combine_with(b, scan->combiner.op, operand, values_slice(second, 2 * width, width));
    PUSH_ALL(b->arena, &joined, both);
    PUSH(b->arena, &joined, LAST(first));
    joined = build_or_else(b, LAST(second), build_close(b, joined), first);
    joined = build_or_else(b, LAST(first), build_close(b, joined), second);
    return (Combiner){build_close(b, joined), none, false};
}

// total[i] = seed[i] + pull(before[i + 1], element[i + 1], total[i + 1]) is a backward scan of
// runs.
static Values total_adjoints_by_runs(const ScanSteps *scan, Values seeds) {
    Builder *b = scan->r->b;
    Value *i = build_open_par(b), *next = next_step(scan, i);
    Values run = rows_at(b, seeds, i);
    run = values_concat(b->arena, run,
                        rows_at(b, values_concat(b->arena, scan->before, scan->elements), next));
    PUSH(b->arena, &run, core_bool(b->program, true));
    Values runs = build_map(b, scan->count, build_close(b, run));
    return values_slice(build_array_scan(b, run_composition(scan), runs, true, false), 0,
                        seeds.len);
}

// An affine map on k scalars is k offsets and then a k by k matrix, by columns.
static Value *apply_matrix_row(Builder *b, Values map, size_t width, size_t row, Value **vector,
                               Value *sum) {
    for (size_t k = 0; k < width; k++)
        sum = build_sum(b, sum, build_binary(b, OP_MUL, map.at[width * (k + 1) + row], vector[k]));
    return sum;
}

static Combiner affine_composition(Builder *b, PrimType type, size_t width) {
    size_t size = width * (width + 1);
    Combiner compose = {0};
    Values yields = {0};
    build_open(b);
    for (size_t at = 0; at < 2 * size; at++) build_param(b, core_scalar_type(type), NULL);
    Values outer = values_slice(b->block->params, 0, size);
    Values inner = values_slice(b->block->params, size, size);
    for (size_t at = 0; at < size; at++) {
        size_t column = at / width, row = at % width;
        PUSH(b->arena, &compose.neutral, core_int(b->program, type, column == row + 1));
        Value *offset = column ? NULL : outer.at[row];
        PUSH(b->arena, &yields,
             apply_matrix_row(b, outer, width, row, inner.at + column * width, offset));
    }
    compose.op = build_close(b, yields);
    return compose;
}

// total[i] = seed[i] + J[i + 1]' total[i + 1] is a backward scan of affine maps.
static Values total_adjoints_by_jacobians(const ScanSteps *scan, Values seeds) {
    Builder *b = scan->r->b;
    PrimType type = seeds.at[0]->type.elem;
    Value *i = build_open_par(b), *next = next_step(scan, i);
    Values map = rows_at(b, seeds, i);
    EACH (column, seeds) {
        Values unit = {0};
        EACH (k, seeds) PUSH(b->arena, &unit, core_int(b->program, type, k == column));
        map = values_concat(b->arena, map, pull_back(scan, next, unit));
    }
    Values maps = build_map(b, scan->count, build_close(b, map));
    Combiner compose = affine_composition(b, type, seeds.len);
    return values_slice(build_array_scan(b, compose, maps, true, false), 0, seeds.len);
}

static bool suits_jacobians(Values neutral) {
    EACH (k, neutral) {
        CoreType type = neutral.at[k]->type;
        if (type.rank || type.elem == PRIM_BOOL || type.elem != neutral.at[0]->type.elem)
            return false;
    }
    return neutral.len <= MOST_JACOBIAN_ROWS;
}

// The neutral element is the prefix before the first, if there is a first.
static void reverse_scan_neutral(const ScanSteps *scan, Values neutral, Values totals) {
    Builder *b = scan->r->b;
    Value *zero = core_i64(b->program, 0), *has_first = build_binary(b, OP_LT, zero, scan->count);
    build_open(b);
    Block *then = build_close(b, pull_back(scan, zero, rows_at(b, totals, zero)));
    build_open(b);
    Values zeros = {0};
    EACH (k, totals) PUSH(b->arena, &zeros, build_zero(b, core_row_type(totals.at[k]->type, 1)));
    Values parts = build_if(b, has_first, then, build_close(b, zeros));
    EACH (k, neutral) contribute(scan->r, neutral.at[k], (Adjoint){parts.at[k], true});
}

static void reverse_scan(Reverse *r, const Stm *s, const Stm *scan, Values seeds) {
    Builder *b = r->b;
    Combiner combiner = scan->scan.combiners.at[0];
    Values arrays = arrays_of_rows(b, scan->scan.operands);
    ScanSteps steps = {r,
                       clone_combiner(b, &r->primal, combiner),
                       {0},
                       renamed_all(b, &r->primal, arrays),
                       primal_of(r, s->par.width)};
    seeds.len = arrays.len;
    EACH (k, seeds) {
        if (!seeds.at[k]) seeds.at[k] = build_zero(b, steps.elements.at[k]->type);
    }
    if (combiner_is_sum(&combiner)) {
        Combiner sum = steps.combiner;
        EACH (k, sum.neutral) sum.neutral.at[k] = build_zero(b, sum.neutral.at[k]->type);
        Values totals = build_array_scan(b, sum, seeds, true, false);
        EACH (k, arrays) contribute(r, arrays.at[k], (Adjoint){totals.at[k], true});
        return;
    }
    steps.before = build_array_scan(b, steps.combiner, steps.elements, false, true);
    Values totals = suits_jacobians(combiner.neutral) ? total_adjoints_by_jacobians(&steps, seeds)
                                                      : total_adjoints_by_runs(&steps, seeds);
    if (any_active(&r->active, combiner.neutral))
        reverse_scan_neutral(&steps, combiner.neutral, totals);
    Value *i = build_open_par(b);
    Values left = rows_at(b, steps.before, i);
    Block *body = build_close(b, combine_with(b, combiner.op, left, rows_at(b, arrays, i)));
    reverse_map(r, s, body, totals, totals.len);
}

void reverse_par(Reverse *r, Stm *s) {
    Builder *b = r->b;
    Values seeds = values_copy(b->arena, s->results);
    EACH (k, seeds) seeds.at[k] = take_adjoint(r, s->results.at[k]).value;
    const Stm *scan = par_scan(s);
    if (scan) {
        reverse_scan(r, s, scan, seeds);
    } else if (s->par.reductions.len && !combiner_is_sum(&s->par.reductions.at[0])) {
        reverse_reduction(r, s, seeds);
    } else {
        reverse_map(r, s, clone_block(b, &(Map){0}, s->par.body), seeds, s->par.row_count);
    }
}
