// handle.c: checks of handles; records and sums.
#include "runtime/handle.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/value.h"

ArrStatus arr_misuse(ArrContext *ctx, const char *problem, const ArrType *type) {
    arr_error(ctx, ARR_PROGRAM_ERROR, "%s, for a value of type %s", problem, type->name);
    return ARR_PROGRAM_ERROR;
}

bool arr_types_agree(const ArrType *x, const ArrType *y) {
    if (x == y) return true;
    if (x->kind != y->kind || x->rank != y->rank || x->leaf_count != y->leaf_count) return false;
    for (int i = 0; i < x->leaf_count; i++)
        if (x->leaves[i].prim != y->leaves[i].prim || x->leaves[i].rank != y->leaves[i].rank)
            return false;
    if (x->kind == ARR_KIND_HIDDEN) return strcmp(x->name, y->name) == 0;
    if (x->field_count != y->field_count) return false;
    for (int i = 0; i < x->field_count; i++)
        if (strcmp(x->fields[i].name, y->fields[i].name) != 0 ||
            !arr_types_agree(x->fields[i].type, y->fields[i].type))
            return false;
    return x->kind != ARR_KIND_SUM || x->rank == 0 || arr_types_agree(x->element, y->element);
}

ArrStatus arr_handle_check(ArrContext *ctx, const ArrType *type, const ArrHandle *value) {
    const char *problem = NULL;
    if (!value)
        problem = "NULL was given";
    else if (value->home != ctx->common)
        problem = "a value of another context was given";
    else if (value->type != type && !(ARR_KNOWS_OPAQUES && arr_types_agree(value->type, type)))
        problem = "a value of another type was given";
    else if (value->is_consumed)
        problem = "a value that an entry point has consumed was given";
    else if (value->doubt && value->doubt->failed)
        problem = "a result of asynchronous calls, one of which has failed, was given";
    return problem ? arr_misuse(ctx, problem, type) : ARR_OK;
}

ArrStatus arr_handle_inherit_doubt(ArrContext *ctx, ArrHandle *to, const ArrHandle *from) {
    return from->doubt && from->doubt == ctx->doubt ? arr_doubt_join(ctx, &to->doubt) : ARR_OK;
}

ArrStatus arr_handle_allocate(ArrContext *ctx, ArrHandle *value, bool zeroed) {
    ArrStatus status = ARR_OK;
    for (int i = 0; status == ARR_OK && i < value->type->leaf_count; i++) {
        ArrLeaf *leaf = &value->leaves[i];
        if (value->type->leaves[i].rank == 0 || leaf->block) continue;
        int64_t bytes = arr_leaf_bytes(value->type->leaves[i], leaf);
        if (bytes < 0) return arr_misuse(ctx, "the shape is negative or too large", value->type);
        status = arr_alloc(ctx, &leaf->block, ARR_DEVICE, bytes, 1);
        if (ARR_KNOWS_OPAQUES && status == ARR_OK && zeroed)
            status = arr_zero(ctx, leaf->block, 0, bytes);
    }
    return status;
}

ArrStatus arr_handle_own(ArrContext *ctx, ArrHandle *value) {
    ArrStatus status = ARR_OK;
    for (int i = 0; status == ARR_OK && i < value->type->leaf_count; i++)
        status = arr_unshare(ctx, &value->leaves[i].block, 1);
    return status;
}

static uint64_t handle_tag(const ArrType *sum, const ArrLeaf *leaves) {
    uint64_t tag = 0;
    memcpy(&tag, &leaves->scalar, arr_prim_bytes(sum->leaves->prim));
    return tag;
}

static const char *handle_find_flaw(const ArrType *type, const ArrLeaf *leaves) {
    for (int i = 1; i < type->leaf_count; i++)
        if (memcmp(leaves[0].shape, leaves[i].shape, (size_t)type->rank * sizeof(int64_t)) != 0)
            return "the fields' arrays differ in shape";
    if (type->kind == ARR_KIND_SUM && type->rank == 0 &&
        handle_tag(type, leaves) >= (uint64_t)type->field_count)
        return "the tag names no variant";
    const char *flaw = NULL;
    for (int i = 0; !flaw && i < type->field_count; i++)
        flaw = handle_find_flaw(type->fields[i].type, leaves + type->fields[i].first_leaf);
    return flaw;
}

