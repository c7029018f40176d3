// stencil_sheet.c: loads a window's tile into shared memory.
//
// A row's place in shared memory is congruent to its address, modulo a vector. So every load is an
// aligned vector, whatever the array's width and wherever a slice starts.
#include "backend_gpu/lower/tiling/stencil_tiles.h"

enum { NO_PLACE = -VECTOR_BYTES };

static ImpExp *with_halo(const Tiler *t, const Sheet *sheet, Axis axis, ImpExp *length) {
    return imp_add(t->k->b, length, imp_convert(t->k->b, length->type, sheet->span[axis]));
}

Sheet sheet_new(const Tiler *t, const Window *w) {
    ImpBuilder *b = t->k->b;
    Sheet sheet = {.window = w, .first = w->taps.at[0].read, .extents = t->extents, .depth = 1};
    sheet.vector = (int32_t)(VECTOR_BYTES / prim_type_bytes(sheet.first->array.elem));
    sheet.first_piece = imp_i32(b, 0);
    // One plane more than is read, so that one barrier for each step is enough.
    if (t->lead) sheet.depth = (int32_t)window_span(w, AXIS_PLANE) + 2;
    for (Axis axis = 0; axis < AXIS_COUNT; axis++) {
        sheet.least[axis] = imp_i64(b, w->least[axis]);
        sheet.span[axis] = imp_i64(b, window_span(w, axis));
    }
    return sheet;
}

static void note_readable(ImpBuilder *b, Sheet *sheet, ArrayRef array) {
    ImpExp *lowest = array.offset, *highest = array.offset, *zero = imp_i64(b, 0);
    for (size_t axis = 0; axis < array.rank; axis++) {
        ImpExp *reach =
            imp_mul(b, imp_sub(b, array.dims[axis], imp_i64(b, 1)), array.strides[axis]);
        lowest = imp_add(b, lowest, imp_min(b, reach, zero));
        highest = imp_add(b, highest, imp_max(b, reach, zero));
    }
    sheet->lowest =
        gen_let(b, "lowest", sheet->lowest ? imp_min(b, sheet->lowest, lowest) : lowest);
    sheet->highest =
        gen_let(b, "highest", sheet->highest ? imp_max(b, sheet->highest, highest) : highest);
}

void sheet_size(const Tiler *t, Sheet *sheet) {
    ImpBuilder *b = t->k->b;
    ImpExp *vector = imp_i64(b, sheet->vector), *one = imp_i64(b, 1);
    ImpExp *columns = with_halo(t, sheet, AXIS_COLUMN, sheet->extents[AXIS_COLUMN].length);
    // With a vector to spare, the next row never starts after a gap, which would cause a bank
    // conflict. With an even number, no warp ends in the middle of a sector.
    ImpExp *pair = imp_add(b, vector, vector), *reach = imp_add(b, columns, imp_sub(b, pair, one));
    sheet->row_vectors =
        gen_let(b, "row_vectors", imp_mul(b, imp_div_up(b, reach, pair), imp_i64(b, 2)));
    sheet->rows =
        gen_let(b, "rows", with_halo(t, sheet, AXIS_ROW, sheet->extents[AXIS_ROW].length));
    ImpExp *vectors = imp_mul(b, sheet->rows, sheet->row_vectors);
    if (!sheet->slots) sheet->slots = gen_let(b, "slots", imp_div_up(b, vectors, t->k->block_size));
    sheet->cells = gen_let(b, "cells", imp_mul(b, vectors, vector));
    for (size_t axis = 0; axis < AXIS_COUNT; axis++) {
        const Extent *e = &sheet->extents[axis];
        ImpExp *slope = term_exp(b, sheet->first->address.slopes[e->level]);
        sheet->slopes[axis] = e->is_tiled ? gen_let(b, "slope", slope) : imp_i64(b, 0);
    }
    EACH (i, sheet->window->taps) {
        ArrayRef array = sheet->window->taps.at[i].read->array;
        if (!i || array.dims != sheet->window->taps.at[i - 1].read->array.dims)
            note_readable(b, sheet, array);
    }
}

static ImpExp *phase_of(ImpBuilder *b, const Sheet *sheet, ImpExp *address) {
    return low_part(b, as_i32(b, address), imp_i32(b, sheet->vector));
}

