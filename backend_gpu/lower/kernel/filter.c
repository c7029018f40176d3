// filter.c: recognises a filter from its scan and its emit, and compacts each tile's
// survivors in shared memory so that they leave in whole sectors.
#include "backend_gpu/lower/kernel/filter.h"

#include "backend_gpu/lower/kernel/emit.h"

// A choice between two values, by `select` or by an `if`.
typedef struct {
    const Value *condition, *arms[2];
} Choice;

static Choice choice_of(const Value *v) {
    const Stm *s = value_prim(v, OP_SELECT);
    if (s) return (Choice){s->prim.args[0], {s->prim.args[1], s->prim.args[2]}};
    s = value_def(v, STM_IF);
    if (!s) return (Choice){0};
    size_t position = value_position(v);
    Block *const *arms = s->branch.arms;
    return (Choice){s->branch.condition,
                    {arms[0]->yields.at[position], arms[1]->yields.at[position]}};
}

// The boolean that `v` is as a number, or NULL.
static const Value *counted_condition(const Value *v) {
    const Stm *convert = value_prim(v, OP_CONVERT);
    if (convert && convert->prim.args[0]->type.elem == PRIM_BOOL) return convert->prim.args[0];
    Choice choice = choice_of(v);
    bool counts =
        choice.condition && value_is_int(choice.arms[0], 1) && value_is_int(choice.arms[1], 0);
    return counts ? choice.condition : NULL;
}

static bool is_zero_or_one(const Value *v) {
    if (value_is_int(v, 0) || value_is_int(v, 1) || counted_condition(v)) return true;
    Choice choice = choice_of(v);
    return choice.condition && value_is_int(choice.arms[0], 0) && value_is_int(choice.arms[1], 1);
}

bool scan_counts(const Stm *scan) {
    EACH (i, scan->scan.combiners) {
        const Combiner *combiner = &scan->scan.combiners.at[i];
        EACH (k, combiner->neutral) {
            const Stm *op = combiner_plain_op(combiner, k);
            if (!op || op->prim.op != OP_ADD || !value_is_int(combiner->neutral.at[k], 0))
                return false;
        }
    }
    EACH (i, scan->scan.operands)
        if (!is_zero_or_one(scan->scan.operands.at[i])) return false;
    return true;
}

// Whether `v` is the exclusive prefix, for an item that counts.
static bool is_rank(const Value *v, const Stm *scan) {
    const Value *inclusive = scan->results.at[0];
    const Stm *sub = value_prim(v, OP_SUB), *add = value_prim(v, OP_ADD);
    if (sub && sub->prim.args[0] == inclusive)
        return value_is_int(sub->prim.args[1], 1) || sub->prim.args[1] == scan->scan.operands.at[0];
    if (add && add->prim.args[0] == inclusive) return value_is_int(add->prim.args[1], -1);
    return v == scan->results.at[1];
}

// The emit, if the statement emits at its rank when `keeps` holds and does nothing else.
static const Stm *filtering_emit(const Stm *s, const Stm *scan, const Value *keeps) {
    if (s->kind == STM_EMIT && s->emit.indices.len == 1) {
        Choice index = choice_of(s->emit.indices.at[0]);
        int64_t dropped = 0;
        bool filters = index.condition == keeps && is_rank(index.arms[0], scan) &&
                       value_as_int(index.arms[1], &dropped) && dropped < 0;
        return filters ? s : NULL;
    }
    if (s->kind != STM_IF || s->branch.condition != keeps || s->results.len) return NULL;
    Stms stms = s->branch.arms[0]->stms;
    if (s->branch.arms[1]->stms.len || !stms.len || LAST(stms)->kind != STM_EMIT) return NULL;
    const Stm *emit = LAST(stms);
    if (emit->emit.indices.len != 1 || !is_rank(emit->emit.indices.at[0], scan)) return NULL;
    if (stms.len == 1) return emit;
    if (stms.len > 2 || stms.at[0] != emit->emit.indices.at[0]->def) return NULL;
    EACH (i, emit->emit.values)
        if (emit->emit.values.at[i]->def == stms.at[0]) return NULL;
    return emit;
}

