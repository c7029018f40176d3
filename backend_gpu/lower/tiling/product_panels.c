// product_panels.c: a product for blocks of one thread, as on a CPU, after Goto and van de
// Geijn. A block keeps the totals of a tile. For each range of steps it stages the second side in
// strips that stay in the second-level cache, and a few rows of the first side in the first. A
// patch of those rows by one strip then folds in vector registers, each row in order.
#include "backend_gpu/lower/tiling/product.h"

enum {
    TILE = 256,
    PANEL_BYTES = 256 << 10, // The most for a tile's totals, and for its staged strips.
    FEWEST_ROWS = 256,
    NARROWEST = 6,        // A second side with fewer rows leaves too many lanes idle.
    BLOCKS_PER_TILE = 4,  // Tiles are cut until the grid has no more than this for each.
    LEAST_TILE_ROWS = 32, // To pay for staging the strips.
    LEAST_ROW_WORK = 512, // Steps of all the items in a reduced row, to pay for staging it.
    FEWEST_STEPS = 24,    // Of one such item, to pay for passing its total through the tile.
    LIGHT_COST = 8,
    MODERATE_COST = 48,
};

typedef struct {
    const Product *p;
    Kernel *k;
    // Functions of sizes. A patch is `rows` by `strip`, and a tile at most `height` by `width`.
    ImpExp *rows, *strip, *height, *width, *depth;
    ImpExp *lengths[2]; // On the host: of the tiles, which are whole patches.
    // Of a reduced product: a block goes through the tiles in one part of the first side.
    Parts parts;
    ImpExp *part_length;
    // In a kernel, as i64.
    ImpExps batch;
    ImpExp *first[2], *count[2];
    Columns cells; // The start piece's results, for the whole tile.
    Columns staged[2];
} Panels;

static ImpExp *round_up(ImpBuilder *b, ImpExp *x, ImpExp *unit) {
    return imp_mul(b, imp_div_up(b, x, unit), unit);
}

// As many units as fit both `wanted` and the panel, at `bytes` for each element.
static ImpExp *capacity(Kernel *k, ImpExp *wanted, ImpExp *unit, ImpExp *bytes) {
    ImpBuilder *b = k->b;
    ImpExp *fits = imp_min(b, wanted, imp_quot(b, imp_i64(b, PANEL_BYTES), at_least(b, bytes, 1)));
    // A GPU compiles this kernel too, and has no room for panels.
    fits = imp_select(b, k->alone, fits, imp_i64(b, 1));
    return imp_mul(b, at_least(b, imp_quot(b, fits, unit), 1), unit);
}

static void size_patch(Panels *x) {
    const Product *p = x->p;
    ImpBuilder *b = x->k->b;
    size_t words = (values_bytes(p->carried) + 3) / 4;
    // Vectors of totals: enough to hide an addition's latency, and few enough for the registers.
    int64_t vectors = p->step.cost <= LIGHT_COST ? 16 : p->step.cost <= MODERATE_COST ? 4 : 2;
    while (vectors > 2 && (size_t)vectors * words > 16) vectors /= 2;
    int64_t across = p->kind == PRODUCT_MATRIX ? 1 + (vectors > 4) : 2 + 2 * (vectors > 4);
    x->rows = imp_i64(b, 1);
    if (p->kind == PRODUCT_MATRIX)
        x->rows = kernel_size_within(x->k, "patch_rows", SIZE_REGISTER_TILE, 1, vectors / across,
                                     (SizeRange){1, 12, false});
    ImpExp *wide = kernel_size_within(x->k, "patch_vectors", SIZE_REGISTER_TILE, 1, across,
                                      (SizeRange){1, 4, true});
    x->strip = gen_let(b, "strip", imp_mul(b, wide, imp_i64(b, IMP_LANES)));
}

