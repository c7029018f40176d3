// rendezvous.c: where threads wait for each other: block barriers, and a warp's collectives
// (shuffles, votes and the like). Also says why, when they wait for ever.
#include "simulator/check/finding.h"
#include "simulator/ops/collective.h"

static void leave_barrier(Warp *w, Path *path, const Barrier *barrier) {
    const Instr *in = path->next++;
    path->state = PATH_READY;
    if (in->variant == BARRIER_PLAIN) return;
    Frame *running = w->frame;
    select_frame(w, path->frame);
    bool holds =
        in->variant == BARRIER_ALL ? barrier->votes == barrier->arrived : barrier->votes > 0;
    set_predicate(w, in->flag[0], path->lanes, holds ? ALL_LANES : 0);
    EACH_LANE (lane, path->lanes) lanes_of(w, in->out[0])[lane] = barrier->votes;
    select_frame(w, running);
}

static void open_barrier(Launch *launch, Block *block, uint32_t id, bool counted) {
    Barrier *barrier = &block->barriers[id];
    launch->counters->count[COUNT_BARRIERS]++;
    if (!counted) order_barrier(launch, block);
    for (Warp *w = block->warps; w < block->warps + launch->block_warps; w++) {
        for (Path *p = w->paths; p < w->paths + w->path_count; p++) {
            if (p->state != PATH_AT_BARRIER || p->barrier != id) continue;
            if (counted) order_scatter(w, p->lanes, &barrier->gathered);
            leave_barrier(w, p, barrier);
        }
    }
    *barrier = (Barrier){0};
}

static _Noreturn void report_two_barriers(Warp *w, uint32_t lane, const Instr *in,
                                          const Barrier *barrier) {
    finding_end_if_begun(w->launch);
    finding_begin("barrier divergence: threads of one block wait at different barriers");
    finding_thread(w, lane, in, "wait");
    finding_party(&w->launch->plan, w->block->index, barrier->first_thread, barrier->first, "wait");
    finding_end(w->launch, FAULT_OTHER);
}

void barrier_arrive(Warp *w, Path *path) {
    const Instr *in = path->next;
    uint32_t lane = first_lane(path->lanes), id = (uint32_t)lanes_of(w, in->in[0])[lane];
    bool counted = in->barrier.counted;
    uint32_t expected = counted ? (uint32_t)lanes_of(w, in->in[1])[lane] : w->launch->block_threads;
    if (id >= BARRIER_COUNT || (counted && (!expected || expected % WARP_SIZE)))
        report_at(w, lane, in, FAULT_OTHER, "wait", "bad barrier: number %u for %u threads", id,
                  expected);
    Barrier *barrier = &w->block->barriers[id];
    if (!barrier->first) {
        barrier->first = in;
        barrier->first_thread = thread_of(w, lane);
    } else if (barrier->first != in && in->barrier.aligned && !counted) {
        report_two_barriers(w, lane, in, barrier);
    }
    // A count is of whole warps, so the lanes that a last warp lacks arrive with its first.
    Mask arriving = path->lanes | (counted && lane == 0 ? ~w->present : 0);
    barrier->arrived += lane_count(arriving);
    barrier->votes += lane_count(
        arriving & (predicate_of(w, in->test[0]) | (in->variant == BARRIER_ALL ? ~w->present : 0)));
    if (counted) order_gather(w, path->lanes, &barrier->gathered);
    path->barrier = (uint8_t)id;
    if (in->barrier.waits)
        path->state = PATH_AT_BARRIER;
    else
        path->next++;
    if (barrier->arrived >= expected) open_barrier(w->launch, w->block, id, counted);
}

static void offer(Warp *w, const Instr *in, Mask active) {
    const uint64_t *values = lanes_of(w, in->in[0]),
                   *members = lanes_of(w, in->in[in->input_count - 1]);
    Mask votes = predicate_of(w, in->test[0]);
    bool is_vote = in->run == run_vote;
    EACH_LANE (lane, active) {
        w->offered[lane] = is_vote ? votes >> lane & 1 : values[lane];
        w->members[lane] = (Mask)members[lane];
        if (!(members[lane] >> lane & 1))
            report_at(w, lane, in, FAULT_OTHER, "call",
                      "warp divergence: a thread is not in the mask 0x%08x that it passes",
                      w->members[lane]);
    }
}

