// product_tiles.c: a product for a GPU. A block takes a tile of rows, and each thread keeps
// the totals of a patch of it in registers. The block stages a few steps of both sides in shared
// memory, and fetches the next while it works on these. Totals leave through shared memory too, so
// the rest of a row's code exists once and its accesses coalesce.
//
// When there are too few tiles for the device, a reduction's steps are cut into parts, and a second
// kernel combines their totals in order.
#include "backend_gpu/tiling/product.h"

enum {
    VECTOR = 4,
    WARP_COLUMNS = 8, // Of threads; a warp is 4 such rows.
    SHALLOWEST = 8,   // The fewest steps that are staged at once, and a sector's worth of them.
    DEEPEST = 32,
    GROUP = 8,      // Rows of tiles that run together, so that their reads meet in the cache.
    LEAST_PART = 4, // In stagings.
    UNROLLED_COST = 2048,
    UNROLLED_FINISH_COST = 48,
    LARGE_PATCH_COST = 8,
    LIGHT_LINE_COST = 128,
    NARROWEST = 6,
    // With fewer rows, a smaller tile or the general kernel wins.
    LARGE_ROWS = 1 << 21,
    MATRIX_ROWS = 1 << 10,
    LINE_ROWS = 1 << 11,
};

typedef struct {
    const char *pattern;
    KernelDefaults defaults;
    int64_t patch, depth, least_rows;
    bool may_split;
} Version;

// The first of the elements that a thread loads at once.
typedef struct {
    ImpExp *row, *step;
} Fetch;

// What the tile has of one side.
typedef struct {
    const Side *side;
    int32_t together;                         // How many of a thread's rows lie together.
    int32_t loaded;                           // How many elements a thread loads at once.
    ImpExp *threads, *patch, *length, *pitch; // Functions of sizes; `length` is their product.
    ImpExp *fetches;                          // Likewise: loads for each thread.
    ImpExp *place, *count;                    // The thread's, and the tile's rows, as i32.
    ImpExp *tiles;                            // On the host.
    ImpExp *first;
    Fetch first_fetch;
    Columns addresses; // Of each vector that is fetched next.
    Columns staged, fetched, fragment;
} Edge;

typedef struct {
    const Product *p;
    Kernel *k;
    Version version;
    Edge edges[2];
    ImpExp *depth, *sheet_pitch; // Functions of sizes.
    ImpExp *parts, *part_length; // On the host.
    Columns partials;
    Unflattener to_block; // The batch's indices, the part and the tile.
    // In a kernel.
    ImpExps batch;
    ImpExp *part;
    Columns totals, kept;
} Tiler;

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
    int64_t patch = t->version.patch;
    if (t->p->kind != PRODUCT_MATRIX) {
        size_edge(t, 0, one, one);
        size_edge(t, 1, k->block_size,
                  kernel_size_within(k, "patch", SIZE_REGISTER_TILE, patch, patch,
                                     (SizeRange){1, 8, true}));
        t->sheet_pitch = t->edges[1].length;
        return;
    }
    SizeRange range = {VECTOR, 16, true};
    ImpExp *across = gen_let(b, "root", root_of_block(k));
    ImpExp *rows = kernel_size_within(k, "patch_rows", SIZE_REGISTER_TILE, patch, patch, range);
    ImpExp *columns =
        kernel_size_within(k, "patch_columns", SIZE_REGISTER_TILE, patch, patch, range);
    size_edge(t, 0, imp_quot(b, k->block_size, across), rows);
    size_edge(t, 1, across, columns);
    int64_t padding = WARP_COLUMNS * ((int64_t)t->edges[1].together + 1);
    t->sheet_pitch = imp_add(b, t->edges[1].length, imp_i64(b, padding));
}

