// stencil.c: finds a map's interior and the windows that its reads form, and chooses between
// the kernel for a GPU and the one for a CPU.
#include "backend_gpu/lower/tiling/stencil.h"

enum {
    BLOCK_SIZE = 256,
    BLOCKS_PER_UNIT = 4,
    SHORTEST_ROW = 32, // Shorter ones leave most lanes idle.
    FEWEST_ITEMS = 1 << 14,
    FEWEST_CPU_ITEMS = 1 << 10,
    FEWEST_FOLDED_ITEMS = 1 << 18, // A GPU's general reduction spreads each item over threads.
    MOST_WINDOWS = 12,
    LOCKSTEP_COST = 192, // Of a trip of all the items in lockstep together.
};

// Beyond these a halo costs more than the reads that it saves.
static const int64_t widest_span[AXIS_COUNT] = {64, 16, 8};

ImpExps stencil_compute(Stencil *s, ImpExps indices) {
    interior_bind_indices(s->in, indices);
    return nest_run(&s->inside, &s->inside.body, s->results, (ImpExps){0});
}

ImpExps stencil_resume(const Stencil *s, Lockstep *x, ImpExp *item) {
    Nest rest = interior_nest(s->in, lockstep_resume(x, item, s->kept));
    return nest_run(&rest, &rest.body, s->results, (ImpExps){0});
}

int64_t stencil_items_in_lockstep(const Stencil *s, int64_t most) {
    while (most > 1 && (size_t)most * s->cost > LOCKSTEP_COST) most /= 2;
    return most;
}

void stencil_place_operands(const Stencil *s, Columns cells, ImpExps origin, ImpExp *pitch) {
    ImpBuilder *b = s->n->b;
    ImpExps strides = exps_new(b->arena, origin.len);
    ImpExp *offset = imp_i64(b, 0);
    EACH (level, origin) {
        size_t axis = s->n->inner - level;
        strides.at[level] = axis == AXIS_ROW ? pitch : imp_i64(b, axis == AXIS_COLUMN);
        offset = imp_sub(b, offset, imp_mul(b, origin.at[level], strides.at[level]));
    }
    EACH (i, cells)
        s->recast.operands.at[i].place = (ArrayRef){
            cells.at[i].memory, cells.at[i].type, origin.len, offset, s->n->widths.at, strides.at};
}

Columns stencil_piece_totals(const Stencil *s, ImpExp *pieces) {
    ImpBuilder *b = s->n->b;
    return columns_new(b, "partials", SPACE_GLOBAL, s->recast.op.neutral,
                       imp_mul(b, nest_size(s->n, s->n->inner), pieces));
}

void stencil_store(const Stencil *s, ImpExps indices, ImpExps results) {
    EACH (i, results) ref_write(s->n->b, s->n->body.outputs.at[i].place, indices.at, results.at[i]);
}

void stencil_run_edge(const Stencil *s, ImpExps indices) {
    Nest *n = s->n;
    nest_enter_row(n, indices, imp_bool(n->b, true));
    nest_enter_item(n, LAST(indices));
    nest_run(n, &n->body, (Values){0}, (ImpExps){0});
}

ImpExp *stencil_is_inside(const Stencil *s, ImpExps indices, size_t levels) {
    ImpBuilder *b = s->n->b;
    const Box *box = &s->in->box;
    ImpExp *inside = imp_bool(b, true);
    for (size_t level = 0; level < levels; level++) {
        inside = imp_and(b, inside, imp_le(b, box->first.at[level], indices.at[level]));
        inside = imp_and(b, inside, imp_lt(b, indices.at[level], box->end.at[level]));
    }
    return inside;
}

// The interior.

static void note_checks(Arena *arena, Stms stms, Values *kept) {
    EACH (i, stms)
        if (stm_contains(stms.at[i], STM_ASSERT) || stm_contains(stms.at[i], STM_CALL))
            PUSH_ALL(arena, kept, stms.at[i]->results);
}

// One trip's cost, if the loops can go in lockstep: they are the box's, and follow no check.
static size_t cost_with_loops(const Interior *in, Stms stms, bool *has_check) {
    size_t cost = 0;
    EACH (i, stms) {
        Stm *s = stms.at[i];
        bool is_level = false;
        EACH (k, in->loops) is_level |= in->loops.at[k] == s;
        cost += is_level ? cost_with_loops(in, s->loop.body->stms, has_check)
                         : cost_of((Stms){&s, 1, 0});
        *has_check |= stm_contains(s, STM_ASSERT);
        if (cost >= COST_UNBOUNDED || (is_level && *has_check)) return COST_UNBOUNDED;
    }
    return cost;
}

