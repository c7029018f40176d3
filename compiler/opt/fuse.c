// fuse.c: applies Merge and Substitute until neither finds anything. Merge goes first, because it
// duplicates nothing and leaves Substitute whole chains to price. Independent pars are joined last,
// since that could stand in the way of either.
#include "compiler/opt/fuse.h"

#include "compiler/opt/opt.h"

enum { MOST_ROUNDS = 8 };

void fusion_refuse(Fusion *f, Span span, const char *reason) {
    const Remark *last = f->refusals.len ? &LAST(f->refusals) : NULL;
    if (last && last->text == reason && last->span.begin == span.begin) return;
    PUSH(f->program->c->arena, &f->refusals, (Remark){span, "fuse", reason});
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

void core_fuse(Program *p) {
    Fusion f = {.program = p};
    size_t rounds = 0;
    while (rounds < MOST_ROUNDS / 2 && fuse_round(&f, fuse_merge)) rounds++;
    while (rounds < MOST_ROUNDS && fuse_round(&f, fuse_merge_siblings)) rounds++;
    for (rounds = 0; rounds < MOST_ROUNDS && fuse_concatenated_parts(&f); rounds++)
        core_simplify(p);
    PUSH_ALL(p->c->arena, &p->remarks, f.refusals);
}