static bool overwrites_scalars(const Stm *emit) {
    const Stm *accumulate = stm_accumulate(emit);
    EACH (i, emit->emit.values)
        if (value_is_array(emit->emit.values.at[i])) return false;
    return !accumulate->accumulate.combiner.op && accumulate_is_distinct(accumulate);
}

Filter filter_find(Nest *n, const Stm *scan, Stms after) {
    Filter filter = {0};
    if (!nest_has_one_row(n) || scan->scan.operands.len != 1 || !scan_counts(scan)) return filter;
    const Value *keeps = counted_condition(scan->scan.operands.at[0]);
    if (!keeps || scan->results.at[0]->type.elem != PRIM_I64) return filter;
    EACH (i, after) {
        const Stm *emit = filtering_emit(after.at[i], scan, keeps);
        if (!emit || !overwrites_scalars(emit)) continue;
        filter.stm = after.at[i];
        filter.values = emit->emit.values;
        filter.arrays = stm_accumulate(emit)->accumulate.arrays;
        filter.like = tuple_like(n->b, filter.values);
        break;
    }
    return filter;
}

ImpExp *filter_room(const Filter *filter, Lowering *l, ImpExp *start, ImpExp *count) {
    ImpExp *room = imp_sub(l->b, lower_array(l, filter->arrays.at[0]).dims[0], start);
    return gen_let(l->b, "room", imp_min(l->b, count, at_least(l->b, room, 0)));
}

void filter_store(const Filter *filter, Lowering *l, ImpExp *index, ImpExps values) {
    EACH (i, values) ref_write(l->b, lower_array(l, filter->arrays.at[i]), &index, values.at[i]);
}

// A gap after every 32 elements keeps lanes that each hold a vector of survivors in different
// banks.
static ImpExp *with_gaps(ImpBuilder *b, ImpExp *place) {
    return imp_add(b, place, imp_quot(b, place, imp_int(b, place->type, WARP_SIZE)));
}

void filter_open(Filter *filter, const Tile *tile, ImpExp *start) {
    ImpBuilder *b = tile->k->b;
    ImpExp *room = imp_add(b, imp_mul(b, tile->k->block_size, tile->items), imp_i64(b, WARP_SIZE));
    filter->window = columns_new(b, "survivors", SPACE_SHARED, filter->like, with_gaps(b, room));
    filter->skipped = gen_let(b, "skipped", low_part(b, as_i32(b, start), imp_i32(b, WARP_SIZE)));
}

void filter_keep(const Filter *filter, Kernel *k, ImpExp *rank, ImpExps values) {
    ImpBuilder *b = k->b;
    ImpExp *place = imp_convert(b, PRIM_U32, imp_add(b, filter->skipped, as_i32(b, rank)));
    columns_write(b, filter->window, with_gaps(b, gen_let(b, "place", place)), values);
}

void filter_flush(const Filter *filter, Kernel *k, ImpExp *start, ImpExp *count) {
    ImpBuilder *b = k->b;
    Lowering *l = k->nest->l;
    gen_barrier(b, FENCE_LOCAL);
    ImpExp *end = imp_add(b, filter->skipped, as_i32(b, filter_room(filter, l, start, count)));
    ImpExp *origin = gen_let(b, "origin", imp_sub(b, start, as_i64(b, filter->skipped)));
    GEN_FOR_STEP (b, place, k->thread, gen_let(b, "end", end), k->threads) {
        GEN_IF (b, imp_le(b, filter->skipped, place)) {
            ImpExp *cell = with_gaps(b, imp_convert(b, PRIM_U32, place));
            filter_store(filter, l, imp_add(b, origin, as_i64(b, place)),
                         columns_read(b, filter->window, cell));
        }
    }
}