static bool copy_interior(Stencil *s, bool with_loops) {
    Nest *n = s->n;
    Arena *arena = n->l->arena;
    Block code = item_code(n);
    EACH (i, code.yields)
        if (value_is_array(code.yields.at[i])) return false;
    if (!code.yields.len || !interior_can_copy(code.stms)) return false;
    s->in = interior_of_map(n, &code, s->recast.channels, with_loops);
    interior_copy(s->in, code.stms);
    s->results = interior_values(s->in, code.yields);
    s->kept = values_copy(arena, s->results);
    note_checks(arena, s->in->code->stms, &s->kept);
    Map reached = {0};
    Stms needed = stms_needed(arena, s->in->code->stms, s->kept, NULL, &reached);
    s->inside = interior_nest(s->in, needed);
    s->cost = cost_with_loops(s->in, needed, &(bool){false});
    LinearReads used = {0};
    EACH (i, s->in->reads)
        if (map_get(&reached, s->in->reads.at[i].value)) PUSH(arena, &used, s->in->reads.at[i]);
    s->in->reads = used;
    return s->cost < COST_UNBOUNDED;
}

// Windows.

static size_t axis_count(const Stencil *s) {
    return s->n->indices.len < AXIS_COUNT ? s->n->indices.len : AXIS_COUNT;
}

static Term slope_along(const Stencil *s, const LinearRead *read, size_t axis) {
    return read->address.slopes[s->n->inner - axis];
}

static bool is_written(const Stencil *s, const ImpVar *memory) {
    EACH (i, s->n->body.outputs)
        if (s->n->body.outputs.at[i].place.memory == memory) return true;
    return false;
}

// A window is loaded in whole vectors, so nothing may be writing near what it needs.
static bool suits_window(const Stencil *s, const LinearRead *read) {
    return !is_written(s, read->array.memory) && slope_along(s, read, AXIS_COLUMN).sample == 1 &&
           (axis_count(s) == 1 || slope_along(s, read, AXIS_ROW).sample);
}

int64_t nearest_multiple(int64_t distance, int64_t step) {
    int64_t whole = distance / step, rest = distance % step;
    if (rest < 0) rest = -rest;
    if (rest <= (step < 0 ? -step : step) / 2) return whole;
    return (distance < 0) == (step < 0) ? whole + 1 : whole - 1;
}

static bool is_reasonable(int64_t n) { return n > INT64_MIN / 4 && n < INT64_MAX / 4; }

bool stencil_reads_match(const Stencil *s, const LinearRead *x, const LinearRead *y) {
    EACH (level, s->n->indices)
        if (x->address.slopes[level].sample != y->address.slopes[level].sample) return false;
    return x->array.memory == y->array.memory && x->array.elem == y->array.elem;
}

ImpExp *stencil_slopes_match(const Stencil *s, const LinearRead *x, const LinearRead *y) {
    ImpBuilder *b = s->n->b;
    ImpExp *all = imp_bool(b, true);
    EACH (level, s->n->indices)
        all = imp_and(b, all,
                      imp_eq(b, term_exp(b, x->address.slopes[level]),
                             term_exp(b, y->address.slopes[level])));
    return all;
}

// Finds where the read typically is in the window, if it is near enough.
static bool place_tap(const Stencil *s, const Window *w, Tap *tap) {
    const LinearRead *first = w->taps.at[0].read, *read = tap->read;
    if (!stencil_reads_match(s, first, read)) return false;
    int64_t distance = sample_step(read->address.base.sample, first->address.base.sample, -1);
    for (size_t axis = axis_count(s); axis--;) {
        int64_t step = slope_along(s, first, axis).sample;
        if (!is_reasonable(distance) || !is_reasonable(step)) return false;
        int64_t offset = step ? nearest_multiple(distance, step) : 0;
        if (offset - w->least[axis] > widest_span[axis] ||
            w->most[axis] - offset > widest_span[axis])
            return false;
        tap->offset[axis] = offset;
        distance -= offset * step;
    }
    return true;
}

static void add_tap(Arena *arena, Window *w, Tap tap) {
    PUSH(arena, &w->taps, tap);
    for (size_t axis = 0; axis < AXIS_COUNT; axis++) {
        if (tap.offset[axis] < w->least[axis]) w->least[axis] = tap.offset[axis];
        if (tap.offset[axis] > w->most[axis]) w->most[axis] = tap.offset[axis];
    }
}

