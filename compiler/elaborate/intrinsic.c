// Finds the implementation of an intrinsic, and has those that only reshape arrays or make scalars.
#include "compiler/elaborate/intrinsic.h"

#include <string.h>

typedef struct {
    const char *name;
    Static *(*run)(Elaborator *, const Callable *);
} Intrinsic;

#define AS_INTRINSIC(name) {#name, intrinsic_##name},
static const Intrinsic intrinsics[] = {
    INTRINSICS(AS_INTRINSIC){"acc_write", intrinsic_emit},
    {"flat_index_2d", intrinsic_flat_index},
    {"flat_index_3d", intrinsic_flat_index},
    {"flat_index_4d", intrinsic_flat_index},
    {"flat_update_2d", intrinsic_flat_update},
    {"flat_update_3d", intrinsic_flat_update},
    {"flat_update_4d", intrinsic_flat_update},
};

typedef struct {
    const Intrinsic *intrinsic; // NULL for a primitive operation.
    PrimOp op;
} Implementation;

size_t intrinsic_arity(const Binder *intrinsic) {
    size_t arity = 0;
    for (Type *t = type_resolve(intrinsic->type); t->kind == TYPE_FUNCTION; arity++)
        t = type_resolve(t->function.result);
    return arity;
}

static const Implementation *implementation_of(Elaborator *el, const Binder *binder) {
    Implementation *found = map_get(&el->intrinsics, binder);
    if (found) return found;
    found = NEW(el->arena, Implementation);
    for (size_t i = 0; i < COUNT_OF(intrinsics); i++)
        if (strcmp(intrinsics[i].name, binder->name) == 0) found->intrinsic = &intrinsics[i];
    if (!found->intrinsic && !prim_op_from_name(binder->name, &found->op))
        compilation_fault(el->c, "the intrinsic `%s` has no implementation", binder->name);
    map_put(el->arena, &el->intrinsics, binder, found);
    return found;
}

Static *type_argument(Elaborator *el, const Callable *call, const char *name) {
    Binders params = call->use->name.binder->params;
    EACH (i, params) {
        if (strcmp(params.at[i]->name, name) == 0)
            return shape_of_type(el, call->use_frame, call->use->name.args[i].type);
    }
    compilation_fault(el->c, "an intrinsic lacks the type parameter `%s`", name);
}

Static *outside_shape(Elaborator *el, const Callable *call, const char *name, Static *inner,
                      uint32_t mark) {
    Values sizes = static_sizes(el, inner), by_type = {0};
    EACH (i, sizes) {
        sizes.at[i] = hoisted(el, sizes.at[i], mark);
        if (!sizes.at[i] && !by_type.len) by_type = static_sizes(el, type_argument(el, call, name));
        if (!sizes.at[i] && i < by_type.len) sizes.at[i] = by_type.at[i];
    }
    return with_sizes(el, inner, sizes);
}

Static *apply_intrinsic(Elaborator *el, const Callable *call) {
    const Implementation *found = implementation_of(el, call->use->name.binder);
    if (found->intrinsic) return found->intrinsic->run(el, call);
    Value *args[PRIM_MAX_ARITY] = {0};
    EACH (i, call->args) args[i] = call->args.at[i]->value;
    bool is_cast = prim_info(found->op)->signature == SIGNATURE_CAST;
    PrimType result = is_cast ? type_argument(el, call, "to")->elem : call->args.at[0]->elem;
    return static_leaf(el, checked_prim(el, found->op, args, result));
}

Static *intrinsic_lowest(Elaborator *el, const Callable *call) {
    Scalar lowest = scalar_lowest(type_argument(el, call, "a")->elem);
    return static_leaf(el, core_constant(el->program, lowest));
}

Static *intrinsic_highest(Elaborator *el, const Callable *call) {
    Scalar highest = scalar_highest(type_argument(el, call, "a")->elem);
    return static_leaf(el, core_constant(el->program, highest));
}

Static *intrinsic_at(Elaborator *el, const Callable *call) {
    return static_row(el, call->args.at[0], VALUES(call->args.at[1]->value));
}

Static *intrinsic_blank(Elaborator *el, const Callable *call) {
    Value *size = clamped(el, call->args.at[0]->value);
    return static_blank(el, static_array(el, size, type_argument(el, call, "a")));
}

Static *intrinsic_copy(Elaborator *el, const Callable *call) {
    return static_map(el, call->args.at[0], build_copy);
}

static Value *swap_outer_axes(Builder *b, Value *array) {
    size_t *order = NEW_ARRAY(b->program->c->scratch, size_t, array->type.rank);
    for (size_t d = 0; d < array->type.rank; d++) order[d] = d < 2 ? 1 - d : d;
    return build_permute(b, array, order);
}

Static *intrinsic_transpose(Elaborator *el, const Callable *call) {
    Static *outer = call->args.at[0], *inner = static_rows(outer);
    Static *rows = static_map(el, static_rows(inner), swap_outer_axes);
    return static_array(el, inner->size, static_array(el, outer->size, rows));
}

Static *intrinsic_flatten(Elaborator *el, const Callable *call) {
    Static *outer = call->args.at[0], *inner = static_rows(outer);
    require_fitting(el, OP_MUL, outer->size, inner->size);
    Value *size = build_binary(el->b, OP_MUL, outer->size, inner->size);
    return static_array(el, size, static_map(el, static_rows(inner), build_flatten));
}

Static *intrinsic_unflatten(Elaborator *el, const Callable *call) {
    Value *n = call->args.at[0]->value, *m = call->args.at[1]->value;
    Static *flat = call->args.at[2];
    Value *valid = is_valid_size(el, n);
    valid = both(el, valid, is_valid_size(el, m));
    valid = both(el, valid, sizes_agree(el, flat->size, build_binary(el->b, OP_MUL, n, m)));
    Value *token = require(el, valid, "cannot unflatten an array of shape [{}] to [{}][{}]",
                           VALUES(flat->size, n, m));
    n = clamped(el, n);
    m = clamped(el, m);
    require_fitting(el, OP_MUL, n, m);
    Values leaves = static_leaves(el, flat);
    EACH (i, leaves)
        leaves.at[i] =
            build_guarded(el->b, build_unflatten(el->b, leaves.at[i], n, m), VALUES(token));
    return static_array(el, n, static_array(el, m, with_leaves(el, static_rows(flat), leaves)));
}

Static *intrinsic_unzip(Elaborator *el, const Callable *call) {
    Static *array = call->args.at[0], *columns = static_like(el, static_rows(array));
    for (size_t i = 0; i < columns->count; i++)
        columns->parts[i] = static_array(el, array->size, columns->parts[i]);
    return columns;
}
