// stencil_slide.c: a GPU's tile for items whose loops slide over their neighbours, as in a
// convolution with a filter of any size. A thread's items go through the loops in lockstep.
//
// The host works out each window's halo from the loops' counts. It cuts every distance between
// addresses into whole rows and some columns. A sheet is loaded by address, so any such cut is
// right, and the nearest row makes it small.
#include "backend_gpu/lower/tiling/stencil_tiles.h"

enum {
    SLOTS = 6,              // Vectors that a thread has in flight, enough for a usual tile at once.
    LARGEST_SIDE = 1 << 16, // No sheet with a longer one fits, and products of such do not wrap.
    MOST_SHEETS = 6,
};

typedef struct {
    ImpExp *along[AXIS_PLANE];
} Distance;

// Where a read is in its sheet, as i32s from the host.
typedef struct {
    const Sheet *sheet;
    Distance start, *steps; // For each of the box's levels that is a loop's.
} Route;

// Choosing what is staged.

static bool is_common(const Stencil *s, const LinearRead *read) {
    return affine_ignores(read->address, s->n->inner) &&
           (!s->n->inner || affine_ignores(read->address, s->n->inner - 1));
}

static bool is_near(const Stencil *s, const LinearRead *read, int64_t distance) {
    int64_t row = s->n->inner ? read->address.slopes[s->n->inner - 1].sample : 0;
    int64_t rows = row > 0 ? nearest_multiple(distance, row) : 0;
    int64_t columns = sample_step(distance, rows, -row);
    return -SAMPLE_EDGE <= rows && rows <= SAMPLE_EDGE && -SAMPLE_EDGE <= columns &&
           columns <= SAMPLE_EDGE;
}

static bool stays_near(const Stencil *s, const LinearRead *read) {
    if (s->n->inner && read->address.slopes[s->n->inner - 1].sample <= 0) return false;
    for (size_t level = s->n->indices.len; level < s->in->indices.len; level++)
        if (!is_near(s, read, read->address.slopes[level].sample)) return false;
    return read->address.slopes[s->n->inner].sample == 1;
}

static Window *window_near(const Stencil *s, Windows windows, const LinearRead *read) {
    EACH (i, windows) {
        const LinearRead *first = windows.at[i].taps.at[0].read;
        int64_t distance = sample_step(read->address.base.sample, first->address.base.sample, -1);
        if (stencil_reads_match(s, first, read) &&
            (is_common(s, read) || is_near(s, read, distance)))
            return &windows.at[i];
    }
    return NULL;
}

// A loop's reads open windows, and those outside loops may only join them.
static Windows find_windows(const Stencil *s) {
    Arena *arena = s->n->l->arena;
    Windows windows = {0};
    bool slides = false;
    for (size_t pass = 0; pass < 2; pass++) {
        EACH (i, s->in->reads) {
            const LinearRead *read = &s->in->reads.at[i];
            if (stencil_read_is_in_loop(s, read) != !pass ||
                (!stays_near(s, read) && !is_common(s, read)))
                continue;
            Window *w = window_near(s, windows, read);
            if (!w && (pass || windows.len == MOST_SHEETS)) continue;
            if (!w) PUSH(arena, &windows, (Window){0});
            PUSH(arena, w ? &w->taps : &LAST(windows).taps, (Tap){.read = read});
            slides |= !is_common(s, read);
        }
    }
    return slides ? windows : (Windows){0};
}

// Sizes, on the host.

static Distance cut_distance(const Tiler *t, const Sheet *sheet, ImpExp *distance) {
    ImpBuilder *b = t->k->b;
    if (!sheet->extents[AXIS_ROW].is_tiled) return (Distance){{distance, imp_i64(b, 0)}};
    ImpExp *row = at_least(b, term_exp(b, sheet->first->address.slopes[t->s->n->inner - 1]), 1);
    ImpExp *rounded = imp_add(b, distance, imp_quot(b, row, imp_i64(b, 2)));
    ImpExp *rows = gen_let(b, "rows", imp_binary(b, OP_DIV, rounded, row));
    return (Distance){{gen_let(b, "columns", imp_sub(b, distance, imp_mul(b, rows, row))), rows}};
}

