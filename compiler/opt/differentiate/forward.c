// forward.c: forward mode. Each statement is rebuilt beside the one that gives its tangents, so
// tangent arrays alias and are updated exactly as their originals are.
#include "compiler/opt/differentiate/ad.h"

typedef struct {
    Builder *b;
    Derivatives *derivatives;
    Map primal, tangent; // From the original's values.
    bool partial;        // See partial_function.
} Forward;

static Value *primal(Forward *f, Value *v) { return renamed(&f->primal, v); }

static Values primals(Forward *f, Values values) { return renamed_all(f->b, &f->primal, values); }

static Value *tangent(Forward *f, Value *v) {
    Value *known = map_get(&f->tangent, v);
    return known ? known : build_zero(f->b, primal(f, v)->type);
}

static Values tangents(Forward *f, Values values) {
    Values all = {0};
    EACH (i, values) PUSH(f->b->arena, &all, tangent(f, values.at[i]));
    return all;
}

// The values, then their tangents.
static Values paired(Forward *f, Values values) {
    Values derivatives = tangents(f, values);
    return values_concat(f->b->arena, primals(f, values), derivatives);
}

static void bind_paired(Forward *f, Values originals, Value **pairs) {
    rename_all(f->b, &f->primal, originals, (Values){pairs, originals.len, 0});
    if (originals.len)
        rename_all(f->b, &f->tangent, originals, (Values){pairs + originals.len, originals.len, 0});
}

static void add_paired_params(Forward *f, Values originals) {
    Values params = mirror_params(f->b, &f->primal, originals);
    EACH (i, params) {
        Value *derivative = build_param(f->b, params.at[i]->type, NULL);
        derivative->consumed = params.at[i]->consumed;
        map_put(ad_scratch(f->b), &f->tangent, originals.at[i], derivative);
    }
}

static void forward_stm(Forward *f, Stm *s);

static void forward_stms(Forward *f, const Block *block) {
    EACH (i, block->stms) forward_stm(f, block->stms.at[i]);
}

static Block *close_paired(Forward *f, const Block *block) {
    forward_stms(f, block);
    return build_close(f->b, paired(f, block->yields));
}

static Function *forward_function(Program *p, Derivatives *d, const Function *original,
                                  bool partial);

// Zero times an infinite slope is zero here. Any other product keeps its own derivative.
static Value *without_spurious_nan(Builder *b, Value *part, Value *seed) {
    if (!part || part == seed || !prim_is_float(part->type.elem)) return part;
    Value *unmoved = build_binary(b, OP_EQ, seed, build_zero(b, seed->type));
    Value *spurious = build_binary(b, OP_AND, unmoved, build_unary(b, OP_ISNAN, part));
    return build_select(b, spurious, build_zero(b, part->type), part);
}

static void forward_prim(Forward *f, const Stm *s) {
    Builder *b = f->b;
    build_clone(b, &f->primal, s);
    size_t arity = prim_info(s->prim.op)->arity;
    Value *args[PRIM_MAX_ARITY] = {0}, *result = primal(f, s->results.at[0]), *sum = NULL;
    for (size_t k = 0; k < arity; k++) args[k] = primal(f, s->prim.args[k]);
    for (size_t k = 0; k < arity; k++) {
        Value *seed = map_get(&f->tangent, s->prim.args[k]);
        if (!seed) continue;
        Value *part = derive_prim(b, s->prim.op, args, result, k, seed, result->type.elem);
        sum = build_sum(b, sum, f->partial ? without_spurious_nan(b, part, seed) : part);
    }
    if (sum) sum = build_guard(b, sum, primals(f, s->guards));
    map_put(ad_scratch(b), &f->tangent, s->results.at[0], sum);
}

// These only move elements, so the same statement moves their tangents.
static void forward_linear(Forward *f, const Stm *s) {
    Stm twin = *s;
    switch (s->kind) {
    case STM_INDEX: twin.index.array = map_get(&f->tangent, s->index.array); break;
    case STM_VIEW: twin.view.array = map_get(&f->tangent, s->view.array); break;
    case STM_LITERAL: twin.literal.items = tangents(f, s->literal.items); break;
    case STM_UPDATE:
        twin.update.array = tangent(f, s->update.array);
        twin.update.value = tangent(f, s->update.value);
        break;
    default: twin.operand = tangent(f, s->operand); break;
    }
    bool of_constant_array =
        (s->kind == STM_INDEX && !twin.index.array) || (s->kind == STM_VIEW && !twin.view.array);
    if (!of_constant_array) {
        build_clone(f->b, &f->primal, &twin);
        map_put(ad_scratch(f->b), &f->tangent, s->results.at[0], primal(f, s->results.at[0]));
    }
    build_clone(f->b, &f->primal, s);
}

