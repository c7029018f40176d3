// launch.c: the scheduler. A few blocks are resident at a time, and their warps take turns in an
// order that the seed decides. When all of them only poll, more blocks are let in, up to what an
// H100 holds; if that does not help either, the kernel spins for ever.
#include "simulator/check/finding.h"
#include "simulator/check/shadow.h"

#include <fenv.h>
#include <string.h>

enum {
    SHUFFLE_WINDOW = 128, // Fewer blocks than any kernel can have resident.
    STALLS_BEFORE_ADMITTING = 4,
    PAUSES_BEFORE_ADMITTING = 1 << 14,
    SPINS_LIMIT = 1 << 19,
    WORKSPACE_BYTES = 64,
};
// A few seconds, and about half a minute.
#define UNCHANGED_EFFORT_LIMIT (UINT64_C(1) << 28)
#define UNFINISHED_EFFORT_LIMIT (UINT64_C(1) << 31)

// Blocks start in ascending, descending or random order within each window. Across windows they
// ascend, as on a real device, where kernels may wait for blocks of lower index.
static uint64_t next_block_index(Launch *launch) {
    uint64_t serial = launch->started.len;
    bool all_fit = launch->block_count <= launch->plan.resident_limit;
    uint64_t window = all_fit ? launch->block_count : SHUFFLE_WINDOW,
             start = serial - serial % window;
    uint32_t size = (uint32_t)MIN(window, launch->block_count - start);
    if (launch->plan.seed % 3 == 0) return serial;
    if (launch->plan.seed % 3 == 1) return start + size - 1 - (serial - start);
    if (serial == start)
        for (uint32_t i = 0; i < size; i++) APPEND(launch->pool, &launch->shuffled, i);
    uint32_t *drawn = &launch->shuffled.at[launch_random(launch, (uint32_t)launch->shuffled.len)];
    uint64_t index = start + *drawn;
    *drawn = launch->shuffled.at[--launch->shuffled.len];
    return index;
}

static Region shared_region(Pool *pool, const char *name, uint32_t address, uint32_t bytes) {
    return (Region){.base = SHARED_WINDOW + address,
                    .size = bytes,
                    .data = pool_zeroed(pool, bytes + REGION_SLACK, 1),
                    .written = POOL_NEW(pool, uint16_t, bytes / 16 + 1),
                    .pages = POOL_NEW(pool, ShadowPage, bytes / SHADOW_PAGE_BYTES + 1),
                    .kind = REGION_SHARED,
                    .name = name};
}

static Block *make_block(Launch *launch) {
    const Function *kernel = launch->plan.kernel;
    Block *block = POOL_NEW(launch->pool, Block, 1);
    block->warps = POOL_NEW(launch->pool, Warp, launch->block_warps);
    for (uint32_t i = 0; i < launch->block_warps; i++) {
        Warp *w = &block->warps[i];
        uint32_t lanes = MIN(launch->block_threads - i * WARP_SIZE, WARP_SIZE);
        w->banks[1] = launch->plan.module->constants;
        w->launch = launch;
        w->block = block;
        w->index = i;
        w->present = ALL_LANES >> (WARP_SIZE - lanes);
    }
    block->shared = POOL_NEW(launch->pool, Region, kernel->shared.len + 1);
    EACH (i, kernel->shared) {
        const SharedVariable *v = kernel->shared.at[i];
        block->shared[i] = shared_region(launch->pool, v->name, v->address, v->bytes);
    }
    block->shared[kernel->shared.len] =
        shared_region(launch->pool, NULL, DYNAMIC_SHARED_ADDRESS, launch->plan.dynamic_shared);
    return block;
}

// What the driver reserves starts as zeros, and cooperative groups race on it by design.
static void reset_shared(Region *r) {
    bool zeroed = r->base == SHARED_WINDOW + RESERVED_SHARED_ADDRESS;
    if (zeroed) {
        memset(r->data, 0, r->size);
        r->pages = NULL;
    }
    memset(r->written, zeroed ? UINT8_MAX : 0, (r->size / 16 + 1) * sizeof *r->written);
}

