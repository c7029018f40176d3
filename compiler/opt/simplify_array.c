// simplify_array.c: rules for reading, viewing, updating and copying arrays. Each moves a use one
// definition closer to the array that holds the elements, or removes it.
#include "compiler/opt/simplify.h"

enum {
    MOST_UPDATES_PASSED = 16,
    MOST_COMPOSED_GUARDS = 16, // Or each of a chain of slices would wait for all earlier checks.
    MOST_CHOSEN_ITEMS = 4,     // Of a literal that is read by a chain of selects.
    MOST_REBUILT_ITEMS = 16,   // Of a literal that is written again to be updated or viewed.
};

// A definition can be looked through only if its user waits for the same checks.
static const Stm *pass_through(Simplifier *sm, Stm *user, const Stm *def) {
    add_guards(sm->program, user, def->guards);
    return def;
}

// Whether the view's last `count` steps walk the whole of the array's last `count` axes.
static bool keeps_inner_axes(const Stm *s, size_t count) {
    View view = s->view.view;
    CoreType from = s->view.array->type, to = s->results.at[0]->type;
    if (count > from.rank || count > to.rank) return false;
    for (size_t k = 1; k <= count; k++) {
        size_t axis = from.rank - k;
        ViewStep step = view.steps.at[to.rank - k];
        if (step.axis != axis || !value_is_int(step.stride, 1) ||
            !value_is_int(view.offsets.at[axis], 0) ||
            !same_extent(to.dims[to.rank - k], from.dims[axis]))
            return false;
    }
    return true;
}

// Whether the view's two outer dimensions together walk one axis without gaps.
static bool is_unflattened(const Stm *s) {
    const ViewStep *steps = s->view.view.steps.at;
    return s->view.view.steps.len >= 2 && steps[0].axis == steps[1].axis &&
           value_is_int(steps[1].stride, 1) && steps[0].stride == s->results.at[0]->type.dims[1];
}

static bool view_is_contiguous(const Stm *s) {
    size_t outer = is_unflattened(s), inner = s->view.view.steps.len - outer - 1;
    ViewStep step = s->view.view.steps.at[outer];
    return step.axis + inner + 1 == s->view.array->type.rank && value_is_int(step.stride, 1) &&
           keeps_inner_axes(s, inner);
}

bool array_is_contiguous(Value *v) {
    for (const Value *base = alias_base(v); v != base;) {
        const Stm *view = value_def(v, STM_VIEW);
        if (view && !view_is_contiguous(view) && !view_is_coercion(view)) return false;
        v = view ? view->view.array : v->def->operand;
    }
    return true;
}

// Where constant indices that are in bounds fall in a literal.
static bool literal_position(const Value *literal, Values indices, size_t *position) {
    *position = 0;
    EACH (i, indices) {
        uint64_t extent = literal->type.dims[i]->constant.bits;
        if (!indices.at[i]->is_constant || indices.at[i]->constant.bits >= extent) return false;
        *position = *position * extent + indices.at[i]->constant.bits;
    }
    return true;
}

static Value *index_literal(Simplifier *sm, Stm *s, const Stm *literal) {
    Values items = literal->literal.items, indices = s->index.indices;
    size_t position = 0;
    if (literal_position(literal->results.at[0], indices, &position)) {
        pass_through(sm, s, literal);
        if (items.len) return items.at[position];
        PrimType elem = literal->results.at[0]->type.elem;
        return core_constant(sm->program, (Scalar){elem, literal->literal.table.at[position]});
    }
    if (indices.len != 1 || !items.len || items.len > MOST_CHOSEN_ITEMS) return NULL;
    Value *chosen = LAST(pass_through(sm, s, literal)->literal.items);
    for (size_t i = items.len - 1; i-- > 0;) {
        Value *here = build_binary(sm->b, OP_EQ, indices.at[0], core_i64(sm->program, (int64_t)i));
        chosen = build_select(sm->b, here, items.at[i], chosen);
    }
    return chosen;
}

