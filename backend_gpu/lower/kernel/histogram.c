// histogram.c: sub-histograms. When a block will emit more often than there are bins, it
// gathers its emits in up to 32 copies in shared memory, and merges them into the result at its
// end. A block of one thread keeps one copy in global memory instead, and needs no atomics for it.
// Bins that outgrow the cache are taken a range at a time.
#include "backend_gpu/lower/kernel/emit.h"

enum {
    COPIES_BYTES = 32 << 10, // More copies than fit in this would cost resident blocks.
    RESERVED_BYTES = 1 << 10,
    EMITS_PER_LOOP = 32,   // A guess.
    EMITS_PER_OWN_BIN = 8, // A CPU takes more blocks than cores only if each has this many.
    MOST_BINS_MERGED_AT_ONCE = 1024, // More are worth a launch, which needs no atomics.
    CACHED_BYTES = 24 << 20,         // Half of an H100's second cache.
    // A pass reads the input again. An emit that misses the cache moves some 16 times as much.
    MOST_PASSES = 8,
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
        a->alone = k->alone;
        ImpExp *most = imp_min(b, share, imp_i64(b, INT32_MAX));
        ImpExp *owns = imp_and(b, k->alone, imp_le(b, a->bins, most));
        a->own_bins = gen_let(b, "own_bins", imp_select(b, owns, a->bins, imp_i64(b, 0)));
    }
}

// Any other effect would be repeated, and a costly item is not worth repeating.
static bool can_repeat(const Nest *n) {
    return n->accumulators.len == 1 && histogram_is_possible(n) && !n->body.outputs.len &&
           n->cost < COST_UNBOUNDED && !n->tiny;
}

void histogram_open_passes(Kernel *k) {
    ImpBuilder *b = k->b;
    if (!can_repeat(k->nest)) return;
    Accumulator *a = k->nest->accumulators.at[0];
    ImpExp *bytes = gen_let(b, "bytes", imp_mul(b, a->bins, imp_i64(b, bytes_per_bin(a))));
    // The cache only helps if sectors are hit more than once.
    ImpExp *dense =
        imp_le(b, bytes, imp_mul(b, expected_emits(k->nest), imp_i64(b, SECTOR_BYTES / 2)));
    ImpExp *direct = imp_and(b, is_zero(b, a->planned_copies), imp_not(b, k->alone));
    ImpExp *large = kernel_reaches(k, "pass_bytes", CACHED_BYTES, INT64_MAX, bytes);
    ImpExp *wanted = at_least(b, imp_div_up(b, bytes, imp_i64(b, CACHED_BYTES)), 2);
    ImpExp *pays = imp_and(b, imp_and(b, large, dense), direct);
    pays = imp_and(b, pays, imp_le(b, wanted, imp_i64(b, MOST_PASSES)));
    ImpExp *passes = gen_let(b, "passes", imp_select(b, pays, wanted, imp_i64(b, 1)));
    a->pass_bins = gen_let(b, "pass_bins", imp_div_up(b, a->bins, passes));
    ImpExp *pass = gen_open_for(b, "pass", NULL, passes, NULL, false);
    a->first_bin = gen_let(b, "first_bin", imp_mul(b, pass, a->pass_bins));
}

void histogram_close_passes(Kernel *k) {
    if (!can_repeat(k->nest)) return;
    k->nest->accumulators.at[0]->first_bin = NULL;
    gen_leave(k->b);
}

// The emits of one item to a vector of bins have no runs, and a failing operator has no attempt.
static void start_run(Kernel *k, Accumulator *a) {
    ImpBuilder *b = k->b;
    if (!k->target.has_warps || a->arrays[0].rank != 1 ||
        !combiner_is_harmless(&a->accumulate->accumulate.combiner))
        return;
    a->run_indices = tuple_vars(b, "run_bin", EXPS(imp_i64(b, -1)));
    EACH (i, a->parts) a->parts.at[i].run = tuple_vars(b, "run", a->parts.at[i].neutral);
}

