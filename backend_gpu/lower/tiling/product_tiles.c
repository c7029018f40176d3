// product_tiles.c: a product for a GPU. A block takes a tile of rows, and each thread keeps
// the totals of a patch of it in registers. The block stages a few steps of both sides in shared
// memory, and fetches the next while it works on these.
//
// When there are too few tiles for the device, a reduction's steps are cut into parts, and a second
// kernel combines their totals in order. A reduced product is cut along the reduced side instead,
// and a block goes through all the tiles of its part.
#include "backend_gpu/lower/tiling/product_tiles.h"

enum {
    VECTOR = 4,
    DEEPEST = 4 * SHALLOWEST,
    GROUP = 8,      // Rows of tiles that run together, so that their reads meet in the cache.
    LEAST_PART = 4, // In stagings.
    UNROLLED_COST = 2048,
    LARGE_PATCH_COST = 8,
    LIGHT_LINE_COST = 128,
    // With fewer rows, a smaller tile or the general kernel wins.
    LARGE_ROWS = 1 << 21,
    MATRIX_ROWS = 1 << 10,
    LINE_ROWS = 1 << 11,
    REDUCED_STEPS = 48,
    MOST_STEP_WEIGHT = 3,
};

static ImpExp *as_u32(ImpBuilder *b, ImpExp *x) { return imp_convert(b, PRIM_U32, x); }

static size_t widest_of(Values values) {
    size_t widest = 1;
    EACH (i, values)
        if (prim_type_bytes(values.at[i]->type.elem) > widest)
            widest = prim_type_bytes(values.at[i]->type.elem);
    return widest;
}

// Sizes.

// The least power of two whose square reaches the block's size.
static ImpExp *root_of_block(Kernel *k) {
    ImpExp *side = imp_i64(k->b, 1);
    for (int64_t last = 1; last < WARP_SIZE; last *= 2)
        side = imp_select(k->b, exceeds(k->b, k->block_size, last * last), imp_i64(k->b, 2 * last),
                          side);
    return side;
}

static void size_edge(Tiler *t, size_t which, ImpExp *threads, ImpExp *patch) {
    ImpBuilder *b = t->k->b;
    Edge *e = &t->edges[which];
    e->side = &t->p->sides[which];
    int32_t vector = (int32_t)(VECTOR_BYTES / widest_of(e->side->piece.results));
    e->together = t->p->kind != PRODUCT_MATRIX ? 1 : vector < VECTOR ? vector : VECTOR;
    e->loaded = 1;
    e->threads = gen_let(b, "side_threads", threads);
    e->patch = patch;
    e->length = gen_let(b, "side", imp_mul(b, e->threads, patch));
    // The padding spreads the steps of one row over the banks.
    e->pitch = e->side->levels.len ? imp_add(b, e->length, imp_i64(b, vector)) : e->length;
}

static void size_patches(Tiler *t) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    ImpExp *one = imp_i64(b, 1);
    const int64_t *patch = t->version.patch;
    if (t->p->kind != PRODUCT_MATRIX) {
        size_edge(t, 0, one, one);
        size_edge(t, 1, k->block_size,
                  kernel_size_within(k, "patch", SIZE_REGISTER_TILE, patch[1], patch[1],
                                     (SizeRange){1, 8, true}));
        t->sheet_pitch = t->edges[1].length;
        return;
    }
    SizeRange range = {VECTOR, 16, true};
    ImpExp *across = root_of_block(k);
    // There are often few items to reduce, such as the centres of clusters.
    if (t->p->is_reduced) {
        ImpExp *most = imp_quot(b, k->block_size, imp_i64(b, WARP_SIZE / WARP_COLUMNS));
        across = at_least(b, imp_min(b, imp_mul(b, across, imp_i64(b, 2)), most), 1);
    }
    across = gen_let(b, "root", across);
    ImpExp *rows =
        kernel_size_within(k, "patch_rows", SIZE_REGISTER_TILE, patch[0], patch[0], range);
    ImpExp *columns =
        kernel_size_within(k, "patch_columns", SIZE_REGISTER_TILE, patch[1], patch[1], range);
    size_edge(t, 0, imp_quot(b, k->block_size, across), rows);
    size_edge(t, 1, across, columns);
    int64_t padding = WARP_COLUMNS * ((int64_t)t->edges[1].together + 1);
    t->sheet_pitch = imp_add(b, t->edges[1].length, imp_i64(b, padding));
}