static ImpExp *sheet_cells(const Tiler *t) {
    return imp_mul(t->k->b, t->edges[0].threads, t->sheet_pitch);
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
    ImpExp *sheet = imp_mul(b, sheet_cells(t), imp_i64(b, (int64_t)values_bytes(t->p->carried)));
    ImpExp *room = imp_quot(b, imp_sub(b, imp_i64(b, kernel_shared_budget(k)), sheet), per_step);
    if (t->p->kind == PRODUCT_ALL_PAIRS) {
        t->depth = at_least(b, k->block_size, SHALLOWEST);
        return imp_le(b, t->depth, room);
    }
    ImpExp *wanted = kernel_size_within(k, "depth", SIZE_TILE, t->version.depth, t->version.depth,
                                        (SizeRange){SHALLOWEST, DEEPEST, true});
    ImpExp *most = imp_min(b, wanted, room), *depth = imp_i64(b, SHALLOWEST);
    for (int64_t next = 2 * (int64_t)SHALLOWEST; next <= DEEPEST; next *= 2)
        depth = imp_select(b, exceeds(b, most, next - 1), imp_i64(b, next), depth);
    t->depth = gen_let(b, "depth", depth);
    return exceeds(b, room, SHALLOWEST - 1);
}

// Where things are.

// A row beyond the tile's end repeats one of its first, so that it cannot fail by itself.
static ImpExps indices_along(const Tiler *t, const Edge *e, ImpExps indices, ImpExp *row) {
    ImpBuilder *b = t->k->b;
    ImpExp *repeated = low_part(b, row, imp_i32(b, e->side->along_steps ? 1 : e->loaded));
    row = imp_select(b, imp_lt(b, row, e->count), row, repeated);
    return side_indices(t->p, e->side, indices, imp_add(b, e->first, as_i64(b, row)));
}

// The tile's row for position `index` in the patch of the thread at `place`.
static ImpExp *row_in_patch(const Tiler *t, const Edge *e, ImpExp *place, ImpExp *index) {
    ImpBuilder *b = t->k->b;
    ImpExp *together = imp_i32(b, e->together), *within = low_part(b, index, together);
    ImpExp *group = imp_mul(b, imp_sub(b, index, within), as_i32(b, e->threads));
    return imp_add(b, imp_add(b, group, within), imp_mul(b, place, together));
}

static ImpExp *staged_at(const Tiler *t, const Edge *e, ImpExp *half, ImpExp *step, ImpExp *row) {
    ImpBuilder *b = t->k->b;
    ImpExp *line = imp_add(b, imp_mul(b, half, as_i32(b, t->depth)), step);
    return imp_add(b, imp_mul(b, line, as_i32(b, e->pitch)), row);
}

// Staging.

static Fetch place_of_load(const Tiler *t, const Edge *e, ImpExp *number) {
    ImpBuilder *b = t->k->b;
    ImpExp *loaded = imp_i32(b, e->loaded), *length = as_i32(b, e->length);
    if (!e->side->along_steps) {
        ImpExp *element = imp_mul(b, number, loaded);
        return (Fetch){low_part(b, element, length), high_part(b, element, length)};
    }
    // A warp reads a sector from each of several rows, whose cells are then in different banks.
    ImpExp *lanes = imp_i32(b, SHALLOWEST / e->loaded), *line = high_part(b, number, lanes);
    ImpExp *sectors = imp_mul(b, high_part(b, line, length), imp_i32(b, SHALLOWEST));
    return (Fetch){low_part(b, line, length),
                   imp_add(b, imp_mul(b, low_part(b, number, lanes), loaded), sectors)};
}

// A load's place is made of fields of its number's bits, so the thread's part and the slot's add
// up. The second is a constant.
static Fetch fetch_at(const Tiler *t, const Edge *e, ImpExp *slot) {
    ImpBuilder *b = t->k->b;
    Fetch later = place_of_load(t, e, imp_mul(b, slot, t->k->threads));
    ImpExp *row = gen_let(b, "row", imp_add(b, e->first_fetch.row, later.row));
    return (Fetch){row, gen_let(b, "step", imp_add(b, e->first_fetch.step, later.step))};
}

static ImpExps fetched_indices(const Tiler *t, const Edge *e, Fetch fetch, ImpExp *start) {
    ImpExps row = indices_along(t, e, t->batch, fetch.row);
    return product_at_step(t->p, row, imp_add(t->k->b, start, as_i64(t->k->b, fetch.step)));
}

static ImpExps addresses_of(const Tiler *t, const Edge *e, Fetch fetch, ImpExp *start) {
    ImpExps indices = fetched_indices(t, e, fetch, start), addresses = {0};
    EACH (i, e->fetched)
        PUSH(t->k->arena, &addresses,
             affine_at(&t->p->in->box, e->side->piece.reads.at[i].address, indices));
    return addresses;
}

