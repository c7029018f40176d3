// Recognises operators that commute, for which reductions have cheaper kernels: those whose results
// are the same expressions after swapping the operands, given the primitives that commute.
#include "compiler/elaborate/intrinsic.h"

typedef struct {
    const Block *op;
    int budget; // Shared operands could make the search exponential.
} Mirror;

static bool mirrors(Mirror *m, const Value *x, const Value *y);

static bool all_mirror(Mirror *m, Values xs, Values ys) {
    EACH (i, xs) {
        if (xs.len != ys.len || !mirrors(m, xs.at[i], ys.at[i])) return false;
    }
    return xs.len == ys.len;
}

static bool prims_mirror(Mirror *m, const Stm *x, const Stm *y) {
    if (x->prim.op != y->prim.op) return false;
    const PrimInfo *info = prim_info(x->prim.op);
    Value *const *left = x->prim.args, *const *right = y->prim.args;
    if (info->flags & PRIM_COMMUTES && mirrors(m, left[0], right[1]) &&
        mirrors(m, left[1], right[0]))
        return true;
    for (size_t i = 0; i < info->arity; i++)
        if (!mirrors(m, left[i], right[i])) return false;
    return true;
}

static bool views_mirror(Mirror *m, const Value *x, const Value *y) {
    View left = x->def->view.view, right = y->def->view.view;
    if (!all_mirror(m, value_dims(x), value_dims(y))) return false;
    EACH (i, left.steps) {
        if (left.steps.at[i].axis != right.steps.at[i].axis ||
            !mirrors(m, left.steps.at[i].stride, right.steps.at[i].stride))
            return false;
    }
    return mirrors(m, x->def->view.array, y->def->view.array) &&
           all_mirror(m, left.offsets, right.offsets);
}

static bool map_mirrors_itself(Mirror *m, const Value *array) {
    const Stm *par = array->def;
    size_t row = value_position(array);
    if (row >= par->par.row_count) return false;
    const Value *yielded = par->par.body->yields.at[row];
    return mirrors(m, par->par.width, par->par.width) && mirrors(m, yielded, yielded);
}

// Whether x, with the operator's operands swapped, is y.
static bool mirrors(Mirror *m, const Value *x, const Value *y) {
    Values params = m->op->params;
    if (--m->budget < 0 || x->type.elem != y->type.elem) return false;
    EACH (i, params) {
        if (params.at[i] == x) return params.at[(i + params.len / 2) % params.len] == y;
    }
    // Older than the parameters, or the index of a map that is being looked through.
    if (x->id < params.at[0]->id || !x->def) return x == y;
    const Stm *left = x->def, *right = y->def;
    if (!right || left->kind != right->kind) return false;
    switch (left->kind) {
    case STM_PRIM: return prims_mirror(m, left, right);
    case STM_INDEX:
        return mirrors(m, left->index.array, right->index.array) &&
               all_mirror(m, left->index.indices, right->index.indices);
    case STM_VIEW: return views_mirror(m, x, y);
    case STM_PAR: return x == y && map_mirrors_itself(m, x);
    default: return false;
    }
}

bool operator_commutes(const Block *op) {
    enum { STEPS_PER_RESULT = 200 };
    EACH (i, op->yields) {
        if (!mirrors(&(Mirror){op, STEPS_PER_RESULT}, op->yields.at[i], op->yields.at[i]))
            return false;
    }
    return true;
}
