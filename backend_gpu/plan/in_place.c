// in_place.c: finds the kernel results that are an array from outside, updated where it lies.
#include "backend_gpu/plan/traits.h"

static Value *block_origin(const Block *block, Value *v);

Value *updated_operand(const Value *v) {
    const Stm *s = v->def;
    size_t position = value_position(v);
    switch (s->kind) {
    case STM_GUARD: return s->operand;
    case STM_UPDATE: return s->update.array;
    case STM_FINISH: return stm_accumulate(s)->accumulate.arrays.at[position];
    case STM_IF: {
        const Block *then = s->branch.arms[0], *otherwise = s->branch.arms[1];
        Value *origin = block_origin(then, then->yields.at[position]);
        return origin == block_origin(otherwise, otherwise->yields.at[position]) ? origin : NULL;
    }
    case STM_LOOP: {
        const Block *body = s->loop.body;
        bool keeps = block_origin(body, body->yields.at[position]) == body->params.at[position];
        return keeps ? s->loop.initial.at[position] : NULL;
    }
    default: return NULL;
    }
}

// Follows updates back through the block, as far as they go.
static Value *block_origin(const Block *block, Value *v) {
    EACH_REVERSE (i, block->stms) {
        if (v->def != block->stms.at[i]) continue;
        Value *operand = updated_operand(v);
        if (!operand) break;
        v = operand;
    }
    return v;
}

// The array whose row `row` is, if the indices of the levels around `inner` select it.
static Value *array_of_own_row(const Stm *outermost, const Stm *inner, const Value *row) {
    const Stm *view = value_def(row, STM_VIEW);
    if (!view) return NULL;
    View place = view->view.view;
    size_t axis = 0;
    for (const Stm *level = outermost; level != inner; level = par_next_level(level), axis++)
        if (axis >= place.offsets.len || place.offsets.at[axis] != par_index(level)) return NULL;
    Value *array = view->view.array;
    if (array->type.rank != axis + place.steps.len) return NULL;
    EACH (k, place.steps) {
        if (place.steps.at[k].axis != axis + k || !value_is_int(place.steps.at[k].stride, 1) ||
            !value_is_int(place.offsets.at[axis + k], 0) ||
            row->type.dims[k] != array->type.dims[axis + k])
            return NULL;
    }
    return array;
}

static Value *updated_array(const Stm *outermost, size_t position) {
    const Stm *level = outermost;
    if (position >= level->par.row_count) return NULL;
    Value *row = level->par.body->yields.at[position];
    const Stm *next = NULL;
    for (; (next = par_next_level(level)) && row->def == next; level = next) {
        if (value_position(row) >= next->par.row_count) return NULL;
        row = next->par.body->yields.at[value_position(row)];
    }
    if (!value_is_array(row)) return NULL;
    const Stm *copy = value_def(block_origin(level->par.body, row), STM_COPY);
    if (!copy || !(copy->attributes & ATTR_IN_PLACE)) return NULL;
    return array_of_own_row(outermost, next, copy->operand);
}

Value *plan_updated_array(const Value *result) {
    if (!result->def || !stm_is_grid(result->def)) return NULL;
    size_t position = value_position(result);
    Value *array = updated_array(result->def, position);
    for (size_t earlier = 0; array && earlier < position; earlier++)
        if (updated_array(result->def, earlier) == array) return NULL;
    return array;
}
