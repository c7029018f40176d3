// destinations.c: builds an array where it would otherwise be copied to.
//
//   v = par j { a[i - 1, j] + a[i, j] }; t = assert i < n; b = update a[i] with v [t]
//     =>   t = assert i < n; home = view a[i] [t]; v at home = par j {...}; b = update a[i] with v
//
// The place is then written early, so until the update nothing may touch it, but for the item that
// replaces an element reading it first.
#include "backend_gpu/memory/facts.h"
#include "backend_gpu/memory/placement.h"
#include "backend_gpu/memory/region.h"
#include "backend_gpu/plan/traits.h"
#include "compiler/core/alias.h"
#include "compiler/opt/simplify.h"
#include "compiler/opt/traits.h"

enum { MOST_STMS_BETWEEN = 400 };

typedef struct {
    Program *program;
    Arena *arena;
    const Aliases *aliases;
    const MemoryFacts *facts;
} Placer;

// A fresh array, and the views that lead from it to the array that is copied, the last first.
typedef struct {
    Value *origin;
    Stms views;
} Copied;

static bool same_shape(const Value *x, const Value *y) {
    if (x->type.rank != y->type.rank) return false;
    for (size_t d = 0; d < x->type.rank; d++)
        if (!same_extent(x->type.dims[d], y->type.dims[d])) return false;
    return true;
}

static bool walks_whole_axis(const Stm *view, size_t d) {
    ViewStep step = view->view.view.steps.at[d];
    Value *extent = view->view.array->type.dims[step.axis];
    Affine offset = affine_of(view->view.view.offsets.at[step.axis]);
    if (!same_extent(view->results.at[0]->type.dims[d], extent)) return false;
    if (value_is_int(step.stride, 1)) return affine_is_int(offset, 0);
    return value_is_int(step.stride, -1) &&
           affine_is_int(affine_difference(affine_of(extent), offset), 1);
}

// The dimension of the view that walks the axis; its rank if there is none.
static size_t walker_of(const View *view, size_t axis) {
    size_t d = 0;
    while (d < view->steps.len && view->steps.at[d].axis != axis) d++;
    return d;
}

// Whether it shows each element once. The innermost axis must stay, or stores would not coalesce.
static bool shows_all(const Stm *s) {
    const View *view = &s->view.view;
    EACH (d, view->steps) {
        if (walker_of(view, view->steps.at[d].axis) != d || !walks_whole_axis(s, d)) return false;
    }
    EACH (axis, view->offsets) {
        if (walker_of(view, axis) == view->steps.len &&
            !value_is_int(s->view.array->type.dims[axis], 1))
            return false;
    }
    return LAST(view->steps).axis + 1 == view->offsets.len;
}

static bool find_source(const Placer *placer, const Block *block, Value *copied, Copied *source) {
    *source = (Copied){0};
    Value *origin = (Value *)memory_origin(placer->facts, copied);
    while (same_shape(copied, origin) && value_def(origin, STM_VIEW) && shows_all(origin->def)) {
        PUSH(placer->arena, &source->views, origin->def);
        copied = origin->def->view.array;
        origin = (Value *)memory_origin(placer->facts, copied);
    }
    source->origin = origin;
    if (!same_shape(copied, origin)) return false;
    if (memory_block_of(placer->facts, origin) != block || origin->home) return false;
    return value_def(origin, STM_IF) || (memory_is_fresh(origin) && !plan_updated_array(origin));
}

// The view of `place` that `s` turns into `place` itself.
static Value *build_inverse(Builder *b, const Stm *s, Value *place) {
    const View *view = &s->view.view;
    Value *zero = core_i64(b->program, 0), *one = core_i64(b->program, 1);
    View inverse = {0};
    EACH (d, view->steps) {
        bool is_backward = value_is_int(view->steps.at[d].stride, -1);
        Value *first = is_backward ? build_binary(b, OP_SUB, place->type.dims[d], one) : zero;
        PUSH(b->arena, &inverse.offsets, first);
    }
    EACH (axis, view->offsets) {
        size_t d = walker_of(view, axis);
        bool is_walked = d < view->steps.len;
        ViewStep step = {is_walked ? d : 0, is_walked ? view->steps.at[d].stride : one};
        PUSH(b->arena, &inverse.steps, step);
    }
    return build_view(b, place, inverse, value_dims(s->view.array));
}

static Value *build_home(Builder *b, Copied source, Value *place) {
    EACH (i, source.views) place = build_inverse(b, source.views.at[i], place);
    return place;
}

// The statements from the one that makes the source up to the one that copies it.
typedef struct {
    Block *block;
    size_t first, end;
    Map inside, moved; // Statements.
} Window;

static bool open_window(Arena *arena, Block *block, const Stm *first, size_t end, Window *w) {
    *w = (Window){.block = block, .first = end, .end = end};
    while (w->first && end - w->first < MOST_STMS_BETWEEN) {
        map_add(arena, &w->inside, block->stms.at[--w->first]);
        if (block->stms.at[w->first] == first) return true;
    }
    return false;
}

