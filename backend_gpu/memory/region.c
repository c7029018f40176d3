// region.c: two regions are apart if, along some axis, the greatest difference of their subscripts
// is a negative constant, or the least a positive one.
#include "backend_gpu/memory/region.h"

#include "compiler/opt/rewrite.h"

void sweeps_add(Sweeps *sweeps, const Value *index, const Value *count) {
    map_put(sweeps->program->c->scratch, &sweeps->counts, index, count);
}

void sweeps_enter(Sweeps *sweeps, const Stm *s) {
    if (s->kind == STM_PAR) sweeps_add(sweeps, par_index(s), s->par.width);
    if (s->kind == STM_LOOP && s->loop.count && s->loop.count->type.elem == PRIM_I64)
        sweeps_add(sweeps, LAST(s->loop.body->params), s->loop.count);
}

Values sweeps_over(Sweeps *sweeps, Values dims) {
    Values indices = values_copy(sweeps->program->c->scratch, dims);
    EACH (d, dims) {
        indices.at[d] = core_value(sweeps->program, core_scalar_type(PRIM_I64), NULL);
        sweeps_add(sweeps, indices.at[d], dims.at[d]);
    }
    return indices;
}

static Affine *through_view(Arena *arena, const View *view, const Affine *inner) {
    Affine *subscripts = NEW_ARRAY(arena, Affine, view->offsets.len);
    EACH (axis, view->offsets) subscripts[axis] = affine_of(view->offsets.at[axis]);
    EACH (d, view->steps) {
        ViewStep step = view->steps.at[d];
        int64_t stride = 0;
        bool is_fixed = affine_is_int(inner[d], 0) || value_as_int(step.stride, &stride);
        subscripts[step.axis] = affine_sum(subscripts[step.axis], (uint64_t)stride, inner[d]);
        subscripts[step.axis].unknown |= !is_fixed;
    }
    return subscripts;
}

Region region_at(Sweeps *sweeps, Value *array, const View *view, Values indices) {
    Arena *arena = sweeps->program->c->scratch;
    Affine *subscripts = NEW_ARRAY(arena, Affine, indices.len);
    EACH (d, indices) subscripts[d] = affine_of(indices.at[d]);
    if (view) subscripts = through_view(arena, view, subscripts);
    for (array = unguarded(array); value_def(array, STM_VIEW);
         array = unguarded(array->def->view.array))
        subscripts = through_view(arena, &array->def->view.view, subscripts);
    return (Region){array, subscripts};
}

// A count that is clamped at zero is the same unclamped, wherever its index has a value at all.
static Affine greatest(const Sweeps *sweeps, Affine form, bool unclamps) {
    Affine result = form;
    for (size_t i = 0; i < form.len; i++) {
        AffineTerm term = form.terms[i];
        Value *count = map_get(&sweeps->counts, term.value);
        if (!count) continue;
        result = affine_sum(result, -term.factor, affine_term(term.value));
        // Larger factors could wrap.
        result.unknown |= term.factor != 1 && term.factor != UINT64_MAX;
        if (term.factor != 1) continue;
        result = affine_sum(result, 1, affine_of(unclamps ? unclamped(count) : count));
        result.constant--;
    }
    return result;
}

static bool is_below(const Sweeps *sweeps, Affine x, Affine y) {
    Affine difference = affine_difference(x, y);
    int64_t most = 0;
    return (affine_as_int(greatest(sweeps, difference, false), &most) && most < 0) ||
           (affine_as_int(greatest(sweeps, difference, true), &most) && most < 0);
}

bool regions_apart(const Sweeps *sweeps, Region x, Region y) {
    for (size_t axis = 0; axis < x.array->type.rank; axis++)
        if (is_below(sweeps, x.subscripts[axis], y.subscripts[axis]) ||
            is_below(sweeps, y.subscripts[axis], x.subscripts[axis]))
            return true;
    return false;
}

bool regions_coincide(Region x, Region y) {
    for (size_t axis = 0; axis < x.array->type.rank; axis++)
        if (!affine_is_int(affine_difference(x.subscripts[axis], y.subscripts[axis]), 0))
            return false;
    return true;
}
