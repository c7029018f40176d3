// order.h: happens-before within a launch.
//
// Each synchronisation takes a tick of the launch's clock, and an access is stamped with its
// block's latest tick. Barriers and whole-warp syncs then order accesses by one comparison. All
// else (fences with flags, partial syncs) is a graph: a node says which accesses came before it,
// and a thread knows what the nodes reachable from its own say. Joining two is one new node, so a
// lock passed among a million threads costs no more per step than one passed between two.
#ifndef ARRSIM_ORDER_H
#define ARRSIM_ORDER_H

#include "simulator/ptx/module.h"

typedef struct Launch Launch;
typedef struct Block Block;

typedef uint32_t Tick;
typedef uint32_t NodeId; // 0 says nothing.

typedef struct {
    Tick time; // Nothing stamped this late is covered by it or its parents.
    NodeId parents[2];
    uint32_t block, warp;
    Mask lanes;                 // Covered up to `time`; none if it only joins its parents.
    Tick block_time, warp_time; // The whole block and the whole warp are covered up to these.
    uint32_t visit;
} OrderNode;

typedef struct {
    NodeId known;
    NodeId seen[SCOPE_COUNT];     // Behind flags that it has read; known after its next fence.
    NodeId released[SCOPE_COUNT]; // At its last fence; goes out with the flags that it writes.
} OrderState;

typedef struct {
    OrderState lanes[WARP_SIZE];
    Tick synced, converged;
    bool has_state; // Some lane's state is not all zeros.
    bool has_read;  // Since `converged`.
} WarpOrder;

typedef struct {
    Tick now, synced;
    bool differs; // Its threads' states have changed since the last barrier.
    OrderState common;
} BlockOrder;

// What reading a flag can acquire.
typedef struct {
    NodeId nodes[SCOPE_COUNT];
    uint32_t block; // For which the block-scope node holds.
} Flag;

typedef struct {
    LIST(uint32_t) owners; // The serial of the block that took each tick.
    LIST(OrderNode) nodes;
    LIST(Flag) flags;
    Table flag_at;
    // The graph below `root`, flattened as far back as queries have needed.
    struct {
        NodeId root;
        uint32_t visit;
        Table covered;
        LIST(NodeId) frontier; // A heap, latest first.
    } view;
} Order;

void order_start_launch(Launch *launch);
void order_start_block(Launch *launch, Block *block);
void order_barrier(Launch *launch, Block *block);
void order_warp_barrier(Warp *w, Mask lanes);
// A whole warp has exchanged values, so its earlier reads are done; its writes need not be.
void order_converge(Warp *w);
// The two halves of a sync among any threads of a block.
void order_gather(Warp *w, Mask lanes, OrderState *into);
void order_scatter(Warp *w, Mask lanes, const OrderState *from);
void order_fence(Warp *w, Mask lanes, Scope scope, bool acquire, bool release);
// A strong read and a strong write.
void order_observe(Warp *w, uint32_t lane, uint64_t address, const MemoryForm *form);
void order_publish(Warp *w, uint32_t lane, uint64_t address, const MemoryForm *form);
// Whether the nodes below `root` cover what `thread` did at `time`.
bool order_covers(Launch *launch, NodeId root, Tick time, uint32_t thread);

#endif
