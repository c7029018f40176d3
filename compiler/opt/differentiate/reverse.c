// reverse.c: reverse mode for a block, and for every statement but `par` and `loop`.
#include "compiler/opt/differentiate/reverse.h"

// The backward sweep's view of an accumulator.
typedef struct {
    Values adjoints; // Of the finished arrays; NULL for zero.
    Values cleared;  // If emits overwrite: accumulators that zero the overwritten elements.
} AccumulatorAdjoint;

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

static void reverse_finish(Reverse *r, const Stm *s) {
    Builder *b = r->b;
    const Stm *accumulate = stm_accumulate(s);
    AccumulatorAdjoint *adjoint = NEW(ad_scratch(b), AccumulatorAdjoint);
    EACH (k, s->results) {
        Value *seed = take_adjoint(r, s->results.at[k]).value, *cleared = NULL;
        if (seed && !accumulate->accumulate.combiner.op)
            cleared = build_accumulate(b, VALUES(build_copy(b, seed)), (Combiner){0},
                                       accumulate->accumulate.distinct);
        PUSH(b->arena, &adjoint->adjoints, seed);
        PUSH(b->arena, &adjoint->cleared, cleared);
    }
    map_put(ad_scratch(b), &r->accumulators, s->operand, adjoint);
}

static void reverse_emit(Reverse *r, const Stm *s) {
    Builder *b = r->b;
    const AccumulatorAdjoint *adjoint = map_get(&r->accumulators, s->emit.accumulator);
    Values indices = primals_of(r, s->emit.indices);
    EACH (k, s->emit.values) {
        Value *seed = adjoint->adjoints.at[k];
        if (!seed) continue;
        CoreType type = core_row_type(seed->type, indices.len);
        if (adjoint->cleared.at[k])
            build_emit(b, adjoint->cleared.at[k], indices, VALUES(build_zero(b, type)));
        Value *inside = build_in_range(b, seed, indices);
        Values inner = open_nest(b, type);
        build_open(b);
        Block *then =
            build_close(b, VALUES(build_index(b, seed, values_concat(b->arena, indices, inner))));
        build_open(b);
        Block *otherwise = build_close(b, VALUES(core_int(b->program, type.elem, 0)));
        Value *part = close_nest(b, type, build_if(b, inside, then, otherwise).at[0]);
        contribute_value(r, s->emit.values.at[k], part, true);
    }
}

static void reverse_accumulate(Reverse *r, const Stm *s) {
    const AccumulatorAdjoint *adjoint = map_get(&r->accumulators, s->results.at[0]);
    EACH (k, s->accumulate.arrays) {
        Value *cleared = adjoint->cleared.at[k];
        Value *seed = cleared ? build_finish(r->b, cleared).at[0] : adjoint->adjoints.at[k];
        contribute_value(r, s->accumulate.arrays.at[k], seed, cleared != NULL);
    }
    map_put(ad_scratch(r->b), &r->accumulators, s->results.at[0], NULL);
}

static void reverse_call(Reverse *r, const Stm *s) {
    Builder *b = r->b;
    Values args = primals_of(r, s->call.args);
    EACH (i, s->results) {
        Value *seed = take_explicit(r, s->results.at[i]);
        PUSH_ALL(b->arena, &args, value_dims(seed));
        PUSH(b->arena, &args, seed);
    }
    Values parts =
        build_call(b, reverse_function(b->program, r->derivatives, s->call.callee), args);
    EACH (i, s->call.args) contribute_value(r, s->call.args.at[i], parts.at[i], false);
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

static void reverse_stm(Reverse *r, Stm *s) {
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
    case STM_ACCUMULATE: reverse_accumulate(r, s); break;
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
        Values saved = protect_killed(b, &r->primal, s);
        build_clone(b, &r->primal, s);
        restore_killed(b, &r->primal, saved);
        // Running its emits again must have no effect.
        if (s->kind == STM_FINISH) mute_emits(b, &r->primal, s);
    }
}

void reverse_block(Reverse *r, Block *block, Values args, const Adjoint *seeds) {
    rename_all(r->b, &r->primal, block->params, args);
    run_forward(r, block);
    EACH (i, block->yields) contribute(r, block->yields.at[i], seeds[i]);
    EACH_REVERSE (i, block->stms) reverse_stm(r, block->stms.at[i]);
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

Function *reverse_function(Program *p, Derivatives *d, const Function *original) {
    Function *made = map_get(&d->reverse, original);
    if (made) return made;
    made = function_new(p, original->name, original->span);
    made->recursive = original->recursive;
    map_put(p->c->scratch, &d->reverse, original, made);
    Builder b = builder_start(p, made->body);
    Values point = mirror_params(&b, &(Map){0}, original->body->params), seeds = {0};
    EACH (i, point) {
        point.at[i]->consumed = false;
        // Recursive calls need only the types of the yields.
        PUSH(b.arena, &made->body->yields, core_value(p, point.at[i]->type, NULL));
    }
    EACH (i, original->body->yields) {
        CoreType type = original->body->yields.at[i]->type;
        type.dims = NEW_ARRAY(b.arena, Value *, type.rank);
        for (size_t k = 0; k < type.rank; k++)
            type.dims[k] = build_param(&b, core_scalar_type(PRIM_I64), NULL);
        PUSH(b.arena, &seeds, build_param(&b, type, NULL));
    }
    Values results = reverse_mode(&b, d, original->body, point, seeds), adjoints = {0};
    EACH (i, point) {
        Value *adjoint = results.at[seeds.len + i];
        PUSH(b.arena, &adjoints, build_on_operand(&b, STM_GUARD, adjoint, point.at[i]->type));
    }
    build_close(&b, adjoints);
    return made;
}
