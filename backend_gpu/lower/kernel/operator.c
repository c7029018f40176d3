// operator.c: tuples of scalars, and the associative operators that combine them.
#include "backend_gpu/lower/kernel/operator.h"

ImpExps tuple_like(ImpBuilder *b, Values values) {
    ImpExps zeros = exps_new(b->arena, values.len);
    EACH (i, values) zeros.at[i] = imp_int(b, values.at[i]->type.elem, 0);
    return zeros;
}

ImpExps tuple_like_accesses(ImpBuilder *b, Accesses accesses) {
    ImpExps zeros = exps_new(b->arena, accesses.len);
    EACH (i, accesses) zeros.at[i] = imp_int(b, accesses.at[i].elem, 0);
    return zeros;
}

ImpExps tuple_vars(ImpBuilder *b, const char *name, ImpExps initial) {
    ImpExps vars = exps_new(b->arena, initial.len);
    EACH (i, initial) vars.at[i] = gen_var(b, name, initial.at[i]);
    return vars;
}

void tuple_set(ImpBuilder *b, ImpExps vars, ImpExps values) {
    EACH (i, vars) gen_set(b, vars.at[i], values.at[i]);
}

ImpExps tuple_shuffle(ImpBuilder *b, Shuffle mode, ImpExps values, ImpExp *lane) {
    ImpExps others = exps_new(b->arena, values.len);
    EACH (i, values) others.at[i] = gen_shuffle(b, mode, values.at[i], lane, imp_i32(b, WARP_SIZE));
    return others;
}

size_t tuple_bytes(ImpExps values) {
    size_t bytes = 0;
    EACH (i, values) bytes += prim_type_bytes(values.at[i]->type);
    return bytes;
}

ImpExp *bits_of(ImpBuilder *b, ImpExp *value) {
    PrimType bits = prim_unsigned_of_bytes(prim_type_bytes(value->type));
    return prim_is_float(value->type) ? imp_bitcast(b, bits, value) : imp_convert(b, bits, value);
}

ImpExp *from_bits(ImpBuilder *b, PrimType type, ImpExp *bits) {
    bits = imp_convert(b, prim_unsigned_of_bytes(prim_type_bytes(type)), bits);
    return prim_is_float(type) ? imp_bitcast(b, type, bits) : imp_convert(b, type, bits);
}

Columns columns_new(ImpBuilder *b, const char *name, Space space, ImpExps like, ImpExp *count) {
    Columns columns = {0};
    EACH (i, like) {
        PrimType type = like.at[i]->type;
        PUSH(b->arena, &columns, (Column){gen_block(b, name, space, type, count), type});
    }
    return columns;
}

ImpExps columns_read(ImpBuilder *b, Columns columns, ImpExp *index) {
    ImpExps values = exps_new(b->arena, columns.len);
    EACH (i, columns)
        values.at[i] = gen_read(b, "x", columns.at[i].type, columns.at[i].memory, index);
    return values;
}

void columns_write(ImpBuilder *b, Columns columns, ImpExp *index, ImpExps values) {
    EACH (i, columns)
        gen_write(b, columns.at[i].memory, index, imp_convert(b, columns.at[i].type, values.at[i]));
}

Operator operator_new(Nest *n, Combiners combiners) {
    Operator op = {.nest = n, .combiners = combiners, .commutes = true, .harmless = true};
    EACH (i, combiners) {
        const Combiner *combiner = &combiners.at[i];
        ImpExps neutral = lower_scalars(n->l, combiner->neutral);
        PUSH_ALL(n->l->arena, &op.neutral, neutral);
        op.cost += cost_of(combiner->op->stms);
        op.commutes &= combiner->commutes;
        op.harmless &= combiner_is_harmless(combiner);
    }
    EACH (i, op.neutral) op.rounds |= prim_is_float(op.neutral.at[i]->type);
    return op;
}

Operator operator_of_sums(Nest *n, PrimType type, size_t count) {
    Operator op = {.nest = n, .cost = count, .commutes = true, .harmless = true};
    for (size_t i = 0; i < count; i++) PUSH(n->l->arena, &op.neutral, imp_int(n->b, type, 0));
    return op;
}

static ImpExps combine(const Operator *op, ImpExps left, ImpExps right) {
    Lowering *l = op->nest->l;
    ImpExps results = exps_new(l->arena, op->neutral.len);
    size_t done = 0;
    EACH (i, op->combiners) {
        size_t first = done, count = op->combiners.at[i].neutral.len;
        ImpExps part = lower_combine(l, &op->combiners.at[i], (ImpExps){left.at + first, count, 0},
                                     (ImpExps){right.at + first, count, 0});
        EACH (k, part) results.at[done++] = part.at[k];
    }
    for (size_t i = done; i < results.len; i++) {
        ImpExp *sum = imp_add(l->b, left.at[i], imp_convert(l->b, left.at[i]->type, right.at[i]));
        results.at[i] = gen_let(l->b, "sum", sum);
    }
    return results;
}

ImpExps operator_apply(const Operator *op, ImpExps left, ImpExps right) {
    if (op->harmless) return combine(op, left, right);
    ImpBuilder *b = op->nest->b;
    ImpExps results = tuple_vars(b, "combined", op->neutral);
    GEN_ATTEMPT (b) tuple_set(b, results, combine(op, left, right));
    return results;
}

void operator_append(const Operator *op, ImpExps total, ImpExps right) {
    tuple_set(op->nest->b, total, operator_apply(op, total, right));
}

void operator_prepend(const Operator *op, ImpExps left, ImpExps total) {
    tuple_set(op->nest->b, total, operator_apply(op, left, total));
}