// The scalar that an update wrote at these indices, past later ones that evidently wrote elsewhere.
static Value *index_update(Simplifier *sm, Stm *s, const Stm *update) {
    for (size_t passed = 0; update && passed < MOST_UPDATES_PASSED; passed++) {
        if (update->update.view.steps.len) return NULL;
        bool same = true, apart = false;
        EACH (i, s->index.indices) {
            const Value *x = s->index.indices.at[i], *y = update->update.view.offsets.at[i];
            same &= x == y;
            apart |= x != y && x->is_constant && y->is_constant;
        }
        if (same) return pass_through(sm, s, update)->update.value;
        if (!apart || update->guards.len) return NULL;
        update = value_def(update->update.array, STM_UPDATE);
    }
    return NULL;
}

static bool is_last_index(const Value *index, const Value *width) {
    const Stm *difference = value_prim(index, OP_SUB);
    if (index->is_constant && width->is_constant)
        return index->constant.bits + 1 == width->constant.bits;
    return difference && difference->prim.args[0] == width &&
           value_is_int(difference->prim.args[1], 1);
}

// The last inclusive prefix is the scan's total, which needs no array. A planned kernel keeps its
// totals on the device, so it is left alone.
static Value *index_scan(const Stm *s, const Stm *par) {
    if (s->index.indices.len != 1 || par->par.level != LEVEL_SEQUENTIAL ||
        !is_last_index(s->index.indices.at[0], par->par.width))
        return NULL;
    Values yields = par->par.body->yields;
    size_t row = value_position(s->index.array);
    if (row >= par->par.row_count || !value_def(yields.at[row], STM_SCAN)) return NULL;
    const Stm *scan = yields.at[row]->def;
    size_t position = value_position(yields.at[row]);
    if (scan != par_scan(par) || position >= scan->scan.operands.len) return NULL;
    return par->results.at[yields.len + position];
}

static Value *index_flatten(Simplifier *sm, Stm *s, const Stm *flatten) {
    Value *rows = flatten->operand;
    if (array_is_contiguous(rows) && !value_def(rows, STM_LITERAL)) return NULL;
    Values indices =
        unflatten_indices(sm->b, pass_through(sm, s, flatten)->operand, s->index.indices);
    return build_guarded(sm->b, build_index(sm->b, rows, indices), s->guards);
}

Value *simplify_index(Simplifier *sm, Stm *s) {
    Value *array = s->index.array;
    const Stm *def = array->def;
    if (!def) return NULL;
    Values indices = s->index.indices;
    switch (def->kind) {
    case STM_BLANK:
        return core_int(sm->program, pass_through(sm, s, def)->results.at[0]->type.elem, 0);
    case STM_LITERAL: return index_literal(sm, s, def);
    case STM_UPDATE: return index_update(sm, s, def);
    case STM_PAR: return index_scan(s, def);
    case STM_FLATTEN: return index_flatten(sm, s, def);
    case STM_VIEW:
        indices = compose_offsets(sm->b, def->view.view, indices);
        array = def->view.array;
        break;
    case STM_COPY:
        if (def->attributes) return NULL;
        if (alias_killed_between(sm->aliases, def->operand, array, s->results.at[0])) {
            sm->again |= !alias_roots(sm->aliases, def->operand).len;
            return NULL;
        }
        array = def->operand;
        break;
    default: return NULL;
    }
    pass_through(sm, s, def);
    // The new read stands where this one did, but the analysis cannot know that.
    sm->again |= value_def(alias_base(array), STM_COPY) != NULL;
    return build_guarded(sm->b, build_index(sm->b, array, indices), s->guards);
}

static Value *view_of_view(Simplifier *sm, Stm *s, const Stm *inner) {
    View outer = s->view.view, view = {0};
    view.offsets = compose_offsets(sm->b, pass_through(sm, s, inner)->view.view, outer.offsets);
    EACH (i, outer.steps) {
        ViewStep step = inner->view.view.steps.at[outer.steps.at[i].axis];
        step.stride = build_binary(sm->b, OP_MUL, step.stride, outer.steps.at[i].stride);
        PUSH(sm->scratch, &view.steps, step);
    }
    Value *composed = build_view(sm->b, inner->view.array, view, value_dims(s->results.at[0]));
    return build_guarded(sm->b, composed, s->guards);
}

