// walks.c: each thread runs its item's code as it stands, but a block takes each walk in
// turns. It loads its threads' windows, lets each thread take the turn's steps on its own line of
// shared memory, and stores the windows that they wrote. Whatever lives from one walk to the next
// is declared outside the user's code, which cannot hold a barrier.
#include "backend_gpu/lower/rows/walks.h"

#include "backend_gpu/lower/kernel/emit.h"
#include "backend_gpu/lower/rows/walk.h"
#include "backend_gpu/lower/rows/window.h"
#include "backend_gpu/lower/sequential.h"
#include "backend_gpu/plan/traits.h"

enum {
    BLOCK_SIZE = 64,
    FEWEST_ROWS = 128,
    SHORTEST_WALK = 32, // In elements. The first-level cache serves a shorter one as well.
    LINE_BYTES = 512,   // For all of a thread's lines, so that several blocks are resident.
    SHORTEST_LINE = 8,
    SPARSEST_USE = 2, // Beyond a sector, a step must use one in so many of the elements it passes.
    PLACE_BYTES = sizeof(int64_t) + sizeof(int32_t),
};

typedef struct {
    Nest *n;
    Lowering *l;
    ImpBuilder *b;
    Kernel *k;
    Walks found;
    // On the host.
    ImpExp *span, *pitch;
    ImpExps turns; // For each walk, the steps of a turn.
    // In the kernel. The walks share these.
    VEC(ImpVar *) cells[PRIM_TYPE_COUNT], rows, shifts;
    ImpExp *active;
} Walker;

#define USER_CODE(w)                                                                               \
    GEN_IF ((w)->b, (w)->active)                                                                   \
        for (bool once = (nest_open_user_code((w)->n), true); once;                                \
             nest_close_user_code((w)->n), once = false)

static int64_t pace_of(const WalkWindow *window) {
    return window->index.slope < 0 ? -window->index.slope : window->index.slope;
}

static PrimType elem_of(const Walk *walk, const WalkWindow *window) {
    return (window->array ? window->array : walk_source(walk))->type.elem;
}

// The elements that so many steps touch.
static ImpExp *length_for(ImpBuilder *b, const WalkWindow *window, ImpExp *steps) {
    int64_t pace = pace_of(window), reach = window->index.high - window->index.low + 1;
    ImpExp *indices = imp_add(b, imp_mul(b, steps, imp_i64(b, pace)), imp_i64(b, reach - pace));
    return imp_mul(b, indices, window->cell);
}

// The code between walks.

static bool makes_room(const Lowering *l, const Stm *s, const Value *result) {
    return value_is_array(result) && !stm_is_view(s) && memory_origin(l->facts, result) == result;
}

static ArrayRef output_row(const Walker *w, const Output *output) {
    return ref_row(w->b, output->place, w->n->at.at, w->n->indices.len);
}

static ArrayRef room_for(const Walker *w, const Value *array) {
    const Output *output = map_get(&w->found.placed, array);
    return output ? output_row(w, output) : lower_allocate(w->l, array);
}

// Binds the arrays that the statement yields outside the code that ran it.
static void bind_outside(const Walker *w, Stm *s, const Map *rooms) {
    EACH (i, s->results) {
        const Value *result = s->results.at[i];
        if (!value_is_array(result)) continue;
        const ArrayRef *room = map_get(rooms, result);
        if (stm_is_view(s))
            lower_stm(w->l, s);
        else
            lower_bind_reshaped(
                w->l, result, room ? *room : lower_array(w->l, memory_origin(w->l->facts, result)));
    }
}

