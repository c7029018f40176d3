// operators.c: reshapes the reductions and scans in host code that cannot be one kernel, or would
// be a poor one. Their operands become rows of a map, whose own parallelism is then distributed,
// and the rows are combined afterwards: scalars by a plain reduction or scan, and arrays by a host
// loop that applies the operator to many pairs at once.
#include "backend_gpu/plan/edit.h"
#include "backend_gpu/plan/steps.h"

typedef struct {
    const PlanTraits *traits;
    Map replaced;
    bool changed;
} Reshaping;

static Values rows_at(Builder *b, Values arrays, Value *index) {
    Values rows = {0};
    EACH (k, arrays) PUSH(builder_scratch(b), &rows, build_row(b, arrays.at[k], VALUES(index)));
    return rows;
}

static CoreTypes types_of(Builder *b, Values values) {
    CoreTypes types = {0};
    EACH (k, values) PUSH(builder_scratch(b), &types, values.at[k]->type);
    return types;
}

static Values neutrals_of(Builder *b, Combiners combiners) {
    Values neutrals = {0};
    EACH (c, combiners) PUSH_ALL(builder_scratch(b), &neutrals, combiners.at[c].neutral);
    return neutrals;
}

static Value *plus(Builder *b, Value *x, int64_t n) {
    return build_binary(b, OP_ADD, x, core_i64(b->program, n));
}

// The arrays with the neutral element as an extra row, first or last. With it, every index of a
// round can apply the operator, so no branch hides the operator's own parallelism.
static Values padded(Builder *b, Values arrays, Value *count, Values neutrals, bool at_start) {
    Values result = {0};
    for (size_t k = 0; k < arrays.len && k < neutrals.len; k++) {
        Value *neutral = neutrals.at[k];
        Value *array = build_blank(b, core_rows_type(b->program, plus(b, count, 1), neutral->type));
        View view = view_of_row(b, array->type.rank, (Values){0});
        view.offsets.at[0] = core_i64(b->program, at_start);
        array = build_update(b, array, view, arrays.at[k]);
        Value *place = at_start ? core_i64(b->program, 0) : count;
        PUSH(builder_scratch(b), &result, build_update_row(b, array, VALUES(place), neutral));
    }
    return result;
}

static Values combined(Builder *b, Combiners combiners, Values left, Values right) {
    Values results = {0};
    EACH (c, combiners) {
        size_t first = results.len, count = combiners.at[c].neutral.len;
        Values args = values_concat(builder_scratch(b), values_slice(left, first, count),
                                    values_slice(right, first, count));
        Values own = build_inline(b, &(Map){0}, combiners.at[c].op, args);
        PUSH_ALL(builder_scratch(b), &results, own);
    }
    return results;
}

// Closes the open par body, which combines two rows of the arrays.
static Values combine_rows(Builder *b, Combiners combiners, Values arrays, Value *left,
                           Value *right, Value *width) {
    Values lefts = rows_at(b, arrays, left);
    Block *body = build_close(b, combined(b, combiners, lefts, rows_at(b, arrays, right)));
    return build_par(b, width, body, types_of(b, neutrals_of(b, combiners)), (Combiners){0});
}

// A loop's state: whether to go on, a size, and the arrays.
static Values round_state(Builder *b, Value *again, Value *size, Values arrays) {
    Values state = values_copy(builder_scratch(b), VALUES(again, size));
    PUSH_ALL(builder_scratch(b), &state, arrays);
    return state;
}

static Values open_round(Builder *b, Values initial) {
    build_open(b);
    EACH (k, initial) build_param(b, initial.at[k]->type, NULL);
    return values_slice(b->block->params, 2, initial.len - 2);
}

static Values close_round(Builder *b, Values initial, Values next) {
    return values_slice(build_loop(b, initial, NULL, 0, build_close(b, next)), 2, initial.len - 2);
}

// Closes the open par body, which folds `count` rows from `first` on, or the padding past the end.
static Values fold_rows(Builder *b, Combiners combiners, Values arrays, Value *first, Value *count,
                        Value *last, Value *width) {
    Values initial = rows_at(b, arrays, build_binary(b, OP_MIN, first, last)), totals = {0};
    EACH (k, initial) initial.at[k] = build_copy(b, initial.at[k]);
    build_open(b);
    EACH (k, initial) PUSH(builder_scratch(b), &totals, build_param(b, initial.at[k]->type, NULL));
    Value *step = build_param(b, core_scalar_type(PRIM_I64), NULL);
    Value *next = build_binary(b, OP_MIN, plus(b, build_binary(b, OP_ADD, first, step), 1), last);
    Block *body = build_close(b, combined(b, combiners, totals, rows_at(b, arrays, next)));
    totals = build_loop(b, initial, plus(b, count, -1), 0, body);
    return build_par(b, width, build_close(b, totals), types_of(b, neutrals_of(b, combiners)),
                     (Combiners){0});
}