// Widens the sheet's halo for a read. Until the halo is known, `span` holds its far ends.
static Route route_of(const Tiler *t, Sheet *sheet, const LinearRead *read) {
    ImpBuilder *b = t->k->b;
    const Box *box = &t->s->in->box;
    ImpExp *zero = imp_i64(b, 0);
    Affine from_first = affine_difference(box, read->address, sheet->first->address);
    Route route = {sheet, cut_distance(t, sheet, term_exp(b, from_first.base)),
                   NEW_ARRAY(b->arena, Distance, box->widths.len)};
    Distance least = route.start, most = route.start;
    for (size_t level = t->s->n->indices.len; level < box->widths.len; level++) {
        if (affine_ignores(read->address, level)) continue;
        route.steps[level] = cut_distance(t, sheet, term_exp(b, read->address.slopes[level]));
        ImpExp *last = imp_sub(b, box->widths.at[level], imp_i64(b, 1));
        for (size_t axis = 0; axis < AXIS_PLANE; axis++) {
            ImpExp *reach = imp_mul(b, route.steps[level].along[axis], last);
            least.along[axis] = imp_add(b, least.along[axis], imp_min(b, reach, zero));
            most.along[axis] = imp_add(b, most.along[axis], imp_max(b, reach, zero));
        }
    }
    for (size_t axis = 0; axis < AXIS_PLANE; axis++) {
        sheet->least[axis] = gen_let(b, "least", imp_min(b, sheet->least[axis], least.along[axis]));
        sheet->span[axis] = gen_let(b, "most", imp_max(b, sheet->span[axis], most.along[axis]));
    }
    return route;
}

// Returns whether the reads really move together.
static ImpExp *measure_halo(Tiler *t, Sheet *sheet) {
    ImpBuilder *b = t->k->b;
    const Stencil *s = t->s;
    const Term *slopes = sheet->first->address.slopes;
    ImpExp *holds = imp_bool(b, true);
    if (!is_common(s, sheet->first)) {
        holds = imp_eq(b, term_exp(b, slopes[s->n->inner]), imp_i64(b, 1));
        if (!is_line(t))
            holds = imp_and(b, holds, exceeds(b, term_exp(b, slopes[s->n->inner - 1]), 0));
    }
    EACH (i, sheet->window->taps) {
        const LinearRead *read = sheet->window->taps.at[i].read;
        Route route = route_of(t, sheet, read);
        map_put(b->arena, &t->routes, read, arena_copy(b->arena, &route, 1, sizeof route));
        holds =
            gen_let(b, "together", imp_and(b, holds, stencil_slopes_match(s, sheet->first, read)));
    }
    for (size_t axis = 0; axis < AXIS_PLANE; axis++) {
        ImpExp *span = imp_sub(b, sheet->span[axis], sheet->least[axis]);
        sheet->span[axis] = gen_let(b, "span", imp_min(b, span, imp_i64(b, LARGEST_SIDE)));
    }
    return holds;
}

static const Extent *one_item(const Tiler *t) {
    ImpBuilder *b = t->k->b;
    Extent *extents = NEW_ARRAY(b->arena, Extent, AXIS_COUNT);
    for (size_t axis = 0; axis < AXIS_COUNT; axis++)
        extents[axis] =
            (Extent){.length = imp_i64(b, 1), .low = imp_i32(b, 0), .high = imp_i32(b, 1)};
    return extents;
}

ImpExp *slide_size_sheets(Tiler *t, ImpExp *room) {
    ImpBuilder *b = t->k->b;
    Windows windows = find_windows(t->s);
    EACH (i, windows) {
        Sheet sheet = sheet_new(t, &windows.at[i]);
        if (is_common(t->s, sheet.first)) sheet.extents = one_item(t);
        sheet.slots = imp_i64(b, sheet.extents == t->extents ? SLOTS : 1);
        PUSH(b->arena, &t->sheets, sheet);
    }
    ImpExp *holds = imp_bool(b, windows.len > 0);
    EACH (i, t->sheets) {
        Sheet *sheet = &t->sheets.at[i];
        holds = imp_and(b, holds, measure_halo(t, sheet));
        sheet_size(t, sheet);
        room = imp_sub(b, room, imp_mul(b, sheet->cells, imp_i64(b, VECTOR_BYTES / sheet->vector)));
    }
    return imp_and(b, holds, exceeds(b, room, -1));
}

// In the kernel.

