// fuse_merge.c: Merge. Decides which pars of a block become one: a producer with each consumer that
// reads it only at its own index, and then independent pars that gain by sharing a pass. It works
// from the outside in, so the bodies that it has just joined are merged in the same sweep.
#include "compiler/opt/fuse.h"
#include "compiler/opt/rewrite.h"
#include "compiler/opt/schedule.h"
#include "compiler/opt/traits.h"

enum {
    MOST_SIBLINGS_TRIED = 8,
    MOST_SIBLING_ARRAYS = 24, // Read or written: kernels have few parameters and registers.
    MOST_RESCANNED_COST = 6 * COST_READ,
    LONGEST_SHORT_FOLD = 16,
};

// What a par is like; on a leader, its whole group.
typedef struct {
    bool can_merge, is_trivial;
    bool scans, reduces, keeps_order, emits;
    bool follows_scan, precedes_scan; // Of one par: by reads of rows, or as it is a scan itself.
    bool is_joined, splits_totals;
    bool is_stored; // Of one par: some use of its rows cannot be merged with it.
    size_t nest_depth, arrays;
    Stms members;
} Group;

typedef struct {
    Fusion *fusion;
    Arena *scratch;
    const Aliases *aliases; // Made when first needed.
    bool joins_siblings, changed;
    bool in_par; // The block being merged is.
} Merger;

typedef struct {
    Merger *merger;
    Schedule schedule;
    Group *groups;
    bool changed;
} BlockMerger;

static Group *group_of(const BlockMerger *m, const Node *node) {
    return &m->groups[node->position];
}

static void deepen(Visitor *v, Block *block);

static size_t nest_depth(Stm *s) {
    size_t inside = 0;
    stm_visit(&(Visitor){.block = deepen, .data = &inside}, s);
    return inside + (s->kind == STM_PAR);
}

static void deepen(Visitor *v, Block *block) {
    size_t *deepest = v->data;
    EACH (i, block->stms) {
        size_t depth = block->stms.at[i]->kind == STM_PRIM ? 0 : nest_depth(block->stms.at[i]);
        if (depth > *deepest) *deepest = depth;
    }
}

static Group describe(const Node *node) {
    Stm *s = node->stm;
    if (s->kind != STM_PAR) return (Group){0};
    Traits traits = traits_of_block(s->par.body);
    Group group = {
        .can_merge = !(traits.does & DOES_TRACE),
        .is_trivial = par_is_trivial(s),
        .scans = par_scan(s) != NULL,
        .reduces = s->par.reductions.len > 0,
        .emits = traits.does & DOES_EMIT,
        .nest_depth = traits.does & DOES_PAR ? nest_depth(s) : 1,
        .arrays = s->par.row_count + node->row_reads.len,
    };
    EACH (i, s->par.reductions) group.keeps_order |= !s->par.reductions.at[i].commutes;
    group.is_stored = node->has_outside_use;
    for (const Edge *edge = node->successors; edge; edge = edge->next)
        group.is_stored |= edge->kind != EDGE_ROW;
    return group;
}

// A par has one scan stage, which comes after no effect and goes with no reduction.
static const char *stage_conflict(const BlockMerger *m, Node *first, Node *second) {
    const Group *x = group_of(m, first), *y = group_of(m, second);
    if ((x->scans && y->reduces) || (x->reduces && y->scans))
        return "a scan and a reduction cannot share a pass";
    if (!y->scans || (!x->scans && !x->emits)) return NULL;
    for (Edge *edge = next_outer_edge(first, NULL); edge; edge = next_outer_edge(first, edge)) {
        bool is_late = x->emits || group_of(m, edge->from)->follows_scan;
        if (is_late && group_of(m, edge->to)->precedes_scan && node_group(edge->to) == second)
            return "a later scan needs all of its result first";
    }
    return NULL;
}

static const char *conflict(BlockMerger *m, Node *first, Node *second) {
    if (!group_of(m, first)->can_merge || !group_of(m, second)->can_merge)
        return "a trace must keep its order";
    if (first->stm->attributes != second->stm->attributes)
        return "what reads it has other attributes";
    if (!same_extent(first->stm->par.width, second->stm->par.width))
        return "what reads it may have another length";
    if (!schedule_can_join(&m->schedule, first, second, false))
        return "what reads it needs all of its result first, or something must run between them";
    return stage_conflict(m, first, second);
}

