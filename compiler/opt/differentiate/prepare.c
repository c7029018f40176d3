// prepare.c: finds what depends on the point of differentiation, and brings loops and pars into the
// few forms that reverse mode has rules for. Fusion later joins what is split here.
#include "compiler/opt/differentiate/ad.h"

typedef struct {
    Arena *arena;
    Map *active;
    const Stm *within; // An active statement, or NULL.
} Activity;

bool any_active(const Map *active, Values values) {
    EACH (k, values) {
        if (map_get(active, values.at[k])) return true;
    }
    return false;
}

// A par's index varies with its width, and a loop's with nothing.
static bool is_fixed_index(const Activity *a, const Block *block, size_t param) {
    const Stm *s = a->within;
    if (s->kind == STM_PAR) return block == s->par.body && !map_get(a->active, s->par.width);
    return s->kind == STM_LOOP && param == s->results.len;
}

static void mark_inner(Visitor *v, Block *block) {
    const Activity *a = v->data;
    EACH (i, block->params) {
        if (!is_fixed_index(a, block, i)) map_add(a->arena, a->active, block->params.at[i]);
    }
    mark_active(a->arena, a->active, block);
}

void mark_active(Arena *arena, Map *active, Block *block) {
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        if (s->kind == STM_ASSERT) continue;
        if (s->kind == STM_PRIM && prim_info(s->prim.op)->signature == SIGNATURE_TO_BOOL) continue;
        if (s->kind == STM_EMIT && any_active(active, s->emit.values))
            map_add(arena, active, s->emit.accumulator);
        if (!any_active(active, stm_free_values(arena, s))) continue;
        EACH (k, s->results) map_add(arena, active, s->results.at[k]);
        stm_visit(&(Visitor){.block = mark_inner, .data = &(Activity){arena, active, s}}, s);
    }
}

// A first run of the loop counts its iterations.
static void count_iterations(Builder *b, Stm *s) {
    Program *p = b->program;
    Block *body = s->loop.body;
    Map renaming = {0};
    mute_emits(b, &renaming, s);
    protect_killed(b, &renaming, s);
    Values initial = renamed_all(b, &renaming, s->loop.initial);
    PUSH(b->arena, &initial, core_i64(p, 0));
    build_open(b);
    Values params = mirror_params(b, &renaming, body->params);
    Value *count = build_param(b, core_scalar_type(PRIM_I64), NULL);
    Values yields = build_inline(b, &renaming, body, params);
    PUSH(b->arena, &yields, build_binary(b, OP_ADD, count, core_i64(p, 1)));
    Values counted = build_loop(b, initial, NULL, s->loop.condition, build_close(b, yields));
    build_guarded(b, LAST(counted), s->guards);
    // A statement of its own, so that a loop around this one can record it.
    s->loop.count = build_opaque(b, LAST(counted));
    PUSH(b->arena, &body->params, core_value(p, core_scalar_type(PRIM_I64), NULL));
}

static void count_while(Builder *b, Stm *s, void *visitor) {
    if (s->kind == STM_LOOP && !s->loop.count) count_iterations(b, s);
    build_append(b, s);
    stm_visit(visitor, s);
}

// Outer loops go first, or each first run would repeat those of the loops within it.
static void count_whiles(Visitor *v, Block *block) {
    Builder b = builder_start(v->data, NULL);
    rewrite_block(&b, block, count_while, v);
}

static CoreTypes types_of(Builder *b, Values values) {
    CoreTypes types = {0};
    EACH (k, values) PUSH(b->arena, &types, values.at[k]->type);
    return types;
}

static Value *build_reversed(Builder *b, Value *array) {
    View view = view_of_row(b, array->type.rank, (Values){0});
    view.offsets.at[0] = build_binary(b, OP_SUB, array->type.dims[0], core_i64(b->program, 1));
    view.steps.at[0].stride = core_i64(b->program, -1);
    return build_view(b, array, view, value_dims(array));
}

static Values reversed_if(Builder *b, bool backward, Values arrays) {
    arrays = values_copy(b->arena, arrays);
    if (backward)
        EACH (k, arrays) arrays.at[k] = build_reversed(b, arrays.at[k]);
    return arrays;
}

Values build_array_scan(Builder *b, Combiner combiner, Values arrays, bool backward,
                        bool exclusive) {
    size_t width = arrays.len;
    combiner = clone_combiner(b, &(Map){0}, combiner);
    if (backward) {
        Values params = combiner.op->params;
        combiner.op->params = values_concat(b->arena, values_slice(params, width, width),
                                            values_slice(params, 0, width));
    }
    arrays = reversed_if(b, backward, arrays);
    Values rows = rows_at(b, arrays, build_open_par(b));
    Values prefixes = build_scan(b, combiners_of(&combiner), rows);
    Block *body = build_close(b, values_slice(prefixes, exclusive ? width : 0, width));
    Values results = build_par(b, arrays.at[0]->type.dims[0], body, types_of(b, combiner.neutral),
                               (Combiners){0});
    return reversed_if(b, backward, values_slice(results, 0, width));
}