void slide_load(Tiler *t) {
    ImpBuilder *b = t->k->b;
    ImpExp *plane = imp_i32(b, 0);
    EACH (i, t->sheets) {
        Sheet *sheet = &t->sheets.at[i];
        sheet_enter(t, sheet);
        ImpExp *pieces = as_i32(b, imp_mul(b, sheet->rows, sheet->row_vectors));
        ImpExp *at_once = imp_mul(b, as_i32(b, sheet->slots), t->k->threads);
        GEN_ROLLED (b, first, plane, pieces, at_once) {
            sheet->first_piece = first;
            sheet_fetch(t, sheet, plane, true);
            sheet_stage(t, sheet, plane);
        }
    }
}

typedef struct {
    const Tiler *t;
    const Walk *walk;
    ImpExps origins; // For each sheet, the cell of the tile's first item.
    // Of the item that is open.
    Spot spot;
    ImpExps indices;
} Slider;

// Items outside the interior repeat the nearest one within it.
static ImpExp *open_items(Lockstep *x) {
    Slider *slider = x->data;
    const Tiler *t = slider->t;
    ImpBuilder *b = t->k->b;
    ImpExp *item = gen_open_for(b, "item", NULL, as_i32(b, t->items), NULL, true);
    const Extent *e = &t->extents[slider->walk->axis];
    slider->spot = walked_to(t, slider->walk, item);
    ImpExp **along = &slider->spot.along[slider->walk->axis];
    *along = imp_max(b, imp_min(b, *along, imp_sub(b, e->high, imp_i32(b, 1))), e->low);
    slider->indices = indices_at(t, slider->spot);
    interior_bind_indices(t->s->in, slider->indices);
    return item;
}

static ImpExp *cells_in(ImpBuilder *b, const Sheet *sheet, ImpExp *const along[AXIS_PLANE]) {
    return imp_add(b, imp_mul(b, as_i32(b, along[AXIS_ROW]), sheet->pitch),
                   as_i32(b, along[AXIS_COLUMN]));
}

static void supply_read(Lockstep *x, const Value *v) {
    const Slider *slider = x->data;
    const Tiler *t = slider->t;
    const Interior *in = t->s->in;
    ImpBuilder *b = t->k->b;
    const LinearRead *read = interior_read_of(in, v);
    const Route *route = read ? map_get(&t->routes, read) : NULL;
    if (!route) {
        if (read) interior_read(in, read, slider->indices);
        return;
    }
    const Sheet *sheet = route->sheet;
    ImpExp *cell = imp_add(b, slider->origins.at[sheet - t->sheets.at],
                           cells_in(b, sheet, route->start.along));
    for (size_t level = t->s->n->indices.len; level < in->indices.len; level++) {
        if (affine_ignores(read->address, level)) continue;
        ImpExp *trip = as_i32(b, lower_scalar(x->l, in->indices.at[level]));
        cell = imp_add(b, cell, imp_mul(b, trip, cells_in(b, sheet, route->steps[level].along)));
    }
    if (sheet->extents == t->extents)
        cell = imp_add(b, cell, cells_in(b, sheet, slider->spot.along));
    lower_bind_scalar(x->l, v, gen_read(b, "x", read->array.elem, sheet->shared, cell));
}

void slide_walk(const Tiler *t, const Walk *walk) {
    Stencil *s = t->s;
    ImpBuilder *b = t->k->b;
    Slider slider = {.t = t, .walk = walk};
    EACH (i, t->sheets) {
        const Sheet *sheet = &t->sheets.at[i];
        ImpExp *origin = imp_sub(b, walk->planes[i].at[0], cells_in(b, sheet, sheet->least));
        PUSH(b->arena, &slider.origins, gen_let(b, "origin", origin));
    }
    Lockstep x = {.l = s->n->l,
                  .loops = s->in->loops,
                  .items = t->items,
                  .open = open_items,
                  .depth = 1,
                  .supply = supply_read,
                  .data = &slider};
    const Extent *e = &t->extents[walk->axis];
    ImpExp *last =
        walked_to(t, walk, imp_sub(b, as_i32(b, t->items), imp_i32(b, 1))).along[walk->axis];
    GEN_IF (
        b, imp_and(b, imp_lt(b, walk->first.along[walk->axis], e->high), imp_le(b, e->low, last))) {
        lockstep_run_loops(&x, s->inside.body.stms);
        ImpExp *item = open_items(&x);
        GEN_IF (b, within(b, walked_to(t, walk, item).along[walk->axis], e->low, e->high))
            stencil_store(s, slider.indices, stencil_resume(s, &x, item));
        lockstep_close(&x);
    }
}