// Vectors are few enough for each to keep its address, which saves working them out at each turn.
static void start_addresses(const Tiler *t, Edge *e, ImpExp *start) {
    ImpBuilder *b = t->k->b;
    if (e->loaded == 1) return;
    ImpExps like = {0};
    EACH (i, e->fetched) PUSH(b->arena, &like, imp_i64(b, 0));
    e->addresses = columns_new(b, "addresses", SPACE_PRIVATE, like, e->fetches);
    GEN_UNROLLED (b, slot, as_i32(b, e->fetches))
        columns_write(b, e->addresses, slot, addresses_of(t, e, fetch_at(t, e, slot), start));
}

static void fetch_vectors(const Tiler *t, const Edge *e, ImpExp *slot, ImpExp *exists) {
    ImpBuilder *b = t->k->b;
    ImpExps addresses = columns_read(b, e->addresses, slot);
    EACH (i, addresses) {
        const LinearRead *read = &e->side->piece.reads.at[i];
        GEN_IF (b, exists)
            gen_vector(b, read->array.elem, (size_t)e->loaded, e->fetched.at[i].memory,
                       imp_mul(b, slot, imp_i32(b, e->loaded)), read->array.memory,
                       addresses.at[i]);
        ImpExp *stride = imp_mul(b, term_exp(b, read->address.slopes[t->p->rank]), t->depth);
        addresses.at[i] = imp_add(b, addresses.at[i], stride);
    }
    columns_write(b, e->addresses, slot, addresses);
}

static void fetch_steps(const Tiler *t, const Edge *e, ImpExp *start, ImpExp *left) {
    ImpBuilder *b = t->k->b;
    if (!e->fetched.len) return;
    GEN_UNROLLED (b, slot, as_i32(b, e->fetches)) {
        Fetch fetch = fetch_at(t, e, slot);
        ImpExp *exists = imp_lt(b, fetch.step, left);
        if (e->loaded > 1) {
            fetch_vectors(t, e, slot, exists);
        } else {
            ImpExps addresses = addresses_of(t, e, fetch, start);
            GEN_IF (b, exists)
                EACH (i, addresses) {
                    ArrayRef array = e->side->piece.reads.at[i].array;
                    gen_write(b, e->fetched.at[i].memory, slot,
                              gen_read(b, "x", array.elem, array.memory, addresses.at[i]));
                }
        }
    }
}

static ImpExps compute_staged(const Tiler *t, const Edge *e, Fetch fetch, ImpExp *start,
                              ImpExp *slot) {
    ImpExps read = columns_read(t->k->b, e->fetched, slot);
    EACH (i, read) lower_bind_scalar(t->p->n->l, e->side->piece.reads.at[i].value, read.at[i]);
    return piece_run(t->p, &e->side->piece, fetched_indices(t, e, fetch, start));
}

static void stage_fetch(const Tiler *t, const Edge *e, Fetch fetch, ImpExp *slot, ImpExp *half,
                        ImpExp *start) {
    ImpBuilder *b = t->k->b;
    ImpExp *loaded = imp_i32(b, e->loaded);
    bool by_vector = e->loaded > 1 && !e->side->along_steps;
    Columns vectors = {0};
    if (by_vector)
        vectors =
            columns_new(b, "vector", SPACE_PRIVATE, tuple_like(b, e->side->piece.results), loaded);
    GEN_UNROLLED (b, part, loaded) {
        Fetch element = fetch;
        ImpExp **along = e->side->along_steps ? &element.step : &element.row;
        *along = imp_add(b, *along, part);
        ImpExps values =
            compute_staged(t, e, element, start, imp_add(b, imp_mul(b, slot, loaded), part));
        if (by_vector)
            columns_write(b, vectors, part, values);
        else
            columns_write(b, e->staged, staged_at(t, e, half, element.step, element.row), values);
    }
    EACH (i, vectors)
        gen_vector(b, vectors.at[i].type, (size_t)e->loaded, e->staged.at[i].memory,
                   staged_at(t, e, half, fetch.step, fetch.row), vectors.at[i].memory,
                   imp_i32(b, 0));
}

