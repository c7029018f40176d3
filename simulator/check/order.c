// order.c: builds the happens-before graph, and searches it.
#include "simulator/ops/access.h"

#include <string.h>

enum { QUICK_SEARCH_NODES = 96, THREADS_PER_KEY = 2048, WARP_KEY = 1024, BLOCK_KEY = 2047 };

static Tick tick(Launch *launch, Block *block) {
    Order *order = &launch->order;
    if (order->owners.len == UINT32_MAX) longjmp(launch->escape, ESCAPE_EXHAUSTED);
    APPEND(launch->pool, &order->owners, block->serial);
    return block->order.now = (Tick)order->owners.len - 1;
}

static NodeId add_node(Launch *launch, OrderNode node) {
    if (launch->order.nodes.len == UINT32_MAX) longjmp(launch->escape, ESCAPE_EXHAUSTED);
    APPEND(launch->pool, &launch->order.nodes, node);
    return (NodeId)launch->order.nodes.len - 1;
}

static NodeId join(Launch *launch, NodeId older, NodeId newer) {
    if (!older || !newer || older == newer) return older | newer;
    const OrderNode *a = &launch->order.nodes.at[older], *b = &launch->order.nodes.at[newer];
    if (a->parents[0] == newer || a->parents[1] == newer) return older;
    if (b->parents[0] == older || b->parents[1] == older) return newer;
    return add_node(launch, (OrderNode){MAX(a->time, b->time), .parents = {older, newer}});
}

// What `lanes` have done until the block's latest tick, together with `known`.
static NodeId snapshot(Warp *w, Mask lanes, NodeId known) {
    const Block *block = w->block;
    return add_node(w->launch, (OrderNode){block->order.now,
                                           {known, 0},
                                           block->serial,
                                           w->index,
                                           lanes,
                                           block->order.synced,
                                           w->order.synced,
                                           0});
}

static OrderState *changing_state(Warp *w, uint32_t lane) {
    w->order.has_state = w->block->order.differs = true;
    return &w->order.lanes[lane];
}

void order_start_launch(Launch *launch) {
    APPEND(launch->pool, &launch->order.owners, UINT32_MAX);
    APPEND(launch->pool, &launch->order.nodes, (OrderNode){0});
    APPEND(launch->pool, &launch->order.flags, (Flag){0});
}

void order_start_block(Launch *launch, Block *block) {
    block->order = (BlockOrder){0};
    block->order.synced = tick(launch, block);
    for (Warp *w = block->warps; w < block->warps + launch->block_warps; w++)
        if (w->order.has_state) w->order = (WarpOrder){0};
}

// Adds the states of `lanes` to `into`, but for what is in `base`, which it already has.
static void merge_states(Warp *w, Mask lanes, OrderState *into, OrderState base) {
    OrderState last = base;
    EACH_LANE (lane, w->order.has_state ? lanes : 0) {
        OrderState s = w->order.lanes[lane];
        if (s.known != last.known && s.known != base.known)
            into->known = join(w->launch, into->known, s.known);
        for (int i = 0; i < SCOPE_COUNT; i++) {
            if (s.seen[i] != last.seen[i] && s.seen[i] != base.seen[i])
                into->seen[i] = join(w->launch, into->seen[i], s.seen[i]);
            if (s.released[i] != last.released[i] && s.released[i] != base.released[i])
                into->released[i] = join(w->launch, into->released[i], s.released[i]);
        }
        last = s;
    }
}

// A sync also shares flags read and fences passed, so that one thread may poll or publish for all.
void order_barrier(Launch *launch, Block *block) {
    BlockOrder *order = &block->order;
    order->synced = tick(launch, block);
    if (!order->differs) return;
    order->differs = false;
    OrderState base = order->common;
    Warp *end = block->warps + launch->block_warps;
    for (Warp *w = block->warps; w < end; w++) merge_states(w, w->present, &order->common, base);
    for (Warp *w = block->warps; w < end; w++) {
        w->order.has_state = true;
        for (int lane = 0; lane < WARP_SIZE; lane++) w->order.lanes[lane] = order->common;
    }
}