static void join(BlockMerger *m, Node *first, Node *second) {
    const Group *x = group_of(m, first);
    Group *y = group_of(m, second);
    y->is_joined = true;
    y->scans |= x->scans;
    y->reduces |= x->reduces;
    y->keeps_order |= x->keeps_order;
    y->emits |= x->emits;
    y->arrays += x->arrays;
    if (x->nest_depth > y->nest_depth) y->nest_depth = x->nest_depth;
    schedule_join(&m->schedule, first, second);
    m->changed = true;
}

// A scan whose consumer also needs its totals, as in a partition, can still be merged if a
// reduction finds those first. That reads the input twice but never stores the prefixes. Floats are
// left alone: the total would round differently from the last prefix.
static bool pays_to_split_totals(BlockMerger *m, Node *producer, Node *consumer) {
    const Stm *s = producer->stm, *scan = par_scan(s);
    const Group *group = group_of(m, producer);
    if (!scan || node_group(producer) != producer || group->is_joined || group->reduces ||
        producer->has_outside_use || group_of(m, consumer)->reduces || group_of(m, consumer)->scans)
        return false;
    EACH (i, scan->scan.operands) {
        CoreType type = scan->scan.operands.at[i]->type;
        if (type.rank || prim_is_float(type.elem)) return false;
    }
    for (Edge *edge = producer->successors; edge; edge = edge->next)
        if (edge->kind == EDGE_OTHER) return false;
    Traits traits = traits_of_block(s->par.body);
    return !(traits.does & ~(DOES_READ | DOES_CHECK)) && traits.cost <= MOST_RESCANNED_COST &&
           s->attributes == consumer->stm->attributes &&
           same_extent(s->par.width, consumer->stm->par.width) &&
           schedule_can_join(&m->schedule, producer, consumer, true);
}

static void note_long_reduction(Visitor *v, Stm *s) {
    *(bool *)v->data |=
        s->kind == STM_PAR && s->par.reductions.len && trip_count(s) > LONGEST_SHORT_FOLD;
}

// Within a reduction or a scan, a matrix product cannot be tiled. If it is stored in any case, as
// before a softmax, merging would save just one read of it.
static bool is_better_tiled(const BlockMerger *m, Node *producer, Node *consumers) {
    const Group *x = group_of(m, producer), *whole = group_of(m, node_group(producer));
    const Group *y = group_of(m, consumers);
    if (!x->is_stored || whole->reduces || whole->scans || (!y->reduces && !y->scans)) return false;
    bool folds = false;
    Visitor visitor = {.block = block_visit, .stm = note_long_reduction, .data = &folds};
    if (m->merger->in_par && x->nest_depth == 2) block_visit(&visitor, producer->stm->par.body);
    return folds;
}

static void merge_consumer(BlockMerger *m, Node *producer, Node *consumer) {
    Node *first = node_group(producer), *second = node_group(consumer);
    if (first == second || group_of(m, producer)->splits_totals) return;
    Fusion *fusion = m->merger->fusion;
    const char *reason = is_better_tiled(m, producer, second)
                             ? "it is stored anyway, and its own reductions run better apart"
                             : conflict(m, first, second);
    if (!reason) {
        join(m, first, second);
        program_remark(fusion->program, producer->stm->span, "fuse",
                       "shares a pass with what reads it");
    } else if (pays_to_split_totals(m, producer, second)) {
        m->changed = group_of(m, producer)->splits_totals = true;
        group_of(m, producer)->can_merge = false;
    } else {
        fusion_refuse(fusion, producer->stm->span, reason);
        group_of(m, producer)->is_stored = true;
    }
}

// A trivial producer is left to Substitute: merging it would tie its consumers together.
static void merge_consumers(BlockMerger *m) {
    VEC(Edge) edges = {0};
    for (size_t i = 0; i < m->schedule.count; i++) {
        Group *group = &m->groups[i];
        group->follows_scan |= group->scans;
        group->precedes_scan = group->scans;
        for (const Edge *edge = m->schedule.nodes[i].successors; edge; edge = edge->next) {
            if (edge->kind != EDGE_ROW) continue;
            group_of(m, edge->to)->follows_scan |= group->follows_scan;
            PUSH(m->schedule.arena, &edges, *edge);
        }
    }
    EACH_REVERSE (i, edges)
        group_of(m, edges.at[i].from)->precedes_scan |= group_of(m, edges.at[i].to)->precedes_scan;
    EACH_REVERSE (i, edges) {
        if (!group_of(m, edges.at[i].from)->is_trivial)
            merge_consumer(m, edges.at[i].from, edges.at[i].to);
    }
}