// Unflattening gives back the array that was flattened, if the shapes agree.
static Value *view_of_flatten(Simplifier *sm, Stm *s, const Stm *flatten) {
    CoreType before = flatten->operand->type, after = s->results.at[0]->type;
    if (before.rank != after.rank || !is_unflattened(s) || !view_is_contiguous(s) ||
        !value_is_int(s->view.view.offsets.at[0], 0) ||
        !same_extent(before.dims[0], after.dims[0]) || !same_extent(before.dims[1], after.dims[1]))
        return NULL;
    return pass_through(sm, s, flatten)->operand;
}

Value *simplify_view(Simplifier *sm, Stm *s) {
    Value *array = s->view.array;
    size_t rank = array->type.rank;
    if (s->view.view.steps.len == rank && keeps_inner_axes(s, rank)) return array;
    if (value_def(array, STM_VIEW) && array->def->guards.len <= MOST_COMPOSED_GUARDS)
        return view_of_view(sm, s, array->def);
    return value_def(array, STM_FLATTEN) ? view_of_flatten(sm, s, array->def) : NULL;
}

Value *simplify_flatten(Simplifier *sm, Stm *s) {
    const Stm *inner = value_def(s->operand, STM_VIEW);
    if (!inner || !is_unflattened(inner)) return NULL;
    View view = pass_through(sm, s, inner)->view.view;
    view.steps.at++;
    view.steps.len--;
    Value *flat = build_view(sm->b, inner->view.array, view, value_dims(s->results.at[0]));
    return build_guarded(sm->b, flat, s->guards);
}

Value *simplify_read_source(Simplifier *sm, Value *v) {
    const Stm *copy = value_def(v, STM_COPY);
    bool can_bypass = copy && !copy->guards.len && !copy->attributes &&
                      !alias_is_killed(sm->aliases, copy->operand);
    return can_bypass ? copy->operand : v;
}

// A small literal that is updated at a known place stays a list of scalars.
Value *simplify_update(Simplifier *sm, Stm *s) {
    s->update.value = simplify_read_source(sm, s->update.value);
    const Stm *literal = value_def(s->update.array, STM_LITERAL);
    size_t position = 0;
    if (!literal || s->update.view.steps.len || literal_length(literal) > MOST_REBUILT_ITEMS ||
        !literal_position(s->update.array, s->update.view.offsets, &position))
        return NULL;
    Value *updated = build_literal(sm->b, s->update.array->type, literal->literal.items);
    updated->def->literal.items.at[position] = s->update.value;
    pass_through(sm, s, literal);
    return build_guarded(sm->b, updated, s->guards);
}

// A copy that rearranges memory stays, for the users that need it row-major.
Value *simplify_copy(Simplifier *sm, Stm *s) {
    if (s->attributes) return NULL;
    s->operand = simplify_read_source(sm, s->operand);
    const Stm *literal = value_def(s->operand, STM_LITERAL);
    if (array_is_contiguous(s->operand) &&
        alias_try_share(sm->aliases, s->results.at[0], s->operand))
        return s->operand;
    if (!literal || literal_length(literal) > MOST_REBUILT_ITEMS) return NULL;
    pass_through(sm, s, literal);
    return build_guarded(sm->b, build_literal(sm->b, s->operand->type, literal->literal.items),
                         s->guards);
}

typedef struct {
    const Aliases *aliases;
    bool dropped;
} CopySearch;

static void drop_if_dying(Visitor *v, Stm *s) {
    CopySearch *search = v->data;
    if (s->kind != STM_COPY || s->attributes || !array_is_contiguous(s->operand) ||
        !alias_dies_at(search->aliases, s->operand, s->results.at[0]))
        return;
    forward_result(s, s->operand);
    search->dropped = true;
}

bool drop_dying_copies(Program *p, const Aliases *aliases) {
    CopySearch search = {aliases, false};
    Visitor visitor = {.block = block_visit, .stm = drop_if_dying, .data = &search};
    program_visit(p, block_visit, &visitor);
    return search.dropped;
}
