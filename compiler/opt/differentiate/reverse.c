// reverse.c: reverse mode for a block, and for every statement but `par`, `loop` and `call`.
#include "compiler/opt/differentiate/reverse.h"

static Values primals_of(Reverse *r, Values values) {
    return renamed_all(r->b, &r->primal, values);
}

void keep_guards(Reverse *r, const Stm *original) {
    Stm *made = LAST(r->b->block->stms);
    made->guards = needed_guards(r->b, &r->primal, original->guards);
    made->attributes = original->attributes;
}

static void contribute_value(Reverse *r, Value *v, Value *adjoint, bool owned) {
    contribute(r, v, (Adjoint){adjoint, owned});
}

static void reverse_prim(Reverse *r, const Stm *s) {
    Value *seed = take_adjoint(r, s->results.at[0]).value, *args[PRIM_MAX_ARITY] = {0};
    seed = build_guard(r->b, seed, primals_of(r, s->guards));
    size_t arity = prim_info(s->prim.op)->arity;
    for (size_t k = 0; k < arity; k++) args[k] = primal_of(r, s->prim.args[k]);
    for (size_t k = 0; k < arity; k++) {
        if (!map_get(&r->active, s->prim.args[k])) continue;
        Value *part = derive_prim(r->b, s->prim.op, args, primal_of(r, s->results.at[0]), k, seed,
                                  args[k]->type.elem);
        contribute_value(r, s->prim.args[k], part, false);
    }
}

static void reverse_index(Reverse *r, const Stm *s) {
    Value *seed = take_adjoint(r, s->results.at[0]).value;
    seed = build_guard(r->b, seed, primals_of(r, s->guards));
    contribute_element(r, s->index.array, primals_of(r, s->index.indices), seed);
}

static void reverse_update(Reverse *r, const Stm *s) {
    Builder *b = r->b;
    View view = view_copy(b->arena, s->update.view);
    view.offsets = primals_of(r, view.offsets);
    EACH (d, view.steps) view.steps.at[d].stride = primal_of(r, view.steps.at[d].stride);
    const Value *value = primal_of(r, s->update.value);
    Values guards = primals_of(r, s->guards);
    Value *whole = take_owned(r, s->results.at[0]);
    Value *part = build_guarded(b, build_view(b, whole, view, value_dims(value)), guards);
    part = build_copy(b, part);
    Value *rest = build_update(b, whole, view, build_zero(b, value->type));
    contribute_value(r, s->update.array, build_guarded(b, rest, guards), true);
    contribute_value(r, s->update.value, part, true);
}

static void reverse_literal(Reverse *r, const Stm *s) {
    Value *flat = take_adjoint(r, s->results.at[0]).value;
    while (flat->type.rank > 1) flat = build_flatten(r->b, flat);
    EACH (i, s->literal.items) {
        if (!map_get(&r->active, s->literal.items.at[i])) continue;
        Value *element = build_index(r->b, flat, VALUES(core_i64(r->b->program, (int64_t)i)));
        contribute_value(r, s->literal.items.at[i], element, false);
    }
}

static void reverse_if(Reverse *r, Stm *s) {
    Builder *b = r->b;
    Adjoint *seeds = NEW_ARRAY(ad_scratch(b), Adjoint, s->results.len);
    EACH (i, s->results) seeds[i] = take_adjoint(r, s->results.at[i]);
    Captures captures = begin_captures(r, stm_free_values(ad_scratch(b), s), killed_operands(b, s));
    Block *arms[2];
    for (size_t which = 0; which < 2; which++) {
        build_open(b);
        reverse_block(r, s->branch.arms[which], (Values){0}, seeds);
        Values yields = {0};
        EACH (i, captures.passed) PUSH(b->arena, &yields, take_owned(r, captures.passed.at[i]));
        arms[which] = build_close(b, yields);
    }
    Values contributions = build_if(b, primal_of(r, s->branch.condition), arms[0], arms[1]);
    keep_guards(r, s);
    end_captures(r, captures, contributions);
}