static bool share_a_read(const Node *x, const Node *y) {
    EACH (i, x->row_reads) {
        EACH (k, y->row_reads) {
            if (x->row_reads.at[i] == y->row_reads.at[k]) return true;
        }
    }
    return false;
}

// Sharing a read saves traffic. Otherwise only a launch is saved, which is not worth a slower
// pattern. Deep nests are left apart, to be tiled.
static bool pays_to_join(const BlockMerger *m, Node *x, Node *y) {
    const Group *groups[] = {group_of(m, node_group(x)), group_of(m, node_group(y))};
    if (groups[0]->arrays + groups[1]->arrays > MOST_SIBLING_ARRAYS) return false;
    if (groups[0]->nest_depth != groups[1]->nest_depth || groups[0]->nest_depth > 2) return false;
    if (share_a_read(x, y)) return true;
    for (size_t i = 0; i < 2; i++)
        if (groups[i]->scans || groups[i]->emits || groups[i]->keeps_order ||
            groups[i]->nest_depth > 1)
            return false;
    return groups[0]->reduces == groups[1]->reduces;
}

static void merge_siblings(BlockMerger *m) {
    Nodes pars = {0};
    for (size_t i = 0; i < m->schedule.count; i++) {
        Node *node = &m->schedule.nodes[i];
        if (!m->groups[i].can_merge) continue;
        for (size_t back = 1; back <= pars.len && back <= MOST_SIBLINGS_TRIED; back++) {
            Node *other = pars.at[pars.len - back], *x = node_group(other), *y = node_group(node);
            Node *first = x->label <= y->label ? x : y, *second = first == x ? y : x;
            if (x == y || !pays_to_join(m, other, node) || conflict(m, first, second)) continue;
            join(m, first, second);
            program_remark(m->merger->fusion->program, other->stm->span, "fuse",
                           "shares a pass with other work of the same length");
        }
        PUSH(m->schedule.arena, &pars, node);
    }
}

static void rebuild(BlockMerger *m, Block *block) {
    Program *p = m->merger->fusion->program;
    for (size_t i = 0; i < m->schedule.count; i++) {
        Node *node = &m->schedule.nodes[i];
        PUSH(m->schedule.arena, &group_of(m, node_group(node))->members, node->stm);
    }
    Nodes order = schedule_order(&m->schedule);
    block->stms.len = 0;
    EACH (i, order) {
        const Group *group = group_of(m, order.at[i]);
        Stm *s = group->members.len > 1 ? join_pars(p, group->members) : order.at[i]->stm;
        Stm *totals = group->splits_totals ? split_scan_totals(p, s) : NULL;
        if (totals) PUSH(p->c->arena, &block->stms, totals);
        PUSH(p->c->arena, &block->stms, s);
    }
}

static void merge_block(Visitor *v, Block *block) {
    Merger *merger = v->data;
    Program *p = merger->fusion->program;
    size_t pars = 0;
    EACH (i, block->stms) pars += block->stms.at[i]->kind == STM_PAR;
    if (pars > 1) {
        if (!merger->aliases) merger->aliases = alias_analyse(p);
        BlockMerger m = {.merger = merger, .schedule = schedule_block(p, merger->aliases, block)};
        m.groups = NEW_ARRAY(merger->scratch, Group, block->stms.len);
        EACH (i, block->stms) m.groups[i] = describe(&m.schedule.nodes[i]);
        merge_consumers(&m);
        if (merger->joins_siblings) merge_siblings(&m);
        if (m.changed) rebuild(&m, block);
        merger->changed |= m.changed;
    }
    bool in_par = merger->in_par;
    EACH (i, block->stms) {
        merger->in_par = in_par || block->stms.at[i]->kind == STM_PAR;
        if (block->stms.at[i]->kind != STM_PRIM) stm_visit(v, block->stms.at[i]);
    }
    merger->in_par = in_par;
}

static bool merge(Fusion *f, bool joins_siblings) {
    Merger merger = {
        .fusion = f, .scratch = f->program->c->scratch, .joins_siblings = joins_siblings};
    program_visit(f->program, merge_block, &(Visitor){.block = merge_block, .data = &merger});
    arena_release(merger.scratch);
    return merger.changed;
}

bool fuse_merge(Fusion *f) { return merge(f, false); }

bool fuse_merge_siblings(Fusion *f) { return merge(f, true); }