// Takes as many steps as are wanted and fit in shared memory. Returns whether any do.
static ImpExp *size_depth(Tiler *t) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    ImpExp *per_step = imp_i64(b, 0);
    for (const Edge *e = t->edges; e < t->edges + 2; e++) {
        ImpExp *both_halves = imp_i64(b, 2 * (int64_t)values_bytes(e->side->piece.results));
        per_step = imp_add(b, per_step, imp_mul(b, e->pitch, both_halves));
    }
    size_t cell = t->p->is_reduced ? tuple_bytes(t->p->op.neutral) : values_bytes(t->p->carried);
    ImpExp *sheet = imp_mul(b, sheet_cells(t), imp_i64(b, (int64_t)cell));
    ImpExp *room = imp_quot(b, imp_sub(b, imp_i64(b, kernel_shared_budget(k)), sheet), per_step);
    if (t->p->kind == PRODUCT_ALL_PAIRS) {
        t->depth = at_least(b, k->block_size, SHALLOWEST);
        return imp_le(b, t->depth, room);
    }
    ImpExp *wanted = kernel_size_within(k, "depth", SIZE_TILE, t->version.depth, t->version.depth,
                                        (SizeRange){SHALLOWEST, DEEPEST, true});
    // A kernel spells out a function of sizes at each use, so this one names `room` only once.
    ImpExp *most = at_least(b, imp_min(b, wanted, room), SHALLOWEST);
    ImpExp *doublings = imp_quot(b, most, imp_i64(b, 2 * (int64_t)SHALLOWEST));
    t->depth = gen_let(b, "depth", imp_binary(b, OP_SHL, imp_i64(b, SHALLOWEST), doublings));
    return exceeds(b, room, SHALLOWEST - 1);
}

// Patches.

// One row of a thread's patch.
typedef struct {
    ImpExp *along[2], *slot;
    ImpExps indices;
} Spot;

static Spot open_patch(const Tiler *t) {
    ImpBuilder *b = t->k->b;
    Spot spot = {.slot = imp_i32(b, 0), .indices = t->batch};
    for (size_t s = 0; s < 2; s++) {
        const Edge *e = &t->edges[s];
        ImpExp *patch = as_i32(b, e->patch);
        spot.along[s] = gen_open_for(b, s ? "across" : "down", NULL, patch, NULL, true);
        spot.slot = imp_add(b, imp_mul(b, spot.slot, patch), spot.along[s]);
        spot.indices = edge_indices(t, e, spot.indices, edge_row(t, e, e->place, spot.along[s]));
    }
    return spot;
}

static void close_patch(const Tiler *t) {
    gen_leave(t->k->b);
    gen_leave(t->k->b);
}

static ImpExp *any_in_block(Kernel *k, ImpExp *mine) {
    ImpBuilder *b = k->b;
    ImpExp *zero = imp_i32(b, 0);
    ImpVar *flag = gen_block(b, "any", SPACE_SHARED, PRIM_I32, imp_i64(b, 1));
    GEN_IF (b, is_zero(b, k->thread)) gen_write(b, flag, zero, zero);
    gen_barrier(b, FENCE_LOCAL);
    GEN_IF (b, mine) gen_atomic(b, ATOMIC_WRITE, flag, zero, imp_i32(b, 1));
    gen_barrier(b, FENCE_LOCAL);
    return exceeds(b, gen_read(b, "any", PRIM_I32, flag, zero), 0);
}

