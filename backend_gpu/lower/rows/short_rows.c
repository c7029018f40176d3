// short_rows.c: a block's rows are one contiguous run of each array. It moves that run
// between global and shared memory with neighbouring threads on neighbouring elements, and each
// thread walks its own row in shared memory.
#include "backend_gpu/lower/rows/short_rows.h"

enum {
    BLOCK_SIZE = 128,
    LONG_ROW = 90,
    LEAST_ITEMS = 16,
    FEWEST_ROWS = 1 << 12,
    MOST_COST = 128,
    BATCH = 8
};

typedef struct {
    Kernel *k;
    Accesses stores;
    ImpExp *block_rows;         // On the host.
    ImpExp *width, *reciprocal; // An i32, and a u32 for the distance between gaps.
    ImpExp *first, *count;      // The block's items, in the flattened nest.
} Staging;

// Fills in the stores, if every access is either the same for a whole row or flat.
static bool is_stageable(Nest *n, Accesses *stores) {
    EACH (i, n->survey.reads) {
        const Access *read = &n->survey.reads.at[i];
        bool suits = nest_stream(n, read->read)
                         ? access_is_flat(read, n->widths)
                         : access_ignores(read, n->inner) || access_is_gather(read, n->inner);
        if (!suits) return false;
    }
    EACH (i, n->body.outputs) {
        Access write = access_of_place(n->l, n->body.outputs.at[i].place, n->indices.len);
        if (!access_is_flat(&write, n->widths)) return false;
        PUSH(n->l->arena, stores, write);
    }
    return n->streams.len + stores->len > 0;
}

// There is a gap wherever a row would start in the first bank again, so neither a warp's run nor
// its rows meet in a bank. The quotient is exact, since the product of its operands is below 2^31.
static ImpExp *cell_of(const Staging *s, ImpExp *item) {
    ImpBuilder *b = s->k->b;
    ImpExp *doubled = imp_convert(b, PRIM_U32, imp_add(b, item, item));
    return imp_add(b, item, as_i32(b, imp_binary(b, OP_MUL_HI, doubled, s->reciprocal)));
}

static ImpExp *gap_reciprocal(ImpBuilder *b, ImpExp *width) {
    ImpExp *banks = imp_i64(b, WARP_SIZE), *length = gen_let(b, "length", at_least(b, width, 1));
    ImpExp *common = imp_min(b, imp_and(b, length, imp_unary(b, OP_NEG, length)), banks);
    ImpExp *distance = imp_mul(b, imp_quot(b, length, common), banks);
    ImpExp *reciprocal =
        imp_add(b, imp_quot(b, imp_i64(b, INT64_C(1) << 31), distance), imp_i64(b, 1));
    return gen_let(b, "reciprocal", imp_convert(b, PRIM_U32, reciprocal));
}

static ImpExp *address_of(const Staging *s, const Access *access, ImpExp *item) {
    ImpBuilder *b = s->k->b;
    return imp_add(b, imp_add(b, access->address.base, s->first), as_i64(b, item));
}

static void load_rows(const Staging *s, Columns shared) {
    Kernel *k = s->k;
    ImpBuilder *b = k->b;
    Accesses streams = k->nest->streams;
    ImpExp *batch = imp_i32(b, BATCH);
    GEN_FOR_STEP (b, start, k->thread, s->count, imp_mul(b, k->threads, batch)) {
        Columns held = columns_new(b, "loaded", SPACE_PRIVATE, tuple_like_accesses(b, streams),
                                   imp_i64(b, BATCH));
        GEN_UNROLLED (b, slot, batch) {
            ImpExp *item = gen_let(b, "item", imp_add(b, start, imp_mul(b, slot, k->threads)));
            GEN_IF (b, imp_lt(b, item, s->count))
                EACH (i, streams) {
                    const Access *stream = &streams.at[i];
                    gen_write(b, held.at[i].memory, slot,
                              gen_read(b, "x", stream->elem, stream->memory,
                                       address_of(s, stream, item)));
                }
        }
        GEN_UNROLLED (b, slot, batch) {
            ImpExp *item = gen_let(b, "item", imp_add(b, start, imp_mul(b, slot, k->threads)));
            GEN_IF (b, imp_lt(b, item, s->count))
                columns_write(b, shared, cell_of(s, item), columns_read(b, held, slot));
        }
    }
}

static void store_rows(const Staging *s, Columns shared) {
    Kernel *k = s->k;
    ImpBuilder *b = k->b;
    GEN_FOR_STEP (b, item, k->thread, s->count, k->threads) {
        ImpExps values = columns_read(b, shared, cell_of(s, item));
        EACH (i, s->stores)
            gen_write(b, s->stores.at[i].memory, address_of(s, &s->stores.at[i], item),
                      values.at[i]);
    }
}