static void stage_steps(const Tiler *t, const Edge *e, ImpExp *half, ImpExp *start, ImpExp *left) {
    ImpBuilder *b = t->k->b;
    if (!e->staged.len) return;
    // Steps beyond the end are never folded, so they may be staged if that cannot go wrong.
    ImpExp *cells = imp_mul(b, imp_mul(b, e->fetches, t->k->block_size), imp_i64(b, e->loaded));
    ImpExp *all_are_safe = imp_and(b, imp_bool(b, stms_are_harmless(e->side->piece.nest.body.stms)),
                                   imp_eq(b, cells, imp_mul(b, e->length, t->depth)));
    GEN_UNROLLED (b, slot, as_i32(b, e->fetches)) {
        Fetch fetch = fetch_at(t, e, slot);
        GEN_IF (b, imp_or(b, all_are_safe, imp_lt(b, fetch.step, left)))
            stage_fetch(t, e, fetch, slot, half, start);
    }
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
        spot.indices =
            indices_along(t, e, spot.indices, row_in_patch(t, e, e->place, spot.along[s]));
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
        ImpExp *from = staged_at(t, e, half, step, row_in_patch(t, e, e->place, index));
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
    int64_t patch = t->version.patch;
    size_t area = (size_t)(t->p->kind == PRODUCT_MATRIX ? patch * patch : patch);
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
    for (size_t s = 0; s < 2; s++) fetch_steps(t, &t->edges[s], first, left);
    ImpExp *half = gen_var(b, "half", imp_i32(b, 0));
    GEN_FOR_STEP (b, start, first, end, t->depth) {
        for (size_t s = 0; s < 2; s++) stage_steps(t, &t->edges[s], half, start, left);
        gen_barrier(b, FENCE_LOCAL);
        ImpExp *next = gen_let(b, "next", imp_add(b, start, t->depth));
        ImpExp *ahead = steps_from(t, next, end);
        // The branch also keeps these loads from being moved to where registers are scarce.
        GEN_IF (b, exceeds(b, ahead, 0))
            for (size_t s = 0; s < 2; s++) fetch_steps(t, &t->edges[s], next, ahead);
        fold_staged(t, half, start, left);
        gen_set(b, half, imp_sub(b, imp_i32(b, 1), half));
        gen_set(b, left, ahead);
    }
}

// Finishing.

static ImpExp *partial_at(const Tiler *t, ImpExp *part, ImpExps row) {
    ImpBuilder *b = t->k->b;
    ImpExp *index = part;
    EACH (level, row)
        index = imp_add(b, imp_mul(b, index, t->p->n->widths.at[level]), row.at[level]);
    return index;
}

// A sheet has one row of every thread's patch. Columns that a thread keeps together are stored far
// apart, so that neither its writes nor the reads along a row meet in a bank.
static ImpExp *sheet_cell(const Tiler *t, ImpExp *line, ImpExp *column) {
    ImpBuilder *b = t->k->b;
    const Edge *across = &t->edges[1];
    ImpExp *together = imp_i32(b, across->together);
    ImpExp *apart =
        imp_add(b, high_part(b, as_i32(b, across->length), together), imp_i32(b, WARP_COLUMNS));
    ImpExp *cell = imp_add(b, imp_mul(b, low_part(b, column, together), apart),
                           high_part(b, column, together));
    return imp_add(b, imp_mul(b, line, as_i32(b, t->sheet_pitch)), cell);
}

