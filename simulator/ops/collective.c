// collective.c: instructions that involve other threads: shuffles, votes, barriers and fences, and
// those that stop them all. A collective's handler runs once its group has met, and finds the
// group's operands in `offered`.
#include "simulator/ops/collective.h"
#include "simulator/check/finding.h"
#include "simulator/ops/decoders.h"
#include "simulator/ops/lanes.h"

// What a shuffle gets from a lane that takes no part: undefined on a GPU, conspicuous here.
#define POISON (UINT64_MAX / 0xFF * POISON_BYTE)

typedef enum { SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_BUTTERFLY, SHUFFLE_INDEX } ShuffleMode;

static void run_shuffle(Warp *w, const Instr *in, Mask active) {
    uint64_t *out = lanes_of(w, in->out[0]);
    const uint64_t *choices = lanes_of(w, in->in[1]), *bounds = lanes_of(w, in->in[2]);
    Mask in_range = 0;
    EACH_LANE (lane, active) {
        int self = (int)lane, choice = (int)(choices[lane] & 31),
            segment = (int)(bounds[lane] >> 8 & 31);
        int limit = (self & segment) | ((int)(bounds[lane] & 31) & ~segment);
        const int sources[] = {self - choice, self + choice, self ^ choice,
                               (self & segment) | (choice & ~segment)};
        int source = sources[in->variant];
        bool valid = in->variant == SHUFFLE_UP ? source >= limit : source <= limit;
        if (!valid) source = self;
        out[lane] = w->group >> source & 1 ? w->offered[source] : POISON;
        in_range |= (Mask)valid << lane;
    }
    set_predicate(w, in->flag[0], active, in_range);
}

typedef enum { VOTE_ALL, VOTE_ANY, VOTE_UNIFORM, VOTE_BALLOT } VoteMode;

void run_vote(Warp *w, const Instr *in, Mask active) {
    Mask ballot = 0;
    EACH_LANE (lane, w->group) ballot |= (Mask)w->offered[lane] << lane;
    bool holds = in->variant == VOTE_ANY
                     ? ballot != 0
                     : ballot == w->group || (in->variant == VOTE_UNIFORM && !ballot);
    set_predicate(w, in->flag[0], active, holds ? ALL_LANES : 0);
    EACH_LANE (lane, active) lanes_of(w, in->out[0])[lane] = ballot;
}

static void run_match(Warp *w, const Instr *in, Mask active) {
    const Width t = width_of(in->type);
    bool needs_all = in->variant;
    EACH_LANE (lane, active) {
        Mask same = 0;
        EACH_LANE (other, w->group)
            same |= (Mask)(((w->offered[lane] ^ w->offered[other]) & t.all) == 0) << other;
        lanes_of(w, in->out[0])[lane] = needs_all && same != w->group ? 0 : same;
        set_predicate(w, in->flag[0], 1u << lane, same == w->group ? ALL_LANES : 0);
    }
}

static void run_redux(Warp *w, const Instr *in, Mask active) {
    const Width t = width_of(in->type);
    uint64_t total = w->offered[first_lane(w->group)];
    EACH_LANE (lane, w->group & (w->group - 1)) {
        uint64_t x = w->offered[lane];
        bool less = ordinal(x, t) < ordinal(total, t);
        const uint64_t results[] = {total + x, less ? x : total, less ? total : x,
                                    total & x, total | x,        total ^ x};
        total = results[in->variant];
    }
    EACH_LANE (lane, active) lanes_of(w, in->out[0])[lane] = total;
}

// Meeting is all that it does; rendezvous.c orders the memory accesses around it.
void run_warp_barrier(Warp *w, const Instr *in, Mask active) { (void)w, (void)in, (void)active; }

static void run_active_mask(Warp *w, const Instr *in, Mask active) {
    EACH_LANE (lane, active) lanes_of(w, in->out[0])[lane] = active;
}

static void run_fence(Warp *w, const Instr *in, Mask active) {
    order_fence(w, active, in->memory.scope, in->memory.acquire, in->memory.release);
}

static void run_sleep(Warp *w, const Instr *in, Mask active) {
    w->launch->slept += (uint32_t)lanes_of(w, in->in[0])[first_lane(active)];
}

