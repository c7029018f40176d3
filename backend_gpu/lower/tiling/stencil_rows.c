// stencil_rows.c: a stencil for blocks of one thread, as on a CPU. Each takes a run of the
// flattened nest. The interior of a row is done in whole vectors with no test in them, and the
// caches supply the neighbours.
#include "backend_gpu/lower/tiling/stencil.h"
#include "backend_gpu/lower/vector_fold.h"

enum {
    MOST_VECTORS = 4, // In lockstep: these hide an addition's latency.
    PIECE = 2048,     // Items of a row whose operands are reduced at a time.
};

static ImpExps compute_item(Stencil *s, ImpExps indices) {
    EACH (i, s->in->reads) interior_read(s->in, &s->in->reads.at[i], indices);
    return stencil_compute(s, indices);
}

static ImpExps in_column(ImpBuilder *b, ImpExps row, ImpExp *start, ImpExp *lane) {
    ImpExps indices = exps_copy(b->arena, row);
    LAST(indices) = imp_add(b, start, lane);
    return indices;
}

// The vectors at the two ends overlap the aligned ones between them. An output may be an input too,
// so they are computed before anything is stored, and stored last.
static void run_interior(Stencil *s, ImpExps row, ImpExp *first, ImpExp *end) {
    ImpBuilder *b = s->n->b;
    ImpExp *lanes = imp_i64(b, IMP_LANES), *two = imp_i64(b, 2), *zero = imp_i64(b, 0);
    Columns ends =
        columns_new(b, "ends", SPACE_PRIVATE, tuple_like(b, s->results), imp_mul(b, lanes, two));
    ImpExp *to_last = gen_let(b, "to_last", imp_sub(b, imp_sub(b, end, lanes), first));
    GEN_FOR (b, side, two) {
        ImpExp *start = gen_let(b, "start", imp_add(b, first, imp_mul(b, side, to_last)));
        GEN_INDEPENDENT (b, lane, zero, lanes, NULL) {
            ImpExps results = compute_item(s, in_column(b, row, start, lane));
            columns_write(b, ends, imp_add(b, imp_mul(b, side, lanes), lane), results);
        }
    }
    ImpExp *aligned = imp_add(b, imp_sub(b, first, low_part(b, first, lanes)), lanes);
    GEN_FOR_STEP (b, start, aligned, imp_sub(b, end, lanes), lanes) {
        GEN_INDEPENDENT (b, lane, zero, lanes, NULL) {
            ImpExps indices = in_column(b, row, start, lane);
            stencil_store(s, indices, compute_item(s, indices));
        }
    }
    GEN_FOR (b, side, two) {
        ImpExp *start = gen_let(b, "start", imp_add(b, first, imp_mul(b, side, to_last)));
        GEN_INDEPENDENT (b, lane, zero, lanes, NULL) {
            ImpExps results = columns_read(b, ends, imp_add(b, imp_mul(b, side, lanes), lane));
            stencil_store(s, in_column(b, row, start, lane), results);
        }
    }
}

typedef struct {
    Stencil *s;
    ImpExps row, indices; // The second are those of the item that is open.
    ImpExp *start, *last; // Vectors that would start after `last` start there.
} Vectors;

static ImpExp *open_vectors(Lockstep *x) {
    Vectors *v = x->data;
    ImpBuilder *b = x->l->b;
    ImpExp *lanes = imp_i64(b, IMP_LANES);
    ImpExp *first = gen_open_for(b, "vector", NULL, x->items, lanes, true);
    ImpExp *start = gen_let(b, "start", imp_min(b, imp_add(b, v->start, first), v->last));
    ImpExp *lane = gen_open_independent(b, "lane", NULL, lanes, NULL);
    v->indices = in_column(b, v->row, start, lane);
    interior_bind_indices(v->s->in, v->indices);
    return imp_add(b, first, lane);
}

static void supply_read(Lockstep *x, const Value *value) {
    const Vectors *v = x->data;
    const LinearRead *read = interior_read_of(v->s->in, value);
    if (read) interior_read(v->s->in, read, v->indices);
}

static void slide_interior(Stencil *s, ImpExps row, ImpExp *first, ImpExp *end) {
    ImpBuilder *b = s->n->b;
    ImpExp *items = imp_i64(b, IMP_LANES * stencil_items_in_lockstep(s, MOST_VECTORS));
    Vectors v = {.s = s, .row = row};
    v.last = gen_let(b, "last", imp_sub(b, end, imp_i64(b, IMP_LANES)));
    Lockstep x = {.l = s->n->l,
                  .loops = s->in->loops,
                  .items = items,
                  .open = open_vectors,
                  .depth = 2,
                  .supply = supply_read,
                  .data = &v};
    GEN_FOR_STEP (b, start, first, end, items) {
        v.start = start;
        lockstep_run_loops(&x, s->inside.body.stms);
        ImpExp *item = open_vectors(&x);
        stencil_store(s, v.indices, stencil_resume(s, &x, item));
        lockstep_close(&x);
    }
}