static void finish_item(const Tiler *t, Columns sheet, ImpExp *round, ImpExp *item, bool checked) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    const Edge *down = &t->edges[0], *across = &t->edges[1];
    ImpExp *number = gen_let(b, "number", imp_add(b, imp_mul(b, item, k->threads), k->thread));
    ImpExp *line = gen_let(b, "line", high_part(b, number, as_i32(b, across->length)));
    ImpExp *column = gen_let(b, "column", low_part(b, number, as_i32(b, across->length)));
    ImpExp *row = gen_let(b, "row", row_in_patch(t, down, line, round));
    ImpExp *exists = imp_and(b, imp_lt(b, row, down->count), imp_lt(b, column, across->count));
    GEN_IF (b, checked ? exists : imp_bool(b, true)) {
        ImpExps indices =
            side_indices(t->p, down->side, t->batch, imp_add(b, down->first, as_i64(b, row)));
        indices =
            side_indices(t->p, across->side, indices, imp_add(b, across->first, as_i64(b, column)));
        ImpExps totals = columns_read(b, sheet, sheet_cell(t, line, column));
        if (checked && t->partials.len) {
            GEN_IF (b, exceeds(b, t->parts, 1))
                columns_write(b, t->partials, partial_at(t, t->part, indices), totals);
            GEN_ELSE (b) product_finish(t->p, indices, totals);
        } else {
            product_finish(t->p, indices, totals);
        }
    }
}

static void fill_sheet(const Tiler *t, Columns sheet, ImpExp *round) {
    ImpBuilder *b = t->k->b;
    const Edge *down = &t->edges[0], *across = &t->edges[1];
    ImpExp *patch = as_i32(b, across->patch);
    // Registers can only be picked by constants.
    GEN_UNROLLED (b, row, as_i32(b, down->patch)) {
        GEN_IF (b, imp_eq(b, row, round)) {
            GEN_UNROLLED (b, index, patch) {
                ImpExp *cell =
                    sheet_cell(t, down->place, row_in_patch(t, across, across->place, index));
                columns_write(
                    b, sheet, cell,
                    columns_read(b, t->totals, imp_add(b, imp_mul(b, row, patch), index)));
            }
        }
    }
}

static void finish_tile(const Tiler *t) {
    const Product *p = t->p;
    ImpBuilder *b = t->k->b;
    const Nest *n = p->n;
    Columns sheet =
        columns_new(b, "sheet", SPACE_SHARED, tuple_like(b, p->carried), sheet_cells(t));
    size_t cost = cost_of(p->fold ? p->finish.stms : n->epilogue.stms) + cost_of(n->prologue);
    ImpExp *is_whole = imp_bool(b, n->l->target.has_warps && cost <= UNROLLED_FINISH_COST);
    for (const Edge *e = t->edges; e < t->edges + 2; e++)
        is_whole = imp_and(b, is_whole, imp_le(b, as_i32(b, e->length), e->count));
    is_whole = gen_let(b, "is_whole", imp_and(b, is_whole, imp_not(b, exceeds(b, t->parts, 1))));
    ImpExp *items = as_i32(b, t->edges[1].patch);
    GEN_ROLLED (b, round, NULL, as_i32(b, t->edges[0].patch), NULL) {
        fill_sheet(t, sheet, round);
        gen_barrier(b, FENCE_LOCAL);
        if (!imp_is_int(is_whole, false))
            GEN_IF (b, is_whole)
                GEN_UNROLLED (b, item, items) finish_item(t, sheet, round, item, false);
        GEN_ROLLED (b, item, NULL, imp_select(b, is_whole, imp_i32(b, 0), items), NULL)
            finish_item(t, sheet, round, item, true);
        gen_barrier(b, FENCE_LOCAL);
    }
}

static void combine_parts(const Tiler *t) {
    const Product *p = t->p;
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    Operator op = operator_new(p->n, p->n->par->par.reductions);
    ImpExp *rows = gen_let(b, "rows", nest_size(p->n, p->rank));
    Unflattener to_row = unflattener_new(p->n->l, product_row_widths(p));
    kernel_open(k, "_finish", imp_div_up(b, rows, k->block_size), NULL);
    ImpExp *row = k->context.slot;
    GEN_IF (b, imp_lt(b, row, rows)) {
        ImpExps total = tuple_vars(b, "total", op.neutral);
        GEN_FOR (b, part, t->parts)
            operator_append(&op, total,
                            columns_read(b, t->partials, imp_add(b, imp_mul(b, part, rows), row)));
        product_finish(p, unflatten(b, &to_row, row), total);
    }
    kernel_close(k);
}

// The kernel.