static bool admit_block(Launch *launch) {
    if (launch->started.len == launch->block_count) return false;
    if (launch->resident.len == launch->plan.resident_limit) return false;
    Block *block = launch->spare_blocks.len ? launch->spare_blocks.at[--launch->spare_blocks.len]
                                            : make_block(launch);
    block->serial = (uint32_t)launch->started.len;
    block->index = next_block_index(launch);
    block->live_warps = launch->block_warps;
    APPEND(launch->pool, &launch->started, block->index);
    APPEND(launch->pool, &launch->resident, block);
    for (size_t i = 0; i <= launch->plan.kernel->shared.len; i++) reset_shared(&block->shared[i]);
    order_start_block(launch, block);
    for (Warp *w = block->warps; w < block->warps + launch->block_warps; w++) {
        w->live = w->present;
        w->poll = w->copies.len = 0;
        frame_start_kernel(w);
    }
    return true;
}

static void retire_block(Launch *launch, size_t place) {
    Block *block = launch->resident.at[place];
    shadow_forget(launch, &block->touched);
    memset(block->barriers, 0, sizeof block->barriers);
    launch->resident.at[place] = launch->resident.at[--launch->resident.len];
    APPEND(launch->pool, &launch->spare_blocks, block);
}

typedef struct {
    uint64_t turns[TURN_USED_UP + 1]; // By how they ended.
    Warp *spinning, *busy;
} Round;

static void run_block(Launch *launch, Block *block, Round *round) {
    uint32_t count = launch->block_warps;
    uint32_t first = launch->plan.seed ? launch_random(launch, count) : 0;
    bool backwards = launch->plan.seed && launch_random(launch, 2);
    uint64_t steps = launch->steps;
    bool stuck = true;
    for (uint32_t i = 0; i < count; i++) {
        Warp *w = &block->warps[(first + (backwards ? count - i : i)) % count];
        if (!w->live) continue;
        TurnEnd end = warp_run(w);
        round->turns[end]++;
        stuck &= end == TURN_WAITING;
        if (end == TURN_SPINNING) round->spinning = w;
        if (w->live && (end >= TURN_POLLING || !round->busy)) round->busy = w;
    }
    if (stuck && launch->steps == steps) report_stuck_block(block);
}

static _Noreturn void report_endless(Launch *launch, Warp *w, const char *what) {
    finding_end_if_begun(launch);
    finding_begin("%s", what);
    finding_thread(w, (uint32_t)w->latest_lane, w->latest ? w->latest : w->paths[0].next, "loop");
    if (launch->started.len < launch->block_count)
        finding_note("%zu blocks are resident; the others cannot start until one ends",
                     launch->resident.len);
    finding_note("if it would end by itself, raise ARR_SIM_PATIENCE");
    finding_end(launch, FAULT_HANG);
}

// What has happened since the launch last made progress.
typedef struct {
    uint64_t changes, exits;
    uint64_t changed_at, exited_at; // As efforts.
    uint64_t stalled_rounds, spins, pauses;
} Watchdog;

static void admit_more(Launch *launch) {
    for (size_t more = launch->resident.len / 2 + 1; more > 0 && admit_block(launch);) more--;
}

