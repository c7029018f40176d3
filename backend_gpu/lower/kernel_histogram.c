// kernel_histogram.c: sub-histograms. When a block will emit more often than there are bins, it
// gathers its emits in up to 32 copies in shared memory, and merges them into the result at its
// end. A block of one thread keeps one copy in global memory instead, and needs no atomics for it.
#include "backend_gpu/lower/kernel_emit.h"

enum {
    COPIES_BYTES = 32 << 10, // More copies than fit in this would cost resident blocks.
    RESERVED_BYTES = 1 << 10,
    EMITS_PER_LOOP = 32,   // A guess.
    EMITS_PER_OWN_BIN = 8, // A CPU takes more blocks than cores only if each has this many.
};

static bool is_histogram(const Accumulator *a) { return a->parts.len && !a->distinct; }

static int64_t histogram_count(const Nest *n) {
    int64_t count = 0;
    EACH (i, n->accumulators) count += is_histogram(n->accumulators.at[i]);
    return count;
}

bool histogram_is_possible(const Nest *n) { return histogram_count(n) > 0; }

static int64_t bytes_per_bin(const Accumulator *a) {
    size_t bytes = 0;
    EACH (i, a->parts) {
        const Part *part = &a->parts.at[i];
        bytes += tuple_bytes(part->neutral) + (part->method == UPDATE_LOCKED ? sizeof(int32_t) : 0);
    }
    return (int64_t)bytes;
}

static ImpExp *expected_emits(const Nest *n) {
    bool by_items = block_contains(n->par->par.body, STM_EMIT);
    ImpExp *items = nest_size(n, by_items ? n->indices.len : n->inner);
    return imp_mul(n->b, items, imp_i64(n->b, n->survey.emits_in_loop ? EMITS_PER_LOOP : 1));
}

static ImpExp *copies_for(Kernel *k, const Accumulator *a, ImpExp *room, ImpExp *emits) {
    ImpBuilder *b = k->b;
    ImpExp *bins = at_least(b, a->bins, 1), *bytes = imp_mul(b, bins, imp_i64(b, bytes_per_bin(a)));
    ImpExp *wanted = at_least(b, imp_quot(b, imp_i64(b, COPIES_BYTES), bytes), 1);
    ImpExp *possible = imp_min(b, imp_quot(b, room, bytes), imp_quot(b, emits, bins));
    ImpExp *most = imp_min(b, k->block_size, imp_i64(b, WARP_SIZE));
    ImpExp *copies = gen_let(b, "copies", imp_min(b, imp_min(b, wanted, possible), most));
    ImpExp *worthwhile = imp_and(b, exceeds(b, copies, 0), imp_not(b, k->alone));
    return gen_let(b, "copies",
                   imp_select(b, worthwhile, power_of_two_below(b, copies), imp_i64(b, 0)));
}

// Each block costs a pass over the bins, so a CPU takes fewer when there are many.
static void thin_cpu_grid(Kernel *k, ImpExp *emits) {
    ImpBuilder *b = k->b;
    ImpExp *units = gen_get_size_max(b, "units", SIZE_GRID), *blocks = k->grid_size;
    EACH (i, k->nest->accumulators) {
        const Accumulator *a = k->nest->accumulators.at[i];
        if (!is_histogram(a)) continue;
        ImpExp *per_block = imp_mul(b, at_least(b, a->bins, 1), imp_i64(b, EMITS_PER_OWN_BIN));
        blocks = imp_min(b, blocks, imp_max(b, imp_quot(b, emits, per_block), units));
    }
    k->grid_size = gen_let(b, "grid_size", imp_select(b, k->alone, blocks, k->grid_size));
}

void histogram_plan(Kernel *k, int64_t other_shared_bytes) {
    ImpBuilder *b = k->b;
    Nest *n = k->nest;
    if (!histogram_is_possible(n)) return;
    k->few_blocks = true;
    ImpExp *emits = gen_let(b, "emits", expected_emits(n));
    if (!k->target.has_warps) thin_cpu_grid(k, emits);
    ImpExp *share = imp_max(b, imp_quot(b, emits, k->grid_size), imp_min(b, emits, k->block_size));
    share = gen_let(b, "block_emits", share);
    ImpExp *room = kernel_size(k, "shared_memory", SIZE_SHARED_MEMORY, 0, 0);
    room = at_least(b, imp_sub(b, room, imp_i64(b, RESERVED_BYTES + other_shared_bytes)), 0);
    room = imp_quot(b, room, imp_i64(b, histogram_count(n)));
    EACH (i, n->accumulators) {
        Accumulator *a = n->accumulators.at[i];
        if (!is_histogram(a)) continue;
        a->planned_copies = copies_for(k, a, room, share);
        ImpExp *owns = imp_and(b, k->alone, imp_le(b, a->bins, share));
        a->own_bins = gen_let(b, "own_bins", imp_select(b, owns, a->bins, imp_i64(b, 0)));
    }
}

