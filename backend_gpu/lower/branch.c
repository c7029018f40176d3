// branch.c: lowers `if`. An array result stays where both arms leave it; or both arms build it in
// one place; or variables carry whichever of its block, offset and strides the arms differ in.
#include "backend_gpu/lower/sequential.h"

typedef enum { JOIN_SCALAR, JOIN_IN_PLACE, JOIN_STORED, JOIN_REFERENCE } JoinKind;

typedef struct {
    JoinKind kind;
    Operand joined;
    ArrayRef arms[2]; // For JOIN_REFERENCE.
} Join;

static Join plan_join(Lowering *l, const Value *result) {
    ImpBuilder *b = l->b;
    Join join = {.kind = JOIN_STORED};
    if (!value_is_array(result)) {
        join.kind = JOIN_SCALAR;
        join.joined.scalar = gen_var(b, result->name, imp_int(b, result->type.elem, 0));
    } else if (memory_origin(l->facts, result) != result) {
        join.kind = JOIN_IN_PLACE;
    } else if (lower_take_destination(l, result, &join.joined.array)) {
        return join;
    } else if (lower_fits_private(l, result->type)) {
        join.joined.array = lower_allocate_private(l, result);
    } else {
        join.kind = JOIN_REFERENCE;
    }
    return join;
}

static void lower_arm(Lowering *l, const Stm *s, size_t which, Join *joins) {
    const Block *arm = s->branch.arms[which];
    EACH (i, s->results) {
        if (joins[i].kind == JOIN_STORED)
            lower_build_at(l, arm, arm->yields.at[i], joins[i].joined.array);
    }
    lower_block(l, arm);
    EACH (i, s->results) {
        const Value *yield = arm->yields.at[i];
        Join *join = &joins[i];
        if (join->kind == JOIN_SCALAR) gen_set(l->b, join->joined.scalar, lower_scalar(l, yield));
        if (join->kind == JOIN_STORED) lower_store(l, join->joined.array, yield);
        if (join->kind == JOIN_REFERENCE)
            join->arms[which] = lower_spill(l, s->results.at[i], lower_array(l, yield));
    }
}

static ImpExp *join_number(ImpBuilder *b, ImpBlock *arms, const char *name, ImpExp *in_then,
                           ImpExp *in_else) {
    if (in_then->kind == IMP_CONSTANT && imp_same(in_then, in_else)) return in_then;
    ImpExp *var = gen_var(b, name, imp_i64(b, 0));
    for (size_t which = 0; which < 2; which++) {
        gen_enter(b, &arms[which]);
        gen_set(b, var, which ? in_else : in_then);
        gen_leave(b);
    }
    return var;
}

static ArrayRef join_references(Lowering *l, const Value *result, const ArrayRef *in,
                                ImpBlock *arms) {
    ImpBuilder *b = l->b;
    ImpVar *memory = gen_memory(b, lower_name(result, "array"), lower_space(l));
    for (size_t which = 0; which < 2; which++) {
        gen_enter(b, &arms[which]);
        gen_share(b, memory, in[which].memory);
        gen_leave(b);
    }
    ArrayRef joined = ref_dense(b, memory, in->elem, in->rank, lower_dims(l, result));
    joined.offset = join_number(b, arms, "offset", in[0].offset, in[1].offset);
    if (ref_is_dense(in[0]) && ref_is_dense(in[1])) return joined;
    for (size_t d = 0; d < joined.rank; d++)
        joined.strides[d] = join_number(b, arms, "stride", in[0].strides[d], in[1].strides[d]);
    return joined;
}

void lower_if(Lowering *l, Stm *s) {
    ImpBuilder *b = l->b;
    Join *joins = NEW_ARRAY(l->arena, Join, s->results.len);
    EACH (i, s->results) {
        joins[i] = plan_join(l, s->results.at[i]);
        if (joins[i].kind == JOIN_SCALAR) lower_bind(l, s->results.at[i], joins[i].joined);
    }
    // The arms come first, since they show which variables must be declared ahead of the `if`.
    ImpBlock arms[2] = {0};
    for (size_t which = 0; which < 2; which++) {
        gen_enter(b, &arms[which]);
        lower_arm(l, s, which, joins);
        gen_leave(b);
    }
    EACH (i, s->results) {
        const Value *result = s->results.at[i];
        ArrayRef array = joins[i].joined.array;
        if (joins[i].kind == JOIN_SCALAR) continue;
        if (joins[i].kind == JOIN_STORED) array.dims = lower_dims(l, result);
        if (joins[i].kind == JOIN_IN_PLACE) array = lower_array(l, s->branch.arms[0]->yields.at[i]);
        if (joins[i].kind == JOIN_REFERENCE)
            array = join_references(l, result, joins[i].arms, arms);
        lower_bind_reshaped(l, result, array);
    }
    b->span = s->span;
    ImpStm *branch = gen_stm(b, IMP_IF, NULL);
    branch->branch.condition = lower_scalar(l, s->branch.condition);
    branch->branch.then = arms[0];
    branch->branch.otherwise = arms[1];
}