static void watch(Launch *launch, Watchdog *dog, const Round *round) {
    uint64_t patience = launch->plan.patience, effort = launch_effort(launch);
    uint64_t spins = round->turns[TURN_SPINNING], polls = spins + round->turns[TURN_POLLING];
    bool exited = launch->exits != dog->exits, changed = exited || launch->changes != dog->changes;
    dog->exits = launch->exits;
    dog->changes = launch->changes;
    if (exited) dog->exited_at = effort;
    if (changed) dog->changed_at = effort;
    bool working = changed || round->turns[TURN_USED_UP];
    dog->stalled_rounds = working ? 0 : dog->stalled_rounds + (polls > 0);
    dog->spins = working || polls > spins ? 0 : dog->spins + spins;
    // A wait that counts its tries in memory never looks stalled, so long pausing admits too.
    dog->pauses = exited ? 0 : dog->pauses + polls + round->turns[TURN_PAUSED];
    if (dog->stalled_rounds > STALLS_BEFORE_ADMITTING ||
        dog->pauses > PAUSES_BEFORE_ADMITTING * launch->resident.len) {
        dog->pauses = 0;
        admit_more(launch);
    }
    if (round->spinning && dog->spins / patience > SPINS_LIMIT)
        report_endless(launch, round->spinning,
                       "deadlock: endless spinning on memory that no running thread changes");
    if (round->busy && ((effort - dog->changed_at) / patience > UNCHANGED_EFFORT_LIMIT ||
                        (effort - dog->exited_at) / patience > UNFINISHED_EFFORT_LIMIT))
        report_endless(launch, round->busy, "endless spinning: a loop runs on and no thread ends");
}

static void run_grid(Launch *launch) {
    const LaunchPlan *plan = &launch->plan;
    launch->spare_frames = POOL_NEW(launch->pool, Frame *, plan->module->functions.len);
    order_start_launch(launch);
    size_t usual_residents = 2 + (plan->seed ? launch_random(launch, 4) : 0);
    Watchdog dog = {0};
    for (;;) {
        while (launch->resident.len < usual_residents && admit_block(launch)) continue;
        if (!launch->resident.len || launch_effort(launch) > launch->give_up_at) return;
        Round round = {0};
        for (size_t i = 0; i < launch->resident.len;) {
            Block *block = launch->resident.at[i];
            run_block(launch, block, &round);
            if (block->live_warps)
                i++;
            else
                retire_block(launch, i);
        }
        watch(launch, &dog, &round);
    }
}

static void try_running(Launch *launch, Footprint *footprint) {
    switch (setjmp(launch->escape)) {
    case 0:
        run_grid(launch);
        finding_end_if_begun(launch);
        if (footprint) shadow_footprint(launch, footprint);
        break;
    case ESCAPE_EXHAUSTED: launch->fault = FAULT_EXHAUSTED; break;
    default: break;
    }
}

Fault launch_run(const LaunchPlan *plan, AddressSpace *space, Pool *pool, Counters *counters,
                 Footprint *footprint) {
    Launch launch = {.plan = *plan,
                     .space = space,
                     .pool = pool,
                     .counters = counters,
                     .random = plan->seed,
                     .give_up_at = UINT64_MAX};
    launch.block_threads = plan->block[0] * plan->block[1] * plan->block[2];
    launch.block_warps = (launch.block_threads + WARP_SIZE - 1) / WARP_SIZE;
    launch.block_count = (uint64_t)plan->grid[0] * plan->grid[1] * plan->grid[2];
    launch.parameters = (Region){PARAMETER_WINDOW, plan->kernel->parameter_bytes, plan->parameters,
                                 .kind = REGION_PARAMETERS};
    if (plan->cooperative &&
        !(launch.workspace = space_allocate(space, REGION_VARIABLE, WORKSPACE_BYTES)))
        return FAULT_EXHAUSTED;
    // The host program's rounding mode, traps and flushing must not reach the device's arithmetic.
    fenv_t host_arithmetic;
    fegetenv(&host_arithmetic);
    fesetenv(FE_DFL_ENV);
    pool->escape = &launch.escape;
    try_running(&launch, footprint);
    pool->escape = NULL;
    fesetenv(&host_arithmetic);
    counters->count[COUNT_INSTRUCTIONS] += launch.steps;
    shadow_forget(&launch, &launch.touched);
    EACH (i, launch.freed) space_free(space, launch.freed.at[i]);
    if (launch.workspace) space_free(space, launch.workspace);
    pool_rewind(pool);
    return launch.fault;
}
