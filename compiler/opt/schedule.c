// schedule.c: each group has a label, and labels order the block. Joining two groups gives the
// result the later label, and moves what depends on the earlier one to just after it.
#include "compiler/opt/schedule.h"

#include <stdlib.h>

#include "compiler/opt/rewrite.h"

enum { LABEL_SHIFT = 36, MOST_SEARCHED_EDGES = 600, MOST_ROW_READS = 16 };

typedef struct {
    Schedule *schedule;
    const Aliases *aliases;
    Map definers; // From a statement to its node.
    Map readers;  // From a root or an accumulator to the Nodes that used it.
    Node *node, *last_trace;
    Value **row_read; // The operand that is about to be visited, if it is read at the par's index.
} Grapher;

static void add_edge(Grapher *g, Node *from, EdgeKind kind) {
    Edge *last = from->last_successor;
    if (from == g->node || (last && last->to == g->node && last->kind == kind)) return;
    Edge *edge = NEW(g->schedule->arena, Edge);
    *edge = (Edge){from, g->node, kind, NULL};
    *(last ? &last->next : &from->successors) = edge;
    from->last_successor = edge;
}

static Nodes *readers_of(Grapher *g, uint64_t key) {
    Nodes *readers = map_get_int(&g->readers, key);
    if (!readers) {
        readers = NEW(g->schedule->arena, Nodes);
        map_put_int(g->schedule->arena, &g->readers, key, readers);
    }
    return readers;
}

static void add_reader(Grapher *g, uint64_t key) {
    Nodes *readers = readers_of(g, key);
    if (!readers->len || LAST(*readers) != g->node) PUSH(g->schedule->arena, readers, g->node);
}

static void follow_readers(Grapher *g, uint64_t key) {
    Nodes *readers = readers_of(g, key);
    EACH (i, *readers) add_edge(g, readers->at[i], EDGE_OTHER);
    readers->len = 0;
}

static EdgeKind kind_of_use(const Grapher *g, Value **slot) {
    const Stm *def = (*slot)->def;
    if (def->kind != STM_PAR) return EDGE_OTHER;
    size_t position = value_position(*slot);
    if (position >= def->par.body->yields.len) return EDGE_TOTAL;
    return slot == g->row_read && position < def->par.row_count ? EDGE_ROW : EDGE_OTHER;
}

static void note_row_read(Grapher *g, Value *array) {
    Values *reads = &g->node->row_reads;
    if (reads->len < MOST_ROW_READS && (!reads->len || LAST(*reads) != array))
        PUSH(g->schedule->arena, reads, array);
}

// A finish follows every emit. Emits that overwrite keep their order, except from one par to the
// next, as that is unspecified within each.
static void order_emits(Grapher *g, const Value *accumulator) {
    const Stm *s = g->node->stm;
    const Nodes *emitters = readers_of(g, (uintptr_t)accumulator);
    bool overwrites = !accumulator->def->accumulate.combiner.op;
    if (s->kind == STM_FINISH || (overwrites && s->kind != STM_PAR))
        follow_readers(g, (uintptr_t)accumulator);
    else if (overwrites && emitters->len && emitters->at[0]->stm->kind != STM_PAR)
        add_edge(g, emitters->at[0], EDGE_OTHER);
    add_reader(g, (uintptr_t)accumulator);
}

static void graph_use(Visitor *v, Value **slot) {
    Grapher *g = v->data;
    Value *used = *slot;
    Node *definer = used->def ? map_get(&g->definers, used->def) : NULL;
    if (definer) add_edge(g, definer, kind_of_use(g, slot));
    if (slot == g->row_read) note_row_read(g, used);
    if (used->type.kind == CORE_ACCUMULATOR) {
        order_emits(g, used);
    } else if (alias_is_killed(g->aliases, used)) {
        Roots roots = alias_roots(g->aliases, used);
        EACH (i, roots) add_reader(g, roots.at[i]);
    }
}