void order_gather(Warp *w, Mask lanes, OrderState *into) {
    tick(w->launch, w->block);
    merge_states(w, lanes, into, (OrderState){0});
    into->known = snapshot(w, lanes, into->known);
}

void order_scatter(Warp *w, Mask lanes, const OrderState *from) {
    EACH_LANE (lane, lanes) *changing_state(w, lane) = *from;
}

void order_warp_barrier(Warp *w, Mask lanes) {
    OrderState all = {0};
    if (lanes == w->present) {
        w->order.synced = tick(w->launch, w->block);
        if (!w->block->order.differs) return;
        merge_states(w, lanes, &all, all);
    } else {
        order_gather(w, lanes, &all);
    }
    order_scatter(w, lanes, &all);
}

void order_converge(Warp *w) {
    if (w->order.has_read) w->order.converged = tick(w->launch, w->block);
    w->order.has_read = false;
}

void order_fence(Warp *w, Mask lanes, Scope scope, bool acquire, bool release) {
    tick(w->launch, w->block);
    EACH_LANE (lane, lanes) {
        OrderState *s = changing_state(w, lane);
        for (int i = 0; acquire && i <= (int)scope; i++) {
            s->known = join(w->launch, s->known, s->seen[i]);
            s->seen[i] = 0;
        }
        if (!release) continue;
        // A node for each lane: one lane's flag says nothing of its neighbours' writes.
        NodeId node = snapshot(w, 1u << lane, s->known);
        for (int i = 0; i <= (int)scope; i++) s->released[i] = node;
    }
}

// Every block has its own shared memory at the same addresses.
static uint64_t flag_key(const Warp *w, uint64_t address) {
    if (space_of_address(address) != SPACE_SHARED) return address;
    return ~((uint64_t)w->block->serial << 32 | (uint32_t)address);
}

void order_observe(Warp *w, uint32_t lane, uint64_t address, const MemoryForm *form) {
    Launch *launch = w->launch;
    uint32_t index = table_get(&launch->order.flag_at, flag_key(w, address));
    if (!index) return;
    Flag flag = launch->order.flags.at[index];
    OrderState *s = changing_state(w, lane);
    for (int i = flag.block == w->block->serial ? SCOPE_BLOCK : SCOPE_DEVICE; i < SCOPE_COUNT;
         i++) {
        NodeId *into = form->acquire && i <= form->scope ? &s->known : &s->seen[i];
        *into = join(launch, *into, flag.nodes[i]);
    }
}

void order_publish(Warp *w, uint32_t lane, uint64_t address, const MemoryForm *form) {
    Launch *launch = w->launch;
    OrderState s = w->order.lanes[lane];
    if (form->release) {
        tick(launch, w->block);
        NodeId node = snapshot(w, 1u << lane, s.known);
        for (int i = 0; i <= form->scope; i++) s.released[i] = node;
    }
    if (!s.released[SCOPE_BLOCK]) return;
    uint32_t *index = table_slot(launch->pool, &launch->order.flag_at, flag_key(w, address));
    if (!*index) {
        *index = (uint32_t)launch->order.flags.len;
        APPEND(launch->pool, &launch->order.flags, (Flag){0});
    }
    // A read-modify-write continues the release sequence; a store starts a new one.
    Flag *flag = &launch->order.flags.at[*index];
    if (!form->loads) *flag = (Flag){0};
    if (flag->block != w->block->serial) flag->nodes[SCOPE_BLOCK] = 0;
    flag->block = w->block->serial;
    for (int i = 0; i < SCOPE_COUNT; i++)
        flag->nodes[i] = join(launch, flag->nodes[i], s.released[i]);
}

typedef struct {
    Tick time;
    uint32_t block, thread;
} Query;

static bool node_covers(const OrderNode *node, Query q) {
    if (!node->lanes || node->block != q.block) return false;
    if (q.time < node->block_time) return true;
    return node->warp == q.thread / WARP_SIZE &&
           (q.time < node->warp_time || (node->lanes >> q.thread % WARP_SIZE & 1));
}