static void run_between(const Walker *w, Stms stms) {
    Lowering *l = w->l;
    Map rooms = {0};
    Values scalars = {0};
    EACH (i, stms)
        EACH (k, stms.at[i]->results) {
            Value *result = stms.at[i]->results.at[k];
            if (result->type.kind == CORE_SCALAR) PUSH(l->arena, &scalars, result);
            if (!makes_room(l, stms.at[i], result)) continue;
            ArrayRef room = room_for(w, result);
            map_put(l->arena, &rooms, result, arena_copy(l->arena, &room, 1, sizeof room));
        }
    ImpExps copies = tuple_vars(w->b, "value", tuple_like(w->b, scalars));
    USER_CODE(w) {
        EACH (i, stms) {
            Values results = stms.at[i]->results;
            EACH (k, results)
                if (map_get(&rooms, results.at[k]))
                    lower_build_at(l, w->n->body.block, results.at[k],
                                   *(ArrayRef *)map_get(&rooms, results.at[k]));
            lower_stm(l, stms.at[i]);
            EACH (k, results) {
                const ArrayRef *room = map_get(&rooms, results.at[k]);
                if (!room) continue;
                lower_store(l, *room, results.at[k]);
                lower_bind_reshaped(l, results.at[k], *room);
            }
        }
        tuple_set(w->b, copies, lower_scalars(l, scalars));
    }
    EACH (i, scalars) lower_bind_scalar(l, scalars.at[i], copies.at[i]);
    EACH (i, stms) bind_outside(w, stms.at[i], &rooms);
}

// One walk.

typedef struct {
    const WalkWindow *found;
    ArrayRef array; // The whole of it, in global memory.
    Windows windows;
    ImpExp *terms; // Their sum, for this thread.
} Staged;

typedef struct {
    Walker *w;
    const Walk *walk;
    VEC(Staged) staged;
    ArrayRef from, to; // Of a copy, flat.
    const Carry *carries;
    const ParSweep *sweep;
} Turns;

static ImpExp *sum_of_terms(const Walker *w, const WalkIndex *index) {
    ImpBuilder *b = w->b;
    ImpExp *sum = imp_i32(b, 0);
    EACH (i, index->terms) {
        WalkTerm term = index->terms.at[i];
        ImpExp *factor = imp_i32(b, (int32_t)term.factor);
        sum = imp_add(b, sum, imp_mul(b, as_i32(b, lower_scalar(w->l, term.value)), factor));
    }
    return gen_let(b, "terms", sum);
}

static void publish_row(const Walker *w, const Staged *staged) {
    ImpBuilder *b = w->b;
    const Windows *windows = &staged->windows;
    ImpExps fixed = lower_scalars(w->l, staged->found->fixed);
    gen_write(b, windows->rows, w->k->thread, imp_i64(b, -1));
    if (windows->shifts) gen_write(b, windows->shifts, w->k->thread, staged->terms);
    // The walk itself may be what checks these indices.
    ImpExp *exists = imp_bool(b, true);
    EACH (axis, fixed) {
        ImpExp *extent = imp_convert(b, PRIM_U64, staged->array.dims[axis]);
        exists = imp_and(b, exists, imp_lt(b, imp_convert(b, PRIM_U64, fixed.at[axis]), extent));
    }
    ImpExp *address = ref_row(b, staged->array, fixed.at, fixed.len).offset;
    USER_CODE(w) GEN_IF (b, exists) gen_write(b, windows->rows, w->k->thread, address);
}

static ArrayRef array_of(const Turns *t, const WalkWindow *window) {
    if (t->from.memory) return window->stores ? t->to : t->from;
    return lower_array(t->w->l, window->array);
}

static void stage_windows(Turns *t) {
    Walker *w = t->w;
    ImpBuilder *b = w->b;
    size_t taken[PRIM_TYPE_COUNT] = {0};
    EACH (i, t->walk->windows) {
        const WalkWindow *found = &t->walk->windows.at[i];
        Staged staged = {found, array_of(t, found), .terms = sum_of_terms(w, &found->index)};
        ArrayRef row =
            ref_row(b, staged.array, lower_scalars(w->l, found->fixed).at, found->fixed.len);
        if (!ref_is_dense(row)) continue;
        staged.windows = (Windows){.k = w->k,
                                   .elem = row.elem,
                                   .global = row.memory,
                                   .cells = w->cells[row.elem].at[taken[row.elem]++],
                                   .rows = w->rows.at[i],
                                   .shifts = found->terms_vary ? w->shifts.at[i] : NULL,
                                   .pitch = as_i32(b, w->pitch),
                                   .span = as_i32(b, w->span),
                                   .cell = found->cell,
                                   .limit = ref_count(b, row)};
        publish_row(w, &staged);
        PUSH(b->arena, &t->staged, staged);
    }
}

