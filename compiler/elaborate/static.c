#include "compiler/elaborate/elaborator.h"

Static *static_new(Elaborator *el, StaticKind kind, size_t count) {
    Static *s = arena_alloc(el->arena, 1, sizeof(Static) + count * sizeof(Static *));
    s->kind = kind;
    s->count = count;
    return s;
}

Static *static_like(Elaborator *el, const Static *model) {
    Static *s = arena_copy(el->arena, model, 1, sizeof(Static) + model->count * sizeof(Static *));
    s->named = false;
    return s;
}

Static *static_leaf_shape(Elaborator *el, PrimType elem) {
    Static *s = static_new(el, STATIC_LEAF, 0);
    s->elem = elem;
    return s;
}

Static *static_leaf(Elaborator *el, Value *value) {
    Static *s = static_leaf_shape(el, value->type.elem);
    s->value = value;
    return s;
}

Static *static_array(Elaborator *el, Value *size, Static *rows) {
    Static *s = static_new(el, STATIC_ARRAY, 1);
    s->size = size;
    s->parts[0] = rows;
    note_nonnegative(el, size);
    return s;
}

Static *static_tuple(Elaborator *el, Statics parts) {
    Static *s = static_new(el, STATIC_RECORD, parts.len);
    EACH (i, parts) s->parts[i] = parts.at[i];
    return s;
}

Static *static_pair(Elaborator *el, Static *first, Static *second) {
    return static_tuple(el, (Statics){(Static *[]){first, second}, 2, 0});
}

Static *static_unit(Elaborator *el) { return static_new(el, STATIC_RECORD, 0); }

Static *static_peel(Static *array, size_t depth) {
    for (; depth > 0; depth--) array = static_rows(array);
    return array;
}

bool static_contains(const Static *s, StaticKind kind) {
    for (size_t i = 0; i < s->count && s->kind != kind; i++)
        if (static_contains(s->parts[i], kind)) return true;
    return s->kind == kind;
}

static void collect(Elaborator *el, const Static *s, StaticKind kind, Values *out) {
    if (s->kind == kind && (s->value || kind == STATIC_ARRAY)) PUSH(el->arena, out, s->value);
    for (size_t i = 0; i < s->count; i++) collect(el, s->parts[i], kind, out);
}

Values static_leaves(Elaborator *el, const Static *s) {
    Values leaves = {0};
    collect(el, s, STATIC_LEAF, &leaves);
    return leaves;
}

Values static_sizes(Elaborator *el, const Static *s) {
    Values sizes = {0};
    collect(el, s, STATIC_ARRAY, &sizes);
    return sizes;
}

static Static *replaced(Elaborator *el, const Static *model, StaticKind kind, Values with,
                        size_t *next) {
    if (model->kind != kind && !model->count) return (Static *)model;
    Static *s = static_like(el, model);
    if (s->kind == kind) {
        if (*next == with.len) compilation_fault(el->c, "a value does not have its type's shape");
        s->value = with.at[(*next)++];
        if (kind == STATIC_ARRAY) note_nonnegative(el, s->size);
    }
    for (size_t i = 0; i < s->count; i++) s->parts[i] = replaced(el, s->parts[i], kind, with, next);
    return s;
}

Static *with_leaves(Elaborator *el, const Static *shape, Values leaves) {
    return replaced(el, shape, STATIC_LEAF, leaves, &(size_t){0});
}

Static *without_leaves(Elaborator *el, const Static *shape) {
    Values none = {.len = leaf_types(el, shape).len};
    none.at = NEW_ARRAY(el->arena, Value *, none.len);
    return with_leaves(el, shape, none);
}

Static *with_sizes(Elaborator *el, const Static *s, Values sizes) {
    return replaced(el, s, STATIC_ARRAY, sizes, &(size_t){0});
}

static void collect_types(Elaborator *el, const Static *s, Values *dims, CoreTypes *out) {
    if (s->kind == STATIC_LEAF)
        PUSH(el->arena, out, core_array_type(s->elem, dims->len, values_copy(el->arena, *dims).at));
    if (s->kind == STATIC_ARRAY) PUSH(el->arena, dims, s->size);
    for (size_t i = 0; i < s->count; i++) collect_types(el, s->parts[i], dims, out);
    if (s->kind == STATIC_ARRAY) dims->len--;
}

CoreTypes leaf_types(Elaborator *el, const Static *shape) {
    CoreTypes types = {NEW(el->arena, CoreType), 0, 1};
    collect_types(el, shape, &(Values){0}, &types);
    return types;
}

static Static *make_leaves(Elaborator *el, const Static *shape,
                           Value *(*make)(Builder *, CoreType)) {
    CoreTypes types = leaf_types(el, shape);
    Values leaves = {0};
    EACH (i, types) PUSH(el->arena, &leaves, make(el->b, types.at[i]));
    return with_leaves(el, shape, leaves);
}

static Value *make_param(Builder *b, CoreType type) { return build_param(b, type, NULL); }

Static *static_params(Elaborator *el, const Static *shape) {
    return make_leaves(el, shape, make_param);
}

Static *static_zeros(Elaborator *el, const Static *shape) {
    return make_leaves(el, shape, build_zero);
}

Static *static_blank(Elaborator *el, const Static *shape) {
    return make_leaves(el, shape, build_blank);
}

Static *static_results(Elaborator *el, Stm *s, const Static *shape) {
    CoreTypes types = leaf_types(el, shape);
    Values leaves = {0};
    EACH (i, types) PUSH(el->arena, &leaves, stm_add_result(el->b, s, types.at[i]));
    return with_leaves(el, shape, leaves);
}

Static *static_map(Elaborator *el, const Static *s, Value *(*build)(Builder *, Value *)) {
    Values leaves = static_leaves(el, s);
    EACH (i, leaves) leaves.at[i] = build(el->b, leaves.at[i]);
    return with_leaves(el, s, leaves);
}

Static *static_row(Elaborator *el, Static *array, Values indices) {
    Static *row = static_peel(array, indices.len);
    Values leaves = static_leaves(el, row);
    CoreTypes types = leaf_types(el, row);
    EACH (i, leaves) {
        Value *leaf = leaves.at[i];
        if (types.at[i].rank)
            leaves.at[i] = build_view(el->b, leaf, view_of_row(el->b, leaf->type.rank, indices),
                                      (Values){types.at[i].dims, types.at[i].rank, 0});
        else
            leaves.at[i] = build_index(el->b, leaf, indices);
    }
    return with_leaves(el, row, leaves);
}

Static *static_conformed(Elaborator *el, const Static *s, Values tokens) {
    Values leaves = static_leaves(el, s);
    CoreTypes types = leaf_types(el, s);
    EACH (i, leaves) {
        Value *leaf = leaves.at[i];
        Values dims = {types.at[i].dims, types.at[i].rank, 0};
        bool differs = false;
        EACH (d, dims) differs |= dims.at[d] != leaf->type.dims[d];
        if (!differs) continue;
        Value *view = build_view(el->b, leaf, view_of_row(el->b, dims.len, (Values){0}), dims);
        view->name = leaf->name;
        leaves.at[i] = build_guarded(el->b, view, tokens);
    }
    return with_leaves(el, s, leaves);
}

void static_name(Static *s, Name name) {
    if (s->named) return;
    s->named = true;
    if (s->kind == STATIC_LEAF && s->value && !s->value->is_constant && !s->value->name)
        s->value->name = name;
    for (size_t i = 0; i < s->count; i++) static_name(s->parts[i], name);
}