static Values neutrals_of(Builder *b, Combiners combiners) {
    Values neutrals = {0};
    EACH (c, combiners) PUSH_ALL(b->arena, &neutrals, combiners.at[c].neutral);
    return neutrals;
}

// The combination of the first `count` operands, given their inclusive prefixes.
static Values prefix_of(Builder *b, Values prefixes, Values neutrals, Value *count) {
    Value *some = build_binary(b, OP_NE, count, core_i64(b->program, 0));
    build_open(b);
    Value *last = build_binary(b, OP_SUB, count, core_i64(b->program, 1));
    return build_or_else(b, some, build_close(b, rows_at(b, prefixes, last)), neutrals);
}

static Values scan_operand_arrays(Builder *b, Stm *par, const Stm *scan) {
    Map renaming = {0};
    mute_emits(b, &renaming, par);
    map_put(ad_scratch(b), &renaming, par_index(par), build_open_par(b));
    for (Stm **s = par->par.body->stms.at; *s != scan; s++) build_clone(b, &renaming, *s);
    Block *before = build_close(b, renamed_all(b, &renaming, scan->scan.operands));
    CoreTypes rows = types_of(b, neutrals_of(b, scan->scan.combiners));
    Values arrays = build_par(b, par->par.width, before, rows, (Combiners){0});
    build_guarded(b, arrays.at[0], par->guards);
    return arrays;
}

// Leaves the par to read the prefixes from arrays; appends the totals' new definitions.
static void take_out_scan(Builder *b, Stm *par, Stm *scan) {
    Values operands = scan_operand_arrays(b, par, scan), prefixes = {0};
    EACH (c, scan->scan.combiners) {
        Combiner combiner = scan->scan.combiners.at[c];
        Values own = values_slice(operands, prefixes.len, combiner.neutral.len);
        Values scanned = build_array_scan(b, combiner, own, false, false);
        PUSH_ALL(b->arena, &prefixes, scanned);
    }
    Values neutrals = neutrals_of(b, scan->scan.combiners);
    par->results.len -= neutrals.len;
    Stm totals = {.results = {par->results.at + par->results.len, neutrals.len, 0}};
    Values whole = prefix_of(b, prefixes, neutrals, par->par.width);
    Values copies = {0};
    EACH (k, whole) PUSH(b->arena, &copies, build_copy(b, whole.at[k]));
    build_forward(b, &totals, copies);

    Block *body = par->par.body;
    Stms old = body->stms;
    body->stms = (Stms){0};
    build_reopen(b, body);
    EACH (i, old) {
        if (old.at[i] != scan) {
            build_append(b, old.at[i]);
            continue;
        }
        Values inclusive = rows_at(b, prefixes, par_index(par));
        Values both =
            values_concat(b->arena, inclusive, prefix_of(b, prefixes, neutrals, par_index(par)));
        EACH (k, both) both.at[k] = build_copy(b, both.at[k]);
        build_forward(b, scan, both);
    }
    build_close(b, body->yields);
}

static bool only_sums(Combiners combiners) {
    EACH (c, combiners) {
        if (!combiner_is_sum(&combiners.at[c])) return false;
    }
    return true;
}

// The par yields the reductions' operands as rows, and a par for each combiner reduces them.
static void take_out_reductions(Builder *b, Stm *par) {
    Combiners reductions = par->par.reductions;
    Values neutrals = neutrals_of(b, reductions);
    size_t first = par->par.row_count;
    Stm old = {.results = values_copy(b->arena, values_slice(par->results, first, neutrals.len))};
    par->results.len = first;
    EACH (k, neutrals)
        stm_add_result(b, par, core_rows_type(b->program, par->par.width, neutrals.at[k]->type));
    par->par.row_count = par->results.len;
    par->par.reductions = (Combiners){0};
    build_append(b, par);
    Values reduced = {0};
    EACH (c, reductions) {
        Values arrays =
            values_slice(par->results, first + reduced.len, reductions.at[c].neutral.len);
        Block *body = build_close(b, rows_at(b, arrays, build_open_par(b)));
        Values values =
            build_par(b, par->par.width, body, (CoreTypes){0}, combiners_of(&reductions.at[c]));
        PUSH_ALL(b->arena, &reduced, values);
    }
    build_forward(b, &old, reduced);
}

static bool prepare_stm(Builder *b, Stm *s, void *unused) {
    (void)unused;
    if (s->kind != STM_PAR) return false;
    Stm *scan = par_scan(s);
    if (scan) take_out_scan(b, s, scan);
    if (only_sums(s->par.reductions)) return false;
    take_out_reductions(b, s);
    return true;
}

void prepare_for_reverse(Program *p, Block *body) {
    inline_calls(p, body);
    count_whiles(&(Visitor){.block = count_whiles, .data = p}, body);
    replace_statements(p, body, prepare_stm, NULL);
    prepare_accumulators(p, body);
}