static void aim(const Walker *w, Staged *staged, ImpExp *first, ImpExp *steps) {
    ImpBuilder *b = w->b;
    const WalkIndex *index = &staged->found->index;
    ImpExp *last = imp_sub(b, imp_add(b, first, steps), imp_i32(b, 1));
    ImpExp *lowest = imp_mul(b, index->slope > 0 ? first : last, imp_i32(b, (int32_t)index->slope));
    lowest = imp_add(b, lowest, imp_i32(b, (int32_t)index->low));
    if (!staged->windows.shifts) lowest = imp_add(b, lowest, staged->terms);
    staged->windows.first = gen_let(b, "lowest", lowest);
    staged->windows.length =
        gen_let(b, "length", as_i32(b, length_for(b, staged->found, as_i64(b, steps))));
}

// The array as this thread's steps see it during a turn.
static ArrayRef line_of(const Walker *w, const Staged *staged) {
    ImpBuilder *b = w->b;
    const Windows *windows = &staged->windows;
    ArrayRef whole = staged->array;
    ArrayRef line = ref_dense(b, windows->cells, whole.elem, whole.rank, whole.dims);
    EACH (axis, staged->found->fixed) line.strides[axis] = imp_i64(b, 0);
    ImpExp *start = windows_start(windows, windows->shifts ? staged->terms : NULL);
    ImpExp *own = as_i64(b, imp_mul(b, w->k->thread, windows->pitch));
    line.offset = gen_let(b, "line", imp_sub(b, own, start));
    return line;
}

// Sends the walk's writes to this place.
static void bind_written(const Turns *t, const Value *array, ArrayRef place) {
    Lowering *l = t->w->l;
    const Stm *s = t->walk->stm;
    if (s->kind == STM_PAR) lower_bind_array(l, array, place);
    for (size_t i = 0; s->kind == STM_LOOP && i < s->results.len; i++) {
        const Value *param = s->loop.body->params.at[i];
        if (memory_origin(l->facts, param) == array) lower_bind_array(l, param, place);
    }
}

// One array may have several windows, so each read is given its own for the while.
static Values redirect_reads(const Turns *t) {
    Lowering *l = t->w->l;
    Values originals = {0};
    EACH (i, t->staged) {
        const WalkWindow *found = t->staged.at[i].found;
        ArrayRef line = line_of(t->w, &t->staged.at[i]);
        Value *window = core_value(l->program, found->array->type, NULL);
        lower_bind_array(l, window, line);
        if (found->stores) bind_written(t, found->array, line);
        EACH (k, found->reads) {
            PUSH(l->arena, &originals, found->reads.at[k]->index.array);
            found->reads.at[k]->index.array = window;
        }
    }
    return originals;
}

static void restore_reads(const Turns *t, Values originals) {
    EACH (i, t->staged) {
        const WalkWindow *found = t->staged.at[i].found;
        EACH (k, found->reads) found->reads.at[k]->index.array = *originals.at++;
        if (found->stores) bind_written(t, found->array, t->staged.at[i].array);
    }
}

static void copy_steps(const Turns *t, ImpExp *first, ImpExp *end) {
    ImpBuilder *b = t->w->b;
    ArrayRef from = t->from, to = t->to;
    EACH (i, t->staged)
        *(t->staged.at[i].found->stores ? &to : &from) = line_of(t->w, &t->staged.at[i]);
    GEN_FOR_STEP (b, step, first, end, NULL) ref_write(b, to, &step, ref_read(b, "x", from, &step));
}