// Returns whether any row of the tile folds.
static ImpExp *start_patch(Tiler *t) {
    const Product *p = t->p;
    ImpBuilder *b = t->k->b;
    ImpExp *area = imp_mul(b, t->edges[0].patch, t->edges[1].patch);
    t->totals = columns_new(b, "totals", SPACE_PRIVATE, tuple_like(b, p->carried), area);
    t->kept = columns_new(b, "kept", SPACE_PRIVATE, tuple_like(b, p->kept), area);
    ImpExp *folds = gen_var(b, "folds", imp_bool(b, false));
    Spot spot = open_patch(t);
    ImpExps values = piece_read_and_run(p, &p->start, spot.indices);
    columns_write(b, t->totals, spot.slot, values);
    columns_write(b, t->kept, spot.slot, tuple_from(values, t->totals.len));
    if (p->is_optional) gen_set(b, folds, imp_or(b, folds, LAST(values)));
    close_patch(t);
    return p->is_optional ? any_in_block(t->k, folds) : imp_bool(b, true);
}

static void load_fragment(const Tiler *t, const Edge *e, ImpExp *half, ImpExp *step) {
    ImpBuilder *b = t->k->b;
    if (!e->staged.len) return;
    GEN_LOOP(b, index, NULL, as_i32(b, e->patch), imp_i32(b, e->together), true) {
        ImpExp *from = edge_cell(t, e, half, step, edge_row(t, e, e->place, index));
        EACH (i, e->staged)
            gen_vector(b, e->staged.at[i].type, (size_t)e->together, e->fragment.at[i].memory,
                       index, e->staged.at[i].memory, from);
    }
}

static void fold_step(const Tiler *t, ImpExp *half, ImpExp *start, ImpExp *step) {
    ImpBuilder *b = t->k->b;
    for (size_t s = 0; s < 2; s++) load_fragment(t, &t->edges[s], half, step);
    Spot spot = open_patch(t);
    ImpExps staged[2];
    for (size_t s = 0; s < 2; s++) staged[s] = columns_read(b, t->edges[s].fragment, spot.along[s]);
    ImpExps indices = product_at_step(t->p, spot.indices, imp_add(b, start, as_i64(b, step)));
    ImpExps totals = columns_read(b, t->totals, spot.slot);
    totals = product_step(t->p, indices, totals, columns_read(b, t->kept, spot.slot), staged);
    columns_write(b, t->totals, spot.slot, totals);
    close_patch(t);
}

static ImpExp *steps_from(const Tiler *t, ImpExp *start, ImpExp *end) {
    ImpBuilder *b = t->k->b;
    return gen_let(b, "left", as_i32(b, imp_min(b, imp_sub(b, end, start), t->depth)));
}

static int32_t steps_to_unroll(const Tiler *t) {
    size_t area = (size_t)(t->version.patch[0] * t->version.patch[1]);
    int32_t count = t->k->target.has_warps ? SHALLOWEST : 1;
    while (count > 1 && (size_t)count * area * t->p->step.cost > UNROLLED_COST) count /= 2;
    return count;
}

static void fold_whole_turn(const Tiler *t, ImpExp *half, ImpExp *start, int32_t unrolled) {
    ImpBuilder *b = t->k->b;
    ImpExp *depth = as_i32(b, t->depth), *count = imp_i32(b, unrolled);
    if (t->p->kind == PRODUCT_MATRIX && unrolled == SHALLOWEST) {
        GEN_UNROLLED (b, step, depth) fold_step(t, half, start, step);
        return;
    }
    GEN_FOR_STEP (b, group, NULL, depth, count)
        GEN_UNROLLED (b, step, count) fold_step(t, half, start, imp_add(b, group, step));
}

