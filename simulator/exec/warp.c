// warp.c: the interpreter's loop. A warp's lanes split into paths at branches; the earliest path
// runs until it catches up with another, and the two merge. A path that polls memory in vain rests,
// so that a lock's holder in the same warp gets to run.
#include "simulator/exec/launch.h"

enum {
    TURN_STEPS = 4096,
    PAUSE_ODDS = 4,        // One visible operation in this many ends the warp's turn.
    STARVATION_TURNS = 64, // After this many, the earliest path makes way for the others.
};

Path *path_split(Warp *w, Path *path, Mask lanes) {
    if (lanes == path->lanes) return path;
    Path *part = &w->paths[w->path_count++];
    *part = *path;
    part->lanes = lanes;
    path->lanes &= ~lanes;
    return part;
}

static bool can_run(const Path *path) { return path->state <= PATH_RESTING; }

static bool comes_before(const Path *a, const Path *b) {
    if (a->frame != b->frame) return a->frame->depth > b->frame->depth;
    return a->next < b->next;
}

static void merge_paths(Warp *w) {
    for (int i = 0; i < w->path_count; i++) {
        Path *a = &w->paths[i];
        for (int j = w->path_count - 1; j > i && can_run(a); j--) {
            Path *b = &w->paths[j];
            if (!can_run(b) || a->next != b->next || a->frame != b->frame) continue;
            a->lanes |= b->lanes;
            a->state = MIN(a->state, b->state);
            *b = w->paths[--w->path_count];
        }
    }
}

// The path to run, or NULL; and the place where it would meet the next one.
static Path *choose_path(Warp *w, const Instr **meeting) {
    const Module *module = w->launch->plan.module;
    merge_paths(w);
    Path *best = NULL, *end = w->paths + w->path_count;
    for (Path *p = w->paths; p < end; p++)
        if (p->state == PATH_READY && (!best || comes_before(p, best))) best = p;
    *meeting = module->code.at + module->code.len;
    for (Path *p = w->paths; best && p < end; p++)
        if (p->state == PATH_READY && p->frame == best->frame && p->next > best->next)
            *meeting = MIN(*meeting, p->next);
    return best;
}

static void exit_path(Warp *w, Path *path) {
    EACH_LANE (lane, path->lanes) w->exit_at[lane] = path->next;
    w->live &= ~path->lanes;
    w->launch->exits++;
    *path = w->paths[--w->path_count];
    if (w->live)
        collective_settle(w);
    else
        w->block->live_warps--;
}

// At a backward branch: whether this trip round the loop read just what the one before did.
static bool polled_in_vain(Warp *w, Path *path) {
    if (!w->poll) return false;
    bool same = w->poll == path->last_poll;
    path->last_poll = w->poll;
    w->poll = 0;
    if (!same) return false;
    uint64_t state = 0;
    for (uint32_t i = 1; i < w->frame->function->register_count; i++)
        state = state * 0x100000001B3u + w->frame->registers[i][first_lane(path->lanes)];
    w->advanced |= state != path->last_state;
    path->last_state = state;
    return true;
}

// Handles an instruction that moves the `active` lanes elsewhere or makes them wait.
static void divert(Warp *w, Path *path, const Instr *in, Mask active) {
    path->next = in + 1;
    Path *part = path_split(w, path, active);
    part->next = in;
    switch (in->flow) {
    case FLOW_BRANCH: part->next = w->launch->plan.module->code.at + in->target; break;
    case FLOW_CALL: frame_call(w, part); break;
    case FLOW_BARRIER: barrier_arrive(w, part); break;
    case FLOW_COLLECTIVE: collective_arrive(w, part); break;
    default:
        if (in->flow == FLOW_RETURN && part->frame->caller)
            frame_return(w, part);
        else
            exit_path(w, part);
    }
}

// Runs a path until it splits, waits, reaches `meeting` or has used up the steps before `limit`.
// Returns true if the warp should pause there.
static bool run_path(Warp *w, Path *path, const Instr *meeting, uint64_t limit) {
    Launch *launch = w->launch;
    const Instr *code = launch->plan.module->code.at, *in = path->next;
    const Mask lanes = path->lanes;
    bool pause = false;
    select_frame(w, path->frame);
    for (; in < meeting && !pause; in++) {
        Mask active = lanes & predicate_of(w, in->guard);
        launch->steps++;
        if (!active) continue;
        if (in->flow == FLOW_NEXT) {
            in->run(w, in, active);
        } else if (in->flow == FLOW_VISIBLE) {
            in->run(w, in, active);
            pause = launch_random(launch, PAUSE_ODDS) == 0;
        } else if (in->flow == FLOW_BRANCH && active == lanes) {
            const Instr *target = code + in->target;
            if (target <= in && polled_in_vain(w, path)) path->state = PATH_RESTING;
            if (path->state == PATH_RESTING || launch->steps >= limit) {
                w->latest = in;
                path->next = target;
                return false;
            }
            in = target - 1;
        } else if (in->flow != FLOW_COLLECTIVE || !collective_try(w, in, active)) {
            w->latest = in;
            divert(w, path, in, active);
            return false;
        }
    }
    path->next = in;
    return pause;
}

static bool wake_resting(Warp *w) {
    bool any = false;
    for (Path *p = w->paths; p < w->paths + w->path_count; p++) {
        if (p->state != PATH_RESTING) continue;
        p->state = PATH_READY;
        w->latest_lane = (int)first_lane(p->lanes);
        any = true;
    }
    return any;
}

TurnEnd warp_run(Warp *w) {
    Launch *launch = w->launch;
    uint64_t limit = launch->steps + TURN_STEPS;
    for (;;) {
        const Instr *meeting;
        Path *path = choose_path(w, &meeting);
        if (!path) {
            w->starvation = 0;
            TurnEnd end = !wake_resting(w) ? TURN_WAITING
                          : w->advanced    ? TURN_POLLING
                                           : TURN_SPINNING;
            w->advanced = false;
            return end;
        }
        bool used_up = launch->steps >= limit;
        if (!used_up && !run_path(w, path, meeting, limit)) continue;
        w->latest_lane = (int)first_lane(path->lanes);
        // A wait that polls in a way we do not recognise must not starve the other lanes.
        if (w->path_count > 1 && ++w->starvation % STARVATION_TURNS == 0) {
            path->state = PATH_RESTING;
            w->advanced = true;
        }
        return used_up ? TURN_USED_UP : TURN_PAUSED;
    }
}
