// kernel_product.c: block and register tiling. A block takes a tile of rows along one or two outer
// levels, and each thread keeps the totals of a patch of that tile in registers. The block stages a
// few steps of every stream in shared memory, fetching the next while it works on these, so each
// element is read once for a whole side of the tile. Every row is folded in order.
//
// A tile at the edge is moved back until it is whole, so only its results are guarded.
#include "backend_gpu/lower/kernel_product.h"

enum {
    DEPTH = 8, // Steps that are staged at once when there are two sides; also the unrolling.
    VECTOR = 4,
    SMALL_PATCH = 4,
    LARGE_PATCH = 8,
    LINE_PATCH = 2,
    CPU_PATCH_ROWS = 4,
    CPU_PATCH_COLUMNS = 16,
    BLOCK_SIZE = 256,
    // The most that an item may cost, and that its total or its streams may weigh in bytes.
    LINE_COST = 128,
    LINE_BYTES = 32,
    SMALL_PATCH_COST = 64,
    SMALL_PATCH_BYTES = 16,
    LARGE_PATCH_COST = 16,
    // With fewer rows, tiles leave so much of a GPU idle that the general kernel wins.
    LINE_ROWS = 1 << 16,
    SMALL_PATCH_ROWS = 1 << 16,
    LARGE_PATCH_ROWS = 1 << 21,
    CPU_ROWS = 64,
};

#define NO_LEVEL SIZE_MAX

typedef struct {
    size_t level;                     // NO_LEVEL for a side that is one row long.
    int32_t vector;                   // How many of a thread's rows lie together in shared memory.
    Accesses streams;                 // Those that vary along it, and along no other side.
    ImpExp *threads, *patch, *length; // Functions of sizes; `length` is their product.
    ImpExp *pitch, *fetches;          // Likewise: of a step in shared memory, and for each thread.
    ImpExp *place;                    // The thread's, along the side.
    ImpExp *first, *first_new;        // The tile's first row, and the first that no other tile has.
    Columns staged, fetched, fragment;
} Side;

typedef struct {
    Nest *n;
    const Operator *op;
    Values operands;
    Kernel *k;
    Side sides[2];  // Neighbouring threads differ along the second.
    ImpExp *depth;  // A function of sizes.
    ImpExps origin; // The tile's indices.
    Columns totals, row_values;
} Product;

// Finding the sides.

static bool ignores(const Access *access, size_t level) {
    return level == NO_LEVEL || access_ignores(access, level);
}

static bool try_sides(Product *p, size_t down, size_t across) {
    Nest *n = p->n;
    Side sides[2] = {{.level = down}, {.level = across}};
    EACH (i, n->streams) {
        const Access *stream = &n->streams.at[i];
        if (!ignores(stream, across) && (down == NO_LEVEL || !ignores(stream, down))) return false;
        Side *side = &sides[!ignores(stream, across)];
        PUSH(n->l->arena, &side->streams, *stream);
    }
    if (!sides[0].streams.len || (down != NO_LEVEL && !sides[1].streams.len)) return false;
    for (size_t s = 0; s < 2; s++)
        if (sides[s].level != NO_LEVEL && imp_is_int(n->widths.at[sides[s].level], 1)) return false;
    p->sides[0] = sides[0];
    p->sides[1] = sides[1];
    return true;
}

static size_t stream_bytes(const Nest *n) {
    size_t bytes = 0;
    EACH (i, n->streams) bytes += prim_type_bytes(n->streams.at[i].elem);
    return bytes;
}

static bool is_within(const Product *p, size_t cost, size_t bytes) {
    return p->n->cost + p->op->cost <= cost && tuple_bytes(p->op->neutral) <= bytes &&
           stream_bytes(p->n) <= 2 * bytes;
}