static void take_steps(const Turns *t, ImpExp *first, ImpExp *end) {
    Lowering *l = t->w->l;
    Values originals = redirect_reads(t);
    GEN_FOR_STEP (l->b, step, first, end, NULL) {
        if (t->sweep)
            lower_par_step(l, t->sweep, gen_let(l->b, "i", as_i64(l->b, step)));
        else
            lower_loop_iteration(l, t->walk->stm, t->carries, step);
    }
    restore_reads(t, originals);
}

static void take_turns(Turns *t, ImpExp *turn) {
    Walker *w = t->w;
    ImpBuilder *b = w->b;
    stage_windows(t);
    // What a thread has written itself, another may now load.
    gen_barrier(b, FENCE_GLOBAL);
    GEN_FOR_STEP (b, start, imp_i64(b, 0), t->walk->count, turn) {
        ImpExp *first = gen_let(b, "first", as_i32(b, start));
        ImpExp *left = imp_sub(b, t->walk->count, start);
        ImpExp *steps = gen_let(b, "steps", as_i32(b, imp_min(b, left, turn)));
        bool loads = false, stores = false;
        EACH (i, t->staged) {
            Staged *staged = &t->staged.at[i];
            aim(w, staged, first, steps);
            if (staged->found->loads) windows_load(&staged->windows);
            loads |= staged->found->loads;
            stores |= staged->found->stores;
        }
        if (loads) gen_barrier(b, FENCE_LOCAL);
        ImpExp *end = gen_let(b, "end", imp_add(b, first, steps));
        USER_CODE(w)(t->from.memory ? copy_steps : take_steps)(t, first, end);
        gen_barrier(b, FENCE_LOCAL);
        EACH (i, t->staged)
            if (t->staged.at[i].found->stores) windows_store(&t->staged.at[i].windows);
        if (stores) gen_barrier(b, FENCE_GLOBAL);
    }
}

static bool flatten(ImpBuilder *b, ArrayRef *array) {
    for (size_t axis = 0; axis + 1 < array->rank; axis++)
        if (!ref_axes_join(*array, axis)) return false;
    array->dims = exps_copy(b->arena, EXPS(ref_count(b, *array))).at;
    array->strides += array->rank - 1;
    array->rank = 1;
    return true;
}

static void walk_copy(Turns *t, ImpExp *turn) {
    Walker *w = t->w;
    const Value *result = t->walk->stm ? t->walk->stm->results.at[0] : NULL;
    ArrayRef from = lower_array(w->l, walk_source(t->walk));
    ArrayRef to = result ? room_for(w, result) : output_row(w, t->walk->output);
    if (result) lower_bind_reshaped(w->l, result, to);
    t->from = from;
    t->to = to;
    if (flatten(w->b, &t->from) && flatten(w->b, &t->to))
        take_turns(t, turn);
    else
        USER_CODE(w) lower_copy(w->l, to, from);
}

static void run_walk(Walker *w, size_t which) {
    Lowering *l = w->l;
    Turns t = {w, &w->found.walks.at[which], .sweep = NULL};
    Stm *s = t.walk->stm;
    if (s && s->span.file) w->b->span = s->span;
    if (!s || s->kind == STM_COPY) {
        walk_copy(&t, w->turns.at[which]);
    } else if (s->kind == STM_LOOP) {
        t.carries = lower_loop_start(l, s);
        take_turns(&t, w->turns.at[which]);
        lower_loop_finish(l, s, t.carries);
    } else {
        EACH (i, s->results) {
            const Output *output = map_get(&w->found.placed, s->results.at[i]);
            if (output)
                lower_build_at(l, w->n->body.block, s->results.at[i], output_row(w, output));
        }
        t.sweep = lower_par_start(l, s);
        take_turns(&t, w->turns.at[which]);
    }
}

// The kernel.

static bool is_stored(const Walker *w, const Output *output) {
    EACH (i, w->found.walks)
        if (w->found.walks.at[i].output == output) return true;
    return false;
}

