// stencil_rows.c: a stencil for blocks of one thread, as on a CPU. Each takes a run of the
// flattened nest. The interior of a row is done in whole vectors with no test in them, and the
// caches supply the neighbours.
#include "backend_gpu/tiling/stencil.h"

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

// Runs the row's items from its last index up to `end`.
static void run_row(Stencil *s, ImpExps row, ImpExp *end) {
    ImpBuilder *b = s->n->b;
    const Box *box = &s->in->box;
    ImpExp *from = gen_let(b, "from", imp_max(b, LAST(row), LAST(box->first)));
    ImpExp *to = gen_let(b, "to", imp_min(b, end, LAST(box->end)));
    ImpExp *has_vector = imp_le(b, imp_add(b, from, imp_i64(b, IMP_LANES)), to);
    ImpExp *inside =
        gen_let(b, "inside", imp_and(b, has_vector, stencil_is_inside(s, row, s->n->inner)));
    GEN_IF (b, inside) run_interior(s, row, from, to);
    GEN_FOR (b, side, imp_select(b, inside, imp_i32(b, 2), imp_i32(b, 1))) {
        ImpExp *left = is_zero(b, side);
        ImpExp *start = gen_let(b, "start", imp_select(b, left, LAST(row), to));
        ImpExp *stop = gen_let(b, "stop", imp_select(b, imp_and(b, left, inside), from, end));
        GEN_ROLLED (b, column, start, stop, NULL)
            stencil_run_edge(s, in_column(b, row, column, imp_i64(b, 0)));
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

void stencil_open_rows(Stencil *s, Kernel *k, ImpExp *wanted) {
    GEN_IF (k->b, wanted) launch_rows(s, k);
    gen_open_else(k->b);
}