static bool find_sides(Product *p) {
    const Nest *n = p->n;
    if (n->tiny || n->needs_scratch || n->body.outputs.len ||
        block_contains(n->par->par.body, STM_EMIT))
        return false;
    EACH (i, n->survey.reads) {
        const Access *read = &n->survey.reads.at[i];
        if (!access_ignores(read, n->inner) && !nest_stream(n, read->read)) return false;
    }
    if (is_within(p, SMALL_PATCH_COST, SMALL_PATCH_BYTES))
        for (size_t across = n->inner; across--;)
            for (size_t down = across; down--;)
                if (try_sides(p, down, across)) return true;
    if (is_within(p, LINE_COST, LINE_BYTES))
        for (size_t across = n->inner; across--;)
            if (try_sides(p, NO_LEVEL, across)) return true;
    return false;
}

// Sizes.

static bool is_line(const Product *p) { return p->sides[0].level == NO_LEVEL; }

// The side of the largest square of threads in a block.
static ImpExp *square_of(Kernel *k) {
    ImpExp *side = imp_i64(k->b, 1);
    for (int64_t next = 2; next <= WARP_SIZE; next *= 2)
        side = imp_select(k->b, exceeds(k->b, k->block_size, next * next - 1), imp_i64(k->b, next),
                          side);
    return side;
}

static void size_side(Product *p, Side *side, ImpExp *threads, ImpExp *patch) {
    ImpBuilder *b = p->k->b;
    side->vector = is_line(p) ? 1 : VECTOR;
    ImpExp *vector = imp_i64(b, side->vector);
    side->threads = gen_let(b, "side_threads", threads);
    side->patch =
        gen_let(b, "patch", imp_mul(b, at_least(b, imp_quot(b, patch, vector), 1), vector));
    side->length = gen_let(b, "side", imp_mul(b, side->threads, side->patch));
    // The padding spreads the steps of one row over the banks.
    side->pitch = is_line(p) ? side->length : imp_add(b, side->length, vector);
    ImpExp *elements = imp_mul(b, side->length, p->depth);
    side->fetches = gen_let(b, "fetches", imp_div_up(b, elements, p->k->block_size));
}

static void size_tiles(Product *p, int64_t patch) {
    Kernel *k = p->k;
    ImpBuilder *b = k->b;
    ImpExp *one = imp_i64(b, 1);
    if (is_line(p)) {
        p->depth = k->block_size;
        size_side(p, &p->sides[0], one, one);
        size_side(p, &p->sides[1], k->block_size,
                  kernel_size(k, "patch", SIZE_REGISTER_TILE, patch, patch));
        return;
    }
    p->depth = imp_i64(b, DEPTH);
    ImpExp *across = gen_let(b, "square", square_of(k));
    ImpExp *rows = kernel_size(k, "patch_rows", SIZE_REGISTER_TILE, patch, CPU_PATCH_ROWS);
    ImpExp *columns = kernel_size(k, "patch_columns", SIZE_REGISTER_TILE, patch, CPU_PATCH_COLUMNS);
    size_side(p, &p->sides[0], imp_quot(b, k->block_size, across), rows);
    size_side(p, &p->sides[1], across, columns);
}

static ImpExp *staged_count(const Product *p, const Side *side) {
    ImpBuilder *b = p->k->b;
    return imp_mul(b, imp_mul(b, side->pitch, p->depth), imp_i64(b, 2));
}

// Whether the tiles fit both the rows and the shared memory. A CPU's caches and vector units serve
// a single side as well without them.
static ImpExp *tiles_fit(const Product *p) {
    ImpBuilder *b = p->k->b;
    ImpExp *fit = is_line(p) ? imp_not(b, p->k->alone) : imp_bool(b, true), *bytes = imp_i64(b, 0);
    for (const Side *side = p->sides; side < p->sides + 2; side++) {
        if (side->level != NO_LEVEL)
            fit = imp_and(b, fit, imp_le(b, side->length, p->n->widths.at[side->level]));
        EACH (i, side->streams) {
            ImpExp *element = imp_i64(b, (int64_t)prim_type_bytes(side->streams.at[i].elem));
            bytes = imp_add(b, bytes, imp_mul(b, staged_count(p, side), element));
        }
    }
    return imp_and(b, fit, imp_not(b, exceeds(b, bytes, kernel_shared_budget(p->k))));
}