static void forward_if(Forward *f, const Stm *s) {
    Block *arms[2];
    for (size_t which = 0; which < 2; which++) {
        build_open(f->b);
        arms[which] = close_paired(f, s->branch.arms[which]);
    }
    bind_paired(f, s->results, build_if(f->b, primal(f, s->branch.condition), arms[0], arms[1]).at);
}

static void forward_loop(Forward *f, const Stm *s) {
    Builder *b = f->b;
    const Block *body = s->loop.body;
    Values initial = paired(f, s->loop.initial);
    build_open(b);
    add_paired_params(f, values_slice(body->params, 0, s->results.len));
    if (s->loop.count) mirror_params(b, &f->primal, VALUES(LAST(body->params)));
    Block *both = close_paired(f, body);
    Value *count = primal(f, s->loop.count);
    bind_paired(f, s->results, build_loop(b, initial, count, s->loop.condition, both).at);
}

// Ties of min and max go left, so the operator on pairs no longer commutes.
static Combiner lift_combiner(Forward *f, const Combiner *combiner) {
    Values params = combiner->op->params;
    size_t width = combiner->neutral.len;
    Combiner lifted = {.neutral = paired(f, combiner->neutral)};
    build_open(f->b);
    add_paired_params(f, values_slice(params, 0, width));
    add_paired_params(f, values_slice(params, width, width));
    lifted.op = close_paired(f, combiner->op);
    lifted.commutes = combiner_is_sum(combiner);
    return lifted;
}

// Also appends each combiner's operands and their tangents to `pairs`.
static void pair_operands(Forward *f, Combiners combiners, Values operands, Values *pairs) {
    size_t at = 0;
    EACH (c, combiners) {
        Values both = paired(f, values_slice(operands, at, combiners.at[c].neutral.len));
        PUSH_ALL(f->b->arena, pairs, both);
        at += combiners.at[c].neutral.len;
    }
}

static Combiners lift_combiners(Forward *f, Combiners combiners) {
    Combiners lifted = {0};
    EACH (c, combiners) PUSH(f->b->arena, &lifted, lift_combiner(f, &combiners.at[c]));
    return lifted;
}

// Binds the combiners' values among `results`, from `first` on; returns the position after them.
static size_t bind_combined(Forward *f, Combiners combiners, Values results, size_t first,
                            Values pairs) {
    EACH (c, combiners) {
        size_t width = combiners.at[c].neutral.len;
        bind_paired(f, values_slice(results, first, width), pairs.at + 2 * first);
        first += width;
    }
    return first;
}

static void forward_scan(Forward *f, const Stm *s, Combiners lifted) {
    Values operands = {0};
    pair_operands(f, s->scan.combiners, s->scan.operands, &operands);
    Values pairs = build_scan(f->b, lifted, operands);
    size_t inclusive = bind_combined(f, s->scan.combiners, s->results, 0, pairs);
    bind_combined(f, s->scan.combiners, s->results, inclusive, pairs);
}

static void forward_par(Forward *f, const Stm *s) {
    Builder *b = f->b;
    const Block *body = s->par.body;
    const Stm *scan = par_scan(s);
    size_t rows = s->par.row_count;
    Combiners reductions = lift_combiners(f, s->par.reductions);
    Combiners scans = scan ? lift_combiners(f, scan->scan.combiners) : (Combiners){0};
    map_put(ad_scratch(b), &f->primal, par_index(s), build_open_par(b));
    EACH (i, body->stms) {
        if (body->stms.at[i] == scan && scan)
            forward_scan(f, scan, scans);
        else
            forward_stm(f, body->stms.at[i]);
    }
    Values yields = paired(f, values_slice(body->yields, 0, rows));
    pair_operands(f, s->par.reductions, values_slice(body->yields, rows, body->yields.len - rows),
                  &yields);
    CoreTypes types = {0};
    for (size_t r = 0; r < 2 * rows; r++) {
        CoreType row = core_row_type(s->results.at[r % rows]->type, 1);
        PUSH(b->arena, &types, renamed_type(b, &f->primal, row));
    }
    Values pairs = build_par(b, primal(f, s->par.width), build_close(b, yields), types, reductions);
    bind_paired(f, values_slice(s->results, 0, rows), pairs.at);
    size_t reduced = bind_combined(f, s->par.reductions, s->results, rows, pairs);
    if (scan) bind_combined(f, scan->scan.combiners, s->results, reduced, pairs);
}

