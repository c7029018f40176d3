// epilogues.c: a kernel of one thread that follows a flat reduction becomes that reduction's
// epilogue, which saves a launch.
//
//   t = par grid 1 { s = par grid n {...} reduce; yield s }; u = par grid 1 { yield f t[0] }
//     =>   t, u = par grid 1 { s = par grid n {...} reduce; yield s, f s }
#include "backend_gpu/plan/steps.h"

enum { MOST_STMS_BETWEEN = 64 };

static bool is_single(const Stm *s) { return stm_is_grid(s) && value_is_int(s->par.width, 1); }

static bool is_flat_reduction(const Stm *s) {
    const Stm *inner = is_single(s) ? par_next_level(s) : NULL;
    return inner && inner->par.reductions.len;
}

static bool makes_or_iterates(const Stm *s, const void *unused) {
    bool is_own_part = s->kind == STM_COPY && s->attributes & ATTR_IN_PLACE;
    return stm_iterates(s, unused) || s->kind == STM_EMIT ||
           (!is_own_part && s->kind != STM_IF && stm_makes_array(s, unused));
}

// An epilogue's size would count against every thread of the reduction.
static bool is_scalar_work(const Stm *s) {
    return is_single(s) && !par_next_level(s) && !block_any(s->par.body, makes_or_iterates, NULL);
}

static bool is_glue(const Stm *s) {
    return s->kind == STM_PRIM || s->kind == STM_ASSERT || stm_is_view(s);
}

typedef struct {
    Arena *arena;
    const Stm *reduction;
    Map late; // The values between the two kernels that stay behind the reduction.
    bool found;
} Dependence;

static void note_dependence(Visitor *v, Value **slot) {
    Dependence *d = v->data;
    d->found |= (*slot)->def == d->reduction || map_get(&d->late, *slot);
}

static bool reads_total(const Stm *reduction, const Stm *s) {
    return s->kind == STM_INDEX && s->index.array->def == reduction &&
           s->index.array->type.rank == 1;
}

// Other threads' rows are not yet visible to an epilogue.
static void search_work(Visitor *v, Block *block) {
    const Dependence *d = v->data;
    EACH (i, block->stms) {
        if (!reads_total(d->reduction, block->stms.at[i])) stm_visit(v, block->stms.at[i]);
    }
    EACH (i, block->yields) note_dependence(v, &block->yields.at[i]);
}

static bool depends(Dependence *d, Stm *s) {
    d->found = false;
    stm_visit(&(Visitor){.use = note_dependence, .block = search_work, .data = d}, s);
    return d->found;
}

static void read_directly(Visitor *v, Stm *s) {
    const Stm *reduction = v->data;
    if (reads_total(reduction, s))
        forward_result(s, reduction->par.body->yields.at[value_position(s->index.array)]);
}

static void append_epilogue(Builder *b, Stm *reduction, const Stm *work) {
    Block *body = reduction->par.body;
    Map indices = {0};
    rename_all(b, &indices, work->par.body->params, body->params);
    block_replace(work->par.body, &indices);
    block_visit(&(Visitor){.block = block_visit, .stm = read_directly, .data = reduction},
                work->par.body);
    PUSH_ALL(b->arena, &body->stms, work->par.body->stms);
    body->yields = values_concat(b->arena, body->yields, work->par.body->yields);
    reduction->results = values_concat(b->arena, reduction->results, work->results);
    reduction->par.row_count = reduction->results.len;
    EACH (i, work->results) work->results.at[i]->def = reduction;
    add_guards(b->program, reduction, work->guards);
}

static bool updates_in_place(const Stm *s, const void *unused) {
    (void)unused;
    return s->attributes & ATTR_IN_PLACE;
}

// Scalar glue between the two moves ahead of the reduction, and all else stays behind it. That may
// still read an array, so work that updates one cannot pass it.
static bool merge(Builder *b, Stm *work) {
    Stms *stms = &b->block->stms, early = {0}, late = {0};
    size_t at = stms->len;
    bool can_pass = !stm_any(work, updates_in_place, NULL);
    while (at && stms->len - at < MOST_STMS_BETWEEN && !is_flat_reduction(stms->at[at - 1]) &&
           (can_pass || is_glue(stms->at[at - 1])))
        at--;
    if (!at-- || !is_flat_reduction(stms->at[at])) return false;
    Stm *reduction = stms->at[at];
    Dependence d = {.arena = builder_scratch(b), .reduction = reduction};
    for (size_t i = at + 1; i < stms->len; i++) {
        Stm *s = stms->at[i];
        bool is_late = !is_glue(s) || depends(&d, s);
        for (size_t r = 0; is_late && r < s->results.len; r++)
            map_add(d.arena, &d.late, s->results.at[r]);
        Stms *side = is_late ? &late : &early;
        PUSH(d.arena, side, s);
    }
    if (depends(&d, work)) return false;
    append_epilogue(b, reduction, work);
    stms->len = at;
    PUSH_ALL(b->arena, stms, early);
    PUSH(b->arena, stms, reduction);
    PUSH_ALL(b->arena, stms, late);
    return true;
}

static void merge_in(Builder *b, Stm *s, void *data) {
    if (is_scalar_work(s) && merge(b, s))
        *(bool *)data = true;
    else if (stm_is_grid(s) || s->kind == STM_PRIM)
        build_append(b, s);
    else
        rewrite_inside(b, s, merge_in, data);
}

bool plan_epilogues(Program *p) {
    bool changed = false;
    rewrite_program(p, merge_in, &changed, &(Map){0});
    return changed;
}