// Staging. A thread's rows are `threads` apart, so that results leave coalesced, but lie in vectors
// in shared memory.

static ImpExps indices_at(const Product *p, const Side *side, ImpExp *row, ImpExp *step) {
    ImpExps indices = exps_copy(p->k->arena, p->origin);
    if (side->level != NO_LEVEL)
        indices.at[side->level] = imp_add(p->k->b, side->first, as_i64(p->k->b, row));
    LAST(indices) = step;
    return indices;
}

static ImpExp *as_u32(ImpBuilder *b, ImpExp *x) { return imp_convert(b, PRIM_U32, x); }

static ImpExp *row_stored_at(const Side *side, ImpBuilder *b, ImpExp *cell) {
    ImpExp *vector = imp_int(b, PRIM_U32, side->vector), *threads = as_u32(b, side->threads);
    ImpExp *group = imp_quot(b, cell, vector);
    ImpExp *in_patch =
        imp_add(b, imp_mul(b, imp_quot(b, group, threads), vector), imp_rem(b, cell, vector));
    return imp_add(b, imp_mul(b, in_patch, threads), imp_rem(b, group, threads));
}

// One of the elements that a thread fetches.
typedef struct {
    ImpExp *cell, *step, *exists;
} Fetch;

static Fetch fetch_at(const Product *p, const Side *side, const Access *stream, ImpExp *slot) {
    Kernel *k = p->k;
    ImpBuilder *b = k->b;
    ImpExp *element =
        gen_let(b, "element", as_u32(b, imp_add(b, imp_mul(b, slot, k->threads), k->thread)));
    ImpExp *length = as_u32(b, side->length), *depth = as_u32(b, p->depth);
    ImpExp *all = imp_mul(b, side->length, p->depth);
    ImpExp *even = imp_eq(b, imp_mul(b, side->fetches, k->block_size), all);
    ImpExp *exists = imp_or(b, even, imp_lt(b, element, as_u32(b, all)));
    if (side->level != NO_LEVEL && access_is_adjacent(stream, side->level))
        return (Fetch){imp_rem(b, element, length), imp_quot(b, element, length), exists};
    return (Fetch){imp_quot(b, element, depth), imp_rem(b, element, depth), exists};
}

static void fetch_steps(const Product *p, const Side *side, ImpExp *first_step) {
    ImpBuilder *b = p->k->b;
    ImpExp *left = imp_min(b, imp_sub(b, LAST(p->n->widths), first_step), p->depth);
    left = gen_let(b, "left", as_u32(b, at_least(b, left, 0)));
    EACH (i, side->streams) {
        const Access *stream = &side->streams.at[i];
        GEN_UNROLLED (b, slot, as_i32(b, side->fetches)) {
            Fetch fetch = fetch_at(p, side, stream, slot);
            ImpExp *step = imp_add(b, first_step, as_i64(b, fetch.step));
            ImpExps indices = indices_at(p, side, row_stored_at(side, b, fetch.cell), step);
            ImpExp *x = gen_var(b, "x", imp_int(b, stream->elem, 0));
            GEN_IF (b, imp_and(b, fetch.exists, imp_lt(b, fetch.step, left)))
                gen_set(b, x,
                        gen_read(b, "x", stream->elem, stream->memory,
                                 access_address(b, stream, indices)));
            gen_write(b, side->fetched.at[i].memory, slot, x);
        }
    }
}

