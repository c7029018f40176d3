// product_finish.c: what becomes of a tile's totals. They leave the threads' patches through shared
// memory, so the rest of a row's code exists once and its accesses coalesce. Those of a reduced
// product join each thread's running totals instead, which meet once at the end.
#include "backend_gpu/lower/tiling/product_tiles.h"

enum { UNROLLED_FINISH_COST = 48 };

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
    ImpExp *row = gen_let(b, "row", edge_row(t, down, line, round));
    ImpExp *exists = imp_and(b, imp_lt(b, row, down->count), imp_lt(b, column, across->count));
    GEN_IF (b, checked ? exists : imp_bool(b, true)) {
        ImpExps indices =
            side_indices(t->p, down->side, t->batch, imp_add(b, down->first, as_i64(b, row)));
        indices =
            side_indices(t->p, across->side, indices, imp_add(b, across->first, as_i64(b, column)));
        ImpExps totals = columns_read(b, sheet, sheet_cell(t, line, column));
        if (checked && t->parts.totals.len) {
            GEN_IF (b, exceeds(b, t->parts.count, 1))
                parts_store(t->p, t->parts, t->part, indices, totals);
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
                    sheet_cell(t, down->place, edge_row(t, across, across->place, index));
                columns_write(
                    b, sheet, cell,
                    columns_read(b, t->totals, imp_add(b, imp_mul(b, row, patch), index)));
            }
        }
    }
}

void tile_finish(const Tiler *t) {
    const Product *p = t->p;
    ImpBuilder *b = t->k->b;
    const Nest *n = p->n;
    Columns sheet =
        columns_new(b, "sheet", SPACE_SHARED, tuple_like(b, p->carried), sheet_cells(t));
    size_t cost = cost_of(p->fold ? p->finish.stms : n->epilogue.stms) + cost_of(n->prologue);
    ImpExp *is_whole = imp_bool(b, n->l->target.has_warps && cost <= UNROLLED_FINISH_COST);
    for (const Edge *e = t->edges; e < t->edges + 2; e++)
        is_whole = imp_and(b, is_whole, imp_le(b, as_i32(b, e->length), e->count));
    is_whole =
        gen_let(b, "is_whole", imp_and(b, is_whole, imp_not(b, exceeds(b, t->parts.count, 1))));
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

void tile_reduce(const Tiler *t, Columns running) {
    const Product *p = t->p;
    ImpBuilder *b = t->k->b;
    const Edge *down = &t->edges[0], *across = &t->edges[1];
    ImpExp *patch = as_i32(b, across->patch);
    GEN_UNROLLED (b, index, as_i32(b, down->patch)) {
        ImpExp *row = gen_let(b, "row", edge_row(t, down, down->place, index));
        GEN_IF (b, edge_has_row(t, down, row)) {
            ImpExps indices = edge_indices(t, down, t->batch, row);
            GEN_UNROLLED (b, column, patch) {
                ImpExps item =
                    edge_indices(t, across, indices, edge_row(t, across, across->place, column));
                ImpExp *slot = imp_add(b, imp_mul(b, index, patch), column);
                ImpExps right = product_operands(p, item, columns_read(b, t->totals, slot));
                columns_write(b, running, column,
                              operator_apply(&p->op, columns_read(b, running, column), right));
            }
        }
    }
}

void tile_store_reduced(const Tiler *t, Columns running) {
    const Product *p = t->p;
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    const Edge *down = &t->edges[0], *across = &t->edges[1];
    Columns sheet = columns_new(b, "sheet", SPACE_SHARED, p->op.neutral, sheet_cells(t));
    GEN_UNROLLED (b, index, as_i32(b, across->patch)) {
        ImpExp *cell = sheet_cell(t, down->place, edge_row(t, across, across->place, index));
        columns_write(b, sheet, cell, columns_read(b, running, index));
    }
    gen_barrier(b, FENCE_LOCAL);
    GEN_ROLLED (b, column, k->thread, across->count, k->threads) {
        ImpExps total = tuple_vars(b, "total", p->op.neutral);
        GEN_ROLLED (b, line, NULL, as_i32(b, down->threads), NULL)
            operator_append(&p->op, total, columns_read(b, sheet, sheet_cell(t, line, column)));
        parts_store(p, t->parts, t->part, edge_indices(t, across, t->batch, column), total);
    }
}