ArrStatus arr_handle_validate(ArrContext *ctx, const ArrHandle *value) {
    const char *flaw = handle_find_flaw(value->type, value->leaves);
    return flaw ? arr_misuse(ctx, flaw, value->type) : ARR_OK;
}

static void handle_share_leaves(ArrContext *ctx, const ArrType *type, ArrLeaf *to,
                                const ArrLeaf *from) {
    for (int i = 0; i < type->leaf_count; i++) {
        to[i].scalar = from[i].scalar;
        arr_assign(ctx, &to[i].block, from[i].block);
        for (int axis = 0; axis < type->leaves[i].rank; axis++)
            to[i].shape[axis] = from[i].shape[axis];
    }
}

static ArrStatus handle_place_part(ArrContext *ctx, ArrHandle *whole, int first_leaf,
                                   const ArrType *type, const void *part) {
    if (arr_type_is_scalar(type)) {
        memcpy(&whole->leaves[first_leaf].scalar, part, arr_prim_bytes(type->leaves->prim));
        return ARR_OK;
    }
    const ArrHandle *value = part;
    ArrStatus status = arr_handle_check(ctx, type, value);
    if (status != ARR_OK) return status;
    handle_share_leaves(ctx, type, whole->leaves + first_leaf, value->leaves);
    return arr_handle_inherit_doubt(ctx, whole, value);
}

// The other variants take their constant sizes and those that they share with the payload, or 0.
static void handle_size_other_variants(ArrHandle *sum, const ArrField *variant) {
    const int64_t *keys = sum->type->sizes;
    int64_t *sizes = sum->leaves->shape;
    if (!keys) return;
    int count = arr_type_dimension_count(sum->type), first = 0;
    for (int i = 0; i < variant->first_leaf; i++) first += sum->type->leaves[i].rank;
    int end = first + arr_type_dimension_count(variant->type);
    for (int i = 0; i < count; i++) {
        if (i >= first && i < end) continue;
        sizes[i] = keys[i] >= 0 ? keys[i] : 0;
        for (int k = first; k < end && keys[i] < 0; k++)
            if (keys[k] == keys[i]) sizes[i] = sizes[k];
    }
}

ArrStatus arr_handle_construct(ArrContext *ctx, const ArrType *type, int variant,
                               const void *const *parts, ArrHandle **made) {
    bool is_sum = type->kind == ARR_KIND_SUM;
    const ArrField *whole = is_sum ? &type->fields[variant] : &(ArrField){NULL, type, 0};
    ArrStatus status = arr_handle_new(ctx, type, made);
    for (int i = 0; status == ARR_OK && i < whole->type->field_count; i++) {
        const ArrField *field = &whole->type->fields[i];
        status = handle_place_part(ctx, *made, whole->first_leaf + field->first_leaf, field->type,
                                   parts[i]);
    }
    if (status != ARR_OK) return status;
    if (!is_sum) return arr_handle_validate(ctx, *made);
    (*made)->leaves->scalar.u64 = (uint64_t)variant;
    handle_size_other_variants(*made, whole);
    return arr_handle_allocate(ctx, *made, true);
}

ArrStatus arr_handle_project(ArrContext *ctx, const ArrHandle *whole, const ArrField *field,
                             ArrHandle **made) {
    ArrStatus status = arr_handle_new(ctx, field->type, made);
    if (status != ARR_OK) return status;
    handle_share_leaves(ctx, field->type, (*made)->leaves, whole->leaves + field->first_leaf);
    return arr_handle_inherit_doubt(ctx, *made, whole);
}

ArrStatus arr_handle_variant(ArrContext *ctx, const ArrHandle *sum, int *variant) {
    ArrStatus status = arr_handle_validate(ctx, sum);
    if (status == ARR_OK) *variant = (int)handle_tag(sum->type, sum->leaves);
    return status;
}