static void size_panels(Panels *x) {
    const Product *p = x->p;
    Kernel *k = x->k;
    ImpBuilder *b = k->b;
    ImpExp *one = imp_i64(b, 1);
    ImpExp *depth = kernel_size(k, "depth", SIZE_TILE, 1, TILE);
    x->depth = gen_let(b, "depth", capacity(k, depth, one, one));
    ImpExp *staged = imp_i64(b, (int64_t)values_bytes(p->sides[1].piece.results));
    // Staging an own row transposes it, which is quick only while the strip is in the nearest
    // cache.
    ImpExp *columns =
        p->kind == PRODUCT_OWN_ROWS ? one : kernel_size(k, "columns", SIZE_TILE, 1, TILE);
    x->width = gen_let(b, "width", capacity(k, columns, x->strip, imp_mul(b, staged, x->depth)));
    x->height = one;
    if (p->kind != PRODUCT_MATRIX) return;
    ImpExp *rows = kernel_size(k, "tile_rows", SIZE_TILE, 1, TILE);
    ImpExp *cell = imp_i64(b, (int64_t)(values_bytes(p->carried) + values_bytes(p->kept)));
    x->height = gen_let(b, "height", capacity(k, rows, x->rows, imp_mul(b, cell, x->width)));
}

// Cuts a side evenly, into at least `wanted` tiles if they can be `least` long.
static ImpExp *cut_side(Panels *x, size_t which, ImpExp *wanted, ImpExp *least) {
    ImpBuilder *b = x->k->b;
    ImpExp *length = x->p->sides[which].length, *unit = which ? x->strip : x->rows;
    ImpExp *tiles = imp_min(b, wanted, imp_div_up(b, length, least));
    tiles = imp_max(b, tiles, imp_div_up(b, length, which ? x->width : x->height));
    tiles = gen_let(b, "tiles", at_least(b, tiles, 1));
    x->lengths[which] = gen_let(b, "tile_length", round_up(b, imp_div_up(b, length, tiles), unit));
    return gen_let(b, "tiles", imp_div_up(b, length, x->lengths[which]));
}

// Runs: rows of the second side that are neighbours along its last level, within one strip.

typedef struct {
    ImpExp *position, *length;
    ImpExps indices; // Of the first.
    ImpExp *next;
} Run;

static Run open_runs(const Panels *x, ImpExps indices, bool by_strips) {
    ImpBuilder *b = x->k->b;
    const Side *side = &x->p->sides[1];
    size_t level = LAST(side->levels);
    Run run = {.next = gen_var(b, "next", imp_i64(b, 0))};
    gen_open_while(b, imp_lt(b, run.next, x->count[1]));
    run.position = gen_let(b, "position", run.next);
    run.indices = side_indices(x->p, side, indices, imp_add(b, x->first[1], run.position));
    ImpExp *length = imp_min(b, imp_sub(b, x->count[1], run.position),
                             imp_sub(b, x->p->n->widths.at[level], run.indices.at[level]));
    if (by_strips)
        length = imp_min(b, length, imp_sub(b, x->strip, low_part(b, run.position, x->strip)));
    run.length = gen_let(b, "run_length", length);
    return run;
}

static void close_runs(const Panels *x, Run run) {
    gen_set(x->k->b, run.next, imp_add(x->k->b, run.position, run.length));
    gen_leave(x->k->b);
}

static ImpExps along_run(const Panels *x, Run run, ImpExp *column) {
    ImpExps indices = exps_copy(x->k->arena, run.indices);
    ImpExp **index = &indices.at[LAST(x->p->sides[1].levels)];
    *index = imp_add(x->k->b, *index, column);
    return indices;
}

// Rows and columns beyond the tile's end repeat its last, so that they cannot fail by themselves.
static ImpExps indices_along(const Panels *x, size_t which, ImpExps indices, ImpExp *position) {
    ImpBuilder *b = x->k->b;
    position = imp_min(b, position, imp_sub(b, x->count[which], imp_i64(b, 1)));
    return side_indices(x->p, &x->p->sides[which], indices, imp_add(b, x->first[which], position));
}

