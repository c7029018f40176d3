// launch.h: one running kernel: its resident blocks, their warps, and the paths that a warp's
// lanes take. A finding prints itself and unwinds to launch_run.
#ifndef ARRSIM_LAUNCH_H
#define ARRSIM_LAUNCH_H

#include "simulator/check/counters.h"
#include "simulator/check/footprint.h"
#include "simulator/check/order.h"
#include "simulator/ptx/module.h"

enum { BARRIER_COUNT = 16, PROCESSOR_COUNT = 132, SHADOW_PLANE_SIZES = 8 };

typedef struct Launch Launch;
typedef struct Block Block;

// One activation of a function, shared by the lanes that called it together.
typedef struct Frame Frame;
struct Frame {
    const Function *function;
    Frame *caller; // Or the next spare frame.
    const Instr *call;
    Lanes *registers;
    Mask *predicates;
    Mask lanes;           // Those that have not returned.
    uint32_t base, depth; // `base` is its offset in each lane's stack.
};

typedef enum { PATH_READY, PATH_RESTING, PATH_AT_BARRIER, PATH_AT_COLLECTIVE } PathState;

// Lanes that are at the same place. A waiting path's `next` is the instruction it waits at.
typedef struct {
    const Instr *next;
    Frame *frame;
    Mask lanes;
    uint8_t state, barrier;
    uint64_t last_poll, last_state; // Digests of its previous trip round a loop: reads, registers.
} Path;

// A cp.async that has not been waited for.
typedef struct {
    const Instr *in;
    uint64_t to, from;
    uint32_t lane, source_bytes, group;
} PendingCopy;

struct Warp {
    Lanes *banks[2]; // The running frame's registers, and the module's constants.
    Mask *predicates;
    Frame *frame;
    Launch *launch;
    Block *block;
    uint32_t index;
    Mask present, live;
    Path paths[WARP_SIZE];
    int path_count;
    Frame root;
    uint64_t poll;       // A digest of the strong reads since the last backward branch, or 0.
    bool advanced;       // Some path that now rests has changed its registers.
    uint32_t starvation; // Turns in a row that ended with other paths left waiting.
    const Instr *latest; // Where its last turn ended, and with which lane.
    int latest_lane;
    const Instr *exit_at[WARP_SIZE];
    // For collectives: the lanes that each lane waits for, its operand, and the group now served.
    Mask members[WARP_SIZE], group;
    Lanes offered;
    uint8_t *stacks; // Local memory, `stack_bytes` per lane.
    uint16_t *stacks_written;
    uint32_t stack_bytes;
    LIST(PendingCopy) copies;
    uint32_t copy_groups[WARP_SIZE];
    WarpOrder order;
};

typedef struct {
    const Instr *first; // Where the first thread arrived, and which it was.
    uint32_t first_thread;
    uint32_t arrived, votes;
    OrderState gathered;
} Barrier;

typedef struct {
    Region *region;
    ShadowPage *page;
} TouchedPage;
typedef LIST(TouchedPage) TouchedPages;

struct Block {
    uint32_t serial; // In order of starting.
    uint64_t index;  // In the grid, x fastest.
    Warp *warps;
    uint32_t live_warps;
    Barrier barriers[BARRIER_COUNT];
    Region *shared; // The kernel's variables, then dynamic shared memory.
    TouchedPages touched;
    BlockOrder order;
};

typedef struct {
    const Module *module;
    const Function *kernel;
    uint32_t grid[3], block[3], dynamic_shared;
    uint32_t resident_limit; // How many of its blocks an H100 holds at once.
    bool cooperative, counting;
    bool strict; // Only what PTX's memory model promises orders accesses.
    uint8_t *parameters;
    uint64_t seed, patience;
    uint64_t number, work_number; // Among launches, and among all work.
} LaunchPlan;

typedef enum {
    FAULT_NONE,
    FAULT_ADDRESS,
    FAULT_MISALIGNED,
    FAULT_HANG,
    FAULT_ASSERT,
    FAULT_UNWRITTEN,
    FAULT_EXHAUSTED,
    FAULT_OTHER
} Fault;

