// combine.c: applies reduction operators, and lowers `emit`, where one thread does the combining.
#include "backend_gpu/lower/sequential.h"

ImpExps lower_combine(Lowering *l, const Combiner *combiner, ImpExps left, ImpExps right) {
    const Block *op = combiner->op;
    Span span = l->b->span;
    EACH (i, left) {
        lower_bind_scalar(l, op->params.at[i], left.at[i]);
        lower_bind_scalar(l, op->params.at[left.len + i], right.at[i]);
    }
    lower_block(l, op);
    l->b->span = span;
    ImpExps results = {0};
    EACH (i, op->yields)
        PUSH(l->arena, &results, gen_let(l->b, NULL, lower_scalar(l, op->yields.at[i])));
    return results;
}

// A result that is, or views, some operand would change while the results are stored.
static Operand stable_result(Lowering *l, const Combiner *combiner, size_t i, Operand into) {
    const Value *yield = combiner->op->yields.at[i];
    Operand result = lower_operand(l, yield);
    if (result.scalar) return (Operand){.scalar = gen_let(l->b, NULL, result.scalar)};
    const Value *base = memory_base(l->facts, yield);
    bool made_here = memory_is_fresh(base) && memory_block_of(l->facts, base) == combiner->op;
    if (made_here || ref_same(result.array, into.array)) return result;
    ArrayRef copy = lower_allocate(l, combiner->neutral.at[i]);
    lower_copy(l, copy, result.array);
    return (Operand){.array = copy};
}

void lower_combine_into(Lowering *l, const Combiner *combiner, const Operand *into,
                        const Operand *right) {
    const Block *op = combiner->op;
    size_t width = op->yields.len;
    for (size_t i = 0; i < width; i++) {
        lower_bind(l, op->params.at[i], into[i]);
        lower_bind(l, op->params.at[width + i], right[i]);
    }
    lower_block(l, op);
    Operand *results = NEW_ARRAY(l->arena, Operand, width);
    for (size_t i = 0; i < width; i++) results[i] = stable_result(l, combiner, i, into[i]);
    for (size_t i = 0; i < width; i++) {
        if (into[i].scalar)
            gen_set(l->b, into[i].scalar, results[i].scalar);
        else
            lower_copy(l, into[i].array, results[i].array);
    }
}

static ImpExp *within(ImpBuilder *b, ArrayRef array, ImpExps indices) {
    ImpExp *inside = imp_bool(b, true);
    EACH (d, indices) {
        // As an unsigned number a negative index is too large.
        ImpExp *index = imp_convert(b, PRIM_U64, indices.at[d]);
        inside = imp_and(b, inside, imp_lt(b, index, imp_convert(b, PRIM_U64, array.dims[d])));
    }
    return inside;
}

static ArrayRef target_row(Lowering *l, const Stm *accumulate, size_t i, ImpExps indices) {
    ArrayRef array = lower_array(l, accumulate->accumulate.arrays.at[i]);
    return ref_row(l->b, array, indices.at, indices.len);
}

static void combine_rows(Lowering *l, const Stm *accumulate, ImpExps indices,
                         const Operand *values) {
    ImpBuilder *b = l->b;
    Values arrays = accumulate->accumulate.arrays;
    Operand *bins = NEW_ARRAY(l->arena, Operand, arrays.len);
    EACH (i, arrays) {
        bins[i].array = target_row(l, accumulate, i, indices);
        if (!bins[i].array.rank)
            bins[i].scalar = gen_var(b, "bin", ref_read(b, NULL, bins[i].array, NULL));
    }
    lower_combine_into(l, &accumulate->accumulate.combiner, bins, values);
    EACH (i, arrays) {
        if (bins[i].scalar) ref_write(b, bins[i].array, NULL, bins[i].scalar);
    }
}

static bool is_shared_by_threads(Lowering *l, const Stm *accumulate) {
    return l->thread && lower_binding(l, accumulate->results.at[0])->opened_in != l->thread;
}

static void emit_elementwise(Lowering *l, const Stm *s, ImpExps leading) {
    const Stm *accumulate = stm_accumulate(s);
    ImpExps inner = lower_open_loops(l, target_row(l, accumulate, 0, leading));
    ImpExps indices = {0}, elements = {0};
    PUSH_ALL(l->arena, &indices, leading);
    PUSH_ALL(l->arena, &indices, inner);
    Operand *operands = NEW_ARRAY(l->arena, Operand, s->emit.values.len);
    EACH (i, s->emit.values) {
        operands[i] = lower_operand(l, s->emit.values.at[i]);
        if (inner.len) operands[i].scalar = ref_read(l->b, NULL, operands[i].array, inner.at);
        PUSH(l->arena, &elements, operands[i].scalar);
    }
    if (is_shared_by_threads(l, accumulate))
        l->thread->emit(l, l->thread, accumulate, indices, elements);
    else
        combine_rows(l, accumulate, indices, operands);
    lower_close_loops(l, inner);
}

static bool any_array(Values values) {
    EACH (i, values) {
        if (value_is_array(values.at[i])) return true;
    }
    return false;
}

static void emit_within_bounds(Lowering *l, const Stm *s, ImpExps indices) {
    const Stm *accumulate = stm_accumulate(s);
    const Block *op = accumulate->accumulate.combiner.op;
    Values values = s->emit.values;
    if (!op && (any_array(values) || !is_shared_by_threads(l, accumulate))) {
        EACH (i, values) lower_store(l, target_row(l, accumulate, i, indices), values.at[i]);
    } else if (op && any_array(op->params)) {
        Operand *operands = NEW_ARRAY(l->arena, Operand, values.len);
        EACH (i, values) operands[i] = lower_operand(l, values.at[i]);
        combine_rows(l, accumulate, indices, operands);
    } else {
        emit_elementwise(l, s, indices);
    }
}

void lower_emit(Lowering *l, const Stm *s) {
    if (!s->emit.values.len) return;
    ImpExps indices = lower_scalars(l, s->emit.indices);
    ArrayRef first = lower_array(l, stm_accumulate(s)->accumulate.arrays.at[0]);
    GEN_IF (l->b, within(l->b, first, indices)) emit_within_bounds(l, s, indices);
}
