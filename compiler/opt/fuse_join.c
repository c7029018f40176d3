// fuse_join.c: builds the pars that Merge has decided on.
//
//   ys = par i < n { yield f xs[i] }; s = par j < n { yield g ys[j] } reduce
//     =>   ys, s = par i < n { y = f xs[i]; yield y, g y } reduce
//
// Statements are moved, not copied, so a chain of any length is joined in linear time.
#include "compiler/opt/fuse.h"
#include "compiler/opt/rewrite.h"

typedef struct {
    Arena *arena, *scratch;
    Stms before, after; // The two sides of the scan.
    Stm *scan;
    Values inclusive, exclusive, totals;
} Stages;

static void rename_index(Visitor *v, Value **slot) {
    Value *const *indices = v->data;
    if (*slot == indices[0]) *slot = indices[1];
}

static void add_scan(Stages *stages, const Stm *member, Stm *scan) {
    size_t width = scan->scan.operands.len;
    PUSH_ALL(stages->arena, &stages->inclusive, values_slice(scan->results, 0, width));
    PUSH_ALL(stages->arena, &stages->exclusive, values_slice(scan->results, width, width));
    PUSH_ALL(stages->arena, &stages->totals,
             values_slice(member->results, member->results.len - width, width));
    if (!stages->scan) {
        stages->scan = scan;
        return;
    }
    PUSH_ALL(stages->arena, &stages->scan->scan.combiners, scan->scan.combiners);
    PUSH_ALL(stages->arena, &stages->scan->scan.operands, scan->scan.operands);
    PUSH_ALL(stages->arena, &stages->scan->guards, scan->guards);
}

typedef struct {
    Arena *scratch;
    Map arrays;
} ReadSet;

static void note_array(Visitor *v, Value **slot) {
    ReadSet *set = v->data;
    if (value_is_array(*slot)) map_add(set->scratch, &set->arrays, *slot);
}

// For each member, how many of its statements run before the scan: those up to its own scan, or all
// if a later scan needs its rows. The rest go after, so that little is live across the scan.
static size_t *count_before_scan(Arena *scratch, Stms members) {
    size_t *counts = NEW_ARRAY(scratch, size_t, members.len);
    ReadSet needed = {.scratch = scratch};
    EACH_REVERSE (i, members) {
        const Stm *member = members.at[i], *scan = par_scan(member);
        Stms stms = member->par.body->stms;
        bool feeds_scan = scan != NULL;
        EACH (k, member->results)
            feeds_scan |= map_get(&needed.arrays, member->results.at[k]) != NULL;
        if (!feeds_scan) continue;
        while (counts[i] < stms.len && stms.at[counts[i]] != scan) counts[i]++;
        block_visit(&(Visitor){.use = note_array, .block = block_visit, .data = &needed},
                    &(Block){.stms = {stms.at, counts[i], 0}});
    }
    return counts;
}

static void adopt(Arena *arena, Stm *s, Values results) {
    EACH (i, results) {
        results.at[i]->def = s;
        PUSH(arena, &s->results, results.at[i]);
    }
}

static void join_bodies(Stages *stages, Stms members, Block *body) {
    size_t *before = count_before_scan(stages->scratch, members);
    Map rows = {0};
    EACH (i, members) {
        Stm *member = members.at[i];
        Block *own = member->par.body;
        Value *indices[] = {par_index(member), body->params.at[0]};
        block_visit(&(Visitor){.use = rename_index, .block = block_visit, .data = indices}, own);
        redirect_row_reads(own, &rows);
        for (size_t row = 0; row < member->par.row_count; row++)
            map_put(stages->scratch, &rows, member->results.at[row], own->yields.at[row]);
        EACH (k, own->stms) {
            Stm *s = own->stms.at[k];
            if (s->kind == STM_SCAN)
                add_scan(stages, member, s);
            else
                PUSH(stages->arena, k < before[i] ? &stages->before : &stages->after, s);
        }
    }
    body->stms = stages->before;
    if (stages->scan) {
        stages->scan->results = (Values){0};
        adopt(stages->arena, stages->scan, stages->inclusive);
        adopt(stages->arena, stages->scan, stages->exclusive);
        PUSH(stages->arena, &body->stms, stages->scan);
    }
    PUSH_ALL(stages->arena, &body->stms, stages->after);
}

Stm *join_pars(Program *p, Stms members) {
    Arena *arena = p->c->arena;
    Stm *joined = NEW(arena, Stm);
    *joined = (Stm){
        .kind = STM_PAR, .attributes = LAST(members)->attributes, .span = LAST(members)->span};
    joined->par.width = members.at[0]->par.width;
    Block *body = joined->par.body = NEW(arena, Block);
    PUSH(arena, &body->params, par_index(members.at[0]));
    Stages stages = {.arena = arena, .scratch = p->c->scratch};
    join_bodies(&stages, members, body);
    Map tokens = {0};
    EACH (i, members) {
        const Stm *member = members.at[i];
        adopt(arena, joined, values_slice(member->results, 0, member->par.row_count));
        PUSH_ALL(arena, &body->yields,
                 values_slice(member->par.body->yields, 0, member->par.row_count));
        EACH (k, member->guards) {
            if (map_add(stages.scratch, &tokens, member->guards.at[k]))
                PUSH(arena, &joined->guards, member->guards.at[k]);
        }
    }
    joined->par.row_count = body->yields.len;
    EACH (i, members) {
        const Stm *member = members.at[i];
        size_t rows = member->par.row_count, reduced = member->par.body->yields.len - rows;
        adopt(arena, joined, values_slice(member->results, rows, reduced));
        PUSH_ALL(arena, &body->yields, values_slice(member->par.body->yields, rows, reduced));
        PUSH_ALL(arena, &joined->par.reductions, member->par.reductions);
    }
    adopt(arena, joined, stages.totals);
    return joined;
}

Stm *split_scan_totals(Program *p, Stm *par) {
    const Stm *scan = par_scan(par);
    Block before = {.params = par->par.body->params,
                    .stms = par->par.body->stms,
                    .yields = scan->scan.operands};
    for (before.stms.len = 0; before.stms.at[before.stms.len] != scan;) before.stms.len++;
    Builder b = builder_start(p, &(Block){0});
    Map renaming = {0};
    Stm *reduction = stm_new(&b, STM_PAR);
    reduction->span = par->span;
    reduction->attributes = par->attributes;
    reduction->guards = values_copy(b.arena, par->guards);
    reduction->par.width = par->par.width;
    reduction->par.body = clone_block(&b, &renaming, &before);
    EACH (i, scan->scan.combiners) {
        Combiner combiner = clone_combiner(&b, &renaming, scan->scan.combiners.at[i]);
        PUSH(b.arena, &reduction->par.reductions, combiner);
    }
    Values totals = values_slice(par->results, par->par.body->yields.len, before.yields.len);
    adopt(b.arena, reduction, totals);
    EACH (i, totals) {
        totals.at[i] = core_value(p, totals.at[i]->type, NULL);
        totals.at[i]->def = par;
    }
    return reduction;
}