// Padding would be wrong for a general operator, so a last turn that is short has its own loop.
static void fold_staged(const Tiler *t, ImpExp *half, ImpExp *start, ImpExp *left) {
    ImpBuilder *b = t->k->b;
    int32_t unrolled = steps_to_unroll(t);
    if (unrolled > 1) {
        // Given an equality, NVRTC takes `left` for the constant and then cannot unroll.
        GEN_IF (b, imp_le(b, as_i32(b, t->depth), left)) fold_whole_turn(t, half, start, unrolled);
        gen_open_else(b);
    }
    GEN_FOR (b, step, left) fold_step(t, half, start, step);
    if (unrolled > 1) gen_leave(b);
}

// Shared memory has two halves that take turns, so one barrier for each turn is enough.
static void fold_tile(const Tiler *t, ImpExp *first, ImpExp *end) {
    ImpBuilder *b = t->k->b;
    ImpExp *left = gen_var(b, "left", steps_from(t, first, end));
    for (size_t s = 0; s < 2; s++) edge_fetch(t, &t->edges[s], first, left);
    ImpExp *half = gen_var(b, "half", imp_i32(b, 0));
    GEN_FOR_STEP (b, start, first, end, t->depth) {
        for (size_t s = 0; s < 2; s++) edge_stage(t, &t->edges[s], half, start, left);
        gen_barrier(b, FENCE_LOCAL);
        ImpExp *next = gen_let(b, "next", imp_add(b, start, t->depth));
        ImpExp *ahead = steps_from(t, next, end);
        // The branch also keeps these loads from being moved to where registers are scarce.
        GEN_IF (b, exceeds(b, ahead, 0))
            for (size_t s = 0; s < 2; s++) edge_fetch(t, &t->edges[s], next, ahead);
        fold_staged(t, half, start, left);
        gen_set(b, half, imp_sub(b, imp_i32(b, 1), half));
        gen_set(b, left, ahead);
    }
}

// The kernel.

// A warp covers 4 by 8 threads' patches, in an order that lets neighbouring lanes share each read.
static void place_thread(Tiler *t) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    ImpExp *across = as_i32(b, t->edges[1].threads), *thread = k->thread, *two = imp_i32(b, 2);
    ImpExp *row = high_part(b, thread, across), *column = low_part(b, thread, across);
    if (k->target.has_warps && t->p->kind == PRODUCT_MATRIX) {
        ImpExp *columns = imp_i32(b, WARP_COLUMNS), *warps_across = high_part(b, across, columns);
        ImpExp *warp = high_part(b, thread, imp_i32(b, WARP_SIZE));
        ImpExp *in_warp =
            imp_add(b, imp_and(b, high_part(b, thread, columns), two), low_part(b, thread, two));
        row = imp_add(b, imp_mul(b, high_part(b, warp, warps_across), imp_i32(b, 4)), in_warp);
        column = imp_add(b, imp_mul(b, low_part(b, warp, warps_across), columns),
                         low_part(b, high_part(b, thread, two), columns));
    }
    t->edges[0].place = gen_let(b, "place", t->p->kind == PRODUCT_MATRIX ? row : imp_i32(b, 0));
    t->edges[1].place = gen_let(b, "place", column);
}

static void enter_edge(Tiler *t, Edge *e, ImpExp *tile) {
    ImpBuilder *b = t->k->b;
    e->first = gen_let(b, "first", imp_mul(b, as_i64(b, tile), e->length));
    e->count = gen_let(b, "count",
                       as_i32(b, imp_min(b, imp_sub(b, e->side->length, e->first), e->length)));
    edge_start(t, e);
}

// Tiles are numbered down a group of rows first, and then across.
static void enter_tile(Tiler *t, ImpExp *number) {
    ImpBuilder *b = t->k->b;
    ImpExp *row = imp_i32(b, 0), *column = number;
    if (t->p->kind == PRODUCT_MATRIX && !t->p->is_reduced) {
        ImpExp *across = as_u32(b, t->edges[1].tiles), *group = imp_int(b, PRIM_U32, GROUP);
        number = as_u32(b, number);
        ImpExp *top =
            gen_let(b, "top", imp_mul(b, imp_quot(b, imp_quot(b, number, across), group), group));
        ImpExp *height =
            gen_let(b, "height", imp_min(b, imp_sub(b, as_u32(b, t->edges[0].tiles), top), group));
        ImpExp *within = gen_let(b, "within", imp_sub(b, number, imp_mul(b, top, across)));
        column = gen_let(b, "column", imp_quot(b, within, height));
        row = imp_add(b, top, imp_sub(b, within, imp_mul(b, column, height)));
    }
    place_thread(t);
    enter_edge(t, &t->edges[0], row);
    enter_edge(t, &t->edges[1], column);
}