// Folds runs of neighbours until one row, and the padding, is left. A run is a loop around the
// operator's own pars, so a block can keep its total on chip.
static Values reduce_in_rounds(Builder *b, Combiners combiners, Values operands, Value *count) {
    enum { RUN_LENGTH = 8 };
    Value *two = core_i64(b->program, 2);
    Values arrays = padded(b, operands, count, neutrals_of(b, combiners), false);
    Value *length = plus(b, count, 1);
    Values initial = round_state(b, build_binary(b, OP_LT, two, length), length, arrays);
    arrays = open_round(b, initial);
    length = b->block->params.at[1];
    EACH (k, arrays) arrays.at[k]->type.dims[0] = length;
    Value *last = plus(b, length, -1), *longest = core_i64(b->program, RUN_LENGTH);
    Value *runs = plus(b, build_binary(b, OP_QUOT, plus(b, last, RUN_LENGTH - 1), longest), 1);
    Value *run = build_binary(b, OP_MIN, last, longest);
    Value *first = build_binary(b, OP_MUL, build_open_par(b), longest);
    arrays = fold_rows(b, combiners, arrays, first, run, last, runs);
    Value *again = build_binary(b, OP_LT, two, runs);
    arrays = close_round(b, initial, round_state(b, again, runs, arrays));
    Values totals = rows_at(b, arrays, core_i64(b->program, 0));
    EACH (k, totals) totals.at[k] = build_copy(b, totals.at[k]);
    return totals;
}

// Row i of the results combines the first i operands (Hillis and Steele's scan).
static Values scan_by_doubling(Builder *b, Combiners combiners, Values operands, Value *count) {
    Value *one = core_i64(b->program, 1);
    Values arrays = padded(b, operands, count, neutrals_of(b, combiners), true);
    Values initial = round_state(b, build_binary(b, OP_LT, one, count), one, arrays);
    arrays = open_round(b, initial);
    Value *length = plus(b, count, 1), *reach = b->block->params.at[1], *right = build_open_par(b);
    Value *left = build_binary(b, OP_SUB, right, build_binary(b, OP_MIN, right, reach));
    arrays = combine_rows(b, combiners, arrays, left, right, length);
    reach = build_binary(b, OP_ADD, reach, reach);
    Value *again = build_binary(b, OP_LT, reach, count);
    return close_round(b, initial, round_state(b, again, reach, arrays));
}

static Values reduce_rows(Builder *b, Combiners combiners, Values operands, Value *count) {
    if (combiners_take_arrays(combiners)) return reduce_in_rounds(b, combiners, operands, count);
    Block *body = build_close(b, rows_at(b, operands, build_open_par(b)));
    return build_par(b, count, body, (CoreTypes){0}, combiners);
}

// The inclusive prefixes, the exclusive ones and the totals.
static Values scan_rows(Builder *b, Combiners combiners, Values operands, Value *count) {
    if (!combiners_take_arrays(combiners)) {
        Values items = rows_at(b, operands, build_open_par(b));
        return build_map(b, count, build_close(b, build_scan(b, combiners, items)));
    }
    Values prefixes = scan_by_doubling(b, combiners, operands, count), results = {0};
    for (int64_t first = 1; first >= 0; first--)
        EACH (k, prefixes) {
            Value *slice = build_slice(b, prefixes.at[k], core_i64(b->program, first), count);
            PUSH(builder_scratch(b), &results, slice);
        }
    Values totals = rows_at(b, prefixes, count);
    EACH (k, totals) PUSH(builder_scratch(b), &results, build_copy(b, totals.at[k]));
    return results;
}

// Closes the open body as a map that takes over the original par's place in the plan.
static Values close_map_like(Builder *b, const Stm *par, Values yields, CoreTypes rows) {
    Values results = build_par(b, par->par.width, build_close(b, yields), rows, (Combiners){0});
    builder_last(b)->attributes = par->attributes;
    stm_wait_for(b, builder_last(b), par->guards);
    return results;
}