static bool join_window(Stencil *s, const LinearRead *read) {
    Arena *arena = s->n->l->arena;
    if (!suits_window(s, read)) return false;
    EACH (i, s->windows) {
        Tap tap = {.read = read};
        if (!place_tap(s, &s->windows.at[i], &tap)) continue;
        add_tap(arena, &s->windows.at[i], tap);
        return true;
    }
    if (s->windows.len == MOST_WINDOWS) return false;
    PUSH(arena, &s->windows, (Window){0});
    add_tap(arena, &LAST(s->windows), (Tap){.read = read});
    return true;
}

static bool has_halo(const Stencil *s, Axis axis) {
    EACH (i, s->windows)
        if (window_span(&s->windows.at[i], axis)) return true;
    return false;
}

// Returns how many axes have a halo.
static size_t find_windows(Stencil *s) {
    EACH (i, s->in->reads)
        if (!join_window(s, &s->in->reads.at[i]))
            PUSH(s->n->l->arena, &s->others, s->in->reads.at[i]);
    size_t with_halo = 0;
    for (Axis axis = 0; axis < AXIS_COUNT; axis++) with_halo += has_halo(s, axis);
    return with_halo;
}

// Whether every tap really is where it typically is.
static ImpExp *windows_hold(const Stencil *s) {
    ImpBuilder *b = s->n->b;
    ImpExp *holds = gen_var(b, "has_windows", imp_bool(b, true));
    EACH (i, s->windows) {
        const Window *w = &s->windows.at[i];
        Affine first = w->taps.at[0].read->address;
        ImpExp *all = imp_eq(b, term_exp(b, first.slopes[s->n->inner]), imp_i64(b, 1));
        EACH (t, w->taps) {
            const Tap *tap = &w->taps.at[t];
            ImpExp *expected = term_exp(b, first.base);
            for (size_t axis = 0; axis < axis_count(s); axis++) {
                ImpExp *slope = term_exp(b, first.slopes[s->n->inner - axis]);
                expected = imp_add(b, expected, imp_mul(b, slope, imp_i64(b, tap->offset[axis])));
            }
            all = imp_and(b, all, stencil_slopes_match(s, w->taps.at[0].read, tap->read));
            all = imp_and(b, all, imp_eq(b, expected, term_exp(b, tap->read->address.base)));
            gen_set(b, holds, imp_and(b, holds, all));
            all = imp_bool(b, true);
        }
    }
    return holds;
}

// Choosing.

static bool reads_across_grain(const Stencil *s) {
    EACH (i, s->others) {
        int64_t slope = slope_along(s, &s->others.at[i], AXIS_COLUMN).sample;
        for (size_t level = 0; level < s->n->inner && (slope > 1 || slope < -1); level++)
            if (s->others.at[i].address.slopes[level].sample == 1) return true;
    }
    return false;
}

static ImpExp *has_use(const Stencil *s, Kernel *k) {
    Nest *n = s->n;
    ImpBuilder *b = n->b;
    Box *box = &s->in->box;
    interior_measure(s->in);
    ImpExp *inside = imp_i64(b, 1), *all = nest_size(n, n->indices.len);
    EACH (level, n->indices)
        inside = imp_mul(b, inside, imp_sub(b, box->end.at[level], box->first.at[level]));
    bool is_folded = s->recast.original->epilogue.block != NULL;
    ImpExp *large = kernel_reaches(k, "size", is_folded ? FEWEST_FOLDED_ITEMS : FEWEST_ITEMS,
                                   FEWEST_CPU_ITEMS, all);
    ImpExp *wide = kernel_reaches(k, "row_length", SHORTEST_ROW, SHORTEST_ROW, LAST(n->widths));
    ImpExp *mostly_inside = imp_le(b, imp_quot(b, all, imp_i64(b, 4)), inside);
    return gen_let(b, "has_stencil",
                   imp_and(b, imp_and(b, large, wide),
                           imp_and(b, imp_and(b, box->holds, s->recast.holds), mostly_inside)));
}

bool stencil_read_is_in_loop(const Stencil *s, const LinearRead *read) {
    for (size_t level = s->n->indices.len; level < s->in->indices.len; level++)
        if (!affine_ignores(read->address, level)) return true;
    return false;
}

