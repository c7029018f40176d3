// schedule.h: the order that a block's statements must keep, as a graph whose nodes can be joined.
#ifndef ARRC_OPT_SCHEDULE_H
#define ARRC_OPT_SCHEDULE_H

#include "compiler/core/alias.h"

typedef struct Node Node;

typedef enum {
    EDGE_ROW,   // A par reads another's row, at its own index only.
    EDGE_TOTAL, // The use of a scan's total.
    EDGE_OTHER, // Any other use; or a read, or an effect, that must come first.
} EdgeKind;

typedef struct Edge {
    Node *from, *to; // As they were before any joining.
    EdgeKind kind;
    struct Edge *next;
} Edge;

struct Node {
    Stm *stm;
    size_t position;      // In the block.
    Node *leader;         // Follow it with node_group.
    Values row_reads;     // The first few arrays that a par reads at its own index.
    bool has_outside_use; // The block yields one of its arrays.
    // These are the group's, on its leader.
    Edge *successors, *last_successor;
    uint64_t label; // Grows along every edge.
    size_t visit;
};
typedef VEC(Node *) Nodes;

typedef struct {
    Arena *arena;
    Node *nodes; // One for each statement.
    size_t count, visits;
    // From the last search: the groups that must follow the joined one, and precede this label.
    Nodes between;
    uint64_t next_label;
} Schedule;

Schedule schedule_block(Program *p, const Aliases *aliases, const Block *block);
Node *node_group(Node *node);
// The group's edges to other groups, one after another; start with NULL.
Edge *next_outer_edge(Node *group, Edge *after);
// Whether two groups could become one: every edge between them is of a row, and nothing else must
// run after the first and before the second. The search is bounded, and may fail for that.
bool schedule_can_join(Schedule *s, Node *first, Node *second, bool ignoring_totals);
// Joins the groups that were last found joinable; `second` leads the result.
void schedule_join(Schedule *s, Node *first, Node *second);
// The groups' leaders, in an order that respects every edge.
Nodes schedule_order(Schedule *s);

#endif
