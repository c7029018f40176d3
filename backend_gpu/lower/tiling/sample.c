// sample.c: see sample.h.
#include "backend_gpu/lower/tiling/sample.h"

enum {
    TYPICAL_SIZE = 4099,
    TYPICAL_NUMBER = 37, // Too far for a neighbour, and near enough for a boundary.
    DEEPEST = 24,        // Definitions that are followed, one behind the other.
};

// The array that this one shows a part of, or NULL.
static const Value *viewed_array(const Value *array) {
    if (value_def(array, STM_VIEW)) return array->def->view.array;
    return value_def(array, STM_GUARD) ? array->def->operand : NULL;
}

static bool is_integral(const Value *v) {
    return v->type.kind == CORE_SCALAR && !prim_is_float(v->type.elem);
}

static bool divides(PrimOp op) {
    return op == OP_DIV || op == OP_QUOT || op == OP_ASHR || op == OP_LSHR;
}

static void note_size(Samples *s, const Value *v, size_t depth) {
    if (v->is_constant || !depth || map_get(&s->counts, v) || !map_add(s->arena, &s->sizes, v))
        return;
    for (size_t axis = 0; axis < v->type.rank; axis++) note_size(s, v->type.dims[axis], depth - 1);
    if (value_is_array(v)) {
        if (viewed_array(v)) note_size(s, viewed_array(v), depth - 1);
        return;
    }
    if (value_def(v, STM_GUARD)) note_size(s, v->def->operand, depth - 1);
    if (!value_def(v, STM_PRIM)) return;
    // What is taken off a size, or divides it, is a radius or a factor.
    PrimOp op = v->def->prim.op;
    bool only_first = op == OP_SUB || divides(op);
    for (size_t i = op == OP_SELECT; i < (only_first ? 1 : prim_info(op)->arity); i++)
        note_size(s, v->def->prim.args[i], depth - 1);
}

void samples_note_size(Samples *s, const Value *v) { note_size(s, v, DEEPEST); }

static void note_count(Samples *s, const Value *v, size_t depth) {
    if (v->is_constant || !depth || map_get(&s->sizes, v) || !map_add(s->arena, &s->counts, v))
        return;
    if (value_def(v, STM_GUARD)) note_count(s, v->def->operand, depth - 1);
    for (size_t i = 0; value_def(v, STM_PRIM) && i < prim_info(v->def->prim.op)->arity; i++)
        note_count(s, v->def->prim.args[i], depth - 1);
}

void samples_note_count(Samples *s, const Value *v) { note_count(s, v, DEEPEST); }

static Scalar evaluate(Samples *s, const Value *v, size_t depth);

static Scalar evaluate_definition(Samples *s, const Value *v, size_t depth) {
    Scalar made_up =
        scalar_from_int(v->type.elem, map_get(&s->sizes, v) ? TYPICAL_SIZE : TYPICAL_NUMBER);
    if (!depth) return made_up;
    if (value_def(v, STM_GUARD)) return evaluate(s, v->def->operand, depth - 1);
    if (!value_def(v, STM_PRIM)) return made_up;
    Scalar args[PRIM_MAX_ARITY];
    for (size_t i = 0; i < prim_info(v->def->prim.op)->arity; i++) {
        if (!is_integral(v->def->prim.args[i])) return made_up;
        args[i] = evaluate(s, v->def->prim.args[i], depth - 1);
    }
    PrimOp op = v->def->prim.op;
    Scalar value = prim_eval(op, args, v->type.elem);
    // A size that comes from dividing another is large all the same.
    bool shrank = divides(op) && scalar_to_int(value) < 4 * (int64_t)SAMPLE_EDGE;
    return shrank && map_get(&s->sizes, v) ? made_up : value;
}

static Scalar evaluate(Samples *s, const Value *v, size_t depth) {
    if (v->is_constant) return v->constant;
    const Scalar *known = map_get(&s->known, v);
    if (known) return *known;
    Scalar value = evaluate_definition(s, v, depth);
    map_put(s->arena, &s->known, v, arena_copy(s->arena, &value, 1, sizeof value));
    return value;
}

int64_t sample_of(Samples *s, const Value *v) { return scalar_to_int(evaluate(s, v, DEEPEST)); }

static SampleLayout layout_of(Samples *s, const Value *array, size_t depth) {
    const Value *whole = depth ? viewed_array(array) : NULL;
    SampleLayout layout = {0, NEW_ARRAY(s->arena, int64_t, array->type.rank)};
    if (!whole) {
        int64_t stride = 1;
        for (size_t axis = array->type.rank; axis--;) {
            layout.strides[axis] = stride;
            stride = sample_step(0, stride, sample_of(s, array->type.dims[axis]));
        }
        return layout;
    }
    SampleLayout outer = layout_of(s, whole, depth - 1);
    if (array->def->kind == STM_GUARD) return outer;
    View view = array->def->view.view;
    layout.offset = outer.offset;
    EACH (axis, view.offsets)
        layout.offset =
            sample_step(layout.offset, sample_of(s, view.offsets.at[axis]), outer.strides[axis]);
    EACH (k, view.steps)
        layout.strides[k] = sample_step(0, sample_of(s, view.steps.at[k].stride),
                                        outer.strides[view.steps.at[k].axis]);
    return layout;
}

SampleLayout sample_layout(Samples *s, const Value *array) { return layout_of(s, array, DEEPEST); }