static ImpExp *staged_at(const Product *p, const Side *side, ImpExp *half, ImpExp *step,
                         ImpExp *cell) {
    ImpBuilder *b = p->k->b;
    ImpExp *line = imp_add(b, imp_mul(b, half, as_i32(b, p->depth)), as_i32(b, step));
    return imp_add(b, imp_mul(b, line, as_i32(b, side->pitch)), as_i32(b, cell));
}

static void stage_fetched(const Product *p, const Side *side, ImpExp *half) {
    ImpBuilder *b = p->k->b;
    EACH (i, side->streams) {
        GEN_UNROLLED (b, slot, as_i32(b, side->fetches)) {
            Fetch fetch = fetch_at(p, side, &side->streams.at[i], slot);
            ImpExp *x =
                gen_read(b, "x", side->fetched.at[i].type, side->fetched.at[i].memory, slot);
            GEN_IF (b, fetch.exists)
                gen_write(b, side->staged.at[i].memory,
                          staged_at(p, side, half, fetch.step, fetch.cell), x);
        }
    }
}

static void fragment_from_shared(const Product *p, const Side *side, ImpExp *half, ImpExp *step) {
    ImpBuilder *b = p->k->b;
    ImpExp *vector = imp_i32(b, side->vector);
    GEN_UNROLLED (b, j, imp_quot(b, as_i32(b, side->patch), vector)) {
        ImpExp *group = imp_add(b, imp_mul(b, j, as_i32(b, side->threads)), side->place);
        ImpExp *from = staged_at(p, side, half, step, imp_mul(b, group, vector));
        EACH (i, side->staged)
            gen_vector(b, side->staged.at[i].type, (size_t)side->vector,
                       side->fragment.at[i].memory, imp_mul(b, j, vector),
                       side->staged.at[i].memory, from);
    }
}

static void fragment_from_global(const Product *p, const Side *side, ImpExp *step) {
    ImpBuilder *b = p->k->b;
    GEN_UNROLLED (b, row, as_i32(b, side->patch)) {
        ImpExps indices = indices_at(p, side, row, step);
        EACH (i, side->streams) {
            const Access *stream = &side->streams.at[i];
            ImpExp *x =
                gen_read(b, "x", stream->elem, stream->memory, access_address(b, stream, indices));
            gen_write(b, side->fragment.at[i].memory, row, x);
        }
    }
}

// Patches.

// One row of a thread's patch.
typedef struct {
    ImpExp *along[2], *slot;
    ImpExps indices;
    ImpExp *is_new;
} Spot;

static Spot open_patch(const Product *p) {
    ImpBuilder *b = p->k->b;
    Spot spot = {.slot = imp_i32(b, 0), .is_new = imp_bool(b, true)};
    spot.indices = exps_copy(b->arena, p->origin);
    for (size_t s = 0; s < 2; s++) {
        const Side *side = &p->sides[s];
        ImpExp *patch = as_i32(b, side->patch);
        spot.along[s] = gen_open_for(b, s ? "across" : "down", NULL, patch, NULL, true);
        spot.slot = imp_add(b, imp_mul(b, spot.slot, patch), spot.along[s]);
        if (side->level == NO_LEVEL) continue;
        ImpExp *row = imp_add(b, imp_mul(b, spot.along[s], as_i32(b, side->threads)), side->place);
        spot.indices.at[side->level] = imp_add(b, side->first, as_i64(b, row));
        spot.is_new =
            imp_and(b, spot.is_new, imp_le(b, side->first_new, spot.indices.at[side->level]));
    }
    return spot;
}

static void close_patch(const Product *p) {
    gen_leave(p->k->b);
    gen_leave(p->k->b);
}

