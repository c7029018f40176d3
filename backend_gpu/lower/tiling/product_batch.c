// product_batch.c: a GPU's product for many matrices that would each leave most of a tile empty. A
// team of whole warps takes one matrix. It stages some steps of both sides in the order in which
// they lie, and each thread keeps a patch whose rows and columns are spread evenly over the matrix.
#include "backend_gpu/lower/tiling/product.h"
#include "backend_gpu/lower/tiling/skew.h"

enum {
    BLOCK_SIZE = 256,
    DEPTH = 32,
    GROUP = 8,
    SLOTS = 8, // Reads that a thread has in flight.
    LONGEST_SIDE = 64,
    FEWEST_RESULTS = 100, // Of a matrix. Smaller ones run at the speed of memory without tiles.
    FEWEST_MATRICES = 256,
    MOST_PATCH_COST = 32,
};

static const int32_t patch[2] = {4, 2};

typedef struct {
    const Side *side;
    // On the host.
    ImpExp *length, *threads, *cells; // The last are one matrix's.
    ImpExp *lines_at_once;            // That a team stages.
    Skew skew;                        // If it lies along the steps.
    // In a kernel.
    ImpExp *place;
    Columns staged;
} Face;

typedef struct {
    const Product *p;
    Kernel *k;
    Face faces[2];
    ImpExp *depth, *team_size, *teams, *matrices; // On the host.
    // In a kernel. A thread that `works` has a matrix, and one that `folds` a patch of it too.
    ImpExp *team, *lane, *works, *folds;
    ImpExps batch;
    Columns cells; // The start piece's results, for the patch.
} Batcher;

// Of i32s that are not negative, by a divisor from the host.
static ImpExp *quotient(ImpBuilder *b, ImpExp *x, ImpExp *divisor) {
    ImpExp *whole = imp_quot(b, imp_convert(b, PRIM_U32, x), imp_convert(b, PRIM_U32, divisor));
    return gen_let(b, "quotient", as_i32(b, whole));
}

static ImpExp *left_over(ImpBuilder *b, ImpExp *x, ImpExp *whole, ImpExp *divisor) {
    return gen_let(b, "rest", imp_sub(b, x, imp_mul(b, whole, as_i32(b, divisor))));
}

// A line is what lies together: a row's steps, or a step's rows.
static ImpExp *line_length(const Batcher *x, const Face *f) {
    return f->side->along_steps ? x->depth : f->length;
}

// Returns the bytes that a matrix takes for it.
static ImpExp *size_face(Batcher *x, size_t which) {
    ImpBuilder *b = x->k->b;
    Face *f = &x->faces[which];
    f->side = &x->p->sides[which];
    ImpExp *length = imp_min(b, f->side->length, imp_i64(b, LONGEST_SIDE));
    f->length = gen_let(b, "side", at_least(b, length, 1));
    f->threads = gen_let(b, "side_threads", imp_div_up(b, f->length, imp_i64(b, patch[which])));
    Values staged = f->side->piece.results;
    f->skew = skew_new(b, x->depth, staged.len ? staged.at[0]->type.elem : PRIM_I32);
    f->cells = gen_let(b, "cells",
                       f->side->along_steps ? skew_cells(b, f->skew, f->length)
                                            : imp_mul(b, f->length, x->depth));
    return imp_mul(b, f->cells, imp_i64(b, (int64_t)values_bytes(staged)));
}

// Returns whether the matrices suit, and one fits a block.
static ImpExp *size_teams(Batcher *x) {
    Kernel *k = x->k;
    ImpBuilder *b = k->b;
    ImpExp *warp = imp_i64(b, WARP_SIZE), *bytes = imp_i64(b, 0), *suits = imp_not(b, k->alone);
    x->depth = gen_let(b, "depth", at_least(b, imp_min(b, x->p->steps, imp_i64(b, DEPTH)), 1));
    for (size_t s = 0; s < 2; s++) {
        bytes = imp_add(b, bytes, size_face(x, s));
        suits = imp_and(b, suits, imp_eq(b, x->faces[s].length, x->p->sides[s].length));
    }
    ImpExp *patches = imp_mul(b, x->faces[0].threads, x->faces[1].threads);
    x->team_size = gen_let(b, "team_size", imp_mul(b, imp_div_up(b, patches, warp), warp));
    for (Face *f = x->faces; f < x->faces + 2; f++) {
        f->lines_at_once =
            gen_let(b, "lines_at_once", imp_quot(b, x->team_size, line_length(x, f)));
        suits = imp_and(b, suits, exceeds(b, f->lines_at_once, 0));
    }
    ImpExp *fit = imp_quot(b, imp_i64(b, kernel_shared_budget(k)), at_least(b, bytes, 1));
    x->teams = gen_let(b, "teams", imp_min(b, imp_quot(b, k->block_size, x->team_size), fit));
    ImpExp *results = imp_mul(b, x->faces[0].length, x->faces[1].length);
    return imp_and(b, suits,
                   imp_and(b, exceeds(b, x->teams, 0), exceeds(b, results, FEWEST_RESULTS - 1)));
}

