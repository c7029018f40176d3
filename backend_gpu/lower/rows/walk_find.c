// walk_find.c: sorts the accesses of each top-level statement into windows. An output is built in
// its place only if windows cover all that loops do to it. Otherwise it is built in the thread's
// scratch memory, which coalesces by itself, and a last walk copies it out.
#include "backend_gpu/lower/rows/walk.h"

#include "backend_gpu/lower/kernel/layout.h"
#include "backend_gpu/lower/sequential.h"
#include "backend_gpu/plan/traits.h"

enum { NEAREST_ROWS = 8 }; // The first-level cache serves rows that are closer together.

typedef struct {
    Nest *n;
    Arena *arena;
    const MemoryFacts *facts;
    Map host;      // The values from outside the kernel.
    Map surveyed;  // From reads to their Accesses.
    Map covered;   // The reads that have a window, or that no step moves.
    Map scattered; // The arrays that have a repeated access outside any window.
    Walks found;
    // For the statement that is being searched.
    Walk walk;
    const Value *step; // NULL unless it can be a walk.
    Map inside;        // As for walk_index_of.
    Map spoilt;        // The arrays that are used in a way that no window covers.
    size_t loops, branches;
} Finder;

// The thread's arrays.

static bool is_hosts(const Finder *f, const Value *v) {
    return v->is_constant || map_get(&f->host, v);
}

static bool has_hosts_shape(const Finder *f, const Value *v) {
    for (size_t d = 0; d < v->type.rank; d++)
        if (!is_hosts(f, v->type.dims[d])) return false;
    return true;
}

static bool is_private(const Finder *f, const Value *v) {
    Lowering in_thread = {.thread = &(Thread){0}};
    return !is_hosts(f, memory_base(f->facts, v)) && lower_fits_private(&in_thread, v->type);
}

static ArrayRef axes_from(ArrayRef array, size_t first) {
    return (ArrayRef){
        .rank = array.rank - first, .dims = array.dims + first, .strides = array.strides + first};
}

static ImpExp *elements_from(const Finder *f, const Value *array, size_t axis) {
    ImpExps dims =
        lower_scalars(f->n->l, values_slice(value_dims(array), axis, array->type.rank - axis));
    return ref_count(f->n->b, (ArrayRef){.rank = dims.len, .dims = dims.at});
}

static bool output_has_rows(const Finder *f, const Output *output) {
    return value_is_array(output->value) && !value_is_small(output->value) &&
           has_hosts_shape(f, output->value) &&
           ref_is_dense(axes_from(output->place, f->n->indices.len));
}

static bool can_be_placed(const Finder *f, const Output *output, const Value *origin) {
    if (!output_has_rows(f, output) || is_hosts(f, origin) || !memory_is_fresh(origin) ||
        !has_hosts_shape(f, origin) || is_private(f, origin) || map_get(&f->scattered, origin))
        return false;
    for (size_t d = 0; d < origin->type.rank; d++)
        if (!imp_same(output->place.dims[f->n->indices.len + d],
                      lower_scalar(f->n->l, origin->type.dims[d])))
            return false;
    return true;
}

// Whether the array is a stretch of global memory that only this thread's code refers to.
static bool is_own_stretch(const Finder *f, const Value *array) {
    const Value *base = memory_base(f->facts, array), *origin = memory_origin(f->facts, array);
    if (is_hosts(f, origin) || !has_hosts_shape(f, array)) return false;
    if (origin != base && memory_layout(f->facts, origin) == LAYOUT_STRIDED) return false;
    return is_hosts(f, base) ? ref_is_dense(lower_array(f->n->l, base))
                             : map_get(&f->found.placed, base) != NULL;
}

// Windows.

static bool is_uncoalesced(const Access *read, size_t level) {
    int64_t distance = 0;
    const ImpExp *slope = read->address.slopes[level];
    return !slope || !imp_as_int(slope, &distance) || distance <= -NEAREST_ROWS ||
           distance >= NEAREST_ROWS;
}

static bool can_have_window(const Finder *f, const Stm *s, const Value *array, size_t axis) {
    if (!has_hosts_shape(f, array)) return false;
    if (is_hosts(f, array)) {
        const Access *read = map_get(&f->surveyed, s);
        return read && is_uncoalesced(read, f->n->inner) &&
               ref_is_dense(axes_from(lower_array(f->n->l, array), axis));
    }
    // A view that is only read may be out of range while no step uses it.
    const Value *origin = memory_origin(f->facts, array);
    bool exists = !value_def(origin, STM_VIEW) || !array->def || !stm_is_view(array->def);
    return exists && !map_get(&f->inside, origin) && is_own_stretch(f, array);
}