static bool is_inside(const Window *w, const Value *v) {
    return v->def && map_get(&w->inside, v->def);
}

// An array that has a home must not write to it any sooner.
static bool can_move_up(const Stm *s) {
    EACH (i, s->results) {
        if (s->results.at[i]->home) return false;
    }
    return s->kind == STM_PRIM || s->kind == STM_ASSERT || s->kind == STM_GUARD ||
           s->kind == STM_VIEW || s->kind == STM_BLANK || (s->kind == STM_PAR && par_is_trivial(s));
}

// Marks what must move ahead of the window for these values to be known there.
static bool can_precede(Arena *arena, Window *w, Values values) {
    EACH (i, values) {
        Stm *s = values.at[i]->def;
        if (!is_inside(w, values.at[i]) || !map_add(arena, &w->moved, s)) continue;
        if (!can_move_up(s) || s == w->block->stms.at[w->first] ||
            !can_precede(arena, w, stm_free_values(arena, s)))
            return false;
    }
    return true;
}

// Puts the marked statements, and then `added`, ahead of the window. Returns how many were added.
static size_t precede(Program *p, const Window *w, Stms added) {
    Stms *stms = &w->block->stms, order = {0};
    Arena *scratch = p->c->scratch;
    for (size_t i = w->first; i < w->end; i++)
        if (map_get(&w->moved, stms->at[i])) PUSH(scratch, &order, stms->at[i]);
    PUSH_ALL(scratch, &order, added);
    for (size_t i = w->first; i < w->end; i++)
        if (!map_get(&w->moved, stms->at[i])) PUSH(scratch, &order, stms->at[i]);
    PUSH_ALL(p->c->arena, stms, added);
    for (size_t i = stms->len; i-- > w->end + added.len;) stms->at[i] = stms->at[i - added.len];
    EACH (i, order) stms->at[w->first + i] = order.at[i];
    return added.len;
}

// A search for the accesses that meet the place that an update will write.
typedef struct {
    const Placer *placer;
    Sweeps sweeps;
    Values versions; // The updated array, and what it was before other updates in the window.
    Region written, own;
    RowNest nest;
    bool meets;
} Clash;

static bool is_version(const Clash *clash, const Value *array) {
    EACH (i, clash->versions) {
        if (unguarded(clash->versions.at[i]) == array) return true;
    }
    return false;
}

static bool may_overlap(const Clash *clash, Value *v) {
    EACH (i, clash->versions) {
        if (alias_overlap(clash->placer->aliases, v, clash->versions.at[i])) return true;
    }
    return false;
}

static void note_access(Clash *clash, const Stm *s, Value *array, const View *view, Values at) {
    if (!may_overlap(clash, array)) return;
    Region region = region_at(&clash->sweeps, array, view, at);
    if (region.array != clash->written.array && !is_version(clash, region.array))
        clash->meets = true;
    else if (!map_get(&clash->nest.last_reads, s) || !regions_coincide(region, clash->own))
        clash->meets |= !regions_apart(&clash->sweeps, region, clash->written);
}

static void note_whole_use(Visitor *v, Value **slot) {
    Clash *clash = v->data;
    if (value_is_array(*slot) && may_overlap(clash, *slot))
        note_access(clash, NULL, *slot, NULL, sweeps_over(&clash->sweeps, value_dims(*slot)));
}

static void search_block(Visitor *v, Block *block);

// What is yielded or passed on goes by another name, which the analysis still sees to overlap.
static void search_stm(Visitor *v, Stm *s) {
    Clash *clash = v->data;
    sweeps_enter(&clash->sweeps, s);
    if (s->kind == STM_PRIM || s->kind == STM_VIEW || s->kind == STM_GUARD) return;
    if (s->kind == STM_INDEX) {
        note_access(clash, s, s->index.array, NULL, s->index.indices);
    } else if (s->kind == STM_UPDATE && is_version(clash, s->results.at[0])) {
        Values within = sweeps_over(&clash->sweeps, value_dims(s->update.value));
        note_access(clash, s, s->update.array, &s->update.view, within);
    } else {
        clash->meets |= s->kind == STM_TRACE;
        stm_visit(v, s);
    }
}

static void search_block(Visitor *v, Block *block) {
    EACH (i, block->stms) search_stm(v, block->stms.at[i]);
    EACH (i, block->yields) note_whole_use(v, &block->yields.at[i]);
}

static bool window_meets(Clash *clash, const Window *w, Copied source, Value *home) {
    Sweeps *sweeps = &clash->sweeps;
    clash->written = region_at(sweeps, home, NULL, sweeps_over(sweeps, value_dims(home)));
    // Subscripts of a view cannot be compared with those of an update to the view.
    if (clash->versions.len > 1 && clash->written.array != unguarded(LAST(clash->versions)))
        return true;
    if (row_nest_of(sweeps->program, source.origin, &clash->nest))
        clash->own = region_at(sweeps, home, NULL, clash->nest.indices);
    Visitor v = {.use = note_whole_use, .block = search_block, .data = clash};
    for (size_t i = w->first; i < w->end && !clash->meets; i++)
        search_stm(&v, w->block->stms.at[i]);
    return clash->meets;
}