static ImpExp *cell_of(const Batcher *x, const Face *f, ImpExp *line, ImpExp *within) {
    ImpBuilder *b = x->k->b;
    ImpExp *start = f->side->along_steps ? skew_line_start(b, f->skew, line)
                                         : imp_mul(b, line, as_i32(b, f->length));
    return imp_add(b, imp_add(b, imp_mul(b, x->team, as_i32(b, f->cells)), within), start);
}

static ImpExps compute_staged(const Batcher *x, const Face *f, ImpExp *start, ImpExp *line,
                              ImpExp *within) {
    ImpBuilder *b = x->k->b;
    ImpExp *row = f->side->along_steps ? line : within,
           *step = f->side->along_steps ? within : line;
    ImpExps indices = side_indices(x->p, f->side, x->batch, as_i64(b, row));
    indices = product_at_step(x->p, indices, imp_add(b, start, as_i64(b, step)));
    return piece_read_and_run(x->p, &f->side->piece, indices);
}

// A thread keeps its place within a line. It computes a few lines' values before it stores any, and
// takes the last line again for those beyond the end.
static void stage_face(const Batcher *x, const Face *f, ImpExp *start, ImpExp *left) {
    ImpBuilder *b = x->k->b;
    ImpExp *slots = imp_i32(b, SLOTS), *rows = as_i32(b, f->length),
           *apart = as_i32(b, f->lines_at_once);
    ImpExp *lines = f->side->along_steps ? rows : left,
           *length = f->side->along_steps ? left : rows;
    ImpExp *own = quotient(b, x->lane, line_length(x, f));
    ImpExp *within = left_over(b, x->lane, own, line_length(x, f));
    ImpExp *works =
        imp_and(b, x->works, imp_and(b, imp_lt(b, own, apart), imp_lt(b, within, length)));
    GEN_ROLLED (b, first, own, imp_select(b, works, lines, imp_i32(b, 0)),
                imp_mul(b, apart, slots)) {
        Columns held = columns_new(b, "held", SPACE_PRIVATE, tuple_like(b, f->side->piece.results),
                                   as_i64(b, slots));
        GEN_UNROLLED (b, slot, slots) {
            ImpExp *line = imp_min(b, imp_add(b, first, imp_mul(b, slot, apart)),
                                   imp_sub(b, lines, imp_i32(b, 1)));
            columns_write(b, held, slot, compute_staged(x, f, start, line, within));
        }
        GEN_UNROLLED (b, slot, slots) {
            ImpExp *line = gen_let(b, "line", imp_add(b, first, imp_mul(b, slot, apart)));
            GEN_IF (b, imp_lt(b, line, lines))
                columns_write(b, f->staged, cell_of(x, f, line, within),
                              columns_read(b, held, slot));
        }
    }
}

// Patches.

typedef struct {
    ImpExp *rows[2], *slot, *exists; // A row beyond its side's end repeats the last.
    ImpExps indices;
} Spot;

static Spot open_patch(const Batcher *x) {
    ImpBuilder *b = x->k->b;
    Spot spot = {.slot = imp_i32(b, 0), .exists = imp_bool(b, true), .indices = x->batch};
    for (size_t s = 0; s < 2; s++) {
        const Face *f = &x->faces[s];
        ImpExp *count = imp_i32(b, patch[s]), *length = as_i32(b, f->length);
        ImpExp *index = gen_open_for(b, s ? "across" : "down", NULL, count, NULL, true);
        ImpExp *row = imp_add(b, f->place, imp_mul(b, index, as_i32(b, f->threads)));
        spot.slot = imp_add(b, imp_mul(b, spot.slot, count), index);
        spot.exists = imp_and(b, spot.exists, imp_lt(b, row, length));
        spot.rows[s] = gen_let(b, "row", imp_min(b, row, imp_sub(b, length, imp_i32(b, 1))));
        spot.indices = side_indices(x->p, f->side, spot.indices, as_i64(b, spot.rows[s]));
    }
    return spot;
}

static void close_patch(const Batcher *x) {
    for (size_t s = 0; s < 2; s++) gen_leave(x->k->b);
}

static Columns totals_of(const Batcher *x) { return (Columns){x->cells.at, x->p->carried.len, 0}; }

static void fold_step(const Batcher *x, ImpExp *start, ImpExp *group, ImpExp *later) {
    const Product *p = x->p;
    ImpBuilder *b = x->k->b;
    Spot spot = open_patch(x);
    ImpExps staged[2], own = columns_read(b, x->cells, spot.slot);
    for (size_t s = 0; s < 2; s++) {
        const Face *f = &x->faces[s];
        ImpExp *cell = f->side->along_steps ? cell_of(x, f, spot.rows[s], imp_i32(b, 0))
                                            : cell_of(x, f, imp_i32(b, 0), spot.rows[s]);
        ImpExp *stride = f->side->along_steps ? imp_i32(b, 1) : as_i32(b, f->length);
        cell = imp_add(b, imp_add(b, cell, imp_mul(b, group, stride)), imp_mul(b, later, stride));
        staged[s] = columns_read(b, f->staged, cell);
    }
    ImpExp *step = imp_add(b, group, later);
    ImpExps indices = product_at_step(p, spot.indices, imp_add(b, start, as_i64(b, step)));
    columns_write(b, totals_of(x), spot.slot,
                  product_step(p, indices, own, tuple_from(own, p->carried.len), staged));
    close_patch(x);
}

