// histogram_batch.c: on a CPU, a batch of items finds its bins in lanes and packs them side
// by side. A loop that does nothing else then updates the bins, so the processor knows its
// addresses well ahead and overlaps the updates.
#include "backend_gpu/lower/kernel/emit.h"

enum { BATCH = 256, GROUP = 8 };

void histogram_put_off(Accumulator *a, ImpExp *bin, ImpExps values) {
    ImpBuilder *b = a->nest->b;
    ImpExps stored = exps_copy(b->arena, EXPS(as_i32(b, bin)));
    EACH (i, values)
        if (values.at[i]->kind != IMP_CONSTANT) PUSH(b->arena, &stored, values.at[i]);
    EmitBatch batch = {exps_copy(b->arena, values), {0}, NULL};
    gen_enter(b, a->batch_home);
    batch.pending = columns_new(b, "pending", SPACE_PRIVATE, stored, imp_i64(b, BATCH));
    batch.count = gen_var(b, "pending_count", imp_i64(b, 0));
    gen_leave(b);
    PUSH(b->arena, &a->batches, batch);
    stored = tuple_vars(b, "emitted", stored);
    GEN_EXCLUSIVE (b) {
        columns_write(b, batch.pending, batch.count, stored);
        gen_set(b, batch.count, imp_add(b, batch.count, imp_i64(b, 1)));
    }
}

// Reads `count` emits from `first` on, and only then applies them.
static void apply_group(const Accumulator *a, const EmitBatch *batch, ImpExp *first,
                        int64_t count) {
    ImpBuilder *b = a->nest->b;
    ImpExps stored[GROUP];
    for (int64_t i = 0; i < count; i++)
        stored[i] = columns_read(b, batch->pending, imp_add(b, first, imp_i64(b, i)));
    for (int64_t i = 0; i < count; i++) {
        ImpExps values = exps_copy(b->arena, batch->values);
        size_t next = 1;
        EACH (k, values)
            if (values.at[k]->kind != IMP_CONSTANT) values.at[k] = stored[i].at[next++];
        accumulator_update_own(a, as_i64(b, stored[i].at[0]), values);
    }
}

static void apply_batch(const Accumulator *a, const EmitBatch *batch) {
    enum { MOST_GROUPED_COST = 8 };
    ImpBuilder *b = a->nest->b;
    ImpExp *grouped = imp_i64(b, 0);
    if (cost_of(a->accumulate->accumulate.combiner.op->stms) <= MOST_GROUPED_COST) {
        grouped = gen_let(b, "grouped", imp_and(b, batch->count, imp_i64(b, -GROUP)));
        GEN_ROLLED (b, first, NULL, grouped, imp_i64(b, GROUP)) apply_group(a, batch, first, GROUP);
    }
    GEN_ROLLED (b, emit, grouped, batch->count, NULL) apply_group(a, batch, emit, 1);
}

static void set_batch_home(Nest *n, ImpBlock *home) {
    EACH (i, n->accumulators) {
        n->accumulators.at[i]->batch_home = home;
        n->accumulators.at[i]->batches.len = 0;
    }
}

void histogram_run_items(Kernel *k, ImpExp *first, ImpExp *end, HistogramItem *item, void *data) {
    ImpBuilder *b = k->b;
    Nest *n = k->nest;
    // An item with a loop could emit any number of times.
    if (k->target.has_warps || !histogram_is_possible(n) || n->cost >= COST_UNBOUNDED ||
        n->survey.emits_in_loop || n->tiny) {
        GEN_INDEPENDENT (b, index, first, end, k->block_size) item(data, index);
        return;
    }
    ImpExp *length = imp_mul(b, k->block_size, imp_i64(b, BATCH));
    GEN_FOR_STEP (b, start, first, end, length) {
        ImpExp *stop = gen_let(b, "stop", imp_min(b, imp_add(b, start, length), end));
        ImpBlock items = {0};
        set_batch_home(n, b->block);
        gen_enter(b, &items);
        GEN_INDEPENDENT (b, index, start, stop, k->block_size) item(data, index);
        gen_leave(b);
        PUSH_ALL(b->arena, b->block, items);
        nest_open_user_code(n);
        EACH (i, n->accumulators) {
            const Accumulator *a = n->accumulators.at[i];
            EACH (which, a->batches) apply_batch(a, &a->batches.at[which]);
        }
        nest_close_user_code(n);
        set_batch_home(n, NULL);
    }
}
