// adjoint.c: collects contributions to adjoints. A view has no adjoint of its own: what reaches it
// goes straight to the array it looks into. An array's adjoint is a plain value until a single
// element, or an inner block, adds to it; from then on it is an accumulator.
#include "compiler/core/alias.h"
#include "compiler/opt/differentiate/reverse.h"

typedef struct {
    Adjoint sum;
    Value *accumulator; // Holds the sum instead.
} Contributions;

static Contributions *contributions_to(Reverse *r, const Value *v) {
    Contributions *c = map_get(&r->contributed, v);
    if (c) return c;
    c = NEW(ad_scratch(r->b), Contributions);
    map_put(ad_scratch(r->b), &r->contributed, v, c);
    return c;
}

bool has_adjoint(const Reverse *r, const Value *v) {
    const Contributions *c = map_get(&r->contributed, v);
    return c && (c->sum.value || c->accumulator);
}

Adjoint take_adjoint(Reverse *r, Value *v) {
    Contributions *c = contributions_to(r, v);
    Adjoint sum = c->sum;
    if (c->accumulator) sum = (Adjoint){build_finish(r->b, c->accumulator).at[0], true};
    *c = (Contributions){0};
    return sum;
}

Value *take_explicit(Reverse *r, Value *v) {
    Value *sum = take_adjoint(r, v).value;
    return sum ? sum : build_zero(r->b, primal_of(r, v)->type);
}

Value *take_owned(Reverse *r, Value *v) {
    Adjoint sum = take_adjoint(r, v);
    if (!sum.value) return build_zero(r->b, primal_of(r, v)->type);
    return sum.owned ? sum.value : build_copy(r->b, sum.value);
}

// The array whose adjoint stands for `v`'s. A view of something constant is constant itself.
static Value *base_of(const Reverse *r, Value *v) {
    Value *base = value_is_array(v) ? alias_base(v) : v;
    return map_get(&r->active, base) ? base : NULL;
}

static Value *accumulator_of(Reverse *r, Value *base) {
    Contributions *c = contributions_to(r, base);
    if (c->accumulator) return c->accumulator;
    Value *so_far = take_owned(r, base);
    Combiner sum = sum_combiner(r->b, base->type.elem);
    return c->accumulator = build_accumulate(r->b, VALUES(so_far), sum, false);
}

static Values indices_through(Reverse *r, const Stm *def, Values indices) {
    Builder *b = r->b;
    if (def->kind == STM_FLATTEN) {
        Value *columns = primal_of(r, def->operand->type.dims[1]);
        Value *row = build_binary(b, OP_QUOT, indices.at[0], columns);
        Value *column = build_binary(b, OP_REM, indices.at[0], columns);
        return values_concat(b->arena, VALUES(row, column),
                             values_slice(indices, 1, indices.len - 1));
    }
    if (def->kind != STM_VIEW) return indices;
    Values outer = renamed_all(b, &r->primal, def->view.view.offsets);
    EACH (d, indices) {
        ViewStep step = def->view.view.steps.at[d];
        Value *distance = build_binary(b, OP_MUL, indices.at[d], primal_of(r, step.stride));
        outer.at[step.axis] = build_binary(b, OP_ADD, outer.at[step.axis], distance);
    }
    return outer;
}

void contribute_element(Reverse *r, Value *array, Values indices, Value *adjoint) {
    Value *base = base_of(r, array);
    if (!base) return;
    while (array != base) {
        const Stm *def = array->def;
        indices = indices_through(r, def, indices);
        array = def->kind == STM_VIEW ? def->view.array : def->operand;
    }
    build_emit(r->b, accumulator_of(r, base), indices, VALUES(adjoint));
}

// For a view that only reorders whole axes, the order that undoes it.
static const size_t *inverse_permutation(Reverse *r, const Stm *s) {
    CoreType whole = s->view.array->type, part = s->results.at[0]->type;
    if (whole.rank != part.rank) return NULL;
    size_t *order = NEW_ARRAY(ad_scratch(r->b), size_t, whole.rank);
    for (size_t axis = 0; axis < whole.rank; axis++) {
        size_t d = 0;
        while (d < part.rank && s->view.view.steps.at[d].axis != axis) d++;
        if (d == part.rank || !value_is_int(s->view.view.steps.at[d].stride, 1) ||
            !value_is_int(s->view.view.offsets.at[axis], 0) || part.dims[d] != whole.dims[axis])
            return NULL;
        order[axis] = d;
    }
    return order;
}

// Moves the contribution to the operand of `v` if that has the same elements.
static bool contribute_to_operand(Reverse *r, const Value *v, Adjoint adjoint) {
    const Stm *def = v->def;
    if (def->kind == STM_VIEW) {
        const size_t *order = inverse_permutation(r, def);
        if (!order) return false;
        adjoint.value = build_permute(r->b, adjoint.value, order);
    } else if (def->kind == STM_FLATTEN) {
        Value **dims = primal_of(r, def->operand)->type.dims;
        adjoint.value = build_unflatten(r->b, adjoint.value, dims[0], dims[1]);
    }
    contribute(r, def->kind == STM_VIEW ? def->view.array : def->operand, adjoint);
    return true;
}

void contribute(Reverse *r, Value *v, Adjoint adjoint) {
    Value *base = base_of(r, v);
    if (!base || !adjoint.value) return;
    if (v != base && contribute_to_operand(r, v, adjoint)) return;
    Contributions *c = contributions_to(r, base);
    if (v == base && !c->accumulator) {
        bool first = !c->sum.value;
        c->sum = (Adjoint){build_sum(r->b, c->sum.value, adjoint.value), !first || adjoint.owned};
        return;
    }
    accumulator_of(r, base);
    CoreType type = primal_of(r, v)->type;
    Values indices = open_nest(r->b, type);
    contribute_element(r, v, indices, build_index(r->b, adjoint.value, indices));
    close_nest(r->b, type, NULL);
}

static bool any_has_base(const Reverse *r, Values arrays, const Value *base) {
    EACH (i, arrays) {
        if (base_of(r, arrays.at[i]) == base) return true;
    }
    return false;
}

Captures begin_captures(Reverse *r, Values free_values, Values killed) {
    Arena *arena = ad_scratch(r->b);
    Captures captures = {.outer = NEW_ARRAY(arena, Adjoint, free_values.len)};
    Map seen = {0};
    EACH (i, free_values) {
        if (free_values.at[i]->type.kind == CORE_ACCUMULATOR) continue;
        Value *base = base_of(r, free_values.at[i]);
        if (!base || !map_add(arena, &seen, base)) continue;
        if (value_is_array(base) && (has_adjoint(r, base) || !any_has_base(r, killed, base))) {
            accumulator_of(r, base);
            continue;
        }
        captures.outer[captures.passed.len] = take_adjoint(r, base);
        PUSH(arena, &captures.passed, base);
    }
    return captures;
}

void end_captures(Reverse *r, Captures captures, Values contributions) {
    EACH (i, captures.passed) {
        contribute(r, captures.passed.at[i], captures.outer[i]);
        contribute(r, captures.passed.at[i], (Adjoint){contributions.at[i], true});
    }
}