static void repeat_last(const Panels *x, Columns columns, ImpExp *last) {
    ImpBuilder *b = x->k->b;
    ImpExps values = columns_read(b, columns, last);
    ImpExp *missing = imp_sub(b, round_up(b, x->count[1], x->strip), x->count[1]);
    GEN_FOR (b, column, missing)
        columns_write(b, columns, imp_add(b, imp_add(b, last, imp_i64(b, 1)), column), values);
}

// The tile.

static ImpExp *cell_at(const Panels *x, ImpExp *row, ImpExp *column) {
    return imp_add(x->k->b, imp_mul(x->k->b, row, x->width), column);
}

static Columns some_columns(Columns all, size_t first, size_t count) {
    return (Columns){all.at + first, count, 0};
}

static void start_tile(Panels *x) {
    const Product *p = x->p;
    ImpBuilder *b = x->k->b;
    x->cells = columns_new(b, "cells", SPACE_PRIVATE, tuple_like(b, p->start.results),
                           imp_mul(b, x->height, x->width));
    GEN_FOR (b, row, round_up(b, x->count[0], x->rows)) {
        Run run = open_runs(x, indices_along(x, 0, x->batch, row), false);
        GEN_INDEPENDENT (b, column, NULL, run.length, NULL) {
            ImpExps values = piece_read_and_run(p, &p->start, along_run(x, run, column));
            columns_write(b, x->cells, imp_add(b, cell_at(x, row, run.position), column), values);
        }
        close_runs(x, run);
        repeat_last(x, x->cells, cell_at(x, row, imp_sub(b, x->count[1], imp_i64(b, 1))));
    }
}

static void finish_tile(const Panels *x) {
    ImpBuilder *b = x->k->b;
    Columns totals = some_columns(x->cells, 0, x->p->carried.len);
    GEN_FOR (b, row, x->count[0]) {
        Run run = open_runs(x, indices_along(x, 0, x->batch, row), false);
        GEN_INDEPENDENT (b, column, NULL, run.length, NULL) {
            ImpExp *cell = imp_add(b, cell_at(x, row, run.position), column);
            product_finish(x->p, along_run(x, run, column), columns_read(b, totals, cell));
        }
        close_runs(x, run);
    }
}

static void reduce_tile(const Panels *x, Columns running) {
    const Product *p = x->p;
    ImpBuilder *b = x->k->b;
    Columns totals = some_columns(x->cells, 0, p->carried.len);
    GEN_FOR (b, row, x->count[0]) {
        Run run = open_runs(x, indices_along(x, 0, x->batch, row), false);
        GEN_INDEPENDENT (b, column, NULL, run.length, NULL) {
            ImpExp *place = imp_add(b, run.position, column);
            ImpExps own = columns_read(b, totals, cell_at(x, row, place));
            ImpExps right = product_operands(p, along_run(x, run, column), own);
            columns_write(b, running, place,
                          operator_apply(&p->op, columns_read(b, running, place), right));
        }
        close_runs(x, run);
    }
}

// Whether any row in this part of the tile folds at all.
static ImpExp *any_folds(const Panels *x, ImpExp *top, ImpExp *rows, ImpExp *left,
                         ImpExp *columns) {
    ImpBuilder *b = x->k->b;
    if (!x->p->is_optional) return imp_bool(b, true);
    ImpExp *any = gen_var(b, "folds", imp_int(b, PRIM_U8, 0));
    GEN_FOR (b, row, rows) {
        GEN_FOR (b, column, columns) {
            ImpExp *cell = cell_at(x, imp_add(b, top, row), imp_add(b, left, column));
            ImpExp *folds = gen_read(b, "folds", PRIM_BOOL, LAST(x->cells).memory, cell);
            gen_set(b, any, imp_or(b, any, imp_convert(b, PRIM_U8, folds)));
        }
    }
    return imp_not(b, is_zero(b, any));
}

// Staging.