// Whether all live lanes that `lane` waits for are among `arrived`, and agree on who takes part.
static bool group_complete(const Warp *w, uint32_t lane, Mask arrived) {
    Mask group = w->members[lane] & w->live;
    if (group & ~arrived) return false;
    EACH_LANE (other, group)
        if ((w->members[other] & w->live) != group) return false;
    return true;
}

static void order_group(Warp *w, const Instr *in) {
    if (in->run == run_warp_barrier)
        order_warp_barrier(w, w->group);
    else if (w->group == w->live && !w->launch->plan.strict)
        order_converge(w);
}

bool collective_try(Warp *w, const Instr *in, Mask active) {
    offer(w, in, active);
    for (Mask left = active; left; left &= ~w->members[first_lane(left)])
        if (!group_complete(w, first_lane(left), active)) return false;
    for (Mask left = active; left; left &= ~w->group) {
        w->group = w->members[first_lane(left)] & w->live;
        order_group(w, in);
        in->run(w, in, w->group);
    }
    return true;
}

// The lanes that wait at the same kind of collective as `in`, though perhaps elsewhere.
static Mask waiting_alike(const Warp *w, const Instr *in) {
    Mask lanes = 0;
    for (const Path *p = w->paths; p < w->paths + w->path_count; p++)
        if (p->state == PATH_AT_COLLECTIVE && p->next->run == in->run &&
            p->next->variant == in->variant)
            lanes |= p->lanes;
    return lanes;
}

static void serve_group(Warp *w, const Instr *in, Mask group) {
    w->group = group;
    order_group(w, in);
    for (int i = w->path_count - 1; i >= 0; i--) {
        if (!(w->paths[i].lanes & group)) continue;
        Path *part = path_split(w, &w->paths[i], w->paths[i].lanes & group);
        select_frame(w, part->frame);
        part->next->run(w, part->next, part->lanes);
        part->next++;
        part->state = PATH_READY;
    }
}

void collective_settle(Warp *w) {
    for (Path *p = w->paths; p < w->paths + w->path_count; p++) {
        for (Mask left = p->lanes; left && p->state == PATH_AT_COLLECTIVE;) {
            uint32_t lane = first_lane(left);
            left &= ~w->members[lane];
            if (group_complete(w, lane, waiting_alike(w, p->next)))
                serve_group(w, p->next, w->members[lane] & w->live);
        }
    }
}

void collective_arrive(Warp *w, Path *path) {
    path->state = PATH_AT_COLLECTIVE;
    collective_settle(w);
}

static void list_waiting_threads(Block *block) {
    enum { MOST_LISTED = 4 };
    const Instr *listed[MOST_LISTED];
    int count = 0;
    for (Warp *w = block->warps; w < block->warps + block->warps->launch->block_warps; w++) {
        for (const Path *p = w->paths; p < w->paths + w->path_count; p++) {
            bool fresh = count < MOST_LISTED;
            for (int i = 0; i < count; i++) fresh &= listed[i] != p->next;
            if (fresh) finding_thread(w, first_lane(p->lanes), listed[count++] = p->next, "wait");
        }
    }
}

void report_stuck_block(Block *block) {
    Launch *launch = block->warps->launch;
    finding_end_if_begun(launch);
    Warp *exited = NULL;
    bool in_collective = false;
    for (Warp *w = block->warps; w < block->warps + launch->block_warps; w++) {
        if (!exited && w->live != w->present) exited = w;
        for (int i = 0; i < w->path_count; i++)
            in_collective |= w->paths[i].state == PATH_AT_COLLECTIVE;
    }
    if (in_collective)
        finding_begin(
            "deadlock: warp divergence: threads wait for lanes of their mask that never come");
    else if (exited)
        finding_begin("barrier divergence: a thread has returned while others wait at a barrier");
    else
        finding_begin("deadlock: every thread of a block waits at a barrier that cannot open");
    list_waiting_threads(block);
    if (exited && !in_collective) {
        uint32_t lane = first_lane(exited->present & ~exited->live);
        finding_thread(exited, lane, exited->exit_at[lane], "return");
    }
    finding_end(launch, FAULT_OTHER);
}
