// fuse.c: applies Merge and Substitute until neither finds anything. Merge goes first, because it
// duplicates nothing and leaves Substitute whole chains to price. Independent pars are joined last,
// since that could stand in the way of either.
#include "compiler/opt/fuse.h"

#include "compiler/core/builder.h"
#include "compiler/opt/opt.h"

enum { MOST_ROUNDS = 8 };

void fusion_refuse(Fusion *f, Span span, const char *reason) {
    const Remark *last = f->refusals.len ? &LAST(f->refusals) : NULL;
    if (last && last->text == reason && last->span.begin == span.begin) return;
    PUSH(f->program->c->arena, &f->refusals, (Remark){span, "not-fused", reason});
}

static bool fuse_round(Fusion *f, bool (*merge)(Fusion *)) {
    f->refusals.len = 0;
    bool prepared = fuse_filters(f);
    prepared |= fuse_concatenations(f);
    prepared |= fuse_prefixes(f);
    if (prepared) core_simplify(f->program);
    bool merged = merge(f);
    if (merged) core_remove_dead(f->program);
    bool changed = fuse_substitute(f) || merged;
    if (changed) core_simplify(f->program);
    return changed || prepared;
}

static Value *build_elements_of(Builder *b, Value *array, Values indices) {
    if (indices.len == array->type.rank) return build_index(b, array, indices);
    Value *index = build_open_par(b);
    Value *row = build_elements_of(b, array, values_concat(b->arena, indices, VALUES(index)));
    return build_map(b, array->type.dims[indices.len], build_close(b, VALUES(row))).at[0];
}

static bool is_transposed_map(Value *v) {
    const Stm *view = value_def(v, STM_VIEW);
    Stm *producer = view ? value_def(view->view.array, STM_PAR) : NULL;
    return producer && LAST(view->view.view.steps).axis + 1 != view->view.array->type.rank &&
           !stm_contains(producer, STM_SCAN);
}

// A result is returned in row-major order. Spelt out as a map, the copy that this takes can fuse.
static bool spell_out_results(Program *p, Block *body) {
    Builder b = builder_start(p, body);
    bool changed = false;
    EACH (i, body->yields) {
        if (!is_transposed_map(body->yields.at[i])) continue;
        b.span = body->yields.at[i]->def->span;
        body->yields.at[i] = build_elements_of(&b, body->yields.at[i], (Values){0});
        changed = true;
    }
    return changed;
}

void core_fuse(Program *p) {
    Fusion f = {.program = p};
    bool spelt_out = false;
    EACH (i, p->functions) spelt_out |= spell_out_results(p, p->functions.at[i]->body);
    if (spelt_out) core_simplify(p);
    size_t rounds = 0;
    while (rounds < MOST_ROUNDS / 2 && fuse_round(&f, fuse_merge)) rounds++;
    while (rounds < MOST_ROUNDS && fuse_round(&f, fuse_merge_siblings)) rounds++;
    if (fuse_filtered_maps(&f)) core_simplify(p);
    for (rounds = 0; rounds < MOST_ROUNDS && fuse_concatenated_parts(&f); rounds++)
        core_simplify(p);
    PUSH_ALL(p->c->arena, &p->remarks, f.refusals);
}