struct Launch {
    LaunchPlan plan;
    AddressSpace *space;
    Pool *pool;
    Counters *counters;
    jmp_buf escape;
    Fault fault;
    uint64_t give_up_at; // With FAULT_UNWRITTEN: the effort at which to stop looking for its race.
    bool given_up;       // The program has reported a failure of its own.
    uint32_t block_threads, block_warps;
    uint64_t block_count, random;
    Region parameters, *workspace;
    LIST(Block *) resident;
    LIST(Block *) spare_blocks;
    LIST(uint64_t) started; // The grid index of each block, by serial.
    LIST(uint32_t) shuffled;
    Frame **spare_frames;           // By function.
    LIST(Region *) freed;           // By the kernel itself.
    uint64_t steps, changes, exits; // Instructions run; stores that changed memory; lanes ended.
    uint64_t accesses;              // By lanes.
    uint64_t slept;                 // Nanoseconds, which move the clock on.
    TouchedPages touched;
    Stamp *spare_planes[SHADOW_PLANE_SIZES];
    Order order;
};

// Runs the kernel to its end or its first finding. Fills `footprint` unless that is NULL.
Fault launch_run(const LaunchPlan *plan, AddressSpace *space, Pool *pool, Counters *counters,
                 Footprint *footprint);

#define EACH_LANE(lane, mask)                                                                      \
    for (Mask lane##_rest = (mask), lane; lane##_rest && (lane = first_lane(lane##_rest), true);   \
         lane##_rest &= lane##_rest - 1)

static inline uint32_t first_lane(Mask lanes) { return (uint32_t)__builtin_ctz(lanes); }
static inline uint32_t lane_count(Mask lanes) { return (uint32_t)__builtin_popcount(lanes); }
static inline uint32_t thread_of(const Warp *w, uint32_t lane) {
    return w->index * WARP_SIZE + lane;
}
static inline uint64_t *lanes_of(const Warp *w, Slot slot) { return w->banks[slot % 2][slot / 2]; }
static inline Mask predicate_of(const Warp *w, Predicate p) {
    return w->predicates[p / 2] ^ -(p % 2);
}

static inline void set_predicate(Warp *w, Predicate p, Mask active, Mask value) {
    w->predicates[p / 2] = (w->predicates[p / 2] & ~active) | (value & active);
}

static inline void select_frame(Warp *w, Frame *frame) {
    w->frame = frame;
    w->banks[0] = frame->registers;
    w->predicates = frame->predicates;
}

static inline uint8_t *frame_bytes(const Warp *w, const Frame *frame, uint32_t lane) {
    return w->stacks + (size_t)lane * w->stack_bytes + frame->base;
}

// Roughly proportional to the host's time, but the same in every replay.
static inline uint64_t launch_effort(const Launch *launch) {
    return launch->steps + launch->accesses;
}

static inline uint32_t launch_random(Launch *launch, uint32_t bound) {
    launch->random += 0x9E3779B97F4A7C15u;
    return (uint32_t)((scramble(launch->random) >> 32) * bound >> 32);
}

// warp.c
typedef enum {
    TURN_WAITING,
    TURN_PAUSED,
    TURN_POLLING,  // It reads the same again, but something changes, such as a count of tries.
    TURN_SPINNING, // Nothing changes: only another thread can end this loop.
    TURN_USED_UP,
} TurnEnd;
// Runs until the warp ends, must wait, or has had its turn.
TurnEnd warp_run(Warp *w);
// Moves some of a path's lanes to a path of their own, or returns it if those are all it has.
Path *path_split(Warp *w, Path *path, Mask lanes);

// frame.c
void frame_start_kernel(Warp *w);
void frame_call(Warp *w, Path *path);
void frame_return(Warp *w, Path *path);

// rendezvous.c
void barrier_arrive(Warp *w, Path *path);
// Runs a collective at once, if all its members are among `active`.
bool collective_try(Warp *w, const Instr *in, Mask active);
void collective_arrive(Warp *w, Path *path);
// Completes the collectives that have all their live members.
void collective_settle(Warp *w);
// Explains why no thread of the block can go on.
_Noreturn void report_stuck_block(Block *block);

#endif