static bool has_place_of(const WalkWindow *x, const WalkWindow *y) {
    if (x->array != y->array || x->fixed.len != y->fixed.len) return false;
    EACH (axis, x->fixed)
        if (x->fixed.at[axis] != y->fixed.at[axis]) return false;
    return true;
}

static void add_window(Finder *f, WalkWindow more) {
    EACH (i, f->walk.windows) {
        WalkWindow *w = &f->walk.windows.at[i];
        if (!has_place_of(w, &more) || !walk_index_merge(&w->index, &more.index)) continue;
        w->loads = true;
        w->stores |= more.stores;
        bool repeats = w->accesses == SIZE_MAX || more.accesses == SIZE_MAX;
        w->accesses = repeats ? SIZE_MAX : w->accesses + more.accesses;
        PUSH_ALL(f->arena, &w->reads, more.reads);
        return;
    }
    PUSH(f->arena, &f->walk.windows, more);
}

static void spoil(Finder *f, const Value *array) {
    map_add(f->arena, &f->spoilt, memory_base(f->facts, array));
    map_add(f->arena, &f->spoilt, memory_origin(f->facts, array));
}

static void note_element(Finder *f, Stm *s, const Value *array, Values indices) {
    size_t axis = 0;
    while (axis < indices.len && !map_get(&f->inside, indices.at[axis])) axis++;
    if (axis == indices.len && is_hosts(f, array)) map_add(f->arena, &f->covered, s);
    WalkWindow w = {.array = is_hosts(f, array) ? array : memory_origin(f->facts, array),
                    .fixed = values_slice(indices, 0, axis),
                    .stores = s->kind == STM_UPDATE,
                    .accesses = f->loops ? SIZE_MAX : 1};
    if (!f->step || axis == indices.len || !can_have_window(f, s, array, axis) ||
        !walk_index_of(f->arena, &f->inside, f->step, indices.at[axis], &w.index) ||
        !w.index.slope) {
        spoil(f, array);
        return;
    }
    EACH (i, w.index.terms) w.terms_vary |= !is_hosts(f, w.index.terms.at[i].value);
    w.cell = elements_from(f, array, axis + 1);
    bool leaves_no_gap = axis + 1 == indices.len && (w.index.slope == 1 || w.index.slope == -1);
    w.loads = !w.stores || !leaves_no_gap || f->loops || f->branches;
    if (!w.stores) PUSH(f->arena, &w.reads, s);
    add_window(f, w);
}

static WalkWindow whole_stretch(const Value *array, ImpExp *cell, bool stores) {
    return (WalkWindow){.array = array,
                        .index.slope = 1,
                        .loads = !stores,
                        .stores = stores,
                        .accesses = SIZE_MAX,
                        .cell = cell};
}

// Searching a statement.

static void note_whole_use(Visitor *v, Value **slot) {
    if (value_is_array(*slot)) spoil(v->data, *slot);
}

// Values that flow to a place which is theirs already are not used as a whole.
static void note_flow(Finder *f, Values from, Values to) {
    EACH (i, from) {
        if (!value_is_array(from.at[i])) continue;
        if (memory_origin(f->facts, from.at[i]) != memory_origin(f->facts, to.at[i]))
            spoil(f, from.at[i]);
    }
}

static void search_block(Visitor *v, Block *block);

static void search_repeated(Visitor *v, Stm *s) {
    Finder *f = v->data;
    bool is_loop = s->kind == STM_LOOP, is_inner = s != f->walk.stm;
    Block *body = is_loop ? s->loop.body : s->par.body;
    Value *count = is_loop ? s->loop.count : s->par.width;
    if (count && is_inner) map_put(f->arena, &f->inside, LAST(body->params), count);
    f->loops += is_inner;
    if (is_loop) {
        note_flow(f, s->loop.initial, body->params);
        search_block(v, body);
        note_flow(f, body->yields, body->params);
    } else {
        EACH (i, body->yields) note_whole_use(v, &body->yields.at[i]);
        stm_visit(v, s);
    }
    f->loops -= is_inner;
}