Plane sheet_plane(const Tiler *t, const Sheet *sheet, ImpExp *number) {
    ImpBuilder *b = t->k->b;
    const Extent *e = &sheet->extents[AXIS_PLANE];
    ImpExp *address = imp_mul(b, as_i64(b, number), sheet->slopes[AXIS_PLANE]);
    Plane plane = {.address = gen_let(b, "plane", imp_add(b, sheet->corner, address))};
    ImpExp *turn = imp_rem(b, imp_convert(b, PRIM_U32, number), imp_int(b, PRIM_U32, sheet->depth));
    ImpExp *start = imp_mul(b, as_i32(b, turn), as_i32(b, sheet->cells));
    plane.cell = gen_let(b, "plane_cell", imp_add(b, start, phase_of(b, sheet, plane.address)));
    plane.is_needed = imp_and(b, t->has_interior,
                              within(b, number, e->low, with_halo(t, sheet, AXIS_PLANE, e->high)));
    return plane;
}

// Works out which aligned vectors of a plane the thread loads, and where they go.
static void plan_pieces(const Tiler *t, const Sheet *sheet, Plane plane) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    const Extent *rows = &sheet->extents[AXIS_ROW], *columns = &sheet->extents[AXIS_COLUMN];
    ImpExp *per_row = as_i32(b, sheet->row_vectors), *vector = imp_i32(b, sheet->vector);
    ImpExp *odd = low_part(b, high_part(b, as_i32(b, plane.address), vector), imp_i32(b, 2));
    GEN_UNROLLED (b, slot, as_i32(b, sheet->slots)) {
        ImpExp *number = imp_add(b, imp_mul(b, slot, k->threads), k->thread);
        number = gen_let(b, "piece", imp_add(b, sheet->first_piece, number));
        ImpExp *row =
            imp_quot(b, imp_convert(b, PRIM_U32, number), imp_convert(b, PRIM_U32, per_row));
        row = gen_let(b, "row", rows->is_tiled ? as_i32(b, row) : imp_i32(b, 0));
        ImpExp *start =
            gen_let(b, "row_start", imp_mul(b, as_i64(b, row), sheet->slopes[AXIS_ROW]));
        ImpExp *column =
            imp_mul(b, imp_sub(b, imp_sub(b, number, odd), imp_mul(b, row, per_row)), vector);
        column = imp_sub(b, column, phase_of(b, sheet, imp_add(b, plane.address, start)));
        column = gen_let(b, "column", column);
        ImpExp *in_rows = within(b, row, rows->low, with_halo(t, sheet, AXIS_ROW, rows->high));
        ImpExp *in_columns =
            within(b, column, imp_sub(b, columns->low, imp_i32(b, sheet->vector - 1)),
                   with_halo(t, sheet, AXIS_COLUMN, columns->high));
        ImpExp *cell = imp_add(b, imp_mul(b, row, sheet->pitch), column);
        gen_write(b, sheet->offsets, slot, imp_add(b, start, as_i64(b, column)));
        gen_write(b, sheet->places, slot,
                  imp_select(b, imp_and(b, in_rows, in_columns), cell, imp_i32(b, NO_PLACE)));
    }
}

// An aligned vector of a plane.
typedef struct {
    ImpExp *address, *cell, *is_needed, *is_whole;
} Piece;

static Piece piece_at(const Tiler *t, const Sheet *sheet, Plane plane, ImpExp *slot) {
    ImpBuilder *b = t->k->b;
    ImpExp *offset = gen_read(b, "offset", PRIM_I64, sheet->offsets, slot);
    ImpExp *place = gen_read(b, "place", PRIM_I32, sheet->places, slot);
    Piece piece = {.address = gen_let(b, "address", imp_add(b, plane.address, offset))};
    piece.cell = imp_add(b, plane.cell, place);
    piece.is_needed =
        gen_let(b, "needed", imp_and(b, plane.is_needed, exceeds(b, place, NO_PLACE)));
    piece.is_whole = within(b, piece.address, sheet->lowest,
                            imp_sub(b, sheet->highest, imp_i64(b, sheet->vector - 2)));
    return piece;
}

// The newest plane that the tile's plane `step` needs.
static Plane plane_for(const Tiler *t, const Sheet *sheet, ImpExp *step) {
    return sheet_plane(t, sheet, gen_let(t->k->b, "newest", with_halo(t, sheet, AXIS_PLANE, step)));
}