static void graph_stm(Visitor *v, Stm *s) {
    Grapher *g = v->data;
    const Stm *top = g->node->stm;
    if (top->kind == STM_PAR && row_read_array(s, par_index(top)))
        g->row_read = s->kind == STM_INDEX ? &s->index.array : &s->view.array;
    if (s->kind != STM_TRACE) return;
    if (g->last_trace) add_edge(g, g->last_trace, EDGE_OTHER);
    g->last_trace = g->node;
}

Schedule schedule_block(Program *p, const Aliases *aliases, const Block *block) {
    Schedule s = {.arena = p->c->scratch, .count = block->stms.len};
    s.nodes = NEW_ARRAY(s.arena, Node, s.count);
    Grapher g = {.schedule = &s, .aliases = aliases};
    Visitor visitor = {graph_use, block_visit, graph_stm, &g};
    EACH (i, block->stms) {
        Stm *stm = block->stms.at[i];
        g.node = &s.nodes[i];
        *g.node = (Node){
            .stm = stm, .position = i, .leader = g.node, .label = (uint64_t)i << LABEL_SHIFT};
        graph_stm(&visitor, stm);
        stm_visit(&visitor, stm);
        Roots kills = alias_kills(aliases, stm);
        EACH (k, kills) follow_readers(&g, kills.at[k]);
        map_put(s.arena, &g.definers, stm, g.node);
    }
    EACH (i, block->yields) {
        Value *yield = block->yields.at[i];
        Node *definer =
            value_is_array(yield) && yield->def ? map_get(&g.definers, yield->def) : NULL;
        if (definer) definer->has_outside_use = true;
    }
    return s;
}

Node *node_group(Node *node) {
    while (node->leader != node) node = node->leader = node->leader->leader;
    return node;
}

// Edges within the group are unlinked on the way, so that they are passed only once.
Edge *next_outer_edge(Node *group, Edge *after) {
    Edge **link = after ? &after->next : &group->successors;
    while (*link && node_group((*link)->to) == group) *link = (*link)->next;
    if (!*link) group->last_successor = after;
    return *link;
}

static int compare_nodes(const void *x, const void *y) {
    const Node *first = *(Node *const *)x, *second = *(Node *const *)y;
    if (first->label != second->label) return first->label < second->label ? -1 : 1;
    return (first->position > second->position) - (first->position < second->position);
}

static void sort_nodes(Nodes nodes) {
    if (nodes.len > 1) qsort(nodes.at, nodes.len, sizeof *nodes.at, compare_nodes);
}

bool schedule_can_join(Schedule *s, Node *first, Node *second, bool ignoring_totals) {
    size_t budget = MOST_SEARCHED_EDGES;
    s->between.len = 0;
    s->visits++;
    s->next_label = second->label + ((uint64_t)1 << LABEL_SHIFT);
    for (size_t done = 0; done <= s->between.len; done++) {
        Node *from = done ? s->between.at[done - 1] : first;
        for (Edge *edge = next_outer_edge(from, NULL); edge; edge = next_outer_edge(from, edge)) {
            Node *to = node_group(edge->to);
            if (!budget--) return false;
            if (ignoring_totals && from == first && edge->kind == EDGE_TOTAL) continue;
            if (to == second && (from != first || edge->kind != EDGE_ROW)) return false;
            if (to->label > second->label && to->label < s->next_label && from != first)
                s->next_label = to->label;
            if (to == second || to->label > second->label || to->visit == s->visits) continue;
            to->visit = s->visits;
            PUSH(s->arena, &s->between, to);
        }
    }
    return s->next_label - second->label > s->between.len;
}

void schedule_join(Schedule *s, Node *first, Node *second) {
    sort_nodes(s->between);
    uint64_t step = (s->next_label - second->label) / (s->between.len + 1);
    EACH (i, s->between) s->between.at[i]->label = second->label + (i + 1) * step;
    first->leader = second;
    if (!first->successors) return;
    first->last_successor->next = second->successors;
    if (!second->successors) second->last_successor = first->last_successor;
    second->successors = first->successors;
}

Nodes schedule_order(Schedule *s) {
    Nodes order = {0};
    for (size_t i = 0; i < s->count; i++)
        if (s->nodes[i].leader == &s->nodes[i]) PUSH(s->arena, &order, &s->nodes[i]);
    sort_nodes(order);
    return order;
}