static void search_stm(Visitor *v, Stm *s) {
    Finder *f = v->data;
    if (s->kind == STM_INDEX) {
        note_element(f, s, s->index.array, s->index.indices);
    } else if (s->kind == STM_UPDATE && !value_is_array(s->update.value)) {
        note_element(f, s, s->update.array, s->update.view.offsets);
    } else if (s->kind == STM_LOOP || s->kind == STM_PAR) {
        search_repeated(v, s);
    } else if (s->kind == STM_IF) {
        f->branches++;
        for (size_t arm = 0; arm < 2; arm++) {
            search_block(v, s->branch.arms[arm]);
            note_flow(f, s->branch.arms[arm]->yields, s->results);
        }
        f->branches--;
    } else if (s->kind != STM_GUARD) {
        stm_visit(v, s);
    }
    EACH (i, s->results) map_add(f->arena, &f->inside, s->results.at[i]);
}

static void search_block(Visitor *v, Block *block) {
    Finder *f = v->data;
    EACH (i, block->params)
        if (!map_get(&f->inside, block->params.at[i]))
            map_put(f->arena, &f->inside, block->params.at[i], block->params.at[i]);
    EACH (i, block->stms) search_stm(v, block->stms.at[i]);
}

// A loop starts outside the attempts that would vouch for a view, so it must not copy from one.
static bool starts_safely(const Finder *f, const Stm *loop) {
    EACH (i, loop->results) {
        const Value *param = loop->loop.body->params.at[i], *initial = loop->loop.initial.at[i];
        if (value_is_array(param) && memory_origin(f->facts, param) == param &&
            is_private(f, param) && value_def(memory_origin(f->facts, initial), STM_VIEW))
            return false;
    }
    return true;
}

// How many steps the statement takes, if it can be a walk.
static Value *count_of(const Finder *f, const Stm *s) {
    Value *count = NULL;
    if (s->kind == STM_LOOP && starts_safely(f, s)) count = s->loop.count;
    if (s->kind == STM_PAR) {
        const Stm *scan = par_scan(s);
        if (!combiners_take_arrays(s->par.reductions) &&
            !(scan && combiners_take_arrays(scan->scan.combiners)))
            count = s->par.width;
    }
    bool suits = count && is_hosts(f, count) && prim_is_signed(count->type.elem);
    return suits && !shape_is_small(VALUES(count)) ? count : NULL;
}

static bool has_other_window(const Walk *walk, const WalkWindow *w) {
    EACH (i, walk->windows)
        if (&walk->windows.at[i] != w && walk->windows.at[i].array == w->array) return true;
    return false;
}

// A window that is written must be the only way to its array. One that is loaded needs elements.
static void drop_unsound_windows(Finder *f) {
    Walk *walk = &f->walk;
    EACH (i, walk->windows) {
        const WalkWindow *w = &walk->windows.at[i];
        if ((w->stores && has_other_window(walk, w)) ||
            (w->loads && value_def(w->array, STM_BLANK)))
            spoil(f, w->array);
    }
    size_t kept = 0;
    EACH (i, walk->windows) {
        const WalkWindow *w = &walk->windows.at[i];
        if (is_hosts(f, w->array) || !map_get(&f->spoilt, w->array)) walk->windows.at[kept++] = *w;
    }
    walk->windows.len = kept;
}

static void search_iteration(Finder *f, Stm *s) {
    Value *count = count_of(f, s);
    f->step = !count ? NULL : s->kind == STM_PAR ? par_index(s) : LAST(s->loop.body->params);
    f->inside = (Map){0};
    search_stm(&(Visitor){.use = note_whole_use, .block = search_block, .data = f}, s);
    drop_unsound_windows(f);
    if (count) f->walk.count = imp_convert(f->n->b, PRIM_I64, lower_scalar(f->n->l, count));
    for (size_t i = 0; s->kind == STM_PAR && i < s->par.row_count; i++) {
        const Value *rows = s->results.at[i];
        if (!map_get(&f->found.placed, rows)) continue;
        if (count)
            PUSH(f->arena, &f->walk.windows, whole_stretch(rows, elements_from(f, rows, 1), true));
        else
            spoil(f, rows);
    }
}

const Value *walk_source(const Walk *walk) {
    return walk->stm ? walk->stm->operand : walk->output->value;
}

// `target` is NULL for an output.
static void search_copy(Finder *f, const Value *target) {
    const Value *source = walk_source(&f->walk);
    ImpExp *one = imp_i64(f->n->b, 1);
    if (!has_hosts_shape(f, source) || value_is_small(source)) return;
    f->walk.count = elements_from(f, source, 0);
    if (is_own_stretch(f, source))
        PUSH(f->arena, &f->walk.windows, whole_stretch(source, one, false));
    if (!target || map_get(&f->found.placed, target))
        PUSH(f->arena, &f->walk.windows, whole_stretch(target, one, true));
}