// A warp covers 4 by 8 threads' patches, in an order that lets neighbouring lanes share each read.
static void place_thread(Tiler *t) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    ImpExp *across = as_i32(b, t->edges[1].threads), *thread = k->thread, *two = imp_i32(b, 2);
    ImpExp *row = high_part(b, thread, across), *column = low_part(b, thread, across);
    if (k->target.has_warps && t->p->kind == PRODUCT_MATRIX) {
        ImpExp *eight = imp_i32(b, 8), *warps_across = high_part(b, across, eight);
        ImpExp *warp = high_part(b, thread, imp_i32(b, WARP_SIZE));
        ImpExp *in_warp =
            imp_add(b, imp_and(b, high_part(b, thread, eight), two), low_part(b, thread, two));
        row = imp_add(b, imp_mul(b, high_part(b, warp, warps_across), imp_i32(b, 4)), in_warp);
        column = imp_add(b, imp_mul(b, low_part(b, warp, warps_across), eight),
                         low_part(b, high_part(b, thread, two), eight));
    }
    t->edges[0].place = gen_let(b, "place", t->p->kind == PRODUCT_MATRIX ? row : imp_i32(b, 0));
    t->edges[1].place = gen_let(b, "place", column);
}

static void enter_edge(Tiler *t, Edge *e, ImpExp *tile) {
    ImpBuilder *b = t->k->b;
    e->first = gen_let(b, "first", imp_mul(b, as_i64(b, tile), e->length));
    e->count = gen_let(b, "count",
                       as_i32(b, imp_min(b, imp_sub(b, e->side->length, e->first), e->length)));
    Fetch fetch = place_of_load(t, e, t->k->thread);
    e->first_fetch.row = gen_let(b, "fetched_row", fetch.row);
    e->first_fetch.step = gen_let(b, "fetched_step", fetch.step);
    ImpExps like = tuple_like(b, e->side->piece.results), read = {0};
    EACH (i, e->side->piece.reads)
        PUSH(b->arena, &read, imp_int(b, e->side->piece.reads.at[i].array.elem, 0));
    e->staged = columns_new(b, "staged", SPACE_SHARED, like,
                            imp_mul(b, imp_mul(b, e->pitch, t->depth), imp_i64(b, 2)));
    e->fragment = columns_new(b, "fragment", SPACE_PRIVATE, like, e->patch);
    ImpExp *held = imp_mul(b, e->fetches, imp_i64(b, e->loaded));
    e->fetched = columns_new(b, "fetched", SPACE_PRIVATE, read, held);
    // A register that is only ever set under a guard counts as live from the kernel's start.
    if (read.len)
        GEN_UNROLLED (b, i, as_i32(b, held)) columns_write(b, e->fetched, i, read);
}