static void walk_row(const Staging *s, ImpExp *row, const Operator *op, Columns inputs,
                     Columns outputs, ShortRowStep *step, void *data) {
    Kernel *k = s->k;
    ImpBuilder *b = k->b;
    Nest *n = k->nest;
    ImpExps total = tuple_vars(b, "total", op->neutral);
    ImpExp *first_cell = gen_let(b, "first_cell", cell_of(s, imp_mul(b, row, s->width)));
    GEN_FOR (b, item, s->width) {
        ImpExp *cell = gen_let(b, "cell", imp_add(b, first_cell, item));
        nest_enter_item(n, as_i64(b, item));
        columns_write(b, outputs, cell, step(data, columns_read(b, inputs, cell), total));
    }
    nest_finish_row(n, total);
}

static void launch_rows(Staging *s, const Operator *op, ShortRowStep *step, void *data) {
    Kernel *k = s->k;
    ImpBuilder *b = k->b;
    Nest *n = k->nest;
    ImpExp *rows = gen_let(b, "rows", nest_size(n, n->inner)), *width = LAST(n->widths);
    s->reciprocal = gap_reciprocal(b, width);
    s->width = gen_let(b, "width", as_i32(b, width));
    ImpExp *cells =
        gen_let(b, "cells", imp_mul(b, s->block_rows, imp_add(b, width, imp_i64(b, 1))));
    Unflattener to_row = unflattener_new(n->l, (ImpExps){n->widths.at, n->inner, 0});
    kernel_open(k, "", imp_div_up(b, rows, s->block_rows), NULL);
    Columns inputs =
        columns_new(b, "inputs", SPACE_SHARED, tuple_like_accesses(b, n->streams), cells);
    Columns outputs =
        columns_new(b, "outputs", SPACE_SHARED, tuple_like_accesses(b, s->stores), cells);
    ImpExp *first_row = gen_let(b, "first_row", imp_mul(b, as_i64(b, k->block), s->block_rows));
    ImpExp *own_rows =
        gen_let(b, "own_rows", as_i32(b, imp_min(b, imp_sub(b, rows, first_row), s->block_rows)));
    s->first = gen_let(b, "first", imp_mul(b, first_row, width));
    s->count = gen_let(b, "count", imp_mul(b, own_rows, s->width));
    load_rows(s, inputs);
    if (inputs.len) gen_barrier(b, FENCE_LOCAL);
    GEN_FOR_STEP (b, own, k->thread, own_rows, k->threads) {
        ImpExp *row = gen_let(b, "row", imp_add(b, first_row, as_i64(b, own)));
        nest_enter_row(n, unflatten(b, &to_row, row), imp_bool(b, true));
        walk_row(s, own, op, inputs, outputs, step, data);
    }
    if (outputs.len) gen_barrier(b, FENCE_LOCAL);
    store_rows(s, outputs);
    kernel_close(k);
}

size_t kernel_short_rows_open(const Operator *op, ImpExp *unless, ShortRowStep *step, void *data) {
    Nest *n = op->nest;
    ImpBuilder *b = n->b;
    Staging s = {0};
    if (!n->l->target.has_warps || nest_has_one_row(n) || n->tiny || n->needs_scratch ||
        n->accumulators.len || n->cost + op->cost > MOST_COST || imp_is_int(unless, 1) ||
        !is_stageable(n, &s.stores))
        return 0;
    s.k = kernel_new(n, "short_rows", (KernelDefaults){BLOCK_SIZE, 1, 0});
    size_t bytes = tuple_bytes(tuple_like_accesses(b, n->streams)) +
                   tuple_bytes(tuple_like_accesses(b, s.stores));
    ImpExp *fits =
        imp_quot(b, imp_i64(b, kernel_shared_budget(s.k) / (int64_t)bytes), s.k->block_size);
    ImpExp *width = LAST(n->widths), *pitch = imp_add(b, width, imp_i64(b, 1));
    ImpExp *is_long = kernel_reaches(s.k, "team_length", LONG_ROW, LONG_ROW, width);
    ImpExp *is_short = imp_and(b, imp_lt(b, width, fits), imp_not(b, is_long));
    // A thread takes several very short rows, to keep enough loads in flight.
    ImpExp *each = imp_min(b, imp_quot(b, imp_i64(b, LEAST_ITEMS), at_least(b, width, 1)),
                           imp_quot(b, fits, pitch));
    s.block_rows = gen_let(b, "block_rows", imp_mul(b, s.k->block_size, at_least(b, each, 1)));
    ImpExp *many = kernel_reaches(s.k, "rows", FEWEST_ROWS, FEWEST_ROWS, nest_size(n, n->inner));
    GEN_IF (b, imp_and(b, imp_and(b, is_short, many), imp_not(b, unless)))
        launch_rows(&s, op, step, data);
    gen_open_else(b);
    return 1;
}