static bool is_injective(const View *view) {
    EACH (d, view->steps) {
        int64_t stride = 0;
        if (walker_of(view, view->steps.at[d].axis) != d ||
            !value_as_int(view->steps.at[d].stride, &stride) || !stride)
            return false;
    }
    return true;
}

// NULL once the update at `*position` is placed; else why it stays a copy.
static const char *place_update(const Placer *placer, Block *block, size_t *position) {
    Stm *s = block->stms.at[*position];
    Value *value = s->update.value;
    Copied source;
    Window w;
    if (!find_source(placer, block, value, &source)) return "its value is not made just for it";
    if (!alias_unused_after(placer->aliases, value, s->results.at[0]))
        return "its value is used again";
    if (!is_injective(&s->update.view)) return "its place has a stride that is not a constant";
    if (!open_window(placer->arena, block, source.origin->def, *position, &w))
        return "its value is made too long before";
    Clash clash = {.placer = placer, .sweeps = {.program = placer->program}};
    PUSH(placer->arena, &clash.versions, s->update.array);
    while (is_inside(&w, LAST(clash.versions)) && value_def(LAST(clash.versions), STM_UPDATE)) {
        Value *earlier = LAST(clash.versions)->def->update.array;
        PUSH(placer->arena, &clash.versions, earlier);
    }
    Block added = {0};
    Builder b = builder_start(placer->program, &added);
    b.span = s->span;
    Value *place = build_view(&b, LAST(clash.versions), s->update.view, value_dims(value));
    Value *home = build_home(&b, source, place);
    place->def->guards = values_copy(b.arena, s->guards);
    EACH (i, clash.versions) {
        if (i + 1 < clash.versions.len)
            add_guards(b.program, place->def, clash.versions.at[i]->def->guards);
    }
    if (!can_precede(placer->arena, &w, block_free_values(placer->arena, &added)))
        return "its place is not known until its value has been made";
    if (window_meets(&clash, &w, source, home))
        return "its place may be read while its value is made";
    *position += precede(placer->program, &w, added.stms);
    source.origin->home = home;
    s->attributes |= ATTR_PLACED;
    return NULL;
}

static bool any_reverses(Stms views) {
    bool any = false;
    EACH (i, views) {
        const View *view = &views.at[i]->view.view;
        EACH (d, view->steps) any |= value_is_int(view->steps.at[d].stride, -1);
    }
    return any;
}

// An array is best in row-major order once it leaves its block.
static void place_result(const Placer *placer, Block *body, Value *result) {
    Copied source;
    Window w;
    if (!value_is_array(result) || !find_source(placer, body, result, &source) ||
        !any_reverses(source.views) || !value_def(source.origin, STM_PAR) ||
        !open_window(placer->arena, body, source.origin->def, body->stms.len, &w))
        return;
    Block added = {0};
    Builder b = builder_start(placer->program, &added);
    b.span = source.views.at[0]->span;
    Value *home = build_home(&b, source, build_blank(&b, result->type));
    added.stms.at[0]->guards = values_copy(b.arena, source.origin->def->guards);
    if (!can_precede(placer->arena, &w, block_free_values(placer->arena, &added))) return;
    precede(placer->program, &w, added.stms);
    source.origin->home = home;
}

static bool updates_with_array(const Stm *s) {
    return s->kind == STM_UPDATE && value_is_array(s->update.value);
}

static void remark_on_copy(Program *p, const Stm *s) {
    program_remark(p, s->span, "place", "the copy stays, since %s",
                   array_is_contiguous(s->operand)
                       ? "it is updated or returned, and its operand is borrowed or still needed"
                       : "it gathers the elements of a view");
}

static void place_in_block(Block *block, Stm *owner, void *data) {
    Placer *placer = data;
    Program *p = placer->program;
    bool returns = !owner || owner->kind != STM_PAR;
    for (size_t i = 0; i < block->stms.len; i++) {
        const Stm *s = block->stms.at[i];
        if (s->kind == STM_COPY) remark_on_copy(p, s);
        if (!updates_with_array(s)) continue;
        if (!placer->aliases) placer->aliases = alias_analyse(p);
        const char *obstacle = place_update(placer, block, &i);
        if (obstacle)
            program_remark(p, s->span, "place", "the update copies, since %s", obstacle);
        else
            program_remark(p, s->span, "place", "the update's value is built in its place");
    }
    for (size_t i = 0; returns && i < block->yields.len; i++)
        place_result(placer, block, block->yields.at[i]);
}

void place_in_destinations(Program *p) {
    Placer placer = {.program = p, .arena = p->c->scratch, .facts = memory_analyse(p)};
    visit_host_blocks(p, place_in_block, &placer);
}