static void cut_steps(Tiler *t, ImpExp *tiles) {
    const Product *p = t->p;
    ImpBuilder *b = t->k->b;
    t->parts.count = imp_i64(b, 1);
    t->part_length = p->steps;
    if (t->version.is_large || p->fold) return;
    ImpExp *least = imp_mul(b, t->depth, imp_i64(b, p->kind == PRODUCT_MATRIX ? LEAST_PART : 1));
    ImpExp *parts = imp_min(b, imp_quot(b, t->k->grid_size, tiles), imp_quot(b, p->steps, least));
    ImpExp *share = imp_div_up(b, p->steps, gen_let(b, "parts", at_least(b, parts, 1)));
    t->part_length =
        gen_let(b, "part_length", imp_mul(b, imp_div_up(b, share, t->depth), t->depth));
    parts = gen_let(b, "parts", imp_div_up(b, p->steps, t->part_length));
    t->parts = parts_new(p, parts, exceeds(b, parts, 1));
}

static void cut_reduced_side(Tiler *t, ImpExp *tiles) {
    ImpBuilder *b = t->k->b;
    Edge *down = &t->edges[0];
    ImpExp *wanted = at_least(b, imp_quot(b, t->k->grid_size, tiles), 1);
    t->part_length = gen_let(b, "part_length", imp_div_up(b, down->tiles, wanted));
    down->spread = gen_let(b, "spread", imp_mul(b, t->part_length, down->patch));
    ImpExp *parts = gen_let(b, "parts", imp_div_up(b, down->tiles, t->part_length));
    t->parts = parts_new(t->p, parts, imp_bool(b, true));
}

static void size_parts(Tiler *t) {
    const Product *p = t->p;
    ImpBuilder *b = t->k->b;
    for (Edge *e = t->edges; e < t->edges + 2; e++)
        e->tiles = gen_let(b, "tiles", imp_div_up(b, e->side->length, e->length));
    ImpExps blocks = product_batch_widths(p);
    ImpExp *tiles = t->edges[1].tiles;
    if (!p->is_reduced) tiles = gen_let(b, "tiles", imp_mul(b, t->edges[0].tiles, tiles));
    ImpExp *all =
        imp_mul(b, tiles, ref_count(b, (ArrayRef){.rank = blocks.len, .dims = blocks.at}));
    (p->is_reduced ? cut_reduced_side : cut_steps)(t, all);
    PUSH(b->arena, &blocks, t->parts.count);
    PUSH(b->arena, &blocks, tiles);
    t->to_block = unflattener_new(p->n->l, blocks);
}

static void fold_steps(Tiler *t, ImpExp *first, ImpExp *end) {
    ImpBuilder *b = t->k->b;
    ImpExp *folds = start_patch(t);
    for (size_t s = 0; s < 2; s++) edge_aim(t, &t->edges[s], first);
    fold_tile(t, first, gen_let(b, "end", imp_select(b, folds, end, first)));
}

static void run_tile(Tiler *t) {
    ImpBuilder *b = t->k->b;
    ImpExp *first = gen_let(b, "first_step", imp_mul(b, t->part, t->part_length));
    fold_steps(t, first, imp_min(b, imp_add(b, first, t->part_length), t->p->steps));
    tile_finish(t);
}