// Tiles are numbered down a group of rows first, and then across.
static void enter_tile(Tiler *t, ImpExp *number) {
    ImpBuilder *b = t->k->b;
    ImpExp *row = imp_i32(b, 0), *column = number;
    if (t->p->kind == PRODUCT_MATRIX) {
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
    t->parts = imp_i64(b, 1);
    t->part_length = p->steps;
    if (!t->version.may_split || p->fold) return;
    ImpExp *least = imp_mul(b, t->depth, imp_i64(b, p->kind == PRODUCT_MATRIX ? LEAST_PART : 1));
    ImpExp *parts = imp_min(b, imp_quot(b, t->k->grid_size, tiles), imp_quot(b, p->steps, least));
    ImpExp *share = imp_div_up(b, p->steps, gen_let(b, "parts", at_least(b, parts, 1)));
    t->part_length =
        gen_let(b, "part_length", imp_mul(b, imp_div_up(b, share, t->depth), t->depth));
    t->parts = gen_let(b, "parts", imp_div_up(b, p->steps, t->part_length));
    ImpExp *count = imp_select(b, exceeds(b, t->parts, 1),
                               imp_mul(b, t->parts, nest_size(p->n, p->rank)), imp_i64(b, 0));
    t->partials = columns_new(b, "partials", SPACE_GLOBAL, tuple_like(b, p->carried), count);
}

static void size_parts(Tiler *t) {
    const Product *p = t->p;
    ImpBuilder *b = t->k->b;
    for (Edge *e = t->edges; e < t->edges + 2; e++)
        e->tiles = gen_let(b, "tiles", imp_div_up(b, e->side->length, e->length));
    ImpExps blocks = product_batch_widths(p);
    ImpExp *tiles = gen_let(b, "tiles", imp_mul(b, t->edges[0].tiles, t->edges[1].tiles));
    cut_steps(t,
              imp_mul(b, tiles, ref_count(b, (ArrayRef){.rank = blocks.len, .dims = blocks.at})));
    PUSH(b->arena, &blocks, t->parts);
    PUSH(b->arena, &blocks, tiles);
    t->to_block = unflattener_new(p->n->l, blocks);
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
    // One block's barriers and fetches are hidden behind another's arithmetic.
    if (!t->version.may_split && t->edges[0].loaded > 1) b->kernel->least_blocks = 2;
    ImpExps block = unflatten(b, &t->to_block, as_i64(b, k->block));
    t->batch = (ImpExps){block.at, p->rank, 0};
    t->part = block.at[p->rank];
    enter_tile(t, LAST(block));
    ImpExp *first = gen_let(b, "first_step", imp_mul(b, t->part, t->part_length));
    ImpExp *end = imp_min(b, imp_add(b, first, t->part_length), p->steps), *folds = start_patch(t);
    for (size_t s = 0; s < 2; s++) start_addresses(t, &t->edges[s], first);
    fold_tile(t, first, gen_let(b, "end", imp_select(b, folds, end, first)));
    finish_tile(t);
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

static void launch_by_alignment(Tiler *t) {
    ImpBuilder *b = t->k->b;
    ImpExp *aligned = imp_and(b, is_aligned(t->p, &t->edges[0]), is_aligned(t->p, &t->edges[1]));
    if (imp_is_int(aligned, false) || !t->k->target.has_warps) {
        launch_tiles(t, "");
        return;
    }
    GEN_IF (b, imp_not(b, aligned)) launch_tiles(t, "_unaligned");
    for (Edge *e = t->edges; e < t->edges + 2; e++) e->loaded = e->together;
    GEN_ELSE (b) launch_tiles(t, "");
}

static void open_version(const Product *p, Version version, ImpExp *applies) {
    ImpBuilder *b = p->n->b;
    Tiler t = {
        .p = p, .version = version, .k = kernel_new(p->n, version.pattern, version.defaults)};
    size_patches(&t);
    applies = imp_and(b, imp_and(b, applies, size_depth(&t)), imp_not(b, t.k->alone));
    // Most of a large tile should exist, and enough of any other to beat a thread for each row.
    for (const Edge *e = t.edges; e < t.edges + 2; e++) {
        ImpExp *least = version.may_split
                            ? imp_i64(b, p->kind == PRODUCT_MATRIX ? NARROWEST : WARP_SIZE)
                            : imp_sub(b, e->length, imp_quot(b, e->length, imp_i64(b, 4)));
        if (e->side->levels.len) applies = imp_and(b, applies, imp_le(b, least, e->side->length));
    }
    ImpExp *enough = kernel_reaches(t.k, "rows", version.least_rows, version.least_rows,
                                    nest_size(p->n, p->rank));
    GEN_IF (b, imp_and(b, enough, applies)) {
        size_parts(&t);
        launch_by_alignment(&t);
        if (t.partials.len)
            GEN_IF (b, exceeds(b, t.parts, 1)) combine_parts(&t);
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
    const Version versions[] = {
        [PRODUCT_MATRIX] = {"product", {256, 2, 0}, VECTOR, 16, MATRIX_ROWS, true},
        [PRODUCT_ALL_PAIRS] = {"all_pairs", {256, 4, 0}, line_patch, 0, LINE_ROWS, true},
        [PRODUCT_OWN_ROWS] = {"staged_rows", {128, 4, 0}, 1, DEEPEST, LINE_ROWS / 2, true},
    };
    bool large = p->kind == PRODUCT_MATRIX && suits_large_patch(p);
    // Two sides that are turned as they are staged leave too few registers for more steps.
    int64_t depth =
        p->sides[0].along_steps && p->sides[1].along_steps ? SHALLOWEST : 2 * SHALLOWEST;
    if (large)
        open_version(p, (Version){"large_product", {256, 2, 0}, 8, depth, LARGE_ROWS, false},
                     applies);
    open_version(p, versions[p->kind], applies);
    return 1 + (size_t)large;
}
