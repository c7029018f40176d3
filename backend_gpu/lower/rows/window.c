// window.c: see window.h.
#include "backend_gpu/lower/rows/window.h"

enum { IN_FLIGHT = 16 };

// A thread takes one column of every so many lines, a batch of them at a time.
typedef struct {
    const Windows *w;
    ImpExp *column, *first_line, *spacing, *batch;
} Mover;

ImpExp *windows_start(const Windows *w, ImpExp *shift) {
    ImpBuilder *b = w->k->b;
    return imp_mul(b, as_i64(b, shift ? imp_add(b, w->first, shift) : w->first), w->cell);
}

static Mover open_batches(const Windows *w) {
    Kernel *k = w->k;
    ImpBuilder *b = k->b;
    Mover m = {w, .spacing = high_part(b, k->threads, w->span),
               .batch = imp_min(b, w->span, imp_i32(b, IN_FLIGHT))};
    m.column = gen_open_rolled(b, "column", low_part(b, k->thread, w->span), w->length, w->span);
    m.first_line = gen_open_rolled(b, "lines", high_part(b, k->thread, w->span), k->threads,
                                   imp_mul(b, m.spacing, m.batch));
    return m;
}

static void close_batches(ImpBuilder *b) {
    gen_leave(b);
    gen_leave(b);
}

static ImpExp *line_in(const Mover *m, ImpExp *slot) {
    ImpBuilder *b = m->w->k->b;
    return gen_let(b, "line", imp_add(b, m->first_line, imp_mul(b, slot, m->spacing)));
}

static ImpExp *cell_of(const Mover *m, ImpExp *line) {
    ImpBuilder *b = m->w->k->b;
    return imp_add(b, imp_mul(b, line, m->w->pitch), m->column);
}

// Opens a block that runs if the line has this element, and returns its address.
static ImpExp *open_element(const Mover *m, ImpExp *line) {
    const Windows *w = m->w;
    ImpBuilder *b = w->k->b;
    ImpExp *row = gen_read(b, "row", PRIM_I64, w->rows, line);
    ImpExp *shift = w->shifts ? gen_read(b, "shift", PRIM_I32, w->shifts, line) : NULL;
    ImpExp *place = gen_let(b, "place", imp_add(b, windows_start(w, shift), as_i64(b, m->column)));
    ImpExp *within = imp_lt(b, imp_convert(b, PRIM_U64, place), imp_convert(b, PRIM_U64, w->limit));
    gen_open_if(b, imp_and(b, within, exceeds(b, row, -1)));
    return imp_add(b, row, place);
}

void windows_load(const Windows *w) {
    ImpBuilder *b = w->k->b;
    Mover m = open_batches(w);
    ImpVar *held = gen_block(b, "held", SPACE_PRIVATE, w->elem, imp_i64(b, IN_FLIGHT));
    GEN_UNROLLED (b, slot, m.batch) {
        gen_write(b, held, slot, imp_int(b, w->elem, 0));
        ImpExp *address = open_element(&m, line_in(&m, slot));
        gen_write(b, held, slot, gen_read(b, "x", w->elem, w->global, address));
        gen_leave(b);
    }
    GEN_UNROLLED (b, slot, m.batch) {
        ImpExp *cell = cell_of(&m, line_in(&m, slot));
        gen_write(b, w->cells, cell, gen_read(b, "x", w->elem, held, slot));
    }
    close_batches(b);
}

void windows_store(const Windows *w) {
    ImpBuilder *b = w->k->b;
    Mover m = open_batches(w);
    GEN_UNROLLED (b, slot, m.batch) {
        ImpExp *line = line_in(&m, slot), *address = open_element(&m, line);
        gen_write(b, w->global, address, gen_read(b, "x", w->elem, w->cells, cell_of(&m, line)));
        gen_leave(b);
    }
    close_batches(b);
}