static void run_reduced_tiles(Tiler *t) {
    const Product *p = t->p;
    ImpBuilder *b = t->k->b;
    Edge *down = &t->edges[0];
    Columns running = columns_new(b, "running", SPACE_PRIVATE, p->op.neutral, t->edges[1].patch);
    GEN_UNROLLED (b, column, as_i32(b, t->edges[1].patch))
        columns_write(b, running, column, p->op.neutral);
    ImpExp *start =
        gen_let(b, "start", imp_mul(b, t->part, imp_mul(b, down->spread, down->threads)));
    GEN_ROLLED (b, first, start, imp_add(b, start, down->spread), down->patch) {
        down->first = first;
        fold_steps(t, imp_i64(b, 0), p->steps);
        tile_reduce(t, running);
        gen_barrier(b, FENCE_LOCAL);
    }
    tile_store_reduced(t, running);
}

static void launch_tiles(Tiler *t, const char *suffix) {
    const Product *p = t->p;
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    for (Edge *e = t->edges; e < t->edges + 2; e++) {
        ImpExp *at_once = imp_mul(b, k->block_size, imp_i64(b, e->loaded));
        e->fetches = gen_let(b, "fetches", imp_div_up(b, imp_mul(b, e->length, t->depth), at_once));
    }
    kernel_open(k, suffix, unflattener_size(b, &t->to_block), NULL);
    // One block's barriers and fetches are hidden behind another's arithmetic. Unaligned loads and
    // optional rows together would spill.
    bool has_room = t->edges[0].loaded > 1 || !p->is_optional;
    if (t->version.is_large && has_room) b->kernel->least_blocks = 2;
    ImpExps block = unflatten(b, &t->to_block, as_i64(b, k->block));
    t->batch = (ImpExps){block.at, p->rank, 0};
    t->part = block.at[p->rank];
    enter_tile(t, LAST(block));
    (p->is_reduced ? run_reduced_tiles : run_tile)(t);
    kernel_close(k);
}

// Versions.

// Whether a side can be loaded in aligned vectors, at run time.
static ImpExp *is_aligned(const Product *p, const Edge *e) {
    ImpBuilder *b = p->n->b;
    const Side *side = e->side;
    if (e->together == 1 || !side->piece.reads.len) return imp_bool(b, false);
    size_t along = side->along_steps ? p->rank : LAST(side->levels);
    ImpExp *all = imp_bool(b, true), *bits = p->in->box.widths.at[along];
    EACH (i, side->piece.reads) {
        const LinearRead *read = &side->piece.reads.at[i];
        if (read->address.slopes[along].sample != 1) return imp_bool(b, false);
        bits = imp_or(b, bits, term_exp(b, read->address.base));
        for (size_t level = 0; level <= p->rank; level++) {
            ImpExp *slope = term_exp(b, read->address.slopes[level]);
            if (level == along)
                all = imp_and(b, all, imp_eq(b, slope, imp_i64(b, 1)));
            else
                bits = imp_or(b, bits, slope);
        }
    }
    return imp_and(b, all, is_zero(b, low_part(b, bits, imp_i64(b, e->together))));
}

// Each element that is loaded alone takes registers for its address, so a large patch has few.
static void launch_unaligned(Tiler t, const char *suffix) {
    if (t.version.is_large) t.depth = imp_i64(t.k->b, SHALLOWEST);
    launch_tiles(&t, suffix);
}

static void launch_by_alignment(Tiler *t) {
    ImpBuilder *b = t->k->b;
    ImpExp *aligned = imp_and(b, is_aligned(t->p, &t->edges[0]), is_aligned(t->p, &t->edges[1]));
    if (imp_is_int(aligned, false) || !t->k->target.has_warps) {
        launch_unaligned(*t, "");
        return;
    }
    GEN_IF (b, imp_not(b, aligned)) launch_unaligned(*t, "_unaligned");
    for (Edge *e = t->edges; e < t->edges + 2; e++) e->loaded = e->together;
    GEN_ELSE (b) launch_tiles(t, "");
}