static void run_item(Walker *w) {
    const Stage *body = &w->n->body;
    Stms between = {0};
    size_t next = 0;
    EACH (i, body->stms) {
        if (next == w->found.walks.len || w->found.walks.at[next].stm != body->stms.at[i]) {
            PUSH(w->l->arena, &between, body->stms.at[i]);
            continue;
        }
        run_between(w, between);
        between = (Stms){0};
        run_walk(w, next++);
    }
    run_between(w, between);
    while (next < w->found.walks.len) run_walk(w, next++);
    USER_CODE(w)
    EACH (i, body->outputs) {
        const Output *output = &body->outputs.at[i];
        if (!is_stored(w, output)) lower_store(w->l, output_row(w, output), output->value);
    }
}

// How many lines of each type the walks need, and how many of any.
typedef struct {
    size_t of_type[PRIM_TYPE_COUNT], most, bytes;
} Lines;

static Lines lines_needed(const Walks *found) {
    Lines lines = {0};
    EACH (i, found->walks) {
        const Walk *walk = &found->walks.at[i];
        size_t taken[PRIM_TYPE_COUNT] = {0};
        EACH (k, walk->windows) {
            PrimType elem = elem_of(walk, &walk->windows.at[k]);
            if (++taken[elem] <= lines.of_type[elem]) continue;
            lines.of_type[elem]++;
            lines.bytes += prim_type_bytes(elem);
        }
        if (walk->windows.len > lines.most) lines.most = walk->windows.len;
    }
    return lines;
}

static void launch_walks(Walker *w, const Lines *lines) {
    Kernel *k = w->k;
    Nest *n = w->n;
    ImpBuilder *b = w->b;
    ImpExp *total = gen_let(b, "total", nest_size(n, n->indices.len));
    ImpExp *cells = gen_let(b, "cells", imp_mul(b, w->pitch, k->block_size));
    Unflattener to_indices = unflattener_new(w->l, n->widths);
    kernel_open(k, "", imp_div_up(b, total, k->block_size), total);
    for (size_t elem = 0; elem < PRIM_TYPE_COUNT; elem++)
        while (w->cells[elem].len < lines->of_type[elem])
            PUSH(b->arena, &w->cells[elem],
                 gen_block(b, "lines", SPACE_SHARED, (PrimType)elem, cells));
    while (w->rows.len < lines->most) {
        PUSH(b->arena, &w->rows, gen_block(b, "rows", SPACE_SHARED, PRIM_I64, k->block_size));
        PUSH(b->arena, &w->shifts, gen_block(b, "shifts", SPACE_SHARED, PRIM_I32, k->block_size));
    }
    KERNEL_BLOCKS(k, block) {
        ImpExp *first = imp_mul(b, block, k->block_size);
        ImpExp *item = gen_let(b, "item", imp_add(b, first, as_i64(b, k->thread)));
        ImpExps indices = unflatten(b, &to_indices, item);
        w->active = gen_let(b, "active", imp_lt(b, item, total));
        nest_enter_row(n, indices, w->active);
        nest_enter_item(n, LAST(indices));
        nest_replay_views(n);
        run_item(w);
    }
    kernel_close(k);
}

// Choosing.

// Whether a window's row can be addressed in 32 bits, and its steps use enough of what they pass.
static ImpExp *window_suits(const Walker *w, const Walk *walk, const WalkWindow *window) {
    ImpBuilder *b = w->b;
    int64_t most = MOST_STEP_ELEMENTS;
    if (window->accesses < MOST_STEP_ELEMENTS / SPARSEST_USE)
        most = (int64_t)window->accesses * SPARSEST_USE;
    int64_t sector = SECTOR_BYTES / (int64_t)prim_type_bytes(elem_of(walk, window));
    most = (most > sector ? most : sector) / pace_of(window);
    ImpExp *suits =
        imp_and(b, exceeds(b, window->cell, 0), imp_le(b, window->cell, imp_i64(b, most)));
    if (!window->array) return suits;
    ImpExp *extent = lower_scalar(w->l, window->array->type.dims[window->fixed.len]);
    return imp_and(b, suits, imp_le(b, extent, imp_i64(b, INT32_MAX)));
}