// Breadth first, since what a thread reads was mostly released by whoever it last heard from.
static bool quick_search(const Order *order, NodeId root, Query q) {
    NodeId queue[QUICK_SEARCH_NODES + 2] = {root};
    for (int next = 0, count = 1; next < count; next++) {
        const OrderNode *node = &order->nodes.at[queue[next]];
        if (node->time <= q.time) continue;
        if (node_covers(node, q)) return true;
        for (int i = 1; i >= 0 && count <= QUICK_SEARCH_NODES; i--)
            if (node->parents[i]) queue[count++] = node->parents[i];
    }
    return false;
}

static Tick frontier_time(const Order *order, size_t place) {
    return order->nodes.at[order->view.frontier.at[place]].time;
}

static void frontier_push(Launch *launch, NodeId id) {
    Order *order = &launch->order;
    OrderNode *node = &order->nodes.at[id];
    if (!id || node->visit == order->view.visit) return;
    node->visit = order->view.visit;
    APPEND(launch->pool, &order->view.frontier, id);
    size_t place = order->view.frontier.len - 1;
    for (; place > 0 && frontier_time(order, (place - 1) / 2) < node->time; place = (place - 1) / 2)
        order->view.frontier.at[place] = order->view.frontier.at[(place - 1) / 2];
    order->view.frontier.at[place] = id;
}

static const OrderNode *frontier_pop(Order *order) {
    NodeId *heap = order->view.frontier.at, top = heap[0];
    size_t count = --order->view.frontier.len, place = 0;
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && frontier_time(order, child + 1) > frontier_time(order, child);
        if (frontier_time(order, child) <= frontier_time(order, count)) break;
        heap[place] = heap[child];
    }
    heap[place] = heap[count];
    return &order->nodes.at[top];
}

static uint64_t view_key(uint32_t block, uint32_t who) {
    return (uint64_t)block * THREADS_PER_KEY + who;
}

static void view_cover(Launch *launch, uint32_t block, uint32_t who, Tick time) {
    Tick *covered = table_slot(launch->pool, &launch->order.view.covered, view_key(block, who));
    *covered = MAX(*covered, time);
}

static bool view_covers(const Order *order, Query q) {
    const Table *covered = &order->view.covered;
    return q.time < table_get(covered, view_key(q.block, BLOCK_KEY)) ||
           q.time < table_get(covered, view_key(q.block, WARP_KEY + q.thread / WARP_SIZE)) ||
           q.time < table_get(covered, view_key(q.block, q.thread));
}

// Exact, and linear over all the queries of one root: the last block of a reduction asks about
// every other.
static bool full_search(Launch *launch, NodeId root, Query q) {
    Order *order = &launch->order;
    if (order->view.root != root) {
        order->view.root = root;
        order->view.visit++;
        order->view.frontier.len = 0;
        table_clear(&order->view.covered);
        frontier_push(launch, root);
    }
    if (view_covers(order, q)) return true;
    while (order->view.frontier.len && frontier_time(order, 0) > q.time) {
        const OrderNode *node = frontier_pop(order);
        for (int i = 0; i < 2; i++) frontier_push(launch, node->parents[i]);
        if (!node->lanes) continue;
        view_cover(launch, node->block, BLOCK_KEY, node->block_time);
        view_cover(launch, node->block, WARP_KEY + node->warp, node->warp_time);
        EACH_LANE (lane, node->lanes)
            view_cover(launch, node->block, node->warp * WARP_SIZE + lane, node->time);
        if (node_covers(node, q)) return true;
    }
    return false;
}

bool order_covers(Launch *launch, NodeId root, Tick time, uint32_t thread) {
    const Order *order = &launch->order;
    if (order->nodes.at[root].time <= time) return false;
    Query q = {time, order->owners.at[time], thread};
    return (order->view.root != root && quick_search(order, root, q)) ||
           full_search(launch, root, q);
}