static ImpExp *strip_cell(const Panels *x, ImpExp *position, ImpExp *step) {
    ImpBuilder *b = x->k->b;
    ImpExp *within = low_part(b, position, x->strip);
    ImpExp *start = imp_mul(b, imp_sub(b, position, within), x->depth);
    return imp_add(b, imp_add(b, start, within), imp_mul(b, step, x->strip));
}

static void stage_in_strip(const Panels *x, Run run, ImpExp *start, ImpExp *step, ImpExp *column) {
    ImpBuilder *b = x->k->b;
    ImpExps indices = product_at_step(x->p, along_run(x, run, column), imp_add(b, start, step));
    ImpExps values = piece_read_and_run(x->p, &x->p->sides[1].piece, indices);
    columns_write(b, x->staged[1], imp_add(b, strip_cell(x, run.position, step), column), values);
}

static void stage_strips(const Panels *x, ImpExp *start, ImpExp *steps) {
    ImpBuilder *b = x->k->b;
    if (!x->staged[1].len) return;
    Run run = open_runs(x, x->batch, true);
    if (x->p->sides[1].along_steps) {
        GEN_FOR (b, column, run.length)
            GEN_FOR (b, step, steps) stage_in_strip(x, run, start, step, column);
    } else {
        GEN_FOR (b, step, steps)
            GEN_INDEPENDENT (b, column, NULL, run.length, NULL)
                stage_in_strip(x, run, start, step, column);
    }
    close_runs(x, run);
    GEN_FOR (b, step, steps)
        repeat_last(x, x->staged[1], strip_cell(x, imp_sub(b, x->count[1], imp_i64(b, 1)), step));
}

// The padding keeps the rows in different sets of the cache.
static ImpExp *staged_row_pitch(const Panels *x) {
    return imp_add(x->k->b, x->depth, imp_i64(x->k->b, IMP_LANES));
}

static void stage_rows(const Panels *x, ImpExp *top, ImpExp *start, ImpExp *steps) {
    ImpBuilder *b = x->k->b;
    GEN_FOR (b, row, x->rows) {
        ImpExps indices = indices_along(x, 0, x->batch, imp_add(b, top, row));
        GEN_INDEPENDENT (b, step, NULL, steps, NULL) {
            ImpExps at = product_at_step(x->p, indices, imp_add(b, start, step));
            columns_write(b, x->staged[0], imp_add(b, imp_mul(b, row, staged_row_pitch(x)), step),
                          piece_read_and_run(x->p, &x->p->sides[0].piece, at));
        }
    }
}

// Patches.

// One lane of one of a patch's vectors.
typedef struct {
    ImpExp *row, *column, *slot;
} Lane;

static Lane open_patch(const Panels *x) {
    ImpBuilder *b = x->k->b;
    ImpExp *lanes = imp_i64(b, IMP_LANES);
    Lane lane = {.row = gen_open_for(b, "down", NULL, x->rows, NULL, true)};
    ImpExp *first = gen_open_for(b, "across", NULL, x->strip, lanes, true);
    lane.column = imp_add(b, first, gen_open_independent(b, "lane", NULL, lanes, NULL));
    lane.slot = imp_add(b, imp_mul(b, lane.row, x->strip), lane.column);
    return lane;
}

static void close_patch(const Panels *x) {
    for (size_t loop = 0; loop < 3; loop++) gen_leave(x->k->b);
}

static void fold_lane(const Panels *x, Lane lane, Columns totals, ImpExp *const corner[2],
                      ImpExp *start, ImpExp *step) {
    const Product *p = x->p;
    ImpBuilder *b = x->k->b;
    ImpExp *row = imp_add(b, corner[0], lane.row), *column = imp_add(b, corner[1], lane.column);
    ImpExps staged[2];
    staged[0] =
        columns_read(b, x->staged[0], imp_add(b, imp_mul(b, lane.row, staged_row_pitch(x)), step));
    staged[1] =
        columns_read(b, x->staged[1], imp_add(b, strip_cell(x, corner[1], step), lane.column));
    ImpExps kept =
        columns_read(b, some_columns(x->cells, totals.len, p->kept.len), cell_at(x, row, column));
    ImpExps indices = indices_along(x, 1, indices_along(x, 0, x->batch, row), column);
    indices = product_at_step(p, indices, imp_add(b, start, step));
    ImpExps next = product_step(p, indices, columns_read(b, totals, lane.slot), kept, staged);
    columns_write(b, totals, lane.slot, next);
}

