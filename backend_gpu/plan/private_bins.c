// private_bins.c: a histogram without atomics. Each thread accumulates a chunk of the par into its
// own copy of the bins, and a reduction merges the copies.
#include "backend_gpu/plan/steps.h"

// Enough threads to fill a device. There are fewer if their bins would outnumber the emits.
enum { MOST_CHUNKS = 32768 };

// An array of this type with the neutral element, a scalar or a row, everywhere.
static Value *neutral_bins(Builder *b, CoreType type, Value *neutral) {
    if (type.rank == neutral->type.rank) return neutral;
    build_open_par(b);
    Value *row = neutral_bins(b, core_row_type(type, 1), neutral);
    CoreType row_type = core_row_type(type, 1);
    return build_par(b, type.dims[0], build_close(b, VALUES(row)), (CoreTypes){&row_type, 1, 0},
                     (Combiners){0})
        .at[0];
}

static Value *chunk_count(Builder *b, Value *width, const Value *bins) {
    Value *one = core_i64(b->program, 1);
    Value *count =
        build_binary(b, OP_QUOT, width, build_binary(b, OP_MAX, bins->type.dims[0], one));
    count = build_binary(b, OP_MIN, count, core_i64(b->program, MOST_CHUNKS));
    return build_binary(b, OP_MAX, count, one);
}

// For each array, one copy for each chunk. Chunk c takes the indices c, c + count, and so on, so
// neighbouring threads read neighbouring elements; the operator commutes.
static Values accumulate_chunks(Builder *b, const Stm *par, const Stm *accumulate) {
    Values arrays = accumulate->accumulate.arrays, bins = {0};
    Value *count = chunk_count(b, par->par.width, arrays.at[0]), *chunk = build_open_par(b);
    Combiner combiner = clone_combiner(b, &(Map){0}, accumulate->accumulate.combiner);
    EACH (k, arrays) {
        Value *array = neutral_bins(b, arrays.at[k]->type, combiner.neutral.at[k]);
        PUSH(builder_scratch(b), &bins, array);
    }
    Value *own = build_accumulate(b, bins, combiner, false);
    own->def->attributes |= ATTR_HOST_LOOP;
    Value *left = build_binary(b, OP_SUB, build_binary(b, OP_ADD, par->par.width, count), chunk);
    left = build_binary(b, OP_SUB, left, core_i64(b->program, 1));
    Value *length = build_binary(b, OP_QUOT, left, count), *step = build_open_par(b);
    Value *index = build_binary(b, OP_ADD, build_binary(b, OP_MUL, step, count), chunk);
    Map renaming = {0};
    map_put(builder_scratch(b), &renaming, accumulate->results.at[0], own);
    build_inline(b, &renaming, par->par.body, VALUES(index));
    block_strip_emits(b, b->block, own);
    build_map(b, length, build_close(b, (Values){0}));
    Values finished = build_finish(b, own);
    Values copies = build_map(b, count, build_close(b, finished));
    stm_wait_for(b, builder_last(b), par->guards);
    return copies;
}

// The arrays, each bin combined with that bin of every copy.
static Values merge_bins(Builder *b, Combiner combiner, Values arrays, Values copies,
                         Values indices) {
    Arena *scratch = builder_scratch(b);
    CoreType type = arrays.at[0]->type;
    if (indices.len + combiner.op->params.at[0]->type.rank < type.rank) {
        Values deeper = values_copy(scratch, indices);
        Value *index = build_open_par(b);
        PUSH(scratch, &deeper, index);
        Block *body = build_close(b, merge_bins(b, combiner, arrays, copies, deeper));
        CoreTypes rows = {0};
        EACH (k, arrays) PUSH(scratch, &rows, core_row_type(arrays.at[k]->type, deeper.len));
        return build_par(b, type.dims[indices.len], body, rows, (Combiners){0});
    }
    Values place = values_copy(scratch, VALUES(build_open_par(b))), parts = {0}, args = {0};
    PUSH_ALL(scratch, &place, indices);
    EACH (k, copies) PUSH(scratch, &parts, build_row(b, copies.at[k], place));
    Block *body = build_close(b, parts);
    Combiner reduction = clone_combiner(b, &(Map){0}, combiner);
    Values totals =
        build_par(b, copies.at[0]->type.dims[0], body, (CoreTypes){0}, combiners_of(&reduction));
    EACH (k, arrays) PUSH(scratch, &args, build_row(b, arrays.at[k], indices));
    PUSH_ALL(scratch, &args, totals);
    return build_inline(b, &(Map){0}, combiner.op, args);
}

Values use_private_bins(Builder *b, Stm *par, Value *accumulator, Values arrays) {
    program_remark(b->program, par->span, "plan",
                   "each thread has its own bins: no atomic can apply this operator");
    Combiner combiner = accumulator->def->accumulate.combiner;
    Values copies = accumulate_chunks(b, par, accumulator->def);
    block_drop_emits(b, par->par.body, accumulator);
    return merge_bins(b, combiner, arrays, copies, (Values){0});
}