static void start_rows(Product *p) {
    Nest *n = p->n;
    ImpBuilder *b = n->b;
    ImpExp *area = imp_mul(b, p->sides[0].patch, p->sides[1].patch);
    Values values = nest_row_values(n);
    p->totals = columns_new(b, "totals", SPACE_PRIVATE, p->op->neutral, area);
    p->row_values = columns_new(b, "row", SPACE_PRIVATE, tuple_like(b, values), area);
    Spot spot = open_patch(p);
    nest_enter_row(n, spot.indices, imp_bool(b, true));
    columns_write(b, p->row_values, spot.slot, lower_scalars(n->l, values));
    columns_write(b, p->totals, spot.slot, p->op->neutral);
    close_patch(p);
}

static void fold_fragments(const Product *p, ImpExp *step) {
    Nest *n = p->n;
    ImpBuilder *b = n->b;
    Spot spot = open_patch(p);
    nest_resume_row(n, spot.indices, columns_read(b, p->row_values, spot.slot));
    nest_enter_item(n, step);
    Stage rest = n->body;
    for (size_t s = 0; s < 2; s++)
        rest = nest_supply(n, &rest, p->sides[s].streams,
                           columns_read(b, p->sides[s].fragment, spot.along[s]));
    ImpExps operands = nest_run(n, &rest, p->operands, p->op->neutral);
    ImpExps total = columns_read(b, p->totals, spot.slot);
    columns_write(b, p->totals, spot.slot, operator_apply(p->op, total, operands));
    close_patch(p);
}

static void finish_rows(const Product *p) {
    ImpBuilder *b = p->k->b;
    Spot spot = open_patch(p);
    GEN_IF (b, spot.is_new) {
        nest_resume_row(p->n, spot.indices, columns_read(b, p->row_values, spot.slot));
        nest_finish_row(p->n, columns_read(b, p->totals, spot.slot));
    }
    close_patch(p);
}

static void fold_staged_step(const Product *p, ImpExp *half, ImpExp *start, ImpExp *step) {
    for (size_t s = 0; s < 2; s++) fragment_from_shared(p, &p->sides[s], half, step);
    fold_fragments(p, imp_add(p->k->b, start, as_i64(p->k->b, step)));
}

// Padding would be wrong for a general operator, so the steps that are left over get their own
// loop.
static void fold_staged(const Product *p, ImpExp *half, ImpExp *start) {
    ImpBuilder *b = p->k->b;
    ImpExp *count =
        gen_let(b, "steps", as_i32(b, imp_min(b, imp_sub(b, LAST(p->n->widths), start), p->depth)));
    ImpExp *unrolled = imp_i32(b, 0), *depth = imp_i32(b, DEPTH);
    if (p->k->target.has_warps) {
        unrolled = gen_let(b, "unrolled", imp_sub(b, count, low_part(b, count, depth)));
        GEN_FOR (b, group, high_part(b, count, depth))
            GEN_UNROLLED (b, step, depth)
                fold_staged_step(p, half, start, imp_add(b, imp_mul(b, group, depth), step));
    }
    GEN_FOR_STEP (b, step, unrolled, count, NULL) fold_staged_step(p, half, start, step);
}

// Shared memory has two halves that take turns, so one barrier for each turn is enough.
static void fold_rows(const Product *p) {
    Kernel *k = p->k;
    ImpBuilder *b = k->b;
    ImpExp *width = LAST(p->n->widths), *zero = imp_i64(b, 0);
    GEN_IF (b, imp_not(b, k->alone))
        for (size_t s = 0; s < 2; s++) fetch_steps(p, &p->sides[s], zero);
    ImpExp *half = gen_var(b, "half", imp_i32(b, 0));
    GEN_FOR_STEP (b, start, zero, imp_select(b, k->alone, zero, width), p->depth) {
        for (size_t s = 0; s < 2; s++) stage_fetched(p, &p->sides[s], half);
        gen_barrier(b, FENCE_LOCAL);
        for (size_t s = 0; s < 2; s++) fetch_steps(p, &p->sides[s], imp_add(b, start, p->depth));
        fold_staged(p, half, start);
        gen_set(b, half, imp_sub(b, imp_i32(b, 1), half));
    }
    if (k->target.has_warps || is_line(p)) return;
    GEN_FOR (b, step, imp_select(b, k->alone, width, zero)) {
        for (size_t s = 0; s < 2; s++) fragment_from_global(p, &p->sides[s], step);
        fold_fragments(p, step);
    }
}