static void move_patch(const Panels *x, Columns totals, ImpExp *const corner[2], bool to_tile) {
    ImpBuilder *b = x->k->b;
    Columns in_tile = some_columns(x->cells, 0, totals.len);
    Lane lane = open_patch(x);
    ImpExp *cell = cell_at(x, imp_add(b, corner[0], lane.row), imp_add(b, corner[1], lane.column));
    if (to_tile)
        columns_write(b, in_tile, cell, columns_read(b, totals, lane.slot));
    else
        columns_write(b, totals, lane.slot, columns_read(b, in_tile, cell));
    close_patch(x);
}

static void fold_patch(const Panels *x, ImpExp *const corner[2], ImpExp *start, ImpExp *steps) {
    ImpBuilder *b = x->k->b;
    Columns totals = columns_new(b, "totals", SPACE_PRIVATE, tuple_like(b, x->p->carried),
                                 imp_mul(b, x->rows, x->strip));
    move_patch(x, totals, corner, false);
    GEN_FOR (b, step, steps) {
        fold_lane(x, open_patch(x), totals, corner, start, step);
        close_patch(x);
    }
    move_patch(x, totals, corner, true);
}

static void fold_tile(Panels *x) {
    const Product *p = x->p;
    ImpBuilder *b = x->k->b;
    ImpExp *zero = imp_i64(b, 0);
    x->staged[0] = columns_new(b, "rows", SPACE_PRIVATE, tuple_like(b, p->sides[0].piece.results),
                               imp_mul(b, x->rows, staged_row_pitch(x)));
    x->staged[1] = columns_new(b, "strips", SPACE_PRIVATE, tuple_like(b, p->sides[1].piece.results),
                               imp_mul(b, x->width, x->depth));
    GEN_FOR_STEP (b, start, zero, p->steps, x->depth) {
        ImpExp *steps = gen_let(b, "steps", imp_min(b, imp_sub(b, p->steps, start), x->depth));
        stage_strips(x, start, steps);
        GEN_FOR_STEP (b, top, zero, x->count[0], x->rows) {
            stage_rows(x, top, start, steps);
            GEN_FOR_STEP (b, left, zero, x->count[1], x->strip) {
                ImpExp *folds = any_folds(x, top, x->rows, left, x->strip);
                GEN_IF (b, folds) fold_patch(x, (ImpExp *[]){top, left}, start, steps);
            }
        }
    }
}

static void enter_side(Panels *x, size_t which, ImpExp *first) {
    ImpBuilder *b = x->k->b;
    x->first[which] = gen_let(b, "first", first);
    ImpExp *left = imp_sub(b, x->p->sides[which].length, x->first[which]);
    x->count[which] = gen_let(b, "count", imp_min(b, left, x->lengths[which]));
}

static void compute_tile(Panels *x, ImpExp *top) {
    ImpBuilder *b = x->k->b;
    enter_side(x, 0, top);
    start_tile(x);
    ImpExp *folds = any_folds(x, imp_i64(b, 0), x->count[0], imp_i64(b, 0), x->count[1]);
    GEN_IF (b, folds) fold_tile(x);
}