// Searching the code.

static void keep_walk(Finder *f) {
    if (!f->walk.windows.len) return;
    PUSH(f->arena, &f->found.walks, f->walk);
    EACH (i, f->walk.windows) {
        Stms reads = f->walk.windows.at[i].reads;
        EACH (k, reads) map_add(f->arena, &f->covered, reads.at[k]);
    }
}

static bool touches_many(const Stm *s, const void *unused) {
    return stm_iterates(s, unused) || s->kind == STM_ACCUMULATE || s->kind == STM_COPY ||
           (s->kind == STM_UPDATE && value_is_array(s->update.value));
}

static void search_code(Finder *f) {
    const Stage *body = &f->n->body;
    f->found = (Walks){0};
    f->covered = f->spoilt = (Map){0};
    EACH (i, body->outputs) {
        const Output *output = &body->outputs.at[i];
        if (!value_is_array(output->value)) continue;
        const Value *origin = memory_origin(f->facts, output->value);
        if (can_be_placed(f, output, origin)) map_put(f->arena, &f->found.placed, origin, output);
    }
    EACH (i, body->stms) {
        Stm *s = body->stms.at[i];
        f->walk = (Walk){.stm = s};
        if (s->kind == STM_COPY && !(s->attributes & ATTR_IN_PLACE))
            search_copy(f, s->results.at[0]);
        else if (s->kind != STM_COPY && stm_any(s, touches_many, NULL))
            search_iteration(f, s);
        keep_walk(f);
    }
}

// Whether any placed output turns out to have an access outside the windows.
static bool find_scattered(Finder *f) {
    bool any = false;
    EACH (i, f->n->body.outputs) {
        const Value *origin = memory_origin(f->facts, f->n->body.outputs.at[i].value);
        if (map_get(&f->found.placed, origin) && map_get(&f->spoilt, origin))
            any |= map_add(f->arena, &f->scattered, origin);
    }
    return any;
}

static bool is_stored_already(const Finder *f, const Output *output) {
    const Value *origin = memory_origin(f->facts, output->value);
    const Value *base = memory_base(f->facts, origin);
    return map_get(&f->found.placed, origin) == output ||
           (is_hosts(f, base) && lower_array(f->n->l, base).memory == output->place.memory);
}

static void search_outputs(Finder *f) {
    EACH (i, f->n->body.outputs) {
        const Output *output = &f->n->body.outputs.at[i];
        if (!output_has_rows(f, output) || is_stored_already(f, output)) continue;
        f->walk = (Walk){.output = output};
        search_copy(f, NULL);
        keep_walk(f);
    }
}

static bool leaves_turned_read(const Finder *f) {
    EACH (i, f->n->survey.reads) {
        const Access *read = &f->n->survey.reads.at[i];
        if (read->in_loop && !map_get(&f->covered, read->read) &&
            is_uncoalesced(read, f->n->inner) && layout_would_turn(f->n, read))
            return true;
    }
    return false;
}

// The arrays that live from one walk to the next get their room outside the user's code.
static bool has_rooms_of_known_size(const Finder *f) {
    EACH (i, f->n->body.stms) {
        const Stm *s = f->n->body.stms.at[i];
        if (s->kind == STM_FLATTEN) return false;
        EACH (k, s->results)
            if (!stm_is_view(s) && !has_hosts_shape(f, s->results.at[k])) return false;
    }
    return true;
}

Walks walks_find(Nest *n) {
    Finder f = {.n = n, .arena = n->l->arena, .facts = n->l->facts};
    Block code = {.params = n->indices, .yields = stage_output_values(n, &n->body)};
    const Stms parts[] = {n->prologue, n->hoisted, n->body.stms};
    for (size_t i = 0; i < COUNT_OF(parts); i++) PUSH_ALL(f.arena, &code.stms, parts[i]);
    Values inputs = block_free_values(f.arena, &code);
    f.host = values_set(f.arena, inputs);
    EACH (i, inputs)
        for (size_t d = 0; d < inputs.at[i]->type.rank; d++)
            map_add(f.arena, &f.host, inputs.at[i]->type.dims[d]);
    if (!has_rooms_of_known_size(&f)) return (Walks){0};
    EACH (i, n->survey.reads)
        map_put(f.arena, &f.surveyed, n->survey.reads.at[i].read, &n->survey.reads.at[i]);
    search_code(&f);
    if (find_scattered(&f)) search_code(&f);
    search_outputs(&f);
    return leaves_turned_read(&f) ? (Walks){0} : f.found;
}