// Most of a large tile should exist, and enough of any other to beat a thread for each row.
static ImpExp *is_well_filled(const Tiler *t) {
    ImpBuilder *b = t->k->b;
    ImpExp *used = imp_i64(b, 1), *area = imp_i64(b, 1);
    for (const Edge *e = t->edges; e < t->edges + 2; e++) {
        used = imp_mul(b, used, imp_min(b, e->side->length, e->length));
        area = imp_mul(b, area, e->length);
    }
    int64_t most_waste = t->version.is_large ? 2 : t->p->kind == PRODUCT_MATRIX ? 10 : 4;
    return imp_lt(b, area, imp_mul(b, used, imp_i64(b, most_waste)));
}

// A thread for each row does better on short rows, unless each meets many items.
static ImpExp *has_long_rows(const Tiler *t) {
    ImpBuilder *b = t->k->b;
    ImpExp *weight = imp_quot(b, t->p->sides[0].length, imp_i64(b, WARP_SIZE));
    weight = imp_min(b, at_least(b, weight, 1), imp_i64(b, MOST_STEP_WEIGHT));
    return kernel_reaches(t->k, "steps", REDUCED_STEPS, REDUCED_STEPS,
                          imp_mul(b, t->p->steps, weight));
}

static void open_version(const Product *p, Version version, ImpExp *applies) {
    ImpBuilder *b = p->n->b;
    Tiler t = {
        .p = p, .version = version, .k = kernel_new(p->n, version.pattern, version.defaults)};
    size_patches(&t);
    applies = imp_and(b, imp_and(b, applies, size_depth(&t)), imp_not(b, t.k->alone));
    applies = imp_and(b, applies, is_well_filled(&t));
    if (p->is_reduced) applies = imp_and(b, applies, has_long_rows(&t));
    ImpExp *enough = kernel_reaches(t.k, "rows", version.least_rows, version.least_rows,
                                    nest_size(p->n, p->rank));
    GEN_IF (b, imp_and(b, enough, applies)) {
        size_parts(&t);
        launch_by_alignment(&t);
        if (t.parts.totals.len)
            GEN_IF (b, exceeds(b, t.parts.count, !p->is_reduced)) parts_combine(p, t.k, t.parts);
    }
    gen_open_else(b);
}

static bool suits_large_patch(const Product *p) {
    size_t staged =
        values_bytes(p->sides[0].piece.results) + values_bytes(p->sides[1].piece.results);
    return p->n->l->target.has_warps && p->step.cost <= LARGE_PATCH_COST && !p->kept.len &&
           values_bytes(p->carried) <= sizeof(float) && staged <= 2 * sizeof(float);
}

size_t product_open_tiles(const Product *p, ImpExp *applies) {
    int64_t line_patch = p->step.cost <= LIGHT_LINE_COST ? 2 : 1;
    // A reduced product's blocks run long, so more of them even out the last wave.
    int64_t blocks = p->is_reduced ? 8 : 2, columns = p->is_reduced ? VECTOR : 8;
    const Version versions[] = {
        [PRODUCT_MATRIX] = {"product", {256, blocks, 0}, {VECTOR, VECTOR}, 16, MATRIX_ROWS, false},
        [PRODUCT_ALL_PAIRS] = {"all_pairs", {256, 4, 0}, {1, line_patch}, 0, LINE_ROWS, false},
        [PRODUCT_OWN_ROWS] = {"staged_rows", {128, 4, 0}, {1, 1}, DEEPEST, LINE_ROWS / 2, false},
    };
    bool large = p->kind == PRODUCT_MATRIX && suits_large_patch(p);
    // Two sides that are turned as they are staged leave too few registers for more steps.
    int64_t depth = !p->is_reduced && p->sides[0].along_steps && p->sides[1].along_steps
                        ? SHALLOWEST
                        : 2 * SHALLOWEST;
    if (large)
        open_version(
            p, (Version){"large_product", {256, blocks, 0}, {8, columns}, depth, LARGE_ROWS, true},
            applies);
    open_version(p, versions[p->kind], applies);
    return 1 + (size_t)large;
}