static void clear_part(Kernel *k, Part *part) {
    ImpBuilder *b = k->b;
    const Accumulator *a = part->owner;
    ImpExp *cells = imp_mul(b, a->bins, a->planned_copies);
    ImpExps neutral = part_to_shared(part, part->neutral);
    part->shared = columns_new(b, "sub_histograms", SPACE_SHARED, neutral, cells);
    if (part->method == UPDATE_LOCKED)
        part->shared_locks = gen_block(b, "sub_locks", SPACE_SHARED, PRIM_I32, cells);
    GEN_FOR_STEP (b, cell, k->thread, as_i32(b, imp_mul(b, a->bins, a->copies)), k->threads) {
        columns_write(b, part->shared, cell, neutral);
        if (part->shared_locks) gen_write(b, part->shared_locks, cell, imp_i32(b, 0));
    }
    if (k->target.has_warps) return;
    gen_enter(b, b->host);
    part->own = columns_new(b, "own_histograms", SPACE_GLOBAL, part->neutral,
                            imp_mul(b, a->own_bins, k->grid));
    gen_leave(b);
    GEN_INDEPENDENT (b, bin, NULL, a->own_bins, NULL)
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
        start_run(k, a);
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

static ImpExps read_shared(const Part *part, ImpExp *cell) {
    return part_from_shared(part, columns_read(part->owner->nest->b, part->shared, cell));
}

static void merge_part(Kernel *k, const Part *part, ImpExp *own_bins) {
    ImpBuilder *b = k->b;
    const Accumulator *a = part->owner;
    ImpExp *copies = as_i32(b, a->copies);
    ImpExp *bins = imp_select(b, exceeds(b, copies, 0), as_i32(b, a->bins), imp_i32(b, 0));
    GEN_FOR_STEP (b, bin, k->thread, bins, k->threads) {
        // Lanes that would start in one bank start at different copies.
        ImpExp *first = gen_let(b, "first", imp_mul(b, bin, copies));
        ImpExp *turn = gen_let(b, "turn", high_part(b, first, imp_i32(b, WARP_SIZE)));
        ImpExps words = read_shared(part, imp_add(b, first, low_part(b, turn, copies)));
        words = tuple_vars(b, "merged", words);
        GEN_FOR_STEP (b, copy, imp_i32(b, 1), copies, NULL) {
            ImpExp *cell = imp_add(b, first, low_part(b, imp_add(b, turn, copy), copies));
            tuple_set(b, words, part_combine(part, words, read_shared(part, cell)));
        }
        merge_bin(part, as_i64(b, bin), words);
    }
    if (!part->own.len) return;
    GEN_FOR (b, bin, own_bins)
        merge_bin(part, bin, columns_read(b, part->own, imp_add(b, a->own_start, bin)));
}

static void end_runs(Nest *n) {
    EACH (i, n->accumulators) {
        Accumulator *a = n->accumulators.at[i];
        if (a->run_indices.len) accumulator_end_run(a);
        a->run_indices.len = 0;
    }
}

static ImpExp *merges_later(ImpBuilder *b, const Accumulator *a) {
    return exceeds(b, a->own_bins, MOST_BINS_MERGED_AT_ONCE);
}

static void merge_all(Kernel *k, bool may_defer) {
    ImpBuilder *b = k->b;
    if (!histogram_is_possible(k->nest)) return;
    end_runs(k->nest);
    kernel_barrier_if(k, imp_not(b, k->alone));
    nest_open_user_code(k->nest);
    EACH (i, k->nest->accumulators) {
        Accumulator *a = k->nest->accumulators.at[i];
        if (!is_histogram(a)) continue;
        ImpExp *later = imp_and(b, imp_bool(b, may_defer), merges_later(b, a));
        EACH (p, a->parts)
            merge_part(k, &a->parts.at[p], imp_select(b, later, imp_i64(b, 0), a->own_bins));
        a->copies = NULL;
    }
    nest_close_user_code(k->nest);
}

void histogram_merge(Kernel *k) { merge_all(k, false); }

// Folds a stretch of bins in each of `count` sub-histograms into the result. Nobody else uses it.
static void merge_own_bins(Accumulator *a, ImpExp *count, ImpExp *first, ImpExp *end) {
    ImpBuilder *b = a->nest->b;
    a->distinct = true;
    GEN_FOR (b, copy, count)
        GEN_INDEPENDENT (b, bin, first, end, NULL) {
            ImpExps indices = unflatten(b, &a->to_indices, bin);
            ImpExp *cell = imp_add(b, imp_mul(b, copy, a->bins), bin);
            EACH (p, a->parts) {
                const Part *part = &a->parts.at[p];
                part_update_result(part, indices, columns_read(b, part->own, cell));
            }
        }
    a->distinct = false;
}

void histogram_close(Kernel *k) {
    ImpBuilder *b = k->b;
    ImpExp *count = k->grid, *length = imp_i64(b, MOST_BINS_MERGED_AT_ONCE);
    merge_all(k, true);
    kernel_close(k);
    for (size_t i = 0; !k->target.has_warps && i < k->nest->accumulators.len; i++) {
        Accumulator *a = k->nest->accumulators.at[i];
        if (!is_histogram(a)) continue;
        GEN_IF (b, merges_later(b, a)) {
            kernel_open(k, "_merge", imp_div_up(b, a->bins, length), NULL);
            KERNEL_BLOCKS(k, block) {
                ImpExp *first = gen_let(b, "first", imp_mul(b, block, length));
                ImpExp *end = gen_let(b, "end", imp_min(b, imp_add(b, first, length), a->bins));
                nest_open_user_code(k->nest);
                merge_own_bins(a, count, first, end);
                nest_close_user_code(k->nest);
            }
            kernel_close(k);
        }
    }
}