static CoreTypes row_types(Builder *b, const Stm *par) {
    CoreTypes rows = {0};
    for (size_t r = 0; r < par->par.row_count; r++)
        PUSH(builder_scratch(b), &rows, core_row_type(par->results.at[r]->type, 1));
    CoreTypes operands = types_of(b, neutrals_of(b, par->par.reductions));
    PUSH_ALL(builder_scratch(b), &rows, operands);
    return rows;
}

// Replaces the par's rows and reductions, given a map that yields all that its body does.
static void finish_reductions(Builder *b, Map *replaced, const Stm *par, Values arrays) {
    size_t rows = par->par.row_count, operands = arrays.len - rows;
    rename_all(b, replaced, values_slice(par->results, 0, rows), arrays);
    if (!operands) return;
    Values totals =
        reduce_rows(b, par->par.reductions, values_slice(arrays, rows, operands), par->par.width);
    rename_all(b, replaced, values_slice(par->results, rows, operands), totals);
}

static void split_reduction(Builder *b, Map *replaced, const Stm *par) {
    build_reopen(b, par->par.body);
    Values arrays = close_map_like(b, par, par->par.body->yields, row_types(b, par));
    finish_reductions(b, replaced, par, arrays);
}

// The length of a loop or a par that goes through memory and makes no array; else NULL.
static const Value *length_of_row(const Stm *s) {
    if (s->kind != STM_PAR && s->kind != STM_LOOP) return NULL;
    if (stm_any(s, stm_makes_array, NULL) || !stm_contains((Stm *)s, STM_INDEX)) return NULL;
    return s->kind == STM_PAR ? s->par.width : s->loop.count;
}

static bool wants_map(const Stm *s, const void *unused) {
    const Value *length = length_of_row(s);
    return stm_is_bulky(s, unused) || s->kind == STM_EMIT || (length && !length->is_constant);
}

// Whether the code after the scan, given stored scalars, can stay in the scan's kernel.
static bool tail_suits_scan(const Stm *par, const Block *after, bool only_scalars_live) {
    return only_scalars_live && !par->par.reductions.len &&
           !combiners_take_arrays(par_scan(par)->scan.combiners) &&
           !block_any(after, wants_map, NULL);
}

// Scalars that live across the scan are stored. Whatever else does is computed again, and dead
// code removal leaves each map only what it needs.
void split_scan(Builder *b, Map *replaced, const Stm *par) {
    Arena *scratch = builder_scratch(b);
    Block before, after;
    scan_halves(par, &before, &after);
    const Stm *scan = par_scan(par);
    Combiners combiners = scan->scan.combiners;
    size_t width = scan->scan.operands.len;
    Values live = live_across_scan(scratch, par),
           stored = values_copy(scratch, scan->scan.operands);
    CoreTypes types = types_of(b, neutrals_of(b, combiners));
    EACH (i, live) {
        if (live.at[i]->type.kind != CORE_SCALAR) continue;
        PUSH(scratch, &stored, live.at[i]);
        PUSH(scratch, &types, live.at[i]->type);
    }
    size_t kept = stored.len - width;
    Map first = {0}, second = {0};
    map_put(scratch, &first, par_index(par), build_open_par(b));
    build_inline(b, &first, &before, (Values){0});
    Values arrays = close_map_like(b, par, renamed_all(b, &first, stored), types);
    Values operands = values_slice(arrays, 0, width), scanned = {0};
    if (!tail_suits_scan(par, &after, kept == live.len))
        scanned = scan_rows(b, combiners, operands, par->par.width);

    Value *index = build_open_par(b);
    map_put(scratch, &second, par_index(par), index);
    build_inline(b, &second, &before, (Values){0});
    block_strip_emits(b, b->block, NULL);
    Values prefixes = scanned.len ? rows_at(b, values_slice(scanned, 0, 2 * width), index)
                                  : build_scan(b, combiners, rows_at(b, operands, index));
    // The body may kill its prefixes.
    EACH (k, prefixes)
        map_put(scratch, &second, scan->results.at[k], build_copy(b, prefixes.at[k]));
    rename_all(b, &second, values_slice(stored, width, kept),
               rows_at(b, values_slice(arrays, width, kept), index));
    Values yields = build_inline(b, &second, &after, (Values){0});
    Values results = close_map_like(b, par, yields, row_types(b, par));
    // A kept check may hold on to code from before the scan, which must not split it for ever.
    if (!scanned.len) builder_last(b)->attributes |= ATTR_SEQUENTIAL_INNER;
    finish_reductions(b, replaced, par, values_slice(results, 0, yields.len));
    rename_all(b, replaced, values_slice(par->results, yields.len, width),
               scanned.len ? values_slice(scanned, 2 * width, width)
                           : values_slice(results, yields.len, width));
}