static void clear_part(Kernel *k, Part *part) {
    ImpBuilder *b = k->b;
    const Accumulator *a = part->owner;
    ImpExp *cells = imp_mul(b, a->bins, a->planned_copies);
    part->shared = columns_new(b, "sub_histograms", SPACE_SHARED, part->neutral, cells);
    if (part->method == UPDATE_LOCKED)
        part->shared_locks = gen_block(b, "sub_locks", SPACE_SHARED, PRIM_I32, cells);
    GEN_FOR_STEP (b, cell, k->thread, as_i32(b, imp_mul(b, a->bins, a->copies)), k->threads) {
        columns_write(b, part->shared, cell, part->neutral);
        if (part->shared_locks) gen_write(b, part->shared_locks, cell, imp_i32(b, 0));
    }
    if (k->target.has_warps) return;
    gen_enter(b, b->host);
    part->own = columns_new(b, "own_histograms", SPACE_GLOBAL, part->neutral,
                            imp_mul(b, a->own_bins, k->grid));
    gen_leave(b);
    GEN_FOR (b, bin, a->own_bins)
        columns_write(b, part->own, imp_add(b, a->own_start, bin), part->neutral);
}

void histogram_clear(Kernel *k) {
    ImpBuilder *b = k->b;
    if (!histogram_is_possible(k->nest)) return;
    EACH (i, k->nest->accumulators) {
        Accumulator *a = k->nest->accumulators.at[i];
        if (!is_histogram(a)) continue;
        a->copies = imp_select(b, k->alone, imp_i64(b, 0), a->planned_copies);
        a->copy = gen_let(b, "copy", low_part(b, k->thread, as_i32(b, a->copies)));
        a->own_start = gen_let(b, "own_start", imp_mul(b, as_i64(b, k->block), a->own_bins));
        EACH (p, a->parts) clear_part(k, &a->parts.at[p]);
    }
    kernel_barrier_if(k, imp_not(b, k->alone));
}

static void merge_bin(const Part *part, ImpExp *bin, ImpExps words) {
    ImpBuilder *b = part->owner->nest->b;
    ImpExp *touched = imp_bool(b, false);
    EACH (i, words)
        touched =
            imp_or(b, touched, imp_ne(b, bits_of(b, words.at[i]), bits_of(b, part->neutral.at[i])));
    GEN_IF (b, touched)
        part_update_result(part, unflatten(b, &part->owner->to_indices, bin), words);
}

static void merge_part(Kernel *k, const Part *part) {
    ImpBuilder *b = k->b;
    const Accumulator *a = part->owner;
    ImpExp *copies = as_i32(b, a->copies);
    ImpExp *bins = imp_select(b, exceeds(b, copies, 0), as_i32(b, a->bins), imp_i32(b, 0));
    GEN_FOR_STEP (b, bin, k->thread, bins, k->threads) {
        // Lanes that would start in one bank start at different copies.
        ImpExp *first = gen_let(b, "first", imp_mul(b, bin, copies));
        ImpExp *turn = gen_let(b, "turn", high_part(b, first, imp_i32(b, WARP_SIZE)));
        ImpExps words = columns_read(b, part->shared, imp_add(b, first, low_part(b, turn, copies)));
        words = tuple_vars(b, "merged", words);
        GEN_FOR_STEP (b, copy, imp_i32(b, 1), copies, NULL) {
            ImpExp *cell = imp_add(b, first, low_part(b, imp_add(b, turn, copy), copies));
            tuple_set(b, words, part_combine(part, words, columns_read(b, part->shared, cell)));
        }
        merge_bin(part, as_i64(b, bin), words);
    }
    if (!part->own.len) return;
    GEN_FOR (b, bin, a->own_bins)
        merge_bin(part, bin, columns_read(b, part->own, imp_add(b, a->own_start, bin)));
}

void histogram_merge(Kernel *k) {
    ImpBuilder *b = k->b;
    if (!histogram_is_possible(k->nest)) return;
    kernel_barrier_if(k, imp_not(b, k->alone));
    nest_open_user_code(k->nest);
    EACH (i, k->nest->accumulators) {
        Accumulator *a = k->nest->accumulators.at[i];
        if (!is_histogram(a)) continue;
        EACH (p, a->parts) merge_part(k, &a->parts.at[p]);
        a->copies = NULL;
    }
    nest_close_user_code(k->nest);
}