// Whether a loop takes the read to where neighbouring items start.
static bool read_slides(const Stencil *s, const LinearRead *read) {
    if (slope_along(s, read, AXIS_COLUMN).sample != 1) return false;
    for (size_t level = s->n->indices.len; level < s->in->indices.len; level++) {
        int64_t step = read->address.slopes[level].sample;
        for (size_t axis = 0; step && axis < axis_count(s); axis++) {
            int64_t unit = slope_along(s, read, axis).sample;
            if (!unit || !is_reasonable(step)) continue;
            if (step % unit == 0 && step / unit >= -SAMPLE_EDGE && step / unit <= SAMPLE_EDGE)
                return true;
        }
    }
    return false;
}

static bool has_neighbour(const Stencil *s, const LinearRead *read) {
    if (slope_along(s, read, AXIS_COLUMN).sample != 1) return false;
    for (const LinearRead *other = s->in->reads.at; other < read; other++) {
        int64_t distance = sample_step(read->address.base.sample, other->address.base.sample, -1);
        if (stencil_reads_match(s, read, other) && distance && -SAMPLE_EDGE <= distance &&
            distance <= SAMPLE_EDGE)
            return true;
    }
    return false;
}

// Items in lockstep repeat others at the ends, so none may read what one writes.
static bool suits_sliding(const Stencil *s) {
    EACH (i, s->n->survey.reads)
        if (is_written(s, s->n->survey.reads.at[i].memory)) return false;
    EACH (i, s->in->reads)
        if (read_slides(s, &s->in->reads.at[i]) ||
            (stencil_read_is_in_loop(s, &s->in->reads.at[i]) &&
             has_neighbour(s, &s->in->reads.at[i])))
            return true;
    return false;
}

static bool find_interior(Stencil *s) {
    Block code = item_code(s->n);
    bool repeats = block_contains(&code, STM_LOOP) || block_contains(&code, STM_PAR);
    if (repeats && copy_interior(s, true) && (!stencil_slides(s) || suits_sliding(s))) return true;
    return copy_interior(s, false);
}

static void remark_on(const Stencil *s, size_t halos) {
    Program *p = s->n->l->program;
    const char *reduced = stencil_is_reduced(s) ? "; each tile is reduced as it is made" : "";
    if (stencil_slides(s))
        program_remark(p, s->n->span, "tiling",
                       "slides a window over its input: items go through their loops together, and "
                       "only those at the edges are checked%s",
                       reduced);
    else if (halos)
        program_remark(p, s->n->span, "tiling",
                       "is a stencil in %zu dimension%s: blocks share a tile with its halo, and "
                       "only items at the edges are checked%s",
                       halos, halos > 1 ? "s" : "", reduced);
    else
        program_remark(p, s->n->span, "tiling",
                       "on a CPU, has a loop without checks for the items away from its edges");
}

static size_t open_recast(Nest *original, RecastKind kind) {
    Stencil s = {0};
    if (!recast_nest(&s.recast, original, kind)) return 0;
    Nest *n = s.n = &s.recast.nest;
    int64_t row_length = 0;
    if (imp_as_int(LAST(n->widths), &row_length) && row_length < SHORTEST_ROW) return 0;
    if (!find_interior(&s)) return 0;
    size_t halos = stencil_slides(&s) ? 0 : find_windows(&s);
    bool in_tiles = halos || stencil_slides(&s);
    bool in_rows = !n->l->target.has_warps &&
                   (kind == RECAST_NONE && !stencil_slides(&s)
                        ? s.in->simplified && (halos || !reads_across_grain(&s))
                        : in_tiles && (s.in->simplified || kind != RECAST_OPERANDS));
    if (!in_tiles && !in_rows) return 0;
    remark_on(&s, halos);
    ImpBuilder *b = n->b;
    // Each plane of a walk costs every thread some work, so fewer threads take more items.
    int64_t threads = has_halo(&s, AXIS_PLANE) ? BLOCK_SIZE / 2 : BLOCK_SIZE;
    Kernel *k = kernel_new(n, "stencil", (KernelDefaults){threads, BLOCKS_PER_UNIT, 0});
    ImpExp *wanted = has_use(&s, k);
    if (in_rows) stencil_open_rows(&s, k, imp_and(b, wanted, k->alone));
    if (in_tiles) {
        ImpExp *holds = windows_hold(&s);
        stencil_open_tiles(&s, k, imp_and(b, imp_and(b, wanted, holds), imp_not(b, k->alone)));
    }
    return (size_t)in_rows + (size_t)in_tiles;
}

size_t stencil_open(Nest *n) {
    size_t versions = 0;
    if (n->tiny || !n->extents.len) return 0;
    for (RecastKind kind = 0; !versions && kind < RECAST_COUNT; kind++)
        versions = open_recast(n, kind);
    return versions;
}