static void reduce_part(Panels *x, ImpExp *part) {
    const Product *p = x->p;
    ImpBuilder *b = x->k->b;
    Columns running = columns_new(b, "running", SPACE_PRIVATE, p->op.neutral, x->width);
    GEN_FOR (b, column, x->count[1]) columns_write(b, running, column, p->op.neutral);
    ImpExp *first = gen_let(b, "first", imp_mul(b, part, x->part_length));
    ImpExp *end =
        gen_let(b, "end", imp_min(b, imp_add(b, first, x->part_length), p->sides[0].length));
    GEN_FOR_STEP (b, top, first, end, x->lengths[0]) {
        compute_tile(x, top);
        reduce_tile(x, running);
    }
    GEN_FOR (b, column, x->count[1]) {
        ImpExps row = indices_along(x, 1, x->batch, column);
        parts_store(p, x->parts, part, row, columns_read(b, running, column));
    }
}

// Joins the first side's tiles into about as many parts as are wanted, and returns how many.
static ImpExp *join_tiles(Panels *x, ImpExp *tiles, ImpExp *wanted) {
    ImpBuilder *b = x->k->b;
    ImpExp *each = gen_let(b, "part_tiles", imp_div_up(b, tiles, at_least(b, wanted, 1)));
    x->part_length = gen_let(b, "part_length", imp_mul(b, each, x->lengths[0]));
    x->parts = parts_new(x->p, gen_let(b, "parts", imp_div_up(b, tiles, each)), imp_bool(b, true));
    return x->parts.count;
}

static void launch_panels(Panels *x) {
    const Product *p = x->p;
    Kernel *k = x->k;
    ImpBuilder *b = k->b;
    ImpExps tiles = product_batch_widths(p);
    ImpExp *batch = ref_count(b, (ArrayRef){.rank = tiles.len, .dims = tiles.at});
    ImpExp *wanted = imp_div_up(b, k->grid_size, imp_mul(b, batch, imp_i64(b, BLOCKS_PER_TILE)));
    wanted = gen_let(b, "wanted", wanted);
    ImpExp *across = imp_div_up(b, p->sides[1].length, x->width);
    ImpExp *down = cut_side(x, 0, imp_div_up(b, wanted, across), imp_i64(b, LEAST_TILE_ROWS));
    if (p->is_reduced) down = join_tiles(x, down, imp_div_up(b, wanted, across));
    PUSH(k->arena, &tiles, cut_side(x, 1, imp_div_up(b, wanted, down), x->strip));
    PUSH(k->arena, &tiles, down);
    Unflattener to_tile = unflattener_new(p->n->l, tiles);
    kernel_open(k, "", unflattener_size(b, &to_tile), NULL);
    KERNEL_BLOCKS(k, block) {
        ImpExps tile = unflatten(b, &to_tile, block);
        x->batch = (ImpExps){tile.at, p->rank, 0};
        enter_side(x, 1, imp_mul(b, tile.at[p->rank], x->lengths[1]));
        if (p->is_reduced) {
            reduce_part(x, LAST(tile));
        } else {
            compute_tile(x, imp_mul(b, LAST(tile), x->lengths[0]));
            finish_tile(x);
        }
    }
    kernel_close(k);
    if (p->is_reduced) parts_combine(p, k, x->parts);
}

size_t product_open_panels(const Product *p, ImpExp *applies) {
    ImpBuilder *b = p->n->b;
    Panels x = {.p = p, .k = kernel_new(p->n, "panels", (KernelDefaults){WARP_SIZE, 1, 0})};
    size_patch(&x);
    size_panels(&x);
    ImpExp *enough = kernel_reaches(x.k, "rows", INT64_MAX, FEWEST_ROWS, nest_size(p->n, p->rank));
    ImpExp *suits = imp_and(b, x.k->alone, exceeds(b, p->sides[1].length, NARROWEST - 1));
    if (p->is_reduced) {
        ImpExp *work = imp_mul(b, p->steps, p->sides[0].length);
        suits = imp_and(b, suits, kernel_reaches(x.k, "steps", INT64_MAX, FEWEST_STEPS, p->steps));
        suits = imp_and(b, suits, kernel_reaches(x.k, "work", INT64_MAX, LEAST_ROW_WORK, work));
    }
    GEN_IF (b, imp_and(b, imp_and(b, applies, enough), suits)) launch_panels(&x);
    gen_open_else(b);
    return 1;
}