static void forward_accumulate(Forward *f, const Stm *s) {
    Combiner lifted = {0};
    if (s->accumulate.combiner.op) lifted = lift_combiner(f, &s->accumulate.combiner);
    lifted.commutes = s->accumulate.combiner.commutes;
    Values arrays = paired(f, s->accumulate.arrays);
    Value *both = build_accumulate(f->b, arrays, lifted, s->accumulate.distinct);
    bind_paired(f, s->results, (Value *[]){both, both});
}

static bool has_tangent_operand(Forward *f, Stm *s) {
    Values operands = stm_free_values(ad_scratch(f->b), s);
    EACH (i, operands) {
        if (map_get(&f->tangent, operands.at[i])) return true;
    }
    return false;
}

static void forward_compound(Forward *f, Stm *s) {
    Builder *b = f->b;
    switch (s->kind) {
    case STM_IF: forward_if(f, s); break;
    case STM_LOOP: forward_loop(f, s); break;
    case STM_PAR: forward_par(f, s); break;
    case STM_ACCUMULATE: forward_accumulate(f, s); break;
    case STM_FINISH: bind_paired(f, s->results, build_finish(b, primal(f, s->operand)).at); break;
    case STM_EMIT: {
        Values values = paired(f, s->emit.values);
        build_emit(b, primal(f, s->emit.accumulator), primals(f, s->emit.indices), values);
        break;
    }
    default: {
        Function *callee = forward_function(b->program, f->derivatives, s->call.callee, f->partial);
        Values args = paired(f, s->call.args);
        bind_paired(f, s->results, build_derived_call(b, callee, args, s, &f->primal, 2).at);
    }
    }
    Stm *made = LAST(b->block->stms);
    made->guards = needed_guards(b, &f->primal, s->guards);
    made->attributes = s->attributes;
}

static void forward_stm(Forward *f, Stm *s) {
    f->b->span = s->span;
    // An accumulator's later emits may have tangents even if its arrays have none.
    if (s->kind != STM_ACCUMULATE && !has_tangent_operand(f, s)) {
        build_clone(f->b, &f->primal, s);
        return;
    }
    switch (s->kind) {
    case STM_PRIM: forward_prim(f, s); break;
    case STM_GUARD:
    case STM_OPAQUE:
    case STM_INDEX:
    case STM_VIEW:
    case STM_FLATTEN:
    case STM_UPDATE:
    case STM_COPY:
    case STM_LITERAL: forward_linear(f, s); break;
    case STM_IF:
    case STM_LOOP:
    case STM_CALL:
    case STM_PAR:
    case STM_ACCUMULATE:
    case STM_EMIT:
    case STM_FINISH: forward_compound(f, s); break;
    default: build_clone(f->b, &f->primal, s); break;
    }
}

// The copy has plain statements only, and may be changed.
static Block *plain_copy(Builder *b, const Block *body) {
    Block *copy = inlined_copy(b, body);
    strip_custom_derivatives(b->program, copy);
    return copy;
}

Values forward_mode(Builder *b, Derivatives *d, const Block *body, Values point, Values seeds) {
    Forward f = {.b = b, .derivatives = d};
    const Block *plain = plain_copy(b, body);
    bind_paired(&f, plain->params, values_concat(b->arena, point, seeds).at);
    forward_stms(&f, plain);
    Values results = paired(&f, plain->yields);
    for (size_t i = plain->yields.len; i < results.len; i++)
        results.at[i] = build_copy(b, results.at[i]);
    return results;
}

static Function *forward_function(Program *p, Derivatives *d, const Function *original,
                                  bool partial) {
    Map *made_so_far = partial ? &d->partial : &d->forward;
    Function *made = map_get(made_so_far, original);
    if (made) return made;
    made = start_derived_function(p, made_so_far, original);
    Builder b = builder_start(p, made->body);
    Forward f = {.b = &b, .derivatives = d, .partial = partial};
    const Block *plain = plain_copy(&b, original->body);
    add_paired_params(&f, plain->params);
    // Recursive calls need only the types of the yields.
    for (int half = 0; half < 2; half++) {
        PUSH_ALL(b.arena, &made->fresh_results, original->fresh_results);
        EACH (i, plain->yields) {
            Value *yield = plain->yields.at[i];
            CoreType type = renamed_type(&b, &f.primal, yield->type);
            bool may_be_dimension = half == 0 && !type.rank;
            PUSH(b.arena, &made->body->yields,
                 may_be_dimension ? primal(&f, yield) : core_value(p, type, NULL));
        }
    }
    close_paired(&f, plain);
    return made;
}

Function *partial_function(Program *p, Derivatives *d, const Function *f) {
    return forward_function(p, d, f, true);
}