// Sets the turns and the pitch. Returns the elements in the longest walk, or -1 if one is unsuited.
static ImpExp *plan_turns(Walker *w) {
    ImpBuilder *b = w->b;
    ImpExp *suits = gen_var(b, "suits", imp_bool(b, true)), *longest = imp_i64(b, 0);
    w->pitch = imp_i64(b, 1);
    EACH (i, w->found.walks) {
        const Walk *walk = &w->found.walks.at[i];
        ImpExp *turn = w->span;
        gen_set(b, suits, imp_and(b, suits, imp_le(b, walk->count, imp_i64(b, INT32_MAX))));
        EACH (k, walk->windows) {
            const WalkWindow *window = &walk->windows.at[k];
            gen_set(b, suits, imp_and(b, suits, window_suits(w, walk, window)));
            ImpExp *each = at_least(b, imp_mul(b, window->cell, imp_i64(b, pace_of(window))), 1);
            ImpExp *room = imp_sub(b, w->span, length_for(b, window, imp_i64(b, 0)));
            turn = gen_let(b, "turn", at_least(b, imp_min(b, turn, imp_quot(b, room, each)), 1));
            longest = gen_let(b, "longest", imp_max(b, longest, imp_mul(b, walk->count, each)));
        }
        EACH (k, walk->windows)
            w->pitch = gen_let(b, "pitch",
                               imp_max(b, w->pitch, length_for(b, &walk->windows.at[k], turn)));
        PUSH(b->arena, &w->turns, turn);
    }
    // Lines of an odd length start in different banks.
    w->pitch = gen_let(b, "pitch", imp_or(b, w->pitch, imp_i64(b, 1)));
    return imp_select(b, suits, longest, imp_i64(b, -1));
}

size_t kernel_walks_open(Nest *n) {
    ImpBuilder *b = n->b;
    if (n->tiny || !n->par || n->epilogue.block || n->cost < COST_UNBOUNDED ||
        histogram_is_possible(n))
        return 0;
    Walker w = {.n = n, .l = n->l, .b = b, .found = walks_find(n)};
    Lines lines = lines_needed(&w.found);
    if (!lines.most || lines.bytes * SHORTEST_LINE > LINE_BYTES) return 0;
    int64_t span = WARP_SIZE;
    while ((size_t)span * lines.bytes > LINE_BYTES) span /= 2;
    size_t places = lines.most * PLACE_BYTES;
    w.k = kernel_new(n, "walked_rows",
                     (KernelDefaults){BLOCK_SIZE, 16, (size_t)(span + 1) * lines.bytes + places});
    SizeRange range = {.most = WARP_SIZE, .power_of_two = true};
    w.span =
        imp_min(b, kernel_size_within(w.k, "tile", SIZE_TILE, span, span, range), w.k->block_size);
    w.span = gen_let(b, "span", w.span);
    ImpExp *longest = gen_let(b, "longest", plan_turns(&w));
    ImpExp *applies = kernel_reaches(w.k, "row_length", SHORTEST_WALK, SHORTEST_WALK, longest);
    ImpExp *many =
        kernel_reaches(w.k, "rows", FEWEST_ROWS, INT64_MAX, nest_size(n, n->indices.len));
    ImpExp *each = imp_add(b, imp_mul(b, w.pitch, imp_i64(b, (int64_t)lines.bytes)),
                           imp_i64(b, (int64_t)places));
    ImpExp *fits =
        imp_le(b, imp_mul(b, each, w.k->block_size), imp_i64(b, kernel_shared_budget(w.k)));
    applies = imp_and(b, imp_and(b, applies, exceeds(b, longest, 0)), imp_and(b, many, fits));
    GEN_IF (b, applies) launch_walks(&w, &lines);
    gen_open_else(b);
    program_remark(n->l->program, n->span, "plan",
                   "stages long rows a run of steps at a time, so that they coalesce");
    return 1;
}