static void enter_side(Product *p, Side *side, ImpExp *place) {
    ImpBuilder *b = p->k->b;
    ImpExps like = tuple_like_accesses(b, side->streams);
    side->place = gen_let(b, "place", place);
    side->staged = columns_new(b, "staged", SPACE_SHARED, like, staged_count(p, side));
    side->fetched = columns_new(b, "fetched", SPACE_PRIVATE, like, side->fetches);
    side->fragment = columns_new(b, "fragment", SPACE_PRIVATE, like, side->patch);
    if (side->level == NO_LEVEL) return;
    ImpExp *last = imp_sub(b, p->n->widths.at[side->level], side->length);
    side->first_new = gen_let(b, "first_new", imp_mul(b, p->origin.at[side->level], side->length));
    side->first = gen_let(b, "first", imp_min(b, side->first_new, last));
    p->origin.at[side->level] = side->first;
}

static void launch_tiles(Product *p) {
    Kernel *k = p->k;
    ImpBuilder *b = k->b;
    ImpExps tiles = exps_copy(k->arena, p->n->widths);
    LAST(tiles) = imp_i64(b, 1);
    for (const Side *side = p->sides; side < p->sides + 2; side++)
        if (side->level != NO_LEVEL)
            tiles.at[side->level] =
                gen_let(b, "tiles", imp_div_up(b, tiles.at[side->level], side->length));
    Unflattener to_tile = unflattener_new(p->n->l, tiles);
    kernel_open(k, "", unflattener_size(b, &to_tile), NULL);
    KERNEL_BLOCKS(k, block) {
        p->origin = unflatten(b, &to_tile, block);
        ImpExp *across = as_i32(b, p->sides[1].threads);
        enter_side(p, &p->sides[0], is_line(p) ? imp_i32(b, 0) : high_part(b, k->thread, across));
        enter_side(p, &p->sides[1], low_part(b, k->thread, across));
        start_rows(p);
        fold_rows(p);
        finish_rows(p);
    }
    kernel_close(k);
}

static void open_version(Product *p, const char *pattern, int64_t patch, int64_t least_rows) {
    ImpBuilder *b = p->n->b;
    size_t shared_per_thread = is_line(p) ? 2 * stream_bytes(p->n) : 0;
    p->k = kernel_new(p->n, pattern, (KernelDefaults){BLOCK_SIZE, 1, shared_per_thread});
    size_tiles(p, patch);
    ImpExp *enough =
        kernel_reaches(p->k, "rows", least_rows, CPU_ROWS, nest_size(p->n, p->n->inner));
    GEN_IF (b, imp_and(b, enough, tiles_fit(p))) launch_tiles(p);
    gen_open_else(b);
}

size_t kernel_product_open(Nest *n) {
    if (!n->epilogue.block || par_scan(n->par)) return 0;
    Operator op = operator_new(n, n->par->par.reductions);
    Values operands = values_slice(n->body.block->yields, n->par->par.row_count, op.neutral.len);
    Product p = {.n = n, .op = &op, .operands = operands};
    if (!find_sides(&p)) return 0;
    if (is_line(&p)) {
        open_version(&p, "all_pairs", LINE_PATCH, LINE_ROWS);
        return 1;
    }
    bool large = n->l->target.has_warps && is_within(&p, LARGE_PATCH_COST, sizeof(float));
    if (large) open_version(&p, "large_product", LARGE_PATCH, LARGE_PATCH_ROWS);
    open_version(&p, "product", SMALL_PATCH, SMALL_PATCH_ROWS);
    return 1 + large;
}