static void run_trap(Warp *w, const Instr *in, Mask active) {
    report_at(w, first_lane(active), in, FAULT_OTHER, "trap", "trap: the kernel aborted itself");
}

static void collective_operands(Reader *r, Instr *in, Handler *run, int inputs) {
    require_one_of(r, "sync");
    in->run = run;
    in->flow = FLOW_COLLECTIVE;
    plain_operands(r, in, inputs);
    in->flag[0] = r->statement.operands[0].also;
}

static void decode_vote(Reader *r, Instr *in) {
    const Operand *operands = require_operands(r, 3);
    require_one_of(r, "sync");
    in->run = run_vote;
    in->flow = FLOW_COLLECTIVE;
    in->variant = (uint8_t)require_one_of(r, "all|any|uni|ballot");
    if (in->variant == VOTE_BALLOT)
        add_output(r, in, &operands[0]);
    else
        in->flag[0] = predicate_output(r, &operands[0]);
    in->test[0] = predicate_input(r, &operands[1]);
    add_input(r, in, &operands[2], in->type);
}

static void decode_barrier(Reader *r, Instr *in) {
    const Operand *operands = r->statement.operands;
    if (take(r, "warp")) {
        require_one_of(r, "sync");
        in->run = run_warp_barrier;
        in->flow = FLOW_COLLECTIVE;
        add_input(r, in, require_operands(r, 1), in->type);
        return;
    }
    take(r, "cta");
    int mode = require_one_of(r, "sync|arrive|red"), count = r->statement.operand_count;
    bool reduces = mode == 2;
    in->flow = FLOW_BARRIER;
    in->variant = (uint8_t)(reduces ? require_one_of(r, "popc|and|or") : BARRIER_PLAIN);
    in->barrier.aligned = take(r, "aligned") || slice_is(r->statement.opcode, "bar");
    in->barrier.waits = mode != 1;
    in->barrier.counted = count == (reduces ? 4 : 2);
    require_operands(r, (reduces ? 3 : 1) + in->barrier.counted);
    for (int i = 0; i <= in->barrier.counted; i++)
        add_input(r, in, &operands[reduces + i], in->type);
    if (!reduces) return;
    in->test[0] = predicate_input(r, &operands[count - 1]);
    if (in->variant == BARRIER_COUNTS)
        add_output(r, in, &operands[0]);
    else
        in->flag[0] = predicate_output(r, &operands[0]);
}

static void decode_fence(Reader *r, Instr *in) {
    int ordering = take_one_of(r, "sc|acq_rel|acquire|release");
    require_operands(r, 0);
    in->run = run_fence;
    in->flow = FLOW_VISIBLE;
    // Without a cluster launch, each block is a cluster of its own.
    in->memory.scope = require_one_of(r, "cta|cluster|gl|gpu|sys") < 2 ? SCOPE_BLOCK : SCOPE_DEVICE;
    in->memory.acquire = ordering != 3;
    in->memory.release = ordering != 2;
}

bool decode_collective(Reader *r, Instr *in) {
    switch (slice_among(
        r->statement.opcode,
        "shfl|vote|match|redux|bar|barrier|membar|fence|activemask|nanosleep|trap|brkpt")) {
    case 0:
        in->variant = (uint8_t)require_one_of(r, "up|down|bfly|idx");
        collective_operands(r, in, run_shuffle, 4);
        return true;
    case 1: decode_vote(r, in); return true;
    case 2:
        in->variant = (uint8_t)require_one_of(r, "any|all");
        collective_operands(r, in, run_match, 2);
        return true;
    case 3:
        in->variant = (uint8_t)require_one_of(r, "add|min|max|and|or|xor");
        collective_operands(r, in, run_redux, 2);
        return in->type.class <= CLASS_SIGNED;
    case 4:
    case 5: decode_barrier(r, in); return true;
    case 6:
    case 7: decode_fence(r, in); return true;
    case 8:
        in->run = run_active_mask;
        plain_operands(r, in, 0);
        return true;
    case 9:
        in->run = run_sleep;
        in->flow = FLOW_VISIBLE;
        add_input(r, in, require_operands(r, 1), in->type);
        return true;
    case 10:
    case 11: in->run = run_trap; return true;
    default: return false;
    }
}