static bool is_wide_par(const Stm *s, const void *outside) {
    return s->kind == STM_PAR && !par_is_short(s) && !(s->attributes & ATTR_SEQUENTIAL) &&
           (s->par.width->is_constant || map_get(outside, s->par.width));
}

static bool is_read_within(const Value *v, const Map *outside, size_t *budget) {
    if (!v->def || map_get(outside, v) || !*budget) return false;
    --*budget;
    const Stm *s = v->def;
    for (size_t i = 0; s->kind == STM_PRIM && i < prim_info(s->prim.op)->arity; i++)
        if (is_read_within(s->prim.args[i], outside, budget)) return true;
    return s->kind == STM_INDEX;
}

// Whether it goes through memory for a length that the body has read, as a sparse matrix's row
// does. Lanes share such rows only in a map.
static bool is_sparse_row(const Stm *s, const Map *outside) {
    enum { MOST_VISITS = 32 };
    const Value *length = length_of_row(s);
    return length && is_read_within(length, outside, &(size_t){MOST_VISITS});
}

// Whether the body, apart from its operators, has parallelism that a map would put to use.
static bool hides_parallelism(Arena *arena, Stm *par) {
    Block *body = par->par.body;
    if (par->attributes & ATTR_SEQUENTIAL_INNER || !block_any(body, stm_iterates, NULL))
        return false;
    Map outside = values_set(arena, block_free_values(arena, body));
    EACH (i, body->stms) {
        const Stm *s = body->stms.at[i];
        if (is_sparse_row(s, &outside)) return true;
        if (s->kind == STM_PAR &&
            (is_wide_par(s, &outside) ||
             (par_is_map(s) && block_any(s->par.body, is_wide_par, &outside))))
            return true;
    }
    return false;
}

static const char *reason_to_split(const PlanTraits *t, Stm *par) {
    const Stm *scan = par_scan(par);
    if (!scan && !par->par.reductions.len) return NULL;
    if (combiners_take_arrays(par->par.reductions) ||
        (scan && combiners_take_arrays(scan->scan.combiners)))
        return "its operator takes arrays, so it is applied in rounds";
    if (scan && par->par.reductions.len) return "it both scans and reduces";
    if (scan && par_keeps_array_across_scan(t->arena, par)) return "an array lives across its scan";
    return hides_parallelism(t->arena, par) ? "its operands are computed in parallel" : NULL;
}

// A few applications of an operator on arrays are not worth rounds.
static bool runs_in_order(const Stm *par) {
    const Stm *scan = par_scan(par);
    bool on_arrays = combiners_take_arrays(par->par.reductions) ||
                     (scan && combiners_take_arrays(scan->scan.combiners));
    return par->attributes & ATTR_SEQUENTIAL_OUTER || (on_arrays && par_is_short(par));
}

static bool is_bulky_within(const Stm *s, const void *par) {
    return s != par && stm_is_bulky(s, NULL);
}

static void choose_order(Builder *b, Reshaping *r, Stm *par) {
    if (stm_needs_host(r->traits, par)) {
        par->attributes |= ATTR_HOST_LOOP;
        program_remark(b->program, par->span, "plan",
                       "runs as a host loop: it traces, recurses or combines in a way that only "
                       "the host can");
    } else if (runs_in_order(par) && !(par->attributes & ATTR_SEQUENTIAL)) {
        par->attributes |= stm_any(par, is_bulky_within, par) ? ATTR_HOST_LOOP : ATTR_SEQUENTIAL;
    }
}

static void reshape(Builder *b, Stm *s, void *data) {
    Reshaping *r = data;
    if (stm_is_unplanned(s)) choose_order(b, r, s);
    if (stm_has_host_blocks(r->traits, s)) {
        rewrite_inside(b, s, reshape, r);
        return;
    }
    bool spreads = stm_is_unplanned(s) && !(s->attributes & ATTR_SEQUENTIAL);
    const char *reason = spreads ? reason_to_split(r->traits, s) : NULL;
    if (!reason) {
        build_append(b, s);
        return;
    }
    program_remark(b->program, s->span, "plan", "the operands are stored first: %s", reason);
    if (par_scan(s))
        split_scan(b, &r->replaced, s);
    else
        split_reduction(b, &r->replaced, s);
    r->changed = true;
}

bool plan_operators(Program *p, const PlanTraits *t) {
    Reshaping r = {.traits = t};
    rewrite_program(p, reshape, &r, &r.replaced);
    return r.changed;
}