// If emits overwrite, the adjoints are owned, for reverse_accumulate to clear.
static void reverse_finish(Reverse *r, const Stm *s) {
    Builder *b = r->b;
    const Stm *accumulate = stm_accumulate(s);
    Values *adjoints = NEW(ad_scratch(b), Values);
    EACH (k, s->results) {
        Value *result = s->results.at[k];
        bool is_cleared = !accumulate->accumulate.combiner.op && has_adjoint(r, result) &&
                          map_get(&r->active, accumulate->accumulate.arrays.at[k]);
        Value *seed = is_cleared ? take_owned(r, result) : take_adjoint(r, result).value;
        PUSH(b->arena, adjoints, seed);
    }
    map_put(ad_scratch(b), &r->accumulators, s->operand, adjoints);
}

static void reverse_emit(Reverse *r, const Stm *s) {
    Builder *b = r->b;
    const Values *adjoints = map_get(&r->accumulators, s->emit.accumulator);
    Values indices = primals_of(r, s->emit.indices);
    EACH (k, s->emit.values) {
        Value *seed = adjoints->at[k];
        if (!seed) continue;
        CoreType type = core_row_type(seed->type, indices.len);
        Value *inside = build_in_range(b, seed, indices);
        Values place = values_concat(b->arena, indices, open_nest(b, type));
        build_open(b);
        Block *then = build_close(b, VALUES(build_index(b, seed, place)));
        Values element = build_or_else(b, inside, then, VALUES(core_int(b->program, type.elem, 0)));
        contribute_value(r, s->emit.values.at[k], close_nest(b, type, element.at[0]), true);
    }
}

static void run_again(Reverse *r, Stm *s) {
    Values saved = protect_killed(r->b, &r->primal, s);
    build_clone(r->b, &r->primal, s);
    restore_killed(r->b, &r->primal, saved);
}

static bool emit_zeros(Builder *b, Stm *s, void *accumulator) {
    if (s->kind != STM_EMIT || s->emit.accumulator != accumulator) return false;
    Values arrays = stm_accumulate(s)->accumulate.arrays;
    s->emit.values = (Values){0};
    EACH (k, arrays) {
        Value *zero = build_zero(b, core_row_type(arrays.at[k]->type, s->emit.indices.len));
        PUSH(b->arena, &s->emit.values, zero);
    }
    return false;
}

// Zeroes the elements that were overwritten, in place, by running the emits once more.
static Values clear_overwritten(Reverse *r, const Stm *accumulate, Stms later, Values adjoints) {
    Builder *b = r->b;
    Value *original = accumulate->results.at[0];
    Value *cleared = build_accumulate(b, adjoints, (Combiner){0}, accumulate->accumulate.distinct);
    map_put(ad_scratch(b), &r->primal, original, cleared);
    build_open(b);
    for (Stm **s = later.at; (*s)->kind != STM_FINISH || (*s)->operand != original; s++)
        if (stm_uses(b, *s, original)) run_again(r, *s);
    Block *emits = build_close(b, (Values){0});
    replace_statements(b->program, emits, emit_zeros, cleared);
    EACH (i, emits->stms) build_append(b, emits->stms.at[i]);
    return build_finish(b, cleared);
}

static void reverse_accumulate(Reverse *r, const Stm *s, Stms later) {
    const Values *adjoints = map_get(&r->accumulators, s->results.at[0]);
    Values arrays = {0}, seeds = {0};
    EACH (k, s->accumulate.arrays) {
        if (!adjoints->at[k] || !map_get(&r->active, s->accumulate.arrays.at[k])) continue;
        PUSH(r->b->arena, &arrays, s->accumulate.arrays.at[k]);
        PUSH(r->b->arena, &seeds, adjoints->at[k]);
    }
    bool overwrites = !s->accumulate.combiner.op;
    if (overwrites && seeds.len) seeds = clear_overwritten(r, s, later, seeds);
    EACH (k, arrays) contribute_value(r, arrays.at[k], seeds.at[k], overwrites);
    map_put(ad_scratch(r->b), &r->accumulators, s->results.at[0], NULL);
}