// One plan serves all planes if they are a whole number of vectors apart.
void sheet_fetch(const Tiler *t, const Sheet *sheet, ImpExp *step, bool is_first) {
    ImpBuilder *b = t->k->b;
    ArrayRef array = sheet->first->array;
    Plane plane = plane_for(t, sheet, step);
    ImpExp *drifts = exceeds(b, phase_of(b, sheet, sheet->slopes[AXIS_PLANE]), 0);
    GEN_IF (b, imp_or(b, imp_bool(b, is_first), drifts)) plan_pieces(t, sheet, plane);
    GEN_UNROLLED (b, slot, as_i32(b, sheet->slots)) {
        Piece piece = piece_at(t, sheet, plane, slot);
        GEN_IF (b, imp_and(b, piece.is_needed, piece.is_whole))
            gen_vector(b, array.elem, (size_t)sheet->vector, sheet->fetched,
                       imp_mul(b, slot, imp_i32(b, sheet->vector)), array.memory, piece.address);
    }
}

// A vector that hangs over an end of the array.
static void stage_ragged(const Tiler *t, const Sheet *sheet, Piece piece) {
    ImpBuilder *b = t->k->b;
    ArrayRef array = sheet->first->array;
    GEN_ROLLED (b, part, NULL, imp_i32(b, sheet->vector), NULL) {
        ImpExp *address = gen_let(b, "address", imp_add(b, piece.address, as_i64(b, part)));
        GEN_IF (b, within(b, address, sheet->lowest, imp_add(b, sheet->highest, imp_i64(b, 1))))
            gen_write(b, sheet->shared, imp_add(b, piece.cell, part),
                      gen_read(b, "x", array.elem, array.memory, address));
    }
}

void sheet_stage(const Tiler *t, const Sheet *sheet, ImpExp *step) {
    ImpBuilder *b = t->k->b;
    Plane plane = plane_for(t, sheet, step);
    ImpExp *any_ragged = gen_var(b, "any_ragged", imp_bool(b, false));
    GEN_UNROLLED (b, slot, as_i32(b, sheet->slots)) {
        Piece piece = piece_at(t, sheet, plane, slot);
        gen_set(b, any_ragged,
                imp_or(b, any_ragged, imp_and(b, piece.is_needed, imp_not(b, piece.is_whole))));
        GEN_IF (b, piece.is_needed)
            gen_vector(b, sheet->first->array.elem, (size_t)sheet->vector, sheet->shared,
                       piece.cell, sheet->fetched, imp_mul(b, slot, imp_i32(b, sheet->vector)));
    }
    GEN_IF (b, any_ragged) {
        GEN_UNROLLED (b, slot, as_i32(b, sheet->slots)) {
            Piece piece = piece_at(t, sheet, plane, slot);
            GEN_IF (b, imp_and(b, piece.is_needed, imp_not(b, piece.is_whole)))
                stage_ragged(t, sheet, piece);
        }
    }
}

void sheet_enter(const Tiler *t, Sheet *sheet) {
    ImpBuilder *b = t->k->b;
    PrimType elem = sheet->first->array.elem;
    ImpExp *corner = affine_at(&t->s->in->box, sheet->first->address, t->origin);
    for (size_t axis = 0; axis < AXIS_COUNT; axis++)
        corner = imp_add(b, corner,
                         imp_mul(b, axis == AXIS_COLUMN ? imp_i64(b, 1) : sheet->slopes[axis],
                                 sheet->least[axis]));
    sheet->corner = gen_let(b, "corner", corner);
    ImpExp *vector = imp_i64(b, sheet->vector);
    ImpExp *row = as_i32(b, imp_sub(b, imp_mul(b, sheet->row_vectors, vector), vector));
    sheet->pitch =
        gen_let(b, "pitch", imp_add(b, row, phase_of(b, sheet, sheet->slopes[AXIS_ROW])));
    sheet->shared = gen_block(b, "window", SPACE_SHARED, elem,
                              imp_mul(b, sheet->cells, imp_i64(b, sheet->depth)));
    ImpExp *held = imp_mul(b, sheet->slots, vector);
    sheet->fetched = gen_block(b, "fetched", SPACE_PRIVATE, elem, held);
    sheet->offsets = gen_block(b, "offsets", SPACE_PRIVATE, PRIM_I64, sheet->slots);
    sheet->places = gen_block(b, "places", SPACE_PRIVATE, PRIM_I32, sheet->slots);
    // A register that is only ever set under a guard counts as live from the kernel's start.
    GEN_UNROLLED (b, i, as_i32(b, held)) gen_write(b, sheet->fetched, i, imp_int(b, elem, 0));
}