// Runs the row's items from its last index up to `end`.
static void run_row(Stencil *s, ImpExps row, ImpExp *end) {
    ImpBuilder *b = s->n->b;
    const Box *box = &s->in->box;
    ImpExp *from = gen_let(b, "from", imp_max(b, LAST(row), box->first.at[s->n->inner]));
    ImpExp *to = gen_let(b, "to", imp_min(b, end, box->end.at[s->n->inner]));
    ImpExp *has_vector = imp_le(b, imp_add(b, from, imp_i64(b, IMP_LANES)), to);
    ImpExp *inside =
        gen_let(b, "inside", imp_and(b, has_vector, stencil_is_inside(s, row, s->n->inner)));
    GEN_IF (b, inside) (stencil_slides(s) ? slide_interior : run_interior)(s, row, from, to);
    GEN_FOR (b, side, imp_select(b, inside, imp_i32(b, 2), imp_i32(b, 1))) {
        ImpExp *left = is_zero(b, side);
        ImpExp *start = gen_let(b, "start", imp_select(b, left, LAST(row), to));
        ImpExp *stop = gen_let(b, "stop", imp_select(b, imp_and(b, left, inside), from, end));
        // A window that slides may be wide, and so may the edges.
        ImpExp *column = (stencil_slides(s) ? gen_open_independent
                                            : gen_open_rolled)(b, "column", start, stop, NULL);
        stencil_run_edge(s, in_column(b, row, column, imp_i64(b, 0)));
        gen_leave(b);
    }
}

static void launch_rows(Stencil *s, Kernel *k) {
    Nest *n = s->n;
    ImpBuilder *b = n->b;
    ImpExp *total = gen_let(b, "total", nest_size(n, n->indices.len));
    Unflattener to_indices = unflattener_new(n->l, n->widths);
    // Blocks take whole rows, unless that would leave too few of them.
    ImpExp *share = at_least(b, imp_div_up(b, total, k->grid_size), 4 * (int64_t)IMP_LANES);
    share = gen_let(b, "share", share);
    ImpExp *unit =
        imp_select(b, imp_le(b, LAST(n->widths), share), LAST(n->widths), imp_i64(b, IMP_LANES));
    unit = gen_let(b, "unit", unit);
    ImpExp *span = gen_let(b, "span", imp_mul(b, imp_div_up(b, share, unit), unit));
    kernel_open(k, "_rows", imp_div_up(b, total, span), NULL);
    KERNEL_BLOCKS(k, block) {
        ImpExp *next = gen_var(b, "next", imp_mul(b, block, span));
        ImpExp *end = gen_let(b, "end", imp_min(b, imp_add(b, next, span), total));
        GEN_WHILE (b, imp_lt(b, next, end)) {
            ImpExps row = unflatten(b, &to_indices, gen_let(b, "item", next));
            ImpExp *left =
                imp_min(b, imp_sub(b, LAST(n->widths), LAST(row)), imp_sub(b, end, next));
            left = gen_let(b, "left", left);
            run_row(s, row, gen_let(b, "row_end", imp_add(b, LAST(row), left)));
            gen_set(b, next, imp_add(b, next, left));
        }
    }
    kernel_close(k);
}

typedef struct {
    ImpBuilder *b;
    Columns cells;
} Operands;

static ImpExps read_operands(const void *data, ImpExp *index) {
    const Operands *operands = data;
    return columns_read(operands->b, operands->cells, index);
}

static void launch_pieces(Stencil *s, Kernel *k) {
    Nest *n = s->n;
    ImpBuilder *b = n->b;
    const Operator *op = &s->recast.op;
    // A GPU compiles this kernel too, and has no room for a piece.
    ImpExp *length = imp_select(b, k->alone, imp_i64(b, PIECE), imp_i64(b, 1));
    ImpExps pieces = exps_copy(b->arena, n->widths);
    LAST(pieces) = gen_let(b, "pieces", imp_div_up(b, LAST(n->widths), length));
    Columns totals = stencil_piece_totals(s, LAST(pieces));
    Unflattener to_piece = unflattener_new(n->l, pieces);
    kernel_open(k, "_rows", unflattener_size(b, &to_piece), NULL);
    KERNEL_BLOCKS(k, block) {
        ImpExps row = unflatten(b, &to_piece, block);
        LAST(row) = gen_let(b, "first", imp_mul(b, LAST(row), length));
        ImpExp *count =
            gen_let(b, "count", imp_min(b, imp_sub(b, LAST(n->widths), LAST(row)), length));
        Operands operands = {b, columns_new(b, "operands", SPACE_PRIVATE, op->neutral, length)};
        stencil_place_operands(s, operands.cells, row, imp_i64(b, 0));
        run_row(s, row, gen_let(b, "row_end", imp_add(b, LAST(row), count)));
        ImpExps total = tuple_vars(b, "total", op->neutral);
        vector_fold(op, read_operands, &operands, 1, imp_i64(b, 0), count, total);
        columns_write(b, totals, block, total);
    }
    kernel_close(k);
    recast_reduce_pieces(&s->recast, totals, LAST(pieces));
}

void stencil_open_rows(Stencil *s, Kernel *k, ImpExp *wanted) {
    GEN_IF (k->b, wanted) (stencil_is_reduced(s) ? launch_pieces : launch_rows)(s, k);
    gen_open_else(k->b);
}