static void reverse_custom(Reverse *r, const Stm *s) {
    Builder *b = r->b;
    size_t results = s->results.len;
    Values yields =
        build_inline(b, &r->primal, s->custom_vjp.forward, primals_of(r, s->custom_vjp.args));
    Values args = values_copy(b->arena, values_slice(yields, results, yields.len - results));
    EACH (i, s->results) PUSH(b->arena, &args, take_explicit(r, s->results.at[i]));
    Values parts = build_inline(b, &r->primal, s->custom_vjp.backward, args);
    EACH (i, parts) contribute_value(r, s->custom_vjp.args.at[i], parts.at[i], false);
}

static bool reaches_adjoint(Reverse *r, Stm *s) {
    EACH (i, s->results) {
        if (has_adjoint(r, s->results.at[i]) || map_get(&r->accumulators, s->results.at[i]))
            return true;
    }
    if (s->kind == STM_FINISH || !stm_contains(s, STM_EMIT)) return false;
    Values operands = stm_free_values(ad_scratch(r->b), s);
    EACH (i, operands) {
        if (map_get(&r->accumulators, operands.at[i])) return true;
    }
    return false;
}

static void reverse_stm(Reverse *r, Stm *s, Stms later) {
    if (!reaches_adjoint(r, s)) return;
    r->b->span = s->span;
    switch (s->kind) {
    case STM_PRIM: reverse_prim(r, s); break;
    case STM_GUARD:
    case STM_OPAQUE:
    case STM_COPY: {
        Adjoint seed = take_adjoint(r, s->results.at[0]);
        seed.value = build_guard(r->b, seed.value, primals_of(r, s->guards));
        contribute(r, s->operand, seed);
        break;
    }
    case STM_IF: reverse_if(r, s); break;
    case STM_LOOP: reverse_loop(r, s); break;
    case STM_CALL: reverse_call(r, s); break;
    case STM_INDEX: reverse_index(r, s); break;
    case STM_UPDATE: reverse_update(r, s); break;
    case STM_LITERAL: reverse_literal(r, s); break;
    case STM_PAR: reverse_par(r, s); break;
    case STM_ACCUMULATE: reverse_accumulate(r, s, later); break;
    case STM_EMIT: reverse_emit(r, s); break;
    case STM_FINISH: reverse_finish(r, s); break;
    case STM_CUSTOM_VJP: reverse_custom(r, s); break;
    default:
        EACH (i, s->results) take_adjoint(r, s->results.at[i]);
        break;
    }
}

// Nothing is killed, since the backward sweep may read it; simplify removes the needless copies.
static void run_forward(Reverse *r, const Block *block) {
    Builder *b = r->b;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        b->span = s->span;
        run_again(r, s);
        // Running its emits again must have no effect.
        if (s->kind == STM_FINISH) mute_emits(b, &r->primal, s);
    }
}

void reverse_block(Reverse *r, Block *block, Values args, const Adjoint *seeds) {
    rename_all(r->b, &r->primal, block->params, args);
    run_forward(r, block);
    EACH (i, block->yields) contribute(r, block->yields.at[i], seeds[i]);
    Stms stms = block->stms;
    EACH_REVERSE (i, stms) reverse_stm(r, stms.at[i], (Stms){stms.at + i + 1, stms.len - i - 1, 0});
}

Values reverse_mode(Builder *b, Derivatives *d, const Block *body, Values point, Values seeds) {
    Reverse r = {.b = b, .derivatives = d};
    Block *original = clone_block(b, &(Map){0}, body);
    prepare_for_reverse(b->program, original);
    EACH (i, original->params) map_add(ad_scratch(b), &r.active, original->params.at[i]);
    mark_active(ad_scratch(b), &r.active, original);
    Adjoint *adjoints = NEW_ARRAY(ad_scratch(b), Adjoint, seeds.len);
    EACH (i, seeds) adjoints[i].value = seeds.at[i];

    build_open(b);
    reverse_block(&r, original, point, adjoints);
    Values results = primals_of(&r, original->yields);
    EACH (i, original->params) PUSH(b->arena, &results, take_owned(&r, original->params.at[i]));
    Block *made = build_close(b, results);
    // Loops replay their reads through custom derivatives, which an outer region must not see.
    strip_custom_derivatives(b->program, made);
    EACH (i, made->stms) build_append(b, made->stms.at[i]);
    return results;
}