// In unrolled groups, whose reads along a row are then at constant offsets.
static void fold_steps(const Batcher *x, ImpExp *start, ImpExp *count) {
    ImpBuilder *b = x->k->b;
    ImpExp *size = imp_i32(b, GROUP), *grouped = imp_sub(b, count, low_part(b, count, size));
    GEN_ROLLED (b, group, NULL, grouped, size)
        GEN_UNROLLED (b, later, size) fold_step(x, start, group, later);
    GEN_ROLLED (b, step, grouped, count, NULL) fold_step(x, start, step, imp_i32(b, 0));
}

// The kernel.

static void enter_matrix(Batcher *x, const Unflattener *to_batch) {
    Kernel *k = x->k;
    ImpBuilder *b = k->b;
    x->team = quotient(b, k->thread, x->team_size);
    x->lane = left_over(b, k->thread, x->team, x->team_size);
    ImpExp *matrix = gen_let(
        b, "matrix", imp_add(b, imp_mul(b, as_i64(b, k->block), x->teams), as_i64(b, x->team)));
    x->works = gen_let(
        b, "works",
        imp_and(b, imp_lt(b, x->team, as_i32(b, x->teams)), imp_lt(b, matrix, x->matrices)));
    x->batch = unflatten(b, to_batch, matrix);
    Face *down = &x->faces[0], *across = &x->faces[1];
    down->place = quotient(b, x->lane, across->threads);
    across->place = left_over(b, x->lane, down->place, across->threads);
    x->folds =
        gen_let(b, "folds", imp_and(b, x->works, imp_lt(b, down->place, as_i32(b, down->threads))));
    for (Face *f = x->faces; f < x->faces + 2; f++)
        f->staged = columns_new(b, "staged", SPACE_SHARED, tuple_like(b, f->side->piece.results),
                                imp_mul(b, f->cells, x->teams));
}

static void start_patch(Batcher *x) {
    const Product *p = x->p;
    ImpBuilder *b = x->k->b;
    ImpExps zeros = tuple_like(b, p->start.results);
    x->cells =
        columns_new(b, "cells", SPACE_PRIVATE, zeros, imp_i64(b, (int64_t)patch[0] * patch[1]));
    Spot spot = open_patch(x);
    columns_write(b, x->cells, spot.slot, zeros);
    GEN_IF (b, x->folds)
        columns_write(b, x->cells, spot.slot, piece_read_and_run(p, &p->start, spot.indices));
    close_patch(x);
}

static void launch_teams(Batcher *x, const Unflattener *to_batch) {
    const Product *p = x->p;
    ImpBuilder *b = x->k->b;
    kernel_open(x->k, "", imp_div_up(b, x->matrices, x->teams), NULL);
    enter_matrix(x, to_batch);
    start_patch(x);
    GEN_ROLLED (b, start, NULL, p->steps, x->depth) {
        ImpExp *left =
            gen_let(b, "left", as_i32(b, imp_min(b, imp_sub(b, p->steps, start), x->depth)));
        for (size_t s = 0; s < 2; s++) stage_face(x, &x->faces[s], start, left);
        gen_barrier(b, FENCE_LOCAL);
        fold_steps(x, start, gen_let(b, "steps", imp_select(b, x->folds, left, imp_i32(b, 0))));
        gen_barrier(b, FENCE_LOCAL);
    }
    Spot spot = open_patch(x);
    GEN_IF (b, imp_and(b, x->folds, spot.exists))
        product_finish(p, spot.indices, columns_read(b, totals_of(x), spot.slot));
    close_patch(x);
    kernel_close(x->k);
}

size_t product_open_batch(const Product *p, ImpExp *applies) {
    ImpBuilder *b = p->n->b;
    Unflattener to_batch = unflattener_new(p->n->l, product_batch_widths(p));
    Batcher x = {.p = p, .matrices = unflattener_size(b, &to_batch)};
    size_t cost = p->step.cost + cost_of(p->fold ? p->finish.stms : p->n->epilogue.stms);
    if (p->kind != PRODUCT_MATRIX || p->is_reduced || cost > MOST_PATCH_COST ||
        imp_is_int(x.matrices, 1))
        return 0;
    x.matrices = gen_let(b, "matrices", x.matrices);
    x.k = kernel_new(p->n, "batched_product", (KernelDefaults){BLOCK_SIZE, 4, 0});
    applies = imp_and(b, applies, size_teams(&x));
    ImpExp *enough = kernel_reaches(x.k, "matrices", FEWEST_MATRICES, FEWEST_MATRICES, x.matrices);
    GEN_IF (b, imp_and(b, enough, applies)) launch_teams(&x, &to_batch);
    gen_open_else(b);
    return 1;
}
